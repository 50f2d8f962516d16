#include <weakform/runtime/modes/eigen/dense.hpp>

#include <Eigen/Eigenvalues>

#include <weakform/core/error.hpp>

namespace weakform::modes {
namespace {

void require_success(Eigen::ComputationInfo info) {
  if (info != Eigen::Success)
    throw ConvergenceError("the eigenvalues of the projected problem were not found. Try another target.");
}

}  // namespace

DensePairs dense_eigenpairs(const Dense& H) {
  const double size = std::max(H.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  const Eigen::ComplexEigenSolver<Dense> solver(Dense(H * (1 / size)));
  require_success(solver.info());
  return {size * solver.eigenvalues(), solver.eigenvectors()};
}

std::optional<Dense> orthonormal_in(const Dense& gram) {
  constexpr double least_eigenvalue = 1e-8;
  const double sign = gram(0, 0).real() < 0 ? -1 : 1;
  const Eigen::VectorXd diagonal = sign * gram.diagonal().real();
  if (!(diagonal.minCoeff() > 0)) return std::nullopt;
  const Eigen::VectorXd scales = diagonal.cwiseSqrt().cwiseInverse();
  const Eigen::SelfAdjointEigenSolver<Dense> solver(
      Dense(scales.asDiagonal() * (0.5 * sign * (gram + gram.adjoint())) * scales.asDiagonal()));
  if (solver.info() != Eigen::Success || solver.eigenvalues()[0] < least_eigenvalue) return std::nullopt;
  return scales.asDiagonal() * solver.eigenvectors() *
         solver.eigenvalues().cwiseSqrt().cwiseInverse().asDiagonal();
}

Dense hermitian_eigenvectors(const Dense& H) {
  const Eigen::SelfAdjointEigenSolver<Dense> solver(Dense(0.5 * (H + H.adjoint())));
  require_success(solver.info());
  return solver.eigenvectors();
}

}  // namespace weakform::modes
