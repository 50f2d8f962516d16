#include <weakform/runtime/linalg/stored_operator.hpp>

#include <weakform/runtime/linalg/block_row.hpp>
#include <weakform/runtime/linalg/sliced.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform::solver {
namespace {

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
void multiply_in_place(const SquareMatrix& A, const double* x, double* y) {
  const auto starts = A.rows.starts.read();
  const auto columns = A.rows.columns.read();
  const double* const values = A.rows.values.read().data();
  with_block_size(A.block_size(), A.block_size(), [&]<int N>() {
    const int size = N > 0 ? N : A.block_size();
#pragma omp parallel for schedule(static) if (columns.size() > parallel_blocks)
    for (Offset i = 0; i < A.halo->owned(); ++i) {
      const BlockRow row{values + Offset{starts[i]} * size * size,
                         columns.subspan(starts[i], starts[i + 1] - starts[i]), size, size};
      row.multiply<N>([&](Offset j) { return x + j * size; },
                      [&](int r, double sum) { y[i * size + r] = sum; });
    }
  });
}

}  // namespace

struct StoredOperator::State {
  SquareMatrix matrix;
  std::optional<Sliced<double>> sliced;
  /// For a vector that has no room for its ghosts.
  Values whole;
};

StoredOperator::StoredOperator(const SquareMatrix& A, const Place& place) {
  const std::size_t owned = A.owned_size(), ghosts = A.halo->ghosts().size() * A.block_size();
  const bool slices = A.block_size() == 1 && !place.executor.module();
  state_ = std::make_unique<State>(State{A, slices ? std::optional(sliced_copy(A)) : std::nullopt,
                                         Values(Array<double>(owned + ghosts), owned, place)});
}

StoredOperator::~StoredOperator() = default;

void StoredOperator::multiply(In x, Out y) const {
  auto& [A, sliced, whole] = *state_;
  const bool has_room = x.array().size() == whole.array().size();
  if (!has_room) set(whole, x);
  In from = has_room ? x : whole;
  update_ghosts(*A.halo, A.block_size(), from.array(), x.place().executor);
  if (x.place().executor.module()) return solver::multiply(A.rows, from, y);
  const double* const entries = from.array().read().data();
  double* const product = y.array().overwrite().data();
  sliced ? sliced->multiply(entries, product) : multiply_in_place(A, entries, product);
  y.array().publish();
}

}  // namespace weakform::solver
