#include <weakform/runtime/modes/eigen/chosen_modes.hpp>

#include <weakform/runtime/modes/matrix_sums.hpp>

namespace weakform::modes {
namespace {

/// Of the same span: in M where that is definite on it, and otherwise as short vectors. The copies of a
/// defective eigenvalue have no such basis.
std::optional<Dense> orthonormal_span(const Subspace& subspace, const Dense& X) {
  Dense products(X.rows(), X.cols());
  for (Offset j = 0; j < X.cols(); ++j)
    products.col(j) = Product(subspace, subspace.inverse().pencil().M(), X.col(j)).vector;
  const Dense in_mass = subspace.columns().gram(X, products), shortened = subspace.shortened(X);
  std::optional<Dense> basis;
  if (in_mass.isApprox(in_mass.adjoint(), 1e-8)) basis = orthonormal_in(in_mass);
  if (!basis) basis = orthonormal_in(subspace.columns().gram(shortened, shortened));
  if (!basis) return std::nullopt;
  return X * *basis;
}

/// Turns an orthonormal basis so that its first k vectors span the projections of k fixed functions. The
/// first of those is positive, so a mode that has one sign is too.
Dense turned(const Subspace& subspace, const Dense& X) {
  const Dense shortened = subspace.shortened(X);
  Dense turn(X.cols(), X.cols());
  for (int k = 0; k < X.cols(); ++k) {
    const Column fixed = (subspace.irregular(-1 - k).real().array() + (k == 0 ? 1 : 0)).cast<Complex>();
    Column along = subspace.columns().gram(shortened, fixed);
    for (int pass = 0; pass < 2; ++pass)
      for (int j = 0; j < k; ++j) along -= turn.col(j).dot(along) * turn.col(j);
    turn.col(k) = along.stableNormalized();
  }
  return X * turn;
}

Dense canonical_basis(const Subspace& subspace, Dense X) {
  if (const auto basis = X.cols() > 1 ? orthonormal_span(subspace, X) : std::nullopt)
    return turned(subspace, *basis);
  for (Offset j = 0; j < X.cols(); ++j) X.col(j) = turned(subspace, X.col(j));
  return X;
}

/// Gives it unit norm in M, and returns its residual.
double normalise_and_measure(const Subspace& subspace, Complex value, Column& x) {
  const Pencil& pencil = subspace.inverse().pencil();
  const Columns& columns = subspace.columns();
  const Product a(subspace, pencil.A(), x), m(subspace, pencil.M(), x);
  const double residual = columns.gross_dot(x, a.vector - value * m.vector);
  const double mass = std::abs(columns.gram(x, m.vector)(0, 0)), net = columns.gross_dot(x, m.vector);
  // An indefinite m may give a mode no norm.
  x /= std::sqrt(mass > 1e-8 * net ? mass : net);
  const double terms = a.gross + (std::abs(value) + 1e-6 * pencil.scale()) * m.gross;
  return residual / terms;
}

void require_accuracy(const Search& search, const RitzValue& pair, double residual) {
  const double explained = std::max({1e-6, 1e3 * search.accuracy(), 100 * pair.noise / search.clearance()});
  if (residual <= std::max(1e-8, 100 * search.accuracy()) && pair.error <= std::min(explained, 0.1)) return;
  throw solver::LinearFailure("the mode near ", pair.value.real(), " has the relative residual ", residual,
                              ", and an error of about ", pair.error, ".");
}

Function function_of(const FunctionSpace& space, const Column& x, int number) {
  const Function mode(space, concat("mode_", number));
  const auto values = mode.values().modify();
  const bool complex = space.element().is_complex();
  for (Offset i = 0; i < x.size(); ++i) {
    values[complex ? 2 * i : i] = x[i].real();
    if (complex) values[2 * i + 1] = x[i].imag();
  }
  return mode;
}

}  // namespace

Modes chosen_modes(const Search& search, int n) {
  const Subspace& subspace = search.subspace();
  const Pencil& pencil = subspace.inverse().pencil();
  const RitzPairs& pairs = search.pairs();
  std::vector<Cluster> clusters(search.nearest().begin(), search.nearest().end());
  const Index cut = clusters.back().members.front();
  Offset surplus = -n;
  for (const Cluster& cluster : clusters) surplus += std::ssize(cluster.members);
  sort_ascending(clusters);

  const auto is_real = [&](const Cluster& cluster) {
    return pairs.definite || (!pencil.is_complex() && std::abs(cluster.centre.imag()) <= cluster.blur);
  };
  Modes modes;
  modes.real = std::ranges::all_of(clusters, is_real);
  const FunctionSpace space = modes.real ? pencil.space() : complex_space(pencil.space());
  for (const Cluster& cluster : clusters) {
    const Dense X = canonical_basis(subspace, pairs.vectors(Eigen::indexing::all, cluster.members));
    for (Offset k = 0; k < X.cols() - (cluster.members.front() == cut ? surplus : 0); ++k) {
      RitzValue pair = pairs.values[cluster.members[k]];
      if (!pairs.definite) pair.value = is_real(cluster) ? cluster.centre.real() : cluster.centre;
      Column x = X.col(k);
      if (is_real(cluster) && !pencil.is_complex()) x.imag().setZero();
      const double residual = normalise_and_measure(subspace, pair.value, x);
      require_accuracy(search, pair, residual);
      modes.functions.push_back(function_of(space, x, static_cast<int>(modes.values.size())));
      modes.values.push_back(pair.value);
      modes.residuals.push_back(residual);
    }
  }
  return modes;
}

}  // namespace weakform::modes
