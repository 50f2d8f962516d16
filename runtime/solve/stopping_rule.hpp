#pragma once

#include <weakform/runtime/solve/method_chain.hpp>

namespace weakform::solver {

/// The Newton correction at a point, which is to be subtracted from it.
struct Correction {
  In x, residual, step;
  /// The size of the step relative to `x`, in the field where that is largest.
  double error;
  /// That over the same for the step before, if there was one.
  std::optional<double> contraction;
};

/// Decides when Newton's method is done: when the next correction is small in every field, whatever the units
/// and however good or bad the first guess. It may move the system to other points.
class StoppingRule {
 public:
  StoppingRule(NonlinearSystem& system, MethodChain& methods, std::optional<double> rtol, In guess);

  [[nodiscard]] double tolerance() const { return rtol_.value_or(default_accuracy); }

  /// Starts a run from the residual `f`.
  void start(In f);
  /// Whether a tolerance among the user's options is met. `step` is the length of the one that led to `x`.
  [[nodiscard]] bool meets_options(In x, In f, std::optional<double> step) const;
  /// The estimated error, if the fields are as accurate as is asked or as rounding allows.
  [[nodiscard]] std::optional<double> accepts(const Correction& next) const;
  /// Whether a region of small values, which the size of its field hides, is still on its way to its root.
  /// `corrected` is `next.x` less the step.
  bool has_unsettled_region(const Correction& next, In corrected);
  /// Whether the residual is no more than rounding the solution would cause.
  [[nodiscard]] bool is_rounding(In x, In f) const;

 private:
  [[nodiscard]] Gauge& gauge() const { return methods_.gauge(); }
  /// Whether the residual changes over many such steps as the Jacobian says. At a cusp it does not, and a
  /// tiny step means nothing.
  [[nodiscard]] bool responds(const Correction& next) const;
  /// Whether the step solves its equations, or need not. A factorisation that passes over the zero pivots of
  /// a singular Jacobian gives a small step whatever the residual.
  [[nodiscard]] bool is_genuine(const Correction& next) const;
  /// Whether `x` is one of many solutions.
  [[nodiscard]] bool is_undetermined(const Correction& next) const;
  [[nodiscard]] bool only_rounding_left(const Correction& next) const;
  /// Whether these equations add the unknown to something far larger, as I + grad(u) does, and hold only the
  /// rounding of that.
  [[nodiscard]] bool is_noise(const Correction& next, const std::vector<bool>& equations) const;
  /// What the linearisation misses at `multiple` times the step, where `change` is the Jacobian times the
  /// step.
  [[nodiscard]] Values defect(const Correction& next, In change, double multiple) const;

  NonlinearSystem& system_;
  MethodChain& methods_;
  std::optional<double> rtol_;
  double residual_rtol_, residual_atol_, step_rtol_;
  Sizes guess_;
  double first_norm_ = 0;
  Sizes first_residual_;
  /// The largest defect in the unsettled rows of each equation, at the last look.
  std::optional<Sizes> unsettled_;
};

}  // namespace weakform::solver
