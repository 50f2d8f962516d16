// What the solvers ask of a library. PETSc and Eigen each implement this in their own folder; all that judges
// an answer is outside, and the same for both.
#pragma once

#include <weakform/core/error.hpp>
#include <weakform/runtime/solve/assembled_matrix.hpp>
#include <weakform/runtime/solve/matrix_free.hpp>
#include <weakform/runtime/solve/option_set.hpp>

namespace weakform::solver {

/// A linear method gave up, where another might not.
class LinearFailure : public ConvergenceError {
 public:
  using ConvergenceError::ConvergenceError;
};

/// F(x) = 0 as a Newton method sees it.
class NonlinearSystem {
 public:
  virtual ~NonlinearSystem() = default;
  /// Valid until the next call.
  virtual In residual(In x) = 0;
  /// Makes the SystemMatrix the Jacobian at `x`.
  virtual void linearise(In x) = 0;
  /// Asked at the start, and after each step with the length that it had before any line search.
  virtual bool converged(In x, std::optional<double> step) = 0;
};

struct NewtonPlan {
  int max_iterations;
  /// Take each step whole, unless the options name a line search.
  bool full_steps;
};

inline constexpr const char* out_of_steps = "it took as many as snes_max_it allows";
inline constexpr const char* no_descent = "no fraction of the next step reduces it";

struct NewtonOutcome {
  int iterations = 0;
  /// Why it stopped short, or empty.
  std::string failure = {};
  /// If the line search found no descent, the length of the step that it was given.
  std::optional<double> stalled_step = {};
};

inline constexpr const char* linear_stage = "linear solver";
inline const char* side_of(Memory where) { return where == Memory::device ? "device" : "host"; }

/// One choice of Krylov method, preconditioner and line search, for one SystemMatrix, whose values it
/// follows.
class Method {
 public:
  virtual ~Method() = default;
  /// "cg with gamg (PETSc)".
  [[nodiscard]] virtual std::string name() const = 0;
  /// Where the linear solver and its parts run.
  [[nodiscard]] virtual Stages stages() const = 0;
  /// Solves A x = b and gives the number of iterations. `x` holds a guess, in case the options ask for one.
  /// A Krylov method stops at ksp_rtol or at `sufficient`, whichever is larger.
  virtual int solve(In b, Out x, double sufficient) = 0;
  virtual NewtonOutcome newton(NonlinearSystem& system, Out x, const NewtonPlan& plan) = 0;
};

struct Library {
  /// One line for `describe_solver_libraries`.
  std::string description;
  /// What to do about an option that it did not read.
  std::string advice_on_options;
  /// The default for large definite matrices.
  PetscOptions definite;
  /// The number of unknowns from which that beats a direct method, in two dimensions and in three.
  std::array<Offset, 2> large;
  /// A rough inverse of a matrix of that size, for the coarse level of a matrix-free solve.
  PetscOptions (*rough)(bool symmetric);
  /// Direct methods that pivot, in the order in which to try them.
  std::vector<PetscOptions> (*direct)(bool symmetric);
  std::unique_ptr<Method> (*make)(const AssembledMatrix& system, const OptionSet& options);
  std::unique_ptr<Method> (*make_matrix_free)(const MatrixFree& system, const OptionSet& options);
};

const Library& petsc_library();
const Library& eigen_library();
/// See Operator::to_petsc.
_p_Mat* petsc_shell(const Operator& A);

/// A library that this build lacks is a BackendError.
const Library& library_of(SolverLibrary which);

}  // namespace weakform::solver
