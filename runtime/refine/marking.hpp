// Chooses cells from a function that is constant on each. Both calls are collective, and give this rank's
// own.
#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Those where it is not zero.
std::vector<Index> marked_cells(const Mesh& mesh, const Function& marks);

/// Doerfler's choice: the fewest that hold this fraction of the indicator's sum. Values that agree to six
/// digits count as equal, and are taken by input number, so that rounding does not decide between them.
std::vector<Index> cells_holding(const Mesh& mesh, const Function& indicator, double fraction);

}  // namespace weakform
