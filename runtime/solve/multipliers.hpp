// A multiplier on facets has a Schur complement of fractional order, which no form of its own gives. But if
// the dofs that it holds get springs as stiff as their own diagonal, the complement is close to a diagonal
// too. The fields with those springs and that diagonal then precondition the matrix, which has neither.
#pragma once

#include <weakform/runtime/solve/assembled_matrix.hpp>

namespace weakform::solver {

struct MultiplierScales {
  /// Both are numbered like the system.
  Values springs, complement;
};

/// `multipliers` are their owned dofs. On the host, and collective.
MultiplierScales scales_of_multipliers(const AssembledMatrix& system, const Positions& multipliers);

}  // namespace weakform::solver
