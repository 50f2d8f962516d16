#include <weakform/core/activity.hpp>
#include <weakform/core/stop_together.hpp>
#include <weakform/runtime/solve/active_set.hpp>
#include <weakform/runtime/solve/newton.hpp>
#include <weakform/runtime/solve/transposed_solver.hpp>

namespace weakform {

using namespace solver;

namespace {

/// How often the change in the Dirichlet values may be halved, and in how many stages it may be applied.
constexpr int max_halvings = 10;
constexpr int max_stages = 30;
/// How accurately that change is spread. The next step starts from the result, so it must fit the boundary.
constexpr double spread_accuracy = 1e-4;

constexpr std::string_view advice =
    " Start from a better guess, apply the load in smaller steps, or check that the problem has a solution "
    "and that its Jacobian is not singular.";

bool depends_on(const CompiledForm& form, const Function& u) {
  return std::ranges::any_of(form.integrals, [&](const CompiledIntegral& integral) {
    return std::ranges::count(integral.kernel.coefficients, u.identity(), &Function::identity) > 0;
  });
}

}  // namespace

class NonlinearSolver::State : public NonlinearSystem {
 public:
  State(const NonlinearProblem& problem, const Function& u, const Conditions& bcs,
        const SolverOptions& options)
      : methods_({problem.J, problem.F, problem.derived}, u, bcs, options, 1e-8),
        equilibrium_(options.balance),
        transposed_(methods_, options.rtol),
        rtol_(options.rtol),
        is_linear_(!depends_on(problem.J, u)),
        residual_form_(problem.F),
        residual_(problem.F.spaces[0]),
        u_(u.space(), u.values(), jacobian().place()),
        assembly_(options.assembly),
        point_(unset_like(u_)),
        balanced_(unset_like(u_)) {
    if (!options.bounds.empty()) active_set_.emplace(methods_, options.bounds, options.rtol);
  }

  SolveReport solve() {
    const Activity timed("Newton's method");
    const Ranks ranks = jacobian().place().ranks;
    const StopTogether stop(!ranks.distributed(), [&](bool here) { return ranks.any(here); });
    const int assemblies = methods_.assemblies();
    const Values guess = jacobian().scratch().of(u_);
    methods_.follow_view();
    try {
      In targets = jacobian().fixed_values();
      if (active_set_) active_set_->read_bounds();
      SolveReport report = solve_by_any_search(guess, targets);
      report.assemblies = methods_.assemblies() - assemblies;
      report.stages = methods_.stages();
      if (active_set_) report.stages[bounds_stage] = side_of(Memory::host);
      return report;
    } catch (...) {
      methods_.discard();
      set(u_, guess);
      throw;
    }
  }

  SolveReport solve_transposed(const Vector& load, const Function& out) {
    if (active_set_) {
      active_set_->read_bounds();
      active_set_->pin_touching(u_);
    }
    return transposed_.solve(load, out);
  }

  _p_KSP* ksp() { return methods_.view(true).ksp(); }
  _p_SNES* snes() {
    if (active_set_)
      throw BackendError(
          "a solver with bounds takes its own steps, and so has no SNES. Its `ksp` solves for them.");
    has_snes_ = true;
    return methods_.view(true).snes();
  }

  [[nodiscard]] std::string explain() const { return methods_.explain(); }

 private:
  [[nodiscard]] SystemMatrix& jacobian() const { return methods_.system(); }

  SolveReport solve_by_any_search(In guess, In targets) {
    const OptionSet& options = methods_.options();
    // A line search keeps Newton's method from diverging, but can also hold it back for ever. So where one
    // way fails, the other is tried, and the one that worked is tried first next time.
    const bool ours_to_choose =
        !has_snes_ && (active_set_ || !options.has("snes_type")) && !options.has("snes_linesearch_type");
    std::string first_failure;
    while (true) {
      try {
        return attempt(guess, targets);
      } catch (const LinearFailure& failure) {
        if (first_failure.empty()) first_failure = concat("a Newton step failed: ", failure.what());
      } catch (const NewtonFailure& failure) {
        methods_.discard();
        if (first_failure.empty()) {
          first_failure = failure.what();
          full_steps_ = !full_steps_;
          if (ours_to_choose) continue;
        }
      }
      full_steps_ = false;
      throw methods_.give_up(first_failure, advice);
    }
  }

