#pragma once

#include <array>
#include <vector>

namespace weakform {

/// Pairs of a field of a test element and one of a trial element, by their places in Element::fields.
using FieldPairs = std::vector<std::array<int, 2>>;

}  // namespace weakform
