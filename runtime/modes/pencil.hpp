#pragma once

#include <weakform/runtime/linalg/slip_projection.hpp>
#include <weakform/runtime/modes/modes.hpp>

namespace weakform::modes {

/// The two matrices of an eigenproblem, with no conditions applied, and what their numbers show. All its
/// vectors hold owned values, and all that it does is collective.
class Pencil {
 public:
  Pencil(const EigenProblem& problem, const Conditions& bcs, const AssemblyOptions& assembly);

  const EigenProblem problem;
  const Conditions bcs;
  const Matrix A, M;

  [[nodiscard]] const FunctionSpace& space() const { return A.trial_space(); }
  [[nodiscard]] const Ranks& ranks() const { return space().mesh().ranks(); }
  [[nodiscard]] bool is_complex() const;
  /// As far as the compiler has proved it. For complex numbers, that is being Hermitian.
  [[nodiscard]] bool symmetric() const { return problem.a.symmetric && problem.m.symmetric; }

  /// Which of the element's fields each dof is in.
  [[nodiscard]] std::span<const int> fields() const { return fields_; }
  /// The size of each column of M. It is zero for a dof that is fixed or has no mass.
  [[nodiscard]] std::span<const double> masses() const { return masses_; }
  /// The typical ratio of the two matrices' rows, which is about the largest eigenvalue.
  [[nodiscard]] double scale() const { return scale_; }

  /// a + m, for its pattern.
  [[nodiscard]] CompiledForm sum() const;
  /// A - shift M. The shift is real unless the space is complex.
  [[nodiscard]] Matrix shifted(Complex shift) const;
  /// Takes from a vector what the conditions rule out.
  void clear_fixed(std::span<double> x) const;
  /// y = B x, in the equations that the conditions leave, where B is one of the two matrices.
  void free_product(const Matrix& B, std::span<const double> x, std::span<double> y) const;
  /// |B| |x|.
  [[nodiscard]] std::vector<double> gross_product(const Matrix& B, std::span<const double> x) const;

 private:
  std::vector<Index> fixed_;
  solver::SlipProjection slip_;
  std::vector<int> fields_;
  std::vector<double> masses_;
  double scale_;
};

}  // namespace weakform::modes
