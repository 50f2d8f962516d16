#pragma once

#include <weakform/runtime/solve/line_search.hpp>
#include <weakform/runtime/solve/stopping_rule.hpp>

namespace weakform::solver {

/// Newton's method gave up, where it might not with another line search.
class NewtonFailure : public ConvergenceError {
 public:
  using ConvergenceError::ConvergenceError;
};

/// Newton's method at fixed Dirichlet values. A derived method solves for each step only as accurately as the
/// step deserves.
class Newton {
 public:
  /// `is_linear` says that the Jacobian does not depend on the solution, so that one step will do.
  Newton(NonlinearSystem& system, MethodChain& methods, std::optional<double> rtol, In guess, bool is_linear);

  StoppingRule& rule() { return rule_; }
  /// Solves with the Jacobian at `x`, by the next method if one fails, to `fraction` of the answer's size.
  Values solve(In x, In load, double fraction);
  /// `first_step` is the length of the step that led to `x`, if any did.
  NewtonOutcome run(Out x, const NewtonPlan& plan, std::optional<double> first_step);

 private:
  Values solve_once(In x, In load, double fraction);
  /// The library's nonlinear solver comes close, and our own steps then check its answer.
  std::optional<NewtonOutcome> run_library(Out x, const NewtonPlan& plan, std::optional<double> first_step);
  NewtonOutcome iterate(Out x, const NewtonPlan& plan, std::optional<double> length, bool by_library);
  /// The estimated error, if `x` is a solution although no step makes progress from it.
  std::optional<double> error_at_rest(Out x);

  NonlinearSystem& system_;
  MethodChain& methods_;
  StoppingRule rule_;
  bool is_linear_;
};

}  // namespace weakform::solver
