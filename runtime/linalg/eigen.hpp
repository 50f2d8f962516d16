// Tensors as Eigen's, without a copy. For applications that have Eigen; the library's headers do not need it.
#pragma once

#include <Eigen/SparseCore>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform {

using EigenMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor, Index>;

/// It is valid while `A` lives, and follows each assembly on the host.
inline Eigen::Map<const EigenMatrix> to_eigen(const Matrix& A) {
  if (A.test_space().mesh().ranks().distributed())
    throw BackendError("Eigen works on one process, and this matrix is spread over several.");
  const auto& [row_starts, columns] = A.scalar_pattern();
  const auto values = A.values().read();
  return {std::ssize(row_starts) - 1, A.shape()[1],          std::ssize(values),
          row_starts.read().data(),   columns.read().data(), values.data()};
}

/// A writable Eigen vector that keeps the values valid and current, as a View does.
class EigenView : public Eigen::Map<Eigen::VectorXd> {
 public:
  explicit EigenView(const View<double>& view) : Map(view.data(), std::ssize(view)), view_(view) {}
  EigenView(const EigenView&) = default;
  using Map::operator=;

 private:
  View<double> view_;
};

/// Of the `array()` of a Function or a Vector.
inline EigenView to_eigen(const View<double>& values) { return EigenView(values); }

}  // namespace weakform
