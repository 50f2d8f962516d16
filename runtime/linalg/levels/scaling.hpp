#pragma once

#include <weakform/runtime/linalg/floats.hpp>
#include <weakform/runtime/linalg/levels/sparse_rows.hpp>
#include <weakform/runtime/linalg/near_null_space.hpp>

namespace weakform::solver::levels {

/// A change of unknowns x = W^T y, and of equations by S W, which turns the smoother's diagonal into the
/// identity. So a level has no units, whatever its matrix had, and needs no diagonal of its own.
///
/// That diagonal is each node's block, enlarged by the magnitudes in the rest of its row, which bounds the
/// eigenvalues of a scalar matrix by one. It is inverse(W) S inverse(W^T), with W lower triangular and S
/// signs.
class Scaling {
 public:
  /// Nodes are compared by the traces of their `leading` components, which for a displacement leave out the
  /// rotations. Collective.
  Scaling(const LevelMatrix& A, int leading);

  /// to = S W b / size, with a size that brings it to about one, which it returns. Collective.
  Number narrow(In b, Floats& to) const;
  /// x = size W^T from.
  void widen(Number size, const Floats& from, Out x) const;
  /// The scaled unknowns of these vectors.
  [[nodiscard]] NearNullSpace scaled(NearNullSpace modes) const;

  int block_size, leading;
  /// W, for ghosts too. It is zero for an unknown whose diagonal entry is.
  Array<double> factors;
  Array<signed char> signs;
  /// For each owned dof, whether it is fixed: its row has nothing but a diagonal entry, in any unit.
  Unset<unsigned char> isolated;
  /// For each node, ghosts too, the trace of its block to the power -1/2, with the trace's sign. It may be
  /// zero.
  Unset<double> weights;

 private:
  /// About the inverse of W's diagonal.
  Array<double> roots_;
};

}  // namespace weakform::solver::levels
