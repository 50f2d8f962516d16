#pragma once

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// A handle to a stored matrix whose rows and columns are numbered alike, in nodes of `block_size` unknowns.
/// Its pattern is symmetric. Fixed dofs have nothing but a diagonal entry in their rows and columns.
struct SquareMatrix {
  /// Only those of owned nodes are read.
  Rows rows;
  /// Of the nodes.
  std::shared_ptr<const Halo> halo;

  SquareMatrix(Rows rows, std::shared_ptr<const Halo> halo) : rows(std::move(rows)), halo(std::move(halo)) {}
  /// Shares the values.
  SquareMatrix(const Matrix& A)
      : rows{A.sparsity().row_starts, A.sparsity().columns, A.values(), A.test_space().dofmap().block_size,
             A.trial_space().dofmap().block_size},
        halo(A.trial_space().dofmap().halo) {}

  [[nodiscard]] int block_size() const { return rows.block_rows; }
  [[nodiscard]] Index owned_size() const { return halo->owned() * block_size(); }
};

}  // namespace weakform::solver
