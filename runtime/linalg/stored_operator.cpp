#include <weakform/runtime/linalg/stored_operator.hpp>

#include <weakform/runtime/linalg/block_row.hpp>
#include <weakform/runtime/linalg/sliced.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform::solver {
namespace {

/// A copy in slices makes a product about a third faster. By then it would have paid for itself.
constexpr int products_before_copy = 30;

Sliced<double> sliced_copy(const SquareMatrix& A) {
  const auto starts = A.rows.starts.read();
  const auto columns = A.rows.columns.read();
  const auto values = A.rows.values.read();
  Unset<Index> lengths(A.halo->owned());
  for_each_index(std::ssize(lengths), [&](Offset i) { lengths[i] = starts[i + 1] - starts[i]; });
  return {lengths, 1, 1, [&](Index i, std::span<const Sliced<double>::Row> rows) {
            for (const auto& row : rows) {
              for (Index k = 0, first = starts[i], length = lengths[i]; k < length; ++k) {
                row.column(k) = columns[first + k];
                row.value(k, 0) = values[first + k];
              }
              ++i;
            }
          }};
}

/// Blocks are long enough runs as they are, and a copy of them would be large.
template <int N>
void multiply_in_place(const SquareMatrix& A, const double* x, double* y) {
  const auto starts = A.rows.starts.read();
  const auto columns = A.rows.columns.read();
  const double* const values = A.rows.values.read().data();
  const int given = A.block_size();
#pragma omp parallel for schedule(static) if (columns.size() > parallel_blocks)
  for (Offset i = 0; i < A.halo->owned(); ++i) {
    const int size = N > 0 ? N : given;
    const BlockRow row{values + Offset{starts[i]} * size * size,
                       columns.subspan(starts[i], starts[i + 1] - starts[i]), size, size};
    row.multiply<N>([=](Offset j) { return x + j * size; },
                    [=](int r, double sum) { y[i * size + r] = sum; });
  }
}

}  // namespace

struct StoredOperator::State {
  SquareMatrix matrix;
  /// For a vector that has no room for its ghosts.
  Values whole;
  std::optional<Sliced<double>> sliced = {};
  int products = 0;
};

StoredOperator::StoredOperator(const SquareMatrix& A, const Place& place) {
  const std::size_t owned = A.owned_size(), ghosts = A.halo->ghosts().size() * A.block_size();
  state_ = std::make_unique<State>(State{A, Values(Array<double>(owned + ghosts), owned, place)});
}

StoredOperator::~StoredOperator() = default;

void StoredOperator::multiply(In x, Out y) const {
  auto& [A, whole, sliced, products] = *state_;
  const bool has_room = x.array().size() == whole.array().size();
  if (!has_room) set(whole, x);
  In from = has_room ? x : whole;
  update_ghosts(*A.halo, A.block_size(), from.array(), x.place().executor);
  if (x.place().executor.module()) return solver::multiply(A.rows, from, y);
  const double* const entries = from.array().read().data();
  double* const product = y.array().overwrite().data();
  if (!sliced && A.block_size() == 1 && ++products > products_before_copy) sliced = sliced_copy(A);
  if (sliced) {
    sliced->multiply(entries, product);
  } else {
    with_block_size(A.block_size(), A.block_size(),
                    [&]<int N>() { multiply_in_place<N>(state_->matrix, entries, product); });
  }
  y.array().publish();
}

}  // namespace weakform::solver
