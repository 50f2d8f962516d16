#pragma once

#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform::solver {

/// What the rows of a matrix on a nodal space show of the balance between its terms. Derivatives give nothing
/// for a constant, so the sum of a row is its mass.
struct Profile {
  /// The fractions of the rows whose mass is small beside their diagonal, and clearly of the other sign.
  double light_rows, negative_rows;
  /// The mean size of a row's skew-symmetric part over its diagonal, which goes with the cells' Péclet
  /// number.
  double skewness;
};

/// From a sample of the rows, on the host. Collective.
Profile profile_of(const Matrix& A, bool symmetric);

}  // namespace weakform::solver
