// The two roofs of a machine, measured with all its threads.
#pragma once

#include <weakform/runtime/kernel/types.hpp>

namespace weakform::bench {

/// Bytes read and written per second by a copy that is too large for any cache. On the host, a plain read
/// counts instead if it is faster.
double measure_bandwidth(Backend backend);

/// Flops per second of independent multiply-adds in registers, compiled just as kernels are.
double measure_peak(Backend backend);

}  // namespace weakform::bench
