#pragma once

#include <weakform/runtime/modes/eigen/subspace.hpp>

namespace weakform::modes {

struct RitzValue {
  Complex value;
  /// How far rounding in the matrices can move it.
  double noise;
  /// Its residual in the shifted inverse, relative to its eigenvalue there.
  double error;
};

/// The best eigenpairs that a subspace holds.
struct RitzPairs {
  std::vector<RitzValue> values;
  /// Whole.
  Dense vectors;
  /// Whether the problem is Hermitian and definite on the subspace, so that its values are real.
  bool definite = false;
};

/// An eigenvalue of the inverse that is below this fraction of the largest is taken for zero, and left out.
RitzPairs ritz_pairs(const Subspace& subspace, double negligible);

/// Products of one of the pencil's matrices with a whole vector x.
struct Product {
  Product(const Subspace& subspace, const Matrix& B, const Column& x);

  /// B x, in the equations that the conditions leave.
  Column vector;
  /// The sum of the magnitudes of the terms of x* B x.
  double gross;
};

}  // namespace weakform::modes