  SolveReport attempt(In guess, In targets) {
    Values x = jacobian().scratch().of(guess);
    if (fixed_values_.size() != targets.size()) fixed_values_ = unset_like(targets);
    if (active_set_) active_set_->clamp(x);
    read_fixed_values(x, targets);
    residual_current_ = false;
    methods_.gauge().start(guess, targets);
    newton_.emplace(*this, methods_, rtol_, guess, is_linear_);
    const double size = largest(residual(x));
    if (size == infinity)
      throw ConvergenceError(
          "the residual is NaN or infinite at the first guess. Give the function values at which the form is "
          "defined, and check its coefficients.");
    if (size == 0 && equal(fixed_values_, targets)) return {.method = "none needed"};

    int iterations = 0;
    for (int stage = 0; stage < max_stages; ++stage) {
      const NewtonOutcome outcome = run_stage(x, targets);
      iterations += outcome.iterations;
      if (equal(fixed_values_, targets)) return finish(x, iterations, outcome.error);
    }
    throw NewtonFailure("the Dirichlet values were not reached in ", max_stages,
                        " stages, each as large as left the residual finite.");
  }

  void read_fixed_values(In x, In targets) {
    jacobian().read_imposed(x, fixed_values_);
    if (!jacobian().slip().nodes().any()) return;
    // Normal components come back only up to rounding.
    Values gap = copy_of(targets);
    add(-1, fixed_values_, gap);
    if (largest(gap) <= 1e-14 * largest_at(jacobian().slip().dofs(), x)) set(fixed_values_, targets);
  }

  /// Moves the fixed dofs as far towards their targets as it can, and solves there.
  NewtonOutcome run_stage(Out x, In targets) {
    linearise(x);
    std::optional<double> first_step;
    if (equal(fixed_values_, targets)) {
      newton_->rule().start(residual(x));
    } else {
      first_step = step_towards(targets, x);
    }
    const int taken = first_step ? 1 : 0;
    const int remaining =
        std::max(methods_.options().count("snes_max_it", full_steps_ ? 50 : 100) - taken, 0);
    NewtonOutcome outcome = active_set_ ? active_set_->run(*this, x, {remaining, full_steps_})
                                        : newton_->run(x, {remaining, full_steps_}, first_step);
    outcome.iterations += taken;
    if (outcome.failure.empty()) return outcome;
    throw NewtonFailure("Newton's method stopped after ", outcome.iterations, " steps with a residual of ",
                        residual_norm(x), ": ", outcome.failure, ".");
  }

  /// A Newton step that also changes the fixed dofs, and gives its length. The Jacobian spreads their change
  /// through the domain; setting them alone would turn the cells beside them inside out.
  double step_towards(In targets, Out x) {
    const Values start = jacobian().scratch().of(x), start_values = copy_of(fixed_values_);
    Values change = copy_of(targets);
    add(-1, start_values, change);

    Vector lifted(residual_.space());
    Values load(lifted.space(), lifted.values(), x.place());
    set(load, 0.0);
    jacobian().lift(change, lifted);
    jacobian().clear_conditioned(load);
    balance(load);
    Values spread = jacobian().scratch().of(0.0), descent = jacobian().scratch().of(0.0);
    if (!active_set_) {
      spread = newton_->solve(x, load, spread_accuracy);
      descent = newton_->solve(x, jacobian().scratch().of(residual(x)), spread_accuracy);
    }
    set(load, residual(x), {-1, load});
    // Within bounds, a step is not the sum of its parts.
    if (active_set_) spread = active_set_->step_from(x, load);
    newton_->rule().start(load);

    const auto move = [&](double spread_fraction, double descent_fraction) {
      if (spread_fraction == 1) {
        set(fixed_values_, targets);
      } else {
        set(fixed_values_, start_values, {spread_fraction, change});
      }
      set(x, start, {spread_fraction, spread});
      add(-descent_fraction, descent, x);
      jacobian().impose(fixed_values_, x);
      if (active_set_) active_set_->clamp(x);
      return norm(residual(x));
    };
    // No line search can shorten this step, so the rest of it is left out where that is better.
    const double without_descent = largest(descent) > 0 ? move(1, 0) : infinity;
    double size = move(1, 1);
    if (without_descent < size) size = move(1, 0);
    for (int halvings = 1; size == infinity; ++halvings) {
      if (halvings > max_halvings)
        throw NewtonFailure(
            "the residual is NaN or infinite after the smallest step towards the Dirichlet values.");
      size = move(std::ldexp(1.0, -halvings), 0);
    }
    return norm(spread) + norm(descent) + norm(change);
  }

