#include <weakform/runtime/solve/assembled_matrix.hpp>

#include <numeric>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/linalg/stored_operator.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {

Positions diagonal_positions(const Matrix& A, std::span<const Index> dofs) {
  require_indexable(A);
  const Entries entries(A);
  std::vector<Index> positions;
  for (const Index i : dofs)
    if (const Offset found = entries.find(i, i); found >= 0) positions.push_back(static_cast<Index>(found));
  return Positions(positions);
}

namespace {

/// The owned dofs whose diagonal entries are stored.
Positions dofs_with_diagonal(const Matrix& A) {
  const Entries entries(A);
  return Positions(indices_where(A.owned_shape()[0], [&](Index i) { return entries.find(i, i) >= 0; }));
}

}  // namespace

Values diagonal_of(const Matrix& A, const Place& place) {
  const Positions dofs = dofs_with_diagonal(A);
  Values diagonal(A.owned_shape()[0], place);
  set(diagonal, 0.0);
  scatter(gather(Values(A.values(), place), diagonal_positions(A, dofs.read())), dofs, diagonal);
  return diagonal;
}

Matrix with_pattern_of(const Matrix& A) {
  return {A.test_space(), A.trial_space(), {std::make_shared<const Matrix>(A), &A.sparsity()}};
}

Rows AssembledMatrix::rows() const { return SquareMatrix(matrix()).rows; }

void AssembledMatrix::fill(std::optional<Matrix>& matrix, bool new_pattern) {
  if (new_pattern) {
    matrix = assemble_matrix(form(), conditions(), assembly());
  } else {
    weakform::assemble(form(), *matrix, conditions(), assembly());
  }
  if (conditions().empty() && !was_pinned()) support(*matrix, true);
}

void AssembledMatrix::support(Matrix& A, bool with_slip) const {
  if (const auto& springs = supports().springs) {
    const Positions dofs = dofs_with_diagonal(A);
    Values entries(A.values(), place());
    add_at(diagonal_positions(A, dofs.read()), gather(*springs, dofs), 1.0, entries);
  }
  FixedDofs dofs(space(), space(), {});
  dofs.rows = dofs.columns = {fixed().read().begin(), fixed().read().end()};
  if (with_slip) dofs.slipping_rows = dofs.slipping_columns = supports().slip;
  eliminate(A, dofs, place().executor);
}

void AssembledMatrix::assemble(Change change, Out row_sizes) {
  fast_product_.reset();
  if (change != Change::pins) fill(unpinned_, change == Change::pattern);
  if (change == Change::pattern) {
    matrix_ = was_pinned() ? with_pattern_of(*unpinned_) : *unpinned_;
    whole_diagonal_.reset();
  }
  if (was_pinned()) {
    matrix_->values().copy(unpinned_->values());
    support(*matrix_, false);
  }
  largest_in_rows(rows(), row_sizes);
}

void AssembledMatrix::lift(In values, Vector& b) const { weakform::lift(unpinned(), values.read(), b); }

void AssembledMatrix::multiply(In x, Out y) const {
  if (fast_product_) return fast_product_->multiply(x, y);
  if (place().executor.module()) return solver::multiply(rows(), with_ghosts(space(), x), y);
  matrix().multiply(x.read(), y.array().overwrite().first(y.size()));
}

std::shared_ptr<const LinearOperator> AssembledMatrix::fast_product() const {
  if (!fast_product_) fast_product_ = std::make_shared<StoredOperator>(matrix(), place());
  return fast_product_;
}

Values AssembledMatrix::diagonal() const {
  if (!whole_diagonal_) {
    std::vector<Index> dofs(row_sizes().size());
    std::iota(dofs.begin(), dofs.end(), 0);
    whole_diagonal_ = diagonal_positions(matrix(), dofs);
  }
  Values entries = gather(Values(matrix().values(), place()), *whole_diagonal_);
  replace_zeros(entries, 1.0);
  return entries;
}

bool AssembledMatrix::annihilates(In n, Side side) const {
  // Orthogonalisation leaves dust where a direction should be zero, and assembly where an entry should.
  constexpr double dust = 1e-4;
  const double length = largest(n);
  if (side == Side::right) {
    // This implies the test below, and leaves the matrix where it is.
    Values product = unset_like(n);
    multiply(n, product);
    if (scaled_norm(product) <= cancellation * dust * length) return true;
  }

  const auto starts = matrix().scalar_pattern().row_starts.read();
  const auto columns = matrix().scalar_pattern().columns.read();
  const auto values = matrix().values().read();
  const Values whole_direction = with_ghosts(space(), n), whole_scales = with_ghosts(space(), row_sizes());
  const auto direction = whole_direction.array().read();
  const auto scales = whole_scales.array().read();
  std::vector<double> sums(direction.size()), sizes(direction.size());
  for (std::size_t i = 0; i < n.size(); ++i)
    for (Index k = starts[i]; k < starts[i + 1]; ++k) {
      const std::size_t j = columns[k];
      const auto [to, from] = side == Side::right ? std::pair(i, j) : std::pair(j, i);
      sums[to] += values[k] * direction[from];
      const double entry = std::abs(values[k]), weight = std::abs(direction[from]);
      sizes[to] += entry * weight + dust * (entry * length + scales[from] * weight);
    }
  for (std::vector<double>* totals : {&sums, &sizes}) {
    space().dofmap().halo->add_to_owners(*totals, space().dofmap().block_size);
    totals->resize(n.size());
  }
  const auto cancels = [](double sum, double size) { return std::abs(sum) <= cancellation * size; };
  return !place().ranks.any(!std::ranges::equal(sums, sizes, cancels));
}

void AssembledMatrix::hold(NullSpace& null_space) {
  const Positions diagonals = diagonal_positions(matrix(), null_space.anchors().read());
  if (place().ranks.any(diagonals.size() < null_space.anchors().size()))
    throw FormError(
        "`nullspace` needs a form whose test and trial functions meet at each dof that it moves.");
  Values entries(matrix().values(), place());
  null_space.add_springs(entries, diagonals, row_sizes());
}

}  // namespace weakform::solver
