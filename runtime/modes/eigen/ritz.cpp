#include <weakform/runtime/modes/eigen/ritz.hpp>

namespace weakform::modes {
namespace {

constexpr double rounding = std::numeric_limits<double>::epsilon();

/// One of the pencil's matrices, between each two of some vectors.
struct Projection {
  Projection(const Subspace& subspace, const Matrix& B, const Dense& X) : gross(X.cols()), net(X.cols()) {
    Dense products(X.rows(), X.cols());
    for (Offset j = 0; j < X.cols(); ++j) {
      const Product product(subspace, B, X.col(j));
      products.col(j) = product.vector;
      gross[j] = product.gross;
      net[j] = subspace.columns().gross_dot(X.col(j), product.vector);
    }
    matrix = subspace.columns().gram(X, products);
  }

  /// Up to rounding. Many a form is Hermitian only after integration by parts, which the compiler cannot see.
  [[nodiscard]] bool is_hermitian() const {
    const Eigen::VectorXd sizes = gross.cwiseSqrt();
    const Dense skew = matrix - matrix.adjoint();
    return (skew.cwiseAbs().array() <= 8 * rounding * (sizes * sizes.transpose()).array()).all();
  }

  [[nodiscard]] std::optional<Dense> orthonormal_basis() const {
    const bool has_zeros = (matrix.diagonal().cwiseAbs().array() < 1e-6 * net.array()).any();
    return has_zeros ? std::nullopt : orthonormal_in(matrix);
  }

  Dense matrix;
  /// The sums of the magnitudes of the terms of x* B x, before B x is summed and after.
  Eigen::VectorXd gross, net;
};

/// Rayleigh and Ritz's method, which squares the errors of the values and makes the vectors orthogonal.
void use_symmetry(RitzPairs& pairs, const Projection& a, const Projection& m) {
  const std::optional<Dense> by_mass = m.orthonormal_basis();
  const std::optional<Dense> basis = by_mass ? by_mass : a.orthonormal_basis();
  if (!basis) return;
  const Dense S = *basis * hermitian_eigenvectors(basis->adjoint() * ((by_mass ? a : m).matrix * *basis));
  const Dense aS = a.matrix * S, mS = m.matrix * S;
  const std::vector<RitzValue> before = pairs.values;
  for (Offset j = 0; j < S.cols(); ++j) {
    RitzValue& after =
        pairs.values[j] = {S.col(j).dot(aS.col(j)).real() / S.col(j).dot(mS.col(j)).real(), 0, 0};
    const Eigen::VectorXd shares = S.col(j).normalized().cwiseAbs2();
    for (Offset i = 0; i < S.rows(); ++i) {
      after.noise += shares[i] * before[i].noise;
      after.error += shares[i] * before[i].error;
    }
  }
  pairs.vectors *= S;
  pairs.definite = true;
}

}  // namespace

Product::Product(const Subspace& subspace, const Matrix& B, const Column& x) {
  const Pencil& pencil = subspace.inverse().pencil();
  const Columns& columns = subspace.columns();
  vector = columns.apply([&](auto in, auto out) { pencil.free_product(B, in, out); }, x);
  const Column sizes = x.cwiseAbs2().cwiseSqrt().cast<Complex>();
  gross = columns.gross_dot(x, columns.from(pencil.gross_product(B, columns.values_of(sizes))));
}

RitzPairs ritz_pairs(const Subspace& subspace, double negligible) {
  if (subspace.basis().cols() == 0) return {};
  const Columns& columns = subspace.columns();
  const Pencil& pencil = subspace.inverse().pencil();
  const auto [inverses, all] =
      dense_eigenpairs(columns.gram(subspace.basis(), subspace.shortened(subspace.images())));
  const double least = negligible * inverses.cwiseAbs().maxCoeff();
  std::vector<Index> finite;
  for (Index j = 0; j < inverses.size(); ++j)
    if (std::abs(inverses[j]) > least) finite.push_back(j);
  if (finite.empty()) return {};

  const Dense S = all(Eigen::indexing::all, finite);
  const Column distances = inverses(finite).cwiseInverse();
  RitzPairs pairs{{}, subspace.images() * Dense(S * distances.asDiagonal())};
  const Dense residuals = subspace.shortened(pairs.vectors) - Dense(subspace.basis() * S);
  const Projection a(subspace, pencil.A(), pairs.vectors), m(subspace, pencil.M(), pairs.vectors);
  for (Offset j = 0; j < S.cols(); ++j) {
    if (!(m.net[j] > 1e3 * rounding * m.gross[j]))
      throw ConvergenceError(
          "some function makes both `a` and `m` vanish, so that every number is an eigenvalue. Rule it out "
          "with a Dirichlet condition.");
    const Complex value = subspace.inverse().shift() + distances[j];
    pairs.values.push_back({value, rounding * (a.gross[j] + std::abs(value) * m.gross[j]) / m.net[j],
                            columns.norm(residuals.col(j))});
  }
  if (pencil.symmetric() || (a.is_hermitian() && m.is_hermitian())) use_symmetry(pairs, a, m);
  return pairs;
}

}  // namespace weakform::modes
