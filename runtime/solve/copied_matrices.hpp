// Systems whose values come from another matrix, and not from their form.
#pragma once

#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/solve/assembled_matrix.hpp>

namespace weakform::solver {

/// A matrix that the user has assembled, and may change. Conditions are applied to a copy. With none, the
/// dofs that it was assembled with stay fixed, at the values that `load` has there.
class GivenMatrix : public AssembledMatrix {
 public:
  GivenMatrix(const BilinearForm& a, std::optional<Vector> load, const Conditions& bcs,
              const AssemblyOptions& assembly, NullSpace null_space);

 private:
  [[nodiscard]] FormInputs present_inputs() const override;
  void follow_conditions() override;
  [[nodiscard]] std::vector<double> present_fixed_values() const override;
  void fill(std::optional<Matrix>& matrix, bool new_pattern) override;

  Matrix given_;
  std::optional<Vector> load_;
  std::optional<std::uint64_t> followed_version_;
};

/// The transpose of a system, which must be brought up to date first. If the transpose has another null
/// space, it keeps the springs that make it regular, and so has none.
class TransposedMatrix : public AssembledMatrix {
 public:
  TransposedMatrix(BilinearForm adjoint, const AssembledMatrix& original);

 private:
  [[nodiscard]] FormInputs present_inputs() const override;
  void follow_conditions() override;
  void fill(std::optional<Matrix>& matrix, bool new_pattern) override;

  const AssembledMatrix& original_;
  std::optional<Transpose> transpose_;
  int followed_ = -1;
};

}  // namespace weakform::solver
