// Eigenproblems: a(u, v) = λ m(u, v) for all v. See docs/eigenvalues.md.
#pragma once

#include <weakform/runtime/modes/dominant.hpp>
#include <weakform/runtime/solve/solve.hpp>

namespace weakform {

struct EigenProblem {
  CompiledForm a, m;
  /// a - shift m, from which preconditioners are derived. Forms that were compiled ahead of time lack it.
  std::function<BilinearForm(double shift)> shifted = {};
};

struct EigenOptions {
  /// How many eigenvalues to find, each counted as often as it occurs, and what they are to be nearest to.
  int n = 6;
  std::complex<double> target = 0;
  /// SLEPc's for the search, and PETSc's for its linear solves.
  PetscOptions petsc = {};
  AssemblyOptions assembly = {};
  SolverLibrary library = default_solver_library();
  /// What searches where SLEPc cannot. Python gives SciPy's.
  modes::DominantSearch without_slepc = {};
};

struct Modes {
  /// Ascending by their real parts, and then by their imaginary ones.
  std::vector<std::complex<double>> values;
  /// Of unit norm in m. They are complex if the space, the target or any of the values is.
  std::vector<Function> functions;
  /// For each, its residual relative to the terms of its equations.
  std::vector<double> residuals;
  /// Whether the values are real: those of a Hermitian problem, or all that were found of a real one.
  bool real = true;
  /// What solved the shifted systems, how many there were, and where each stage ran.
  std::string method;
  int solves = 0;
  Stages stages = {};
};

/// The eigenpairs nearest the target. Conditions hold with the value zero, and their dofs give no modes.
/// Collective. Asking for more modes than there are is a FormError, and finding none a ConvergenceError.
Modes eigensolve(const EigenProblem& problem, const Conditions& bcs = {}, const EigenOptions& options = {});

inline Modes eigensolve(const CompiledForm& a, const CompiledForm& m, const Conditions& bcs = {},
                        const EigenOptions& options = {}) {
  return eigensolve(EigenProblem{a, m}, bcs, options);
}

}  // namespace weakform
