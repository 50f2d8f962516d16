#include <weakform/runtime/linalg/levels/scaled_matrix.hpp>

#include <weakform/runtime/linalg/levels/blocks.hpp>
#include <weakform/runtime/linalg/stored_operator.hpp>

namespace weakform::solver::levels {
namespace {

/// Calls `use(k, block)` with each block of a row of S W A W^T.
template <int N, class Use>
void scale_row(Size<N> n, const SparseRow<double> row, Offset i, const double* W, const signed char* signs,
               Use use) {
  auto left = zero_block(n, n);
  for (int r = 0; r < n; ++r)
    for (int e = r * n; e < (r + 1) * n; ++e) left[e] = signs[i * n + r] * W[i * n * n + e];
  for (Offset k = 0; k < row.size; ++k)
    use(k, sandwich(n, n, entries_of(left.data(), n), row.values + k * n, Offset{row.size} * n,
                    W + Offset{row.columns[k]} * n * n));
}

template <int N>
Sliced<float> scaled_slices(Size<N> n, const LevelMatrix& A, const Scaling& scaling) {
  const double* const W = scaling.factors.read().data();
  const signed char* const signs = scaling.signs.read().data();
  Unset<Index> lengths(A.owned());
  for_each_index(A.owned(), [&](Index i) { lengths[i] = A[i].size; });
  return {lengths, n, n, [&](Index first, std::span<const Sliced<float>::Row> rows) {
            vectorised([&] {
              for (Index i = first; Sliced<float>::Row row : rows) {
                row.block_entries = n * n;
                const Index* const columns = A[i].columns;
                scale_row(n, A[i], i, W, signs, [&](Offset k, const auto& block) {
                  row.column(k) = columns[k];
#pragma GCC unroll 36
                  for (int e = 0, end = n * n; e < end; ++e) row.value(k, e) = static_cast<float>(block[e]);
                });
                ++i;
              }
            });
          }};
}

}  // namespace

ScaledMatrix::ScaledMatrix(const LevelMatrix& A, const Scaling& scaling, const Executor& executor)
    : space_{A.halo, A.height, executor},
      entries_(with_sizes(A.height, A.height == 2 ? 3 : A.height,
                          [&](auto n, auto /*coarse*/) { return scaled_slices(n, A, scaling); })) {}

Chebyshev::Step ScaledMatrix::step() const {
  return [this](Floats& x, const Blend& how, Floats& out) {
    space_.update_ghosts(x);
    entries_.multiply(x, how, out, space_.executor);
  };
}

Spectrum ScaledMatrix::spectrum(int lanczos_steps) const {
  Floats from = space_.zeros(), product = space_.zeros();
  const auto multiply = [&](In x, Out y) {
    narrow(1, x, from);
    step()(from, {}, product);
    widen(1, product, y);
  };
  return estimate_spectrum(multiply, Values(space_.owned_size(), space_.place()), lanczos_steps);
}

Spectrum scaled_spectrum(const SquareMatrix& A, const Scaling& scaling, int lanczos_steps) {
  const Place host{Executor(), A.halo->ranks()};
  const StoredOperator product(A, host);
  Values unscaled(A.owned_size(), host);
  Floats scaled(unscaled.size());
  const auto multiply = [&](In x, Out y) {
    narrow(1, x, scaled);
    scaling.widen(1, scaled, unscaled);
    product.multiply(unscaled, y);
    widen(scaling.narrow(y, scaled), scaled, y);
  };
  return estimate_spectrum(multiply, unscaled, lanczos_steps);
}

SquareMatrix scaled_copy(const LevelMatrix& A, const Scaling& scaling) {
  const Size<0> n{A.height};
  std::vector<Index> starts{0}, columns;
  std::vector<double> values;
  for (Index i = 0; i < A.owned(); ++i) {
    const SparseRow<double> row = A[i];
    columns.insert(columns.end(), row.columns, row.columns + row.size);
    const auto sorted = std::span(columns).last(row.size);
    std::ranges::sort(sorted);
    values.resize(columns.size() * n * n);
    const auto store = [&](Offset k, const std::vector<double>& block) {
      const Offset place = std::ranges::lower_bound(sorted, row.columns[k]) - sorted.begin();
      for (int r = 0; r < n; ++r)
        for (int c = 0; c < n; ++c) {
          const bool is_dead = row.columns[k] == i && r == c && block[r * n + c] == 0;
          values[(Offset{starts[i]} * n + r * row.size + place) * n + c] = is_dead ? 1 : block[r * n + c];
        }
    };
    scale_row(n, row, i, scaling.factors.read().data(), scaling.signs.read().data(), store);
    starts.push_back(static_cast<Index>(columns.size()));
  }
  return {{Positions(starts), Positions(columns), Array<double>(values), n, n}, A.halo};
}

}  // namespace weakform::solver::levels
