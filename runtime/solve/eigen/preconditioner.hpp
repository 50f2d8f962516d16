#pragma once

#include <Eigen/SparseCore>

#include <functional>

#include <weakform/runtime/solve/complex_direct.hpp>

namespace weakform::solver::eigen {

using Vec = Eigen::VectorXd;
using RowMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor, Index>;

/// The matrix on our own arrays.
Eigen::Map<const RowMatrix> borrow(const Matrix& matrix);

/// Applies the inverse of a matrix, or something like it. Only complete factorisations have `transposed`.
struct Inverse {
  std::function<Vec(const Vec&)> apply = {}, transposed = {};

  Vec operator()(const Vec& b) const { return apply(b); }
};

/// Makes a preconditioner. A matrix that does not allow it is a LinearFailure.
using MakeInverse = Inverse (*)(const AssembledMatrix& system);

std::unique_ptr<ComplexFactors> complex_lu(const AssembledMatrix& system);

/// By PETSc's name for it.
MakeInverse preconditioner_named(const std::string& pc_type);

}  // namespace weakform::solver::eigen
