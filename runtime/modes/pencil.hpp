#pragma once

#include <weakform/runtime/linalg/slip_projection.hpp>
#include <weakform/runtime/modes/modes.hpp>

namespace weakform::modes {

/// The two matrices of an eigenproblem, with no conditions applied, and what their numbers show. A real
/// problem with a complex target is *widened* to the complex space. All vectors hold owned values, and all
/// that is done with them is collective.
class Pencil {
 public:
  Pencil(const EigenProblem& problem, const Conditions& bcs, const EigenOptions& options);

  [[nodiscard]] const Matrix& A() const { return A_; }
  [[nodiscard]] const Matrix& M() const { return M_; }
  [[nodiscard]] const FunctionSpace& space() const { return A_.trial_space(); }
  [[nodiscard]] const Ranks& ranks() const { return space().mesh().ranks(); }
  [[nodiscard]] bool is_complex() const { return space().element().is_complex(); }
  /// As far as the compiler has proved it. For complex numbers, that is being Hermitian.
  [[nodiscard]] bool symmetric() const { return problem_.a.symmetric && problem_.m.symmetric; }
  [[nodiscard]] bool has_conditions() const { return !bcs_.empty(); }

  /// Which of the element's fields each dof is in.
  [[nodiscard]] std::span<const int> fields() const { return fields_; }
  /// The size of each column of M. It is zero for a dof that is fixed or has no mass.
  [[nodiscard]] std::span<const double> masses() const { return masses_; }
  /// The typical ratio of the two matrices' columns, which is about the largest eigenvalue.
  [[nodiscard]] double scale() const { return scale_; }

  /// A - shift M with no load, and the conditions that a solver is still to apply. If it `may_derive`
  /// preconditioners, it is a form where it can be.
  [[nodiscard]] std::pair<LinearProblem, Conditions> shifted(Complex shift, bool may_derive) const;
  /// Takes from a vector what the conditions rule out.
  void clear_fixed(std::span<double> x) const;
  /// y = B x, in the equations that the conditions leave, where B is one of the two matrices.
  void free_product(const Matrix& B, std::span<const double> x, std::span<double> y) const;
  /// |B| |x|.
  [[nodiscard]] std::vector<double> gross_product(const Matrix& B, std::span<const double> x) const;

 private:
  [[nodiscard]] bool is_widened() const { return space() != problem_.a.spaces[1]; }
  [[nodiscard]] Matrix widened(const Matrix& B) const;
  [[nodiscard]] Matrix shifted_matrix(Complex shift) const;

  EigenProblem problem_;
  Conditions bcs_;
  /// These are in the forms' own space.
  std::vector<Index> fixed_;
  solver::SlipProjection slip_;
  Matrix assembled_A_, assembled_M_;

  std::shared_ptr<const Sparsity> pattern_;
  Matrix A_, M_;
  std::vector<int> fields_;
  std::vector<double> masses_;
  double scale_;
};

}  // namespace weakform::modes
