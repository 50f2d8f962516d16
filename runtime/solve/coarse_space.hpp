// The space of degree 1 that preconditions a matrix-free solve, and the way to it and back.
#pragma once

#include <weakform/runtime/solve/place.hpp>

namespace weakform::solver {

/// Continuous Lagrange of degree 1 and the same shape, for a Lagrange or DG space that holds it.
std::optional<FunctionSpace> coarse_space(const FunctionSpace& fine);

struct Transfer {
  /// The coarse dofs whose basis functions do not vanish at all the fixed fine dofs. They are left out.
  Positions fixed;
  /// Interpolation from the coarse space, and its transpose: their owned rows, with columns for ghosts too.
  Rows prolongation, restriction;
};

Transfer make_transfer(const FunctionSpace& coarse, const FunctionSpace& fine, const Positions& fixed_fine);

}  // namespace weakform::solver
