#pragma once

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {

/// How an expression varies over a cell.
struct Degree {
  /// Of its polynomial factors.
  int polynomial = 0;
  /// A guess at the degree that would approximate its other factors.
  int other = 0;
  /// False if it switches between branches within a cell.
  bool smooth = true;

  [[nodiscard]] bool is_polynomial() const { return other == 0 && smooth; }
  [[nodiscard]] bool is_constant() const { return polynomial == 0 && is_polynomial(); }
};

/// Works before the pull-back and after it. Before, on cells that are not affine, it disregards the inverse
/// Jacobian.
Memo<Degree> degree_estimator();

struct QuadratureDegree {
  int degree;
  bool polynomial;
  /// Whether any rule of at least this degree gives the same integral.
  bool exact;
  /// The degree that the integrand would have in a vector or a matrix.
  int of_tensors;
  /// That of a quadrature element which it reads, and which then decides.
  std::optional<Rule> sampled = {};
};

/// Exact for the polynomial factors of the integrand and the Jacobian determinant. The other factors add at
/// most twice the highest degree among the integrand's elements, plus 2. In a functional they may add 20.
QuadratureDegree choose_degree(const Scalar& integrand, const Domain& domain);

}  // namespace weakform
