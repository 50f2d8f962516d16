#pragma once

#include <weakform/runtime/solve/operator.hpp>
#include <weakform/runtime/solve/system_matrix.hpp>

namespace weakform::solver {

/// A matrix of which only the diagonal is stored.
class MatrixFree : public SystemMatrix {
 public:
  /// `product` has the conditions `bcs`. With none, `supports` are only a note for preconditioners.
  MatrixFree(BilinearForm a, const Operator& product, Conditions bcs, Supports supports,
             NullSpace null_space);

  [[nodiscard]] const CompiledOperator& forms() const { return product_.forms(); }
  /// Where the true one is zero, the size of the row.
  [[nodiscard]] In diagonal() const { return diagonal_; }

  [[nodiscard]] bool stored() const override { return false; }
  void lift(In values, Vector& b) const override;
  void multiply(In x, Out y) const override;

 private:
  void assemble(Change change, Out row_sizes) override;
  [[nodiscard]] bool annihilates(In n, Side side) const override;
  void hold(NullSpace& null_space) override;

  Operator product_;
  /// The same with no dof fixed.
  Operator unconstrained_;
  Vector assembled_diagonal_;
  Values diagonal_;
};

}  // namespace weakform::solver
