// What the solvers ask of a method. PETSc, Eigen and our own Krylov drivers each implement this; all that
// judges an answer is outside, and the same for all.
#pragma once

#include <weakform/core/error.hpp>
#include <weakform/runtime/solve/assembled_matrix.hpp>
#include <weakform/runtime/solve/operator.hpp>
#include <weakform/runtime/solve/option_set.hpp>

namespace weakform::solver {

/// A linear method gave up, where another might not.
class LinearFailure : public ConvergenceError {
 public:
  enum class Cause : std::uint8_t { stall, waves, memory, device, other };

  using ConvergenceError::ConvergenceError;
  [[nodiscard]] virtual Cause cause() const { return Cause::other; }
};

/// An iteration was converging too slowly.
class Stalled : public LinearFailure {
 public:
  using LinearFailure::LinearFailure;
  [[nodiscard]] Cause cause() const override { return Cause::stall; }
};

/// The matrix is so indefinite that none of our preconditioners will do.
class Waves : public LinearFailure {
 public:
  using LinearFailure::LinearFailure;
  [[nodiscard]] Cause cause() const override { return Cause::waves; }
};

/// A factorisation would not fit in memory, or did not.
class NoRoom : public LinearFailure {
 public:
  using LinearFailure::LinearFailure;
  [[nodiscard]] Cause cause() const override { return Cause::memory; }
};

/// A library ran out of resources on the GPU, or failed there.
class DeviceFailure : public LinearFailure {
 public:
  using LinearFailure::LinearFailure;
  [[nodiscard]] Cause cause() const override { return Cause::device; }
};

/// How far a linear solve is to go.
struct Goal {
  /// How large a change in the solution is beside the error that it may have: 1 is just acceptable.
  using Excess = std::function<double(In change, In solution)>;

  /// For a method that watches its residual: it stops at this reduction or at ksp_rtol, whichever is larger.
  double reduction = 0;
  /// With this, a method that can estimate its error stops by that instead,
  Excess excess = {};
  /// but not before it has made this reduction.
  double least_reduction = 1;
};

struct LinearOutcome {
  int iterations = 1;
  /// Of the residual. That of a direct method is zero.
  double reduction = 0;
  /// That of the estimated error, if there is an estimate.
  std::optional<double> excess = {};
};

/// F(x) = 0 as a Newton method sees it.
class NonlinearSystem {
 public:
  virtual ~NonlinearSystem() = default;
  /// Valid until the next call.
  virtual In residual(In x) = 0;
  /// Makes the SystemMatrix the Jacobian at `x`.
  virtual void linearise(In x) = 0;
};

/// Asked at the start, and after each step with the length that it had before any line search.
using NewtonTest = std::function<bool(In x, std::optional<double> step)>;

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
  /// As in SolveReport.
  double error = std::numeric_limits<double>::quiet_NaN();
};

inline constexpr const char* linear_stage = "linear solver";
inline const char* side_of(Memory where) { return where == Memory::device ? "device" : "host"; }

/// PETSc's objects as the user holds them. They pass from one Method to the next.
class LibraryView {
 public:
  virtual ~LibraryView() = default;
  [[nodiscard]] virtual _p_KSP* ksp() const = 0;
  /// From now on it takes the Newton steps.
  virtual _p_SNES* snes() = 0;
  /// What the user has changed since the last call, as far as it bears on when an answer is accepted.
  virtual PetscOptions changes() = 0;
};

/// One choice of Krylov method and preconditioner, for one SystemMatrix, whose values it follows.
class Method {
 public:
  virtual ~Method() = default;
  /// "cg with gamg (PETSc)".
  [[nodiscard]] virtual std::string name() const = 0;
  /// Where it runs.
  [[nodiscard]] virtual Memory memory() const = 0;
  /// Solves A x = b. `x` holds a guess, in case the options ask for one.
  virtual LinearOutcome solve(In b, Out x, const Goal& goal) = 0;
  /// The same with the transpose of A. Only a library's direct method is asked.
  virtual LinearOutcome solve_transposed(In /*b*/, Out /*x*/) {
    throw LinearFailure(name(), " cannot solve with the transpose.");
  }
  /// Whether it solves across a null space, and so without the springs.
  [[nodiscard]] virtual bool keeps_out_of_null_space() const { return false; }
  /// Null unless PETSc runs it. If `nonlinear`, the view has a SNES too.
  virtual std::shared_ptr<LibraryView> view(bool /*nonlinear*/) { return nullptr; }
  /// Runs the library's own nonlinear solver, if the options need that.
  virtual std::optional<NewtonOutcome> newton(NonlinearSystem& /*system*/, Out /*x*/,
                                              const NewtonPlan& /*plan*/, const NewtonTest& /*test*/) {
    return std::nullopt;
  }
};

/// Makes a preconditioner from the present values of a matrix.
using Precondition = std::function<std::unique_ptr<Preconditioner>()>;

struct Library {
  /// One line for `describe_solver_libraries`.
  std::string description;
  /// What to do about an option that it did not read.
  std::string advice_on_options;
  /// Direct methods that pivot, in the order in which to try them.
  std::vector<PetscOptions> (*direct)(bool symmetric);
  std::unique_ptr<Method> (*make)(const AssembledMatrix& system, const OptionSet& options);
  /// A Krylov method over a preconditioner of ours.
  std::unique_ptr<Method> (*make_over)(const SystemMatrix& system, const OptionSet& options,
                                       Precondition precondition);
  /// A method on any system, whose preconditioner is made from the system's stand-in.
  std::unique_ptr<Method> (*make_beside)(const SystemMatrix& system, const OptionSet& options);
  /// Any of those, where `precondition` may be null, run by the objects of this view or by new ones. If
  /// `keep_settings`, the options are not read into them again. Null in a library that has no such objects.
  std::unique_ptr<Method> (*make_viewed)(const SystemMatrix& system, const OptionSet& options,
                                         Precondition precondition, std::shared_ptr<LibraryView> view,
                                         bool keep_settings);
};

const Library& petsc_library();
const Library& eigen_library();
/// See Operator::to_petsc.
_p_Mat* petsc_shell(const Operator& A);

/// A library that this build lacks is a BackendError.
const Library& library_of(SolverLibrary which);

}  // namespace weakform::solver
