#include <weakform/runtime/modes/eigen/subspace.hpp>

#include <numeric>

#include <weakform/runtime/modes/irregular.hpp>

namespace weakform::modes {
namespace {

/// What little is new in a vector has all of its error. A later search finds that part by itself.
constexpr double least_novelty = 1e-2;

/// Factors for the rows that, with their inverses on the columns, make each row about as large as its column.
Eigen::VectorXd balancing_factors(Eigen::MatrixXd sizes) {
  Eigen::VectorXd factors = Eigen::VectorXd::Ones(sizes.rows());
  for (int sweep = 0; sweep < 20; ++sweep)
    for (Offset f = 0; f < sizes.rows(); ++f) {
      const double row = sizes.row(f).sum(), column = sizes.col(f).sum();
      if (row == 0 || column == 0) continue;
      const double factor = std::sqrt(column / row);
      sizes.row(f) *= factor;
      sizes.col(f) /= factor;
      factors[f] *= factor;
    }
  return factors;
}

}  // namespace

Subspace::Subspace(ShiftedInverse& T) : T_(T), columns_(T.pencil()) {
  const Pencil& pencil = T.pencil();
  const Column masses = columns_.from(pencil.masses());
  for (Index i = 0; i < masses.size(); ++i)
    if (masses[i].real() > 0) places_.push_back(i);
  weights_ = masses(places_).real().cwiseSqrt();
  rows_ = std::llround(pencil.ranks().sum(static_cast<double>(places_.size())));
  basis_.resize(weights_.size(), 0);
  images_.resize(masses.size(), 0);
  if (!pencil.symmetric() && pencil.space().element().is_mixed()) balance_fields();
}

// Without symmetry, masses say nothing of a field's units: a velocity may be λ times a displacement.
void Subspace::balance_fields() {
  const Pencil& pencil = T_.pencil();
  const auto count = std::ssize(pencil.space().element().fields());
  const auto field_of = [&](Offset row) { return pencil.fields()[places_[row] * columns_.parts()]; };
  const auto part_of = [&](Column x, int field) {
    for (Offset row = 0; row < x.size(); ++row)
      if (field_of(row) != field) x[row] = 0;
    return x;
  };
  Eigen::MatrixXd sizes = Eigen::MatrixXd::Zero(count, count);
  for (int from = 0; from < count; ++from) {
    const Column x = part_of(irregular(0), from);
    const double length = columns_.norm(x);
    if (length == 0) continue;
    const Column y = deflated(x);
    for (int to = 0; to < count; ++to) sizes(to, from) = columns_.norm(part_of(y, to)) / length;
  }
  const Eigen::VectorXd factors = balancing_factors(sizes);
  for (Offset row = 0; row < weights_.size(); ++row) weights_[row] *= factors[field_of(row)];
}

Dense Subspace::shortened(const Eigen::Ref<const Dense>& whole) const {
  Dense result(weights_.size(), whole.cols());
  for (Offset j = 0; j < result.cols(); ++j)
    for (Offset row = 0; row < result.rows(); ++row) result(row, j) = weights_[row] * whole(places_[row], j);
  return result;
}

Column Subspace::irregular(int seed) const {
  return columns_.from(irregular_values(T_.pencil().space(), seed))(places_);
}

Column Subspace::image(const Column& x) const {
  Column whole = Column::Zero(images_.rows());
  for (Offset row = 0; row < x.size(); ++row) whole[places_[row]] = x[row] / weights_[row];
  return columns_.apply([&](auto in, auto out) { T_.multiply(in, out); }, whole);
}

Column Subspace::deflated(const Column& x) const {
  Column y = shortened(image(x));
  // Twice, since the part in the span may be far the larger.
  for (int pass = 0; pass < 2 && basis_.cols() > 0; ++pass) y -= basis_ * columns_.gram(basis_, y).col(0);
  return y;
}

void Subspace::add(const DominantPair& pair) {
  std::vector<double> real_part, imaginary_part;
  for (const Complex entry : pair.vector) {
    real_part.push_back(entry.real());
    imaginary_part.push_back(entry.imag());
  }
  const Column re = columns_.from(real_part), im = columns_.from(imaginary_part);
  if (pair.value.imag() == 0) return add_together(re);
  if (columns_.parts() == 1) return add_together((Dense(re.size(), 2) << re, im).finished());
  // As a real operator, a complex one gains the conjugates of its eigenvalues. One of these two is a mode
  // and the other vanishes, unless the conjugate is an eigenvalue as well.
  const double length = std::hypot(columns_.norm(re), columns_.norm(im));
  for (const double sign : {1, -1})
    if (const Column x = re + Complex(0, sign) * im; columns_.norm(x) > 0.3 * length) add_together(x);
}

void Subspace::add_together(const Dense& vectors) {
  Dense fresh(vectors.rows(), 0);
  for (Offset j = 0; j < vectors.cols(); ++j) {
    Column x = vectors.col(j);
    const auto remove = [&](const Dense& known) {
      for (int pass = 0; pass < 2 && known.cols() > 0; ++pass) x -= known * columns_.gram(known, x).col(0);
    };
    // The two parts of a complex vector may be nearly parallel, and are no worse for it.
    remove(fresh);
    const double before = columns_.norm(x);
    remove(basis_);
    remove(fresh);
    const double after = columns_.norm(x);
    if (!(after > least_novelty * before)) return;
    fresh.conservativeResize(Eigen::NoChange, j + 1);
    fresh.col(j) = x / after;
  }
  append(fresh);
}

void Subspace::add_all() {
  const Ranks& ranks = T_.pencil().ranks();
  const std::vector<Offset> counts = ranks.gather<Offset>(weights_.size());
  const Offset first = std::accumulate(counts.begin(), counts.begin() + ranks.rank(), Offset{0});
  append(Dense::Identity(rows_, rows_).middleRows(first, weights_.size()));
}

void Subspace::append(const Dense& orthonormal) {
  const Offset before = basis_.cols(), count = orthonormal.cols();
  basis_.conservativeResize(Eigen::NoChange, before + count);
  images_.conservativeResize(Eigen::NoChange, before + count);
  basis_.rightCols(count) = orthonormal;
  for (Offset j = 0; j < count; ++j) images_.col(before + j) = image(orthonormal.col(j));
}

}  // namespace weakform::modes
