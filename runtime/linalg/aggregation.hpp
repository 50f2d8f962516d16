#pragma once

#include <weakform/runtime/linalg/near_null_space.hpp>
#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {

struct AggregationOptions {
  NearNullSpace near_null_space = {};
  /// Whether the matrix has a null space, which the near-null space spans and no spring holds. Loads must
  /// then be orthogonal to it, and answers have some part in it.
  bool singular = false;
  /// Solves on a level that will not coarsen and is not small, as with hundreds of ranks. Its vectors are on
  /// the host, and its pattern's columns ascend. Without this, every rank factorises such a level if it has
  /// at most 2000 unknowns, and otherwise it is only smoothed.
  std::function<std::unique_ptr<Preconditioner>(const SquareMatrix&)> coarse_solver = {};
  /// It also takes the first level that has no more unknowns than this, unless that is very small.
  Offset coarse_size = 0;
};

/// A cycle of smoothed aggregation, for a definite matrix of second order, of either sign, that is symmetric
/// or nearly so. It is symmetric if the matrix is.
///
/// The levels are built on the host in double precision. They are scaled to diagonals of about one, so that
/// no units matter, and then stored and applied at `place` in single. The matrix itself is not kept.
/// Aggregates stay within a rank, and no bit depends on the number of threads. All but the accessors are
/// collective.
class SmoothedAggregation : public Preconditioner {
 public:
  SmoothedAggregation(const SquareMatrix& A, const Place& place, AggregationOptions options = {});
  ~SmoothedAggregation() override;

  [[nodiscard]] std::string name() const override { return "aggregation"; }
  void apply(In b, Out x) override;

  /// Follows new values in the same pattern, with the same aggregates.
  void refresh(const SquareMatrix& A);
  /// Follows them on the finest level alone, at the cost of two or three cycles. That serves while the values
  /// stay within some tens of percent of those from which the other levels were built.
  void refresh_finest(const SquareMatrix& A);

  /// The unknowns of each level on all ranks, finest first.
  [[nodiscard]] std::vector<Offset> sizes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weakform::solver
