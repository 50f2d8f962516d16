#pragma once

#include <weakform/runtime/solve/guesses.hpp>
#include <weakform/runtime/solve/method_chain.hpp>

namespace weakform::solver {

/// Solves with the current method, and then solves for the error of its answer from the true residual, until
/// that error is small enough in every field. A method that does not get there throws a LinearFailure.
class Refinement {
 public:
  Refinement(MethodChain& methods, std::optional<double> rtol) : methods_(methods), rtol_(rtol) {}

  /// `x` holds the function's old values, in case the options ask for those as a guess.
  SolveReport solve(In b, Out x);
  /// The same where the fixed dofs are zero, to the full accuracy whatever the options say.
  SolveReport solve_homogeneous(In b, Out x);

 private:
  /// As in PETSc, for a user who has given a tolerance on the residual. The true residual must bear it out.
  SolveReport by_residual(In b, Out x);
  SolveReport by_error(In b, Out x, bool from_guess, double tolerance, In fixed_values);
  SolveReport from_earlier_solutions(In b, Out x, double tolerance, In fixed_values);
  [[nodiscard]] Goal first_goal(const Sizes& reference, double tolerance, double relative_residual) const;
  [[nodiscard]] Goal later_goal(const Sizes& reference, double tolerance, double relative_residual) const;
  [[nodiscard]] LinearFailure no_solution(In b, In r) const;

  MethodChain& methods_;
  std::optional<double> rtol_;
  Guesses guesses_;
  /// What the last check of a first answer found, which holds for others while the matrix and method last.
  struct Trust {
    int assemblies = -1;
    const Method* method = nullptr;
    double error = 0;
  } trust_;
};

}  // namespace weakform::solver
