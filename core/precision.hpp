#pragma once

namespace weakform {

/// Of a kernel's arithmetic: double or float.
enum class Precision : unsigned char { full, single };

}  // namespace weakform
