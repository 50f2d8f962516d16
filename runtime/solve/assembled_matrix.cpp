#include <weakform/runtime/solve/assembled_matrix.hpp>

#include <numeric>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/linalg/stored_operator.hpp>

namespace weakform::solver {

Rows AssembledMatrix::rows() const { return SquareMatrix(matrix()).rows; }

void AssembledMatrix::assemble(bool new_pattern, Out row_sizes) {
  fast_product_.reset();
  if (new_pattern) {
    matrix_ = assemble_matrix(form(), conditions(), assembly());
    whole_diagonal_.reset();
  } else {
    weakform::assemble(form(), *matrix_, conditions(), assembly());
  }
  if (conditions().empty() && place().ranks.any(!fixed().empty())) {
    FixedDofs dofs(space(), space(), {});
    dofs.rows = dofs.columns = {fixed().read().begin(), fixed().read().end()};
    eliminate(*matrix_, dofs, place().executor);
  }
  largest_in_rows(rows(), row_sizes);
}

void AssembledMatrix::lift(In values, Vector& b) const { weakform::lift(matrix(), values.read(), b); }

void AssembledMatrix::multiply(In x, Out y) const {
  if (fast_product_) return fast_product_->multiply(x, y);
  if (place().executor.module()) return solver::multiply(rows(), with_ghosts(space(), x), y);
  matrix().multiply(x.read(), y.array().overwrite().first(y.size()));
}

std::shared_ptr<const LinearOperator> AssembledMatrix::fast_product() const {
  if (!fast_product_) fast_product_ = std::make_shared<StoredOperator>(matrix(), place());
  return fast_product_;
}

Positions AssembledMatrix::diagonal_positions(std::span<const Index> dofs) const {
  const auto starts = matrix().scalar_pattern().row_starts.read();
  const auto columns = matrix().scalar_pattern().columns.read();
  std::vector<Index> positions;
  for (const Index i : dofs) {
    const auto row = columns.subspan(starts[i], starts[i + 1] - starts[i]);
    const auto found = std::ranges::find(row, i);
    if (found != row.end()) positions.push_back(starts[i] + static_cast<Index>(found - row.begin()));
  }
  return Positions(positions);
}

Values AssembledMatrix::diagonal() const {
  if (!whole_diagonal_) {
    std::vector<Index> dofs(row_sizes().size());
    std::iota(dofs.begin(), dofs.end(), 0);
    whole_diagonal_ = diagonal_positions(dofs);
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
  const Positions diagonals = diagonal_positions(null_space.anchors().read());
  if (place().ranks.any(diagonals.size() < null_space.anchors().size()))
    throw FormError(
        "`nullspace` needs a form whose test and trial functions meet at each dof that it moves.");
  Values entries(matrix().values(), place());
  null_space.add_springs(entries, diagonals, row_sizes());
}

}  // namespace weakform::solver
