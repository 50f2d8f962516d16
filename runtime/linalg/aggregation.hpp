#pragma once

#include <weakform/runtime/linalg/near_null_space.hpp>
#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {

/// A cycle of smoothed aggregation, for a definite matrix of second order, of either sign, that is symmetric
/// or nearly so. It is symmetric if the matrix is.
///
/// The levels are built on the host in double precision. They are scaled to diagonals of about one, so that
/// no units matter, and then stored and applied at `place` in single. The matrix itself is not kept.
/// Aggregates stay within a rank, and no bit depends on the number of threads. All but the accessors are
/// collective.
class SmoothedAggregation : public Preconditioner {
 public:
  /// With no near-null space, it takes the constants of each component.
  SmoothedAggregation(const SquareMatrix& A, const Place& place, NearNullSpace modes = {});
  ~SmoothedAggregation() override;

  [[nodiscard]] std::string name() const override { return "aggregation"; }
  void apply(In b, Out x) override;

  /// The unknowns of each level on all ranks, finest first.
  [[nodiscard]] std::vector<Offset> sizes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weakform::solver
