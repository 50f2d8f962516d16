// Sums of stored matrices, for forms that were compiled apart. Only their owned rows are set.
#pragma once

#include <complex>

#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform::modes {

/// A pattern with the blocks of two matrices that are numbered alike. Collective.
std::shared_ptr<const Sparsity> joint_pattern(const Matrix& A, const Matrix& B);

struct Multiple {
  /// Real, unless the sum is complex.
  std::complex<double> factor;
  const Matrix& matrix;
};

/// The pattern includes those of the terms. A real term may go into a complex sum.
Matrix sum_of(std::initializer_list<Multiple> terms, const FunctionSpace& space,
              std::shared_ptr<const Sparsity> pattern);

/// The complex functions that are numbered as this space is. Collective.
FunctionSpace complex_space(const FunctionSpace& space);

}  // namespace weakform::modes
