#pragma once

#include <weakform/runtime/solve/system_matrix.hpp>

namespace weakform::solver {

class AssembledMatrix : public SystemMatrix {
 public:
  /// `fixed` holds the dofs of `bcs`. With no conditions it may hold any, and they are fixed at zero.
  AssembledMatrix(BilinearForm a, Conditions bcs, const Positions& fixed, const AssemblyOptions& assembly,
                  NullSpace null_space)
      : SystemMatrix(std::move(a), std::move(bcs), fixed, assembly, std::move(null_space)) {}

  /// Another object whenever `allocations` grows.
  [[nodiscard]] const Matrix& matrix() const { return *matrix_; }
  /// A copy. Where the true one is zero, it has one, as in PETSc.
  [[nodiscard]] Values diagonal() const;

  [[nodiscard]] bool stored() const override { return true; }
  void lift(In values, Vector& b) const override;
  void multiply(In x, Out y) const override;
  void prepare_to_iterate() const override { static_cast<void>(fast_product()); }
  /// That product, for a preconditioner to keep.
  [[nodiscard]] std::shared_ptr<const LinearOperator> fast_product() const;

 private:
  void assemble(bool new_pattern, Out row_sizes) override;
  [[nodiscard]] bool annihilates(In n, Side side) const override;
  void hold(NullSpace& null_space) override;
  [[nodiscard]] Rows rows() const;
  /// Where the diagonal entries of these owned rows are among the values. One that is not stored is left out.
  [[nodiscard]] Positions diagonal_positions(std::span<const Index> dofs) const;

  std::optional<Matrix> matrix_;
  mutable std::shared_ptr<const LinearOperator> fast_product_;
  mutable std::optional<Positions> whole_diagonal_;
};

}  // namespace weakform::solver
