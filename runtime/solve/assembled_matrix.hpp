#pragma once

#include <weakform/runtime/solve/system_matrix.hpp>

namespace weakform::solver {

class AssembledMatrix : public SystemMatrix {
 public:
  /// `supports` are those of `bcs`. With no conditions they may be any, and hold their dofs at zero.
  AssembledMatrix(BilinearForm a, Conditions bcs, Supports supports, const AssemblyOptions& assembly,
                  NullSpace null_space)
      : SystemMatrix(std::move(a), std::move(bcs), std::move(supports), assembly, std::move(null_space)) {}

  /// Another object whenever `allocations` grows.
  [[nodiscard]] const Matrix& matrix() const { return *matrix_; }
  /// The same without what `pin` has done to it.
  [[nodiscard]] const Matrix& unpinned() const { return *unpinned_; }
  /// A copy. Where the true one is zero, it has one, as in PETSc.
  [[nodiscard]] Values diagonal() const;

  [[nodiscard]] bool stored() const override { return true; }
  void lift(In values, Vector& b) const override;
  void multiply(In x, Out y) const override;
  void prepare_to_iterate() const override { static_cast<void>(fast_product()); }
  /// That product, for a preconditioner to keep.
  [[nodiscard]] std::shared_ptr<const LinearOperator> fast_product() const;

 protected:
  /// Gives a matrix its present values, with all the supports but the pins.
  virtual void fill(std::optional<Matrix>& matrix, bool new_pattern);

 private:
  void assemble(Change change, Out row_sizes) override;
  [[nodiscard]] bool annihilates(In n, Side side) const override;
  void hold(NullSpace& null_space) override;
  /// Applies the fixed dofs and the springs, and if asked the slip.
  void support(Matrix& A, bool with_slip) const;
  [[nodiscard]] Rows rows() const;

  /// They are one matrix, unless it has been pinned.
  std::optional<Matrix> unpinned_, matrix_;
  mutable std::shared_ptr<const LinearOperator> fast_product_;
  mutable std::optional<Positions> whole_diagonal_;
};

/// Where the diagonal entries of these owned rows are among the values. One that is not stored is left out.
Positions diagonal_positions(const Matrix& A, std::span<const Index> dofs);
/// A copy of the diagonal, with zero for an entry that is not stored.
Values diagonal_of(const Matrix& A, const Place& place);
/// Its values are not set.
Matrix with_pattern_of(const Matrix& A);

}  // namespace weakform::solver
