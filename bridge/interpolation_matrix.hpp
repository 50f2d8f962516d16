#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform {

/// The matrix that takes the values of a function to those of `e` interpolated into `space`, where the
/// function stands for the trial function in which `e` is linear. It holds the present values of any
/// coefficients, and stores no block that is zero. Collective.
Matrix interpolation_matrix(const Expr& e, const FunctionSpace& space, Backend backend = Backend::openmp);

}  // namespace weakform
