#include <weakform/core/activity.hpp>
#include <weakform/core/stop_together.hpp>
#include <weakform/runtime/linalg/complex_rows.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/solve/active_set.hpp>
#include <weakform/runtime/solve/transposed_solver.hpp>

namespace weakform {

using namespace solver;

namespace {

constexpr std::string_view singular_advice =
    " The matrix is probably singular, or too ill-conditioned for double precision. Check that the Dirichlet "
    "conditions fix the solution, that every unknown appears in the form and that mixed elements are stable; "
    "or "
    "give its `nullspace`.";

bool reads_functions(const CompiledForm& form) {
  return std::ranges::any_of(
      form.integrals, [](const CompiledIntegral& integral) { return !integral.kernel.coefficients.empty(); });
}

/// A x - b, for a method that is made for nonlinear problems.
class LinearResidual : public NonlinearSystem {
 public:
  LinearResidual(MethodChain& methods, In b) : methods_(methods), b_(b), residual_(unset_like(b)) {}

  In residual(In x) override {
    const AssembledMatrix& system = methods_.stored_system();
    multiply(SquareMatrix(system.unpinned()).rows, with_ghosts(system.space(), x), residual_);
    add(-1, b_, residual_);
    system.clear_conditioned(residual_);
    return residual_;
  }
  void linearise(In /*x*/) override { methods_.update(); }

 private:
  MethodChain& methods_;
  In b_;
  Values residual_;
};

}  // namespace

LinearProblem operator==(const Matrix& A, const Vector& b) {
  const Mesh& mesh = A.test_space().mesh();
  LinearProblem problem = CompiledForm{mesh, {A.test_space(), A.trial_space()}, {}, is_symmetric(A)} == b;
  problem.a.complex_linear = is_complex_linear(A);
  problem.a.complex_symmetric = problem.a.complex_linear && is_symmetric(A, true);
  problem.matrix = A;
  return problem;
}

class LinearSolver::State {
 public:
  State(const LinearProblem& problem, const Function& u, const Conditions& bcs, const SolverOptions& options)
      : methods_(problem, u, bcs, options, 1e-12),
        refinement_(methods_, options.rtol),
        equilibrium_(options.balance),
        transposed_(methods_, options.rtol),
        problem_(problem),
        load_(problem.L.spaces[0]),
        u_(u),
        bcs_(bcs),
        options_(options) {
    if (!options.bounds.empty()) active_set_.emplace(methods_, options.bounds, options.rtol);
  }

  /// Itself, unless the user's matrix has lost the symmetry for which the methods were chosen.
  static State& current(std::shared_ptr<State>& state) {
    const LinearProblem& problem = state->problem_;
    if (!problem.matrix || !problem.a.symmetric) return *state;
    const std::uint64_t version = problem.matrix->values().version();
    if (!problem.a.mesh.ranks().any(std::exchange(state->symmetric_at_, version) != version) ||
        is_symmetric(*problem.matrix))
      return *state;
    LinearProblem general = problem;
    general.a.symmetric = false;
    return *(state = std::make_shared<State>(general, state->u_, state->bcs_, state->options_));
  }

  SolveReport solve() {
    const Activity timed("solve");
    const Ranks ranks = system().place().ranks;
    const StopTogether stop(!ranks.distributed(), [&](bool here) { return ranks.any(here); });
    const int assemblies = methods_.assemblies();
    methods_.follow_view();
    In fixed_values = system().fixed_values();
    system().update();
    const Values b = right_hand_side(fixed_values);

    Values x = system().scratch().of(0.0);
    SolveReport report = active_set_       ? solve_within_bounds(b, x)
                         : largest(b) == 0 ? SolveReport{.method = "none needed"}
                                           : solve_by_any_method(b, x);
    system().impose(system().last_fixed_values(), x);
    equilibrium_.normalise(system(), x);
    Values solution(u_.space(), u_.values(), x.place());
    set(solution, x);
    report.stages = methods_.stages();
    if (active_set_) report.stages[bounds_stage] = side_of(Memory::host);
    report.assemblies = methods_.assemblies() - assemblies;
    return report;
  }

  SolveReport solve_transposed(const Vector& load, const Function& out) {
    if (active_set_) {
      active_set_->read_bounds();
      active_set_->pin_touching(Values(u_.space(), u_.values(), system().place()));
    }
    return transposed_.solve(load, out);
  }

