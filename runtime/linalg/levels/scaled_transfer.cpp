#include <weakform/runtime/linalg/levels/scaled_transfer.hpp>

#include <weakform/runtime/linalg/levels/blocks.hpp>

namespace weakform::solver::levels {
namespace {

/// Of lower triangular blocks, leaving out the unknowns whose rows are zero.
Unset<double> inverses_of(std::span<const double> blocks, Offset n) {
  Unset<double> inverses(blocks.size());
  for_each_index(std::ssize(blocks) / (n * n), [&](Offset node) {
    const double* const W = &blocks[node * n * n];
    double* const L = &inverses[node * n * n];
    for (Offset r = 0; r < n; ++r) {
      const double inverse = W[r * n + r] != 0 ? 1 / W[r * n + r] : 0;
      for (Offset c = 0; c < n; ++c) {
        double sum = r == c ? 1 : 0;
        for (Offset k = c; k < r; ++k) sum -= W[r * n + k] * L[k * n + c];
        L[r * n + c] = sum * inverse;
      }
    }
  });
  return inverses;
}

template <int B, int C>
ScaledTransfer scale_blocks(Size<B> b, Size<C> c, const Prolongator& P, const Scaling& fine,
                            const Scaling& coarse) {
  using Places = std::span<const Sliced<float>::Row>;
  const Unset<double> L = inverses_of(fine.factors.read(), b);
  const double* const W = coarse.factors.read().data();
  const auto scaled = [&](Offset i, Offset slot) {
    const SparseRow<float> row = P.rows[i];
    return sandwich(b, c, transposed(&L[i * b * b], b), row.values + slot * c, Offset{row.size} * c,
                    W + Offset{row.columns[slot]} * c * c);
  };

  const auto fill_rows = [&](Index i, Places places) {
    vectorised([&] {
      for (const auto& place : places) {
        for (Index k = 0; k < P[i].size; ++k) {
          place.column(k) = P[i].columns[k];
          const auto block = scaled(i, k);
#pragma GCC unroll 36
          for (int e = 0, end = b * c; e < end; ++e) place.value(k, e) = static_cast<float>(block[e]);
        }
        ++i;
      }
    });
  };
  const auto fill_columns = [&](Index node, Places places) {
    vectorised([&] {
      for (const auto& place : places)
        for (Index k = 0; const auto [i, slot] : P.column(node++)) {
          place.column(k) = i;
          const auto block = scaled(i, slot);
#pragma GCC unroll 36
          for (int e = 0, end = b * c; e < end; ++e)
            place.value(k, e % c * b + e / c) = static_cast<float>(block[e]);
          ++k;
        }
    });
  };
  Unset<Index> in_rows(fine.signs.size() / b), in_columns(P.nodes.owned());
  for_each_index(std::ssize(in_rows), [&](Index i) { in_rows[i] = P[i].size; });
  for_each_index(std::ssize(in_columns),
                 [&](Index j) { in_columns[j] = static_cast<Index>(P.column(j).size()); });
  return {{in_rows, b, c, fill_rows}, {in_columns, c, b, fill_columns}};
}

}  // namespace

ScaledTransfer scale_transfer(const Prolongator& P, const Scaling& fine, const Scaling& coarse) {
  return with_sizes(P.height, P.width, [&](auto b, auto c) { return scale_blocks(b, c, P, fine, coarse); });
}

}  // namespace weakform::solver::levels
