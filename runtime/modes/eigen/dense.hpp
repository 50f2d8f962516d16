// The small eigenproblems of a projection. They take long to compile, and so have a file to themselves.
#pragma once

#include <Eigen/Core>
#include <optional>

namespace weakform::modes {

using Dense = Eigen::MatrixXcd;
using Column = Eigen::VectorXcd;

struct DensePairs {
  Column values;
  /// Of unit length.
  Dense vectors;
};

DensePairs dense_eigenpairs(const Dense& H);

/// Columns that are orthonormal in this Hermitian matrix or in its negative, if that is safely definite.
std::optional<Dense> orthonormal_in(const Dense& gram);

/// Of a Hermitian matrix.
Dense hermitian_eigenvectors(const Dense& H);

}  // namespace weakform::modes