  _p_KSP* ksp() { return methods_.view(false).ksp(); }

  [[nodiscard]] std::string explain() const { return methods_.explain(); }

 private:
  [[nodiscard]] SystemMatrix& system() const { return methods_.system(); }

  Values right_hand_side(In fixed_values) {
    if (problem_.load) {
      load_.values().copy(problem_.load->values());
    } else {
      assemble(problem_.L, load_, options_.assembly);
    }
    if (system().has_conditions()) system().lift(fixed_values, load_);
    Values b(load_.space(), load_.values(), system().place());
    system().clear_conditioned(b);
    if (largest(b) == infinity)
      throw ConvergenceError(
          "the right-hand side holds NaN or infinity. Check the coefficients, and that the form neither "
          "divides by zero nor takes the root or logarithm of a negative number.");
    if (system().null_space().empty()) return b;
    const bool interpolated =
        !problem_.finer_load || reads_functions(problem_.L) || largest(fixed_values) > 0;
    equilibrium_.require(system(), b, interpolated, [this] { return quadrature_error(); });
    equilibrium_.balance(system(), b);
    return b;
  }

  [[nodiscard]] Values quadrature_error() const {
    const auto vector_of = [&](const CompiledForm& form) {
      return Values(load_.space(), assemble_vector(form, options_.assembly).values(), system().place());
    };
    Values difference = vector_of(problem_.finer_load ? problem_.finer_load() : problem_.L);
    add(-1, vector_of(problem_.L), difference);
    return difference;
  }

  SolveReport solve_within_bounds(In b, Out x) {
    constexpr int most_steps = 50;
    active_set_->read_bounds();
    set(x, Values(u_.space(), u_.values(), x.place()));
    if (largest(x) == infinity) set(x, 0.0);
    system().clear_conditioned(x);
    active_set_->clamp(x);
    methods_.gauge().start(x, system().last_fixed_values());
    LinearResidual problem(methods_, b);
    NewtonOutcome outcome;
    try {
      outcome = active_set_->run(problem, x, {methods_.options().count("snes_max_it", most_steps), true});
    } catch (const LinearFailure& failure) {
      throw methods_.give_up(failure.what(), singular_advice);
    } catch (...) {
      methods_.discard();
      throw;
    }
    if (!outcome.failure.empty())
      throw methods_.give_up(
          concat("no solution within the bounds was found in ", active_set_->solves(), " linear solves."),
          " Check that the matrix is definite, and that conditions or bounds hold the solution.");
    if (active_set_->iterations() > 0) methods_.require_options_read();
    return {.iterations = active_set_->solves(),
            .residual = active_set_->free_residual(x, problem.residual(x)),
            .method = active_set_->name(),
            .error = outcome.error};
  }

  SolveReport solve_by_any_method(In b, Out x) {
    while (true) {
      try {
        set(x, Values(u_.space(), u_.values(), x.place()));
        system().clear_fixed(x);
        SolveReport report = refinement_.solve(b, x);
        methods_.require_options_read();
        return report;
      } catch (const LinearFailure& failure) {
        const bool direct = methods_.is_direct();
        if (!methods_.advance(failure)) throw methods_.give_up(failure.what(), direct ? singular_advice : "");
        system().fixed_values();
        system().update();
      } catch (...) {
        methods_.discard();
        throw;
      }
    }
  }

  MethodChain methods_;
  Refinement refinement_;
  Equilibrium equilibrium_;
  TransposedSolver transposed_;
  std::optional<ActiveSet> active_set_;
  LinearProblem problem_;
  Vector load_;
  Function u_;
  Conditions bcs_;
  SolverOptions options_;
  std::optional<std::uint64_t> symmetric_at_;
};

LinearSolver::LinearSolver(const LinearProblem& problem, const Function& u, const Conditions& bcs,
                           const SolverOptions& options)
    : state_(std::make_shared<State>(problem, u, bcs, options)) {}

SolveReport LinearSolver::solve() { return State::current(state_).solve(); }
SolveReport LinearSolver::solve_transposed(const Vector& load, const Function& out) {
  return State::current(state_).solve_transposed(load, out);
}
_p_KSP* LinearSolver::ksp() { return State::current(state_).ksp(); }
std::string LinearSolver::explain() const { return state_->explain(); }

}  // namespace weakform
