#pragma once

#include <weakform/runtime/linalg/levels/aggregates.hpp>
#include <weakform/runtime/linalg/levels/coarse_nodes.hpp>
#include <weakform/runtime/linalg/near_null_space.hpp>

namespace weakform::solver::levels {

/// The coarse basis functions, as the columns of a matrix P with rows for the fine ghosts too. They are
/// rounded to single precision before the coarse matrix is made, so that it is theirs exactly.
struct Prolongator : SparseRows<float> {
  /// A block of P.
  struct Entry {
    Index row, slot;
  };

  CoarseNodes nodes;
  /// What P turns into the fine near-null space.
  NearNullSpace coarse_modes = {};
  std::vector<Offset> column_starts = {};
  Unset<Entry> by_column = {};

  /// Its rows ascend.
  [[nodiscard]] std::span<const Entry> column(Index node) const {
    return {by_column.data() + column_starts[node], by_column.data() + column_starts[node + 1]};
  }
};

/// Cuts the near-null vectors into aggregates, and smooths the pieces by a step of Jacobi's method. `largest`
/// bounds the scaled matrix's eigenvalues. Collective.
Prolongator make_prolongator(const LevelMatrix& A, const Scaling& scaling, double largest,
                             const Aggregates& aggregates, NearNullSpace modes);

}  // namespace weakform::solver::levels
