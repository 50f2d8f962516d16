// Solving a == L and F == 0. A solve that finds no answer is a ConvergenceError and leaves `u` as it was.
// An option that the solver lacks or does not use is a BackendError. See docs/solvers.md.
#pragma once

#include <map>

#include <weakform/runtime/assembly/assemble.hpp>
#include <weakform/runtime/solve/problem.hpp>

/// PETSc's KSP and SNES point to these.
struct _p_KSP;
struct _p_SNES;

namespace weakform {

enum class SolverLibrary : unsigned char { petsc, eigen };

/// PETSc if this build has it, unless the environment says WEAKFORM_SOLVER=eigen.
SolverLibrary default_solver_library();

/// The libraries in this build with their versions and methods, one line each, the default first.
std::vector<std::string> describe_solver_libraries();

/// Options as PETSc names them, such as {"ksp_type", "cg"}. A flag has the empty value.
using PetscOptions = std::map<std::string, std::string>;

/// Limits for the dofs of a solution, which are interpolated at each solve. Where a
/// condition fixes a dof, they do not count.
struct Bounds {
  /// What is interpolated must be finite, so a value of this size or more stands for no bound.
  static constexpr double none = 1e300;

  std::optional<Interpolant> lower = {}, upper = {};
  /// A part of the solution's space. Without it, they are for the whole.
  std::optional<FunctionSpace> part = {};
};

struct SolverOptions {
  /// They hold for this solver alone.
  PetscOptions petsc = {};
  AssemblyOptions assembly = {};
  /// Functions that the matrix maps to zero, read when the solver is made. The solution is orthogonal to
  /// them in L2.
  std::vector<Function> nullspace = {};
  /// Applies the bilinear form or the Jacobian without assembling it.
  bool matrix_free = false;
  /// The error allowed in each field, relative to its size. Without it, that is 1e-10, or up to 1e-4 where
  /// double precision allows no better.
  std::optional<double> rtol = {};
  /// Removes the part of the load that `nullspace` leaves without a solution, however large.
  bool balance = false;
  SolverLibrary library = default_solver_library();
  /// The form from which the preconditioner is built, in place of the problem's own.
  std::optional<AnyBilinearForm> preconditioner = {};
  /// With any, the problem is a variational inequality. All of them hold.
  std::vector<Bounds> bounds = {};
};

/// Where each stage of a solve ran, "host" or "device". They are "assembly", "residuals", "linear solver",
/// and any "coarse solver" or "preconditioner" that needs a factorisation.
using Stages = std::map<std::string, std::string>;

struct SolveReport {
  /// Krylov iterations for a linear problem (a direct solve counts as one), and Newton steps for a nonlinear.
  int iterations = 0;
  /// The Euclidean norm of the true residual, over the dofs that are not fixed.
  double residual = 0;
  /// What found the answer: "cg with aggregation (weakform)".
  std::string method;
  /// How many times the matrix had to be assembled; if it is not stored, its diagonal.
  int assemblies = 0;
  Stages stages = {};
  /// The estimated error of the least accurate field, relative to its size. It is NaN if a tolerance among
  /// PETSc's options stopped the solve.
  double error = 0;
};

/// Keeps its matrix and preconditioner between solves, until something that the matrix depends on changes.
/// Copies share them.
class LinearSolver {
 public:
  LinearSolver(const LinearProblem& problem, const Function& u, const Conditions& bcs = {},
               const SolverOptions& options = {});

  SolveReport solve();
  /// Solves with the transpose of the matrix as it now is. `out` is zero where conditions fix it, or where
  /// `u` is on a bound, and `load` is not read there. With a null space, the load is always balanced.
  SolveReport solve_transposed(const Vector& load, const Function& out);
  /// What the form shows, which methods follow from that, and how those that have run fared.
  [[nodiscard]] std::string explain() const;
  /// Collective. PETSc's object, which from now on runs every solve, with the settings that it is given. It
  /// belongs to the solver.
  _p_KSP* ksp();

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Newton's method with a line search, starting from `u`, which the forms read. It keeps what LinearSolver
/// does.
class NonlinearSolver {
 public:
  NonlinearSolver(const NonlinearProblem& problem, const Function& u, const Conditions& bcs = {},
                  const SolverOptions& options = {});

  SolveReport solve();
  /// As for a LinearSolver, with the Jacobian at the present `u`.
  SolveReport solve_transposed(const Vector& load, const Function& out);
  [[nodiscard]] std::string explain() const;
  _p_KSP* ksp();
  _p_SNES* snes();

 private:
  class State;
  std::shared_ptr<State> state_;
};

inline SolveReport solve(const LinearProblem& problem, const Function& u, const Conditions& bcs = {},
                         const SolverOptions& options = {}) {
  return LinearSolver(problem, u, bcs, options).solve();
}

inline SolveReport solve(const Matrix& A, const Function& u, const Vector& b,
                         const SolverOptions& options = {}) {
  return solve(A == b, u, {}, options);
}

inline SolveReport solve(const NonlinearProblem& problem, const Function& u, const Conditions& bcs = {},
                         const SolverOptions& options = {}) {
  return NonlinearSolver(problem, u, bcs, options).solve();
}

}  // namespace weakform
