#pragma once

#include <weakform/runtime/solve/equilibrium.hpp>
#include <weakform/runtime/solve/refinement.hpp>

namespace weakform::solver {

/// Solves with the transpose of a chain's matrix; see LinearSolver::solve_transposed.
class TransposedSolver {
 public:
  TransposedSolver(MethodChain& original, std::optional<double> rtol) : original_(original), rtol_(rtol) {}

  SolveReport solve(const Vector& load, const Function& out);

 private:
  SolveReport solve_by_any_method(MethodChain& methods, In b, Out x);

  MethodChain& original_;
  std::optional<double> rtol_;
  Equilibrium equilibrium_{true};
  std::optional<Refinement> refinement_;
};

}  // namespace weakform::solver
