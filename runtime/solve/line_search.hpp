#pragma once

#include <weakform/runtime/solve/method_chain.hpp>

namespace weakform::solver {

/// Decides how much of each Newton step to take.
///
/// Whole steps are fastest, and often pass through larger residuals on their way, as when a slender body
/// bends or a plastic zone spreads. So by default they go on under a watchdog. If some of them do not get
/// below the residual at which they set out, it returns there and backtracks.
///
/// At a kink, as where a plastic body unloads, no useful part of a step may reduce the residual. The energy
/// still falls along it, if there is one. So from then on it goes to where the residual does no work on the
/// step.
class LineSearch {
 public:
  enum class Kind : std::uint8_t { watchdog, backtracking, whole };

  LineSearch(NonlinearSystem& system, MethodChain& methods, Kind kind)
      : system_(system), methods_(methods), kind_(kind) {}

  /// Subtracts from `x`, whose residual is `f`, the step or a part of it, or else retreats. False if there is
  /// no way down, and `x` is then the best point.
  bool advance(Out x, In f, In step);
  /// Whether the last step was taken whole.
  [[nodiscard]] bool was_whole() const { return whole_; }
  /// Whether `x` is worse than a point to which it can retreat.
  [[nodiscard]] bool is_away() const { return base_.has_value(); }
  /// Goes back to that point, and takes the largest part of its step that reduces the residual, if any does.
  bool retreat(Out x);

 private:
  struct Base {
    Values x, step;
    /// Of the equations of each component, so that their units do not matter. Empty if there is only one.
    std::optional<Values> scales = {};
    double merit = 0, work = 0;
  };

  void set_out_from(In x, In f, In step);
  [[nodiscard]] double merit_of(In f) const;
  /// Moves to this part of the base's step, and gives the work there over that at the base.
  double work_at(double fraction, Out x);
  /// False, with `x` anywhere, if the step does not lead towards such a point.
  bool balance_work(Out x);

  NonlinearSystem& system_;
  MethodChain& methods_;
  Kind kind_;
  std::optional<Base> base_;
  int steps_away_ = 0, failed_excursions_ = 0;
  bool whole_ = true, by_work_ = false;
};

}  // namespace weakform::solver
