#pragma once

#include <weakform/runtime/space/function_space.hpp>

namespace weakform::modes {

/// Owned values between -1 and 1 that have no pattern, and so some part along every mode. They are those of
/// the same function under any ordering or partition, and of another for each seed.
std::vector<double> irregular_values(const FunctionSpace& space, int seed);

}  // namespace weakform::modes
