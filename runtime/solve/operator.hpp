#pragma once

#include <weakform/runtime/assembly/assemble.hpp>

/// PETSc's Mat points to one of these.
struct _p_Mat;

namespace weakform {

/// A handle to a bilinear form that is applied without its matrix. It reads the form's coefficients and
/// constants each time. Rows and columns are numbered, and fixed by `bcs`, as in the assembled matrix.
class Operator {
 public:
  explicit Operator(CompiledOperator a, const Conditions& bcs = {}, const AssemblyOptions& options = {});

  /// As for a Matrix.
  [[nodiscard]] std::array<Offset, 2> shape() const;
  [[nodiscard]] std::array<Index, 2> owned_shape() const;

  /// y = A x, on owned values, with or without room for their ghosts. They stay on the device if it runs
  /// there.
  void multiply(const Array<double>& x, Array<double>& y) const;
  /// The same from and to the host's memory.
  void multiply(std::span<const double> x, std::span<double> y) const;

  /// A form whose test and trial spaces differ has none, which is a FormError. The dofs of a node that
  /// slips have the mean of theirs.
  [[nodiscard]] Vector diagonal() const;
  void diagonal(Vector& out) const;

  /// A shell matrix with MatMult and MatGetDiagonal, for the caller to destroy. A build without PETSc
  /// refuses.
  [[nodiscard]] _p_Mat* to_petsc() const;

  [[nodiscard]] const CompiledOperator& forms() const;
  [[nodiscard]] const AssemblyOptions& options() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weakform