  double residual_norm(In x) {
    return active_set_ ? active_set_->free_residual(x, residual(x)) : norm(residual(x));
  }

  /// Takes out of a residual just what the linear solves leave in it.
  void balance(Out f) {
    const NullSpace& null_space = jacobian().null_space();
    null_space.approximate() ? null_space.drop_leak(f) : equilibrium_.balance(jacobian(), f);
  }

  SolveReport finish(Out x, int iterations, double error) {
    equilibrium_.normalise(jacobian(), x);
    const double left = residual_norm(x);
    if (!jacobian().null_space().empty()) {
      // The load of the linear problem that has this solution.
      Values load = unset_like(x);
      jacobian().multiply(x, load);
      set(load, Values(residual_.space(), residual_.values(), x.place()), {-1, load});
      jacobian().null_space().pull(x, load);
      jacobian().clear_fixed(load);
      equilibrium_.require(jacobian(), load, true);
    }
    if (iterations > 0) methods_.require_options_read();
    return {.iterations = iterations,
            .residual = left,
            .method = concat("Newton, ", active_set_ ? active_set_->name() : methods_.current().name()),
            .error = error};
  }

  /// Writes `u` only if it differs, so that nothing is assembled twice for one point.
  void move_to(In x) {
    set(point_, x);
    jacobian().impose(fixed_values_, point_);
    if (equal(point_, u_)) return;
    set(u_, point_);
    residual_current_ = false;
  }

  In residual(In x) override {
    move_to(x);
    Values assembled(residual_.space(), residual_.values(), jacobian().place());
    if (!residual_current_) {
      assemble(residual_form_, residual_, assembly_);
      jacobian().clear_conditioned(assembled);
      residual_current_ = true;
    }
    set(balanced_, assembled);
    balance(balanced_);
    return balanced_;
  }

  void linearise(In x) override {
    move_to(x);
    try {
      jacobian().update();
    } catch (const ConvergenceError& error) {
      throw NewtonFailure("the Jacobian cannot be used: ", error.what());
    }
  }

  MethodChain methods_;
  Equilibrium equilibrium_;
  TransposedSolver transposed_;
  std::optional<ActiveSet> active_set_;
  std::optional<double> rtol_;
  bool is_linear_;
  CompiledForm residual_form_;
  Vector residual_;
  Values u_;
  AssemblyOptions assembly_;
  Values point_, balanced_;
  bool full_steps_ = false, has_snes_ = false;

  // The state of one attempt.
  Values fixed_values_{0, u_.place()};
  bool residual_current_ = false;
  std::optional<Newton> newton_;
};

NonlinearSolver::NonlinearSolver(const NonlinearProblem& problem, const Function& u, const Conditions& bcs,
                                 const SolverOptions& options)
    : state_(std::make_shared<State>(problem, u, bcs, options)) {}

SolveReport NonlinearSolver::solve() { return state_->solve(); }
SolveReport NonlinearSolver::solve_transposed(const Vector& load, const Function& out) {
  return state_->solve_transposed(load, out);
}
_p_KSP* NonlinearSolver::ksp() { return state_->ksp(); }
_p_SNES* NonlinearSolver::snes() { return state_->snes(); }
std::string NonlinearSolver::explain() const { return state_->explain(); }

}  // namespace weakform
