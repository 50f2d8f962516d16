#pragma once

#include <weakform/runtime/linalg/sliced.hpp>

namespace weakform::solver {

/// Interpolation between two Lagrange or DG spaces of one mesh and shape, of which the finer holds the
/// coarser.
struct SpaceTransfer {
  /// Collective.
  SpaceTransfer(const FunctionSpace& coarse, const FunctionSpace& fine, Positions fixed_fine);

  FunctionSpace coarse, fine;
  Positions fixed_fine;
  /// The owned coarse dofs whose basis functions do not vanish at all the fixed fine dofs. They are left out,
  /// so the coarse matrix should fix them.
  Positions fixed_coarse;
  /// The interpolation and its transpose: their owned rows, with columns for ghosts too.
  Sliced<float> prolongation, restriction;
};

}  // namespace weakform::solver
