#pragma once

#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// Watches one run of a Krylov method from zero, and says when to stop. A run that will not get there throws
/// a LinearFailure.
///
/// With Goal::excess it estimates the error. Each time that the residual has fallen some more, the distance
/// that the solution has moved since the last such mark shows what the error was there, and so how much error
/// a unit of residual stands for.
class Convergence {
 public:
  struct Limits {
    /// Without Goal::excess, the norm of the residual at which to stop.
    double residual;
    int iterations;
    /// Whether to give up as soon as it is plain that those will not do.
    bool impatient;
  };

  /// The method's solution is the true one over `scale`.
  Convergence(std::string method, const Goal& goal, const Limits& limits, double scale,
              const Scratch& scratch)
      : method_(std::move(method)), goal_(goal), limits_(limits), scale_(scale), scratch_(scratch) {}

  /// If not, the residual that it is given must be the Euclidean norm. Otherwise any measure will do.
  [[nodiscard]] bool estimates_error() const { return goal_.excess != nullptr; }
  void count_iteration() { ++iterations_; }
  /// `solution` is called only now and then.
  bool reached(double residual, const std::function<In()>& solution);
  [[noreturn]] void fail(std::string_view reason) const;
  [[nodiscard]] LinearOutcome outcome() const;

 private:
  void mark(double residual, In solution);
  /// The residual at which it expects to stop.
  [[nodiscard]] double target() const;
  void require_progress() const;
  [[nodiscard]] std::string stopped(std::string_view reason) const;

  std::string method_;
  const Goal& goal_;
  Limits limits_;
  double scale_;
  const Scratch& scratch_;
  int iterations_ = 0;
  /// The least residual so far, at each test.
  std::vector<double> best_;
  double last_ = 0;

  double marked_residual_ = 0;
  std::optional<Values> marked_, change_;
  /// The excess for a unit of residual: as it was at the last mark but one, and as it is expected to be now.
  std::optional<double> measured_, expected_;
};

}  // namespace weakform::solver
