#include <weakform/runtime/solve/newton.hpp>

#include <cstdio>
#include <utility>

#include <weakform/core/activity.hpp>

namespace weakform::solver {
namespace {

/// No step is solved for less accurately.
constexpr double loosest_step = 0.03;
/// A step that is expected to be within this factor of the tolerance is taken with the Jacobian of the last.
constexpr double chord_reach = 1e3;

LineSearch::Kind line_search_of(const OptionSet& options, bool full_steps) {
  if (const std::string type = options.text("snes_type", "newtonls"); type != "newtonls")
    throw BackendError("snes_type `", type, "` needs PETSc. Without it there is only newtonls.");
  const std::string type = options.text("snes_linesearch_type", full_steps ? "basic" : "");
  if (type.empty()) return LineSearch::Kind::watchdog;
  if (type == "bt") return LineSearch::Kind::backtracking;
  if (type == "basic" || type == "none") return LineSearch::Kind::whole;
  throw BackendError("snes_linesearch_type `", type, "` needs PETSc. Without it there are bt and basic.");
}

/// What is kept of a whole step, to compare the next with.
struct LastStep {
  Sizes sizes;
  /// The scaled residual from which it set out.
  double residual;
};

}  // namespace

Newton::Newton(NonlinearSystem& system, MethodChain& methods, std::optional<double> rtol, In guess,
               bool is_linear)
    : system_(system), methods_(methods), rule_(system, methods, rtol, guess), is_linear_(is_linear) {}

Values Newton::solve_once(In x, In load, double fraction) {
  Values step = methods_.system().scratch().of(0.0);
  if (largest(load) == 0) return step;
  Goal goal;
  if (methods_.is_derived() && !methods_.has_tolerance()) {
    const Gauge& gauge = methods_.gauge();
    if (is_linear_) fraction = 0;
    goal = {fraction, gauge.excess(gauge.reference(x), 0.1 * rule_.tolerance(), fraction),
            std::min(std::clamp(fraction, 1e-3, 0.2), 100 * gauge.depth())};
  }
  methods_.current().solve(load, step, goal);
  if (largest(step) == infinity)
    throw LinearFailure(methods_.current().name(), " gave a step that is not finite.");
  project_out(methods_.system().null_space().basis(), step);
  return step;
}

Values Newton::solve(In x, In load, double fraction) {
  while (true) {
    try {
      return solve_once(x, load, fraction);
    } catch (const LinearFailure& failure) {
      if (!methods_.advance(failure)) throw;
      system_.linearise(x);
    }
  }
}

NewtonOutcome Newton::run(Out x, const NewtonPlan& plan, std::optional<double> first_step) {
  const std::optional<NewtonOutcome> first = run_library(x, plan, first_step);
  if (!first) return iterate(x, plan, first_step, false);
  if (!first->failure.empty()) {
    const std::optional<double> error = error_at_rest(x);
    return error ? NewtonOutcome{first->iterations, {}, *error} : *first;
  }
  if (std::isnan(first->error)) return *first;
  NewtonOutcome rest = iterate(x, {plan.max_iterations - first->iterations, false}, {}, true);
  rest.iterations += first->iterations;
  return rest;
}

std::optional<NewtonOutcome> Newton::run_library(Out x, const NewtonPlan& plan,
                                                 std::optional<double> first_step) {
  Gauge& gauge = methods_.gauge();
  std::optional<Values> before;
  double last_size = 0;
  bool close = false;
  const NewtonTest test = [&](In point, std::optional<double> step) {
    const Values f = methods_.system().scratch().of(system_.residual(point));
    activity::iteration(norm(f));
    if (rule_.meets_options(point, f, step ? step : first_step)) return true;
    const double size = methods_.system().scaled_norm(f), fall = size / std::exchange(last_size, size);
    if (before) {
      add(-1, point, *before);
      close = gauge.error(gauge.sizes(*before), gauge.reference(point)) * std::min(fall, 1.0) <=
              rule_.tolerance();
    }
    before = methods_.system().scratch().of(point);
    return close = close || rule_.is_rounding(point, f);
  };
  while (true) {
    try {
      std::optional<NewtonOutcome> outcome = methods_.current().newton(system_, x, plan, test);
      if (outcome && close) outcome->error = 0;
      return outcome;
    } catch (const LinearFailure& failure) {
      if (!methods_.advance(failure)) throw;
      system_.linearise(x);
    }
  }
}

std::optional<double> Newton::error_at_rest(Out x) {
  const Gauge& gauge = methods_.gauge();
  const Values f = methods_.system().scratch().of(system_.residual(x));
  if (largest(f) == infinity) return std::nullopt;
  try {
    system_.linearise(x);
    const Values step = solve_once(x, f, loosest_step);
    return rule_.accepts({x, f, step, gauge.error(gauge.sizes(step), gauge.reference(x)), 1.0});
  } catch (const LinearFailure&) {
    methods_.discard();
    return std::nullopt;
  }
}

NewtonOutcome Newton::iterate(Out x, const NewtonPlan& plan, std::optional<double> length, bool by_library) {
  const Gauge& gauge = methods_.gauge();
  LineSearch search(
      system_, methods_,
      by_library ? LineSearch::Kind::watchdog : line_search_of(methods_.options(), plan.full_steps));
  const bool monitor = !by_library && methods_.options().flag("snes_monitor");
  std::optional<LastStep> last;
  bool may_reuse = false;
  for (int steps = 0;; ++steps) {
    const Values f = methods_.system().scratch().of(system_.residual(x));
    const double size = norm(f);
    activity::iteration(size);
    if (monitor && x.place().ranks.rank() == 0) {
      std::printf("%3d SNES Function norm %14.12e\n", steps, size);
      std::fflush(stdout);
    }
    if (size == infinity) return {steps, "the residual is not finite"};
    if (rule_.meets_options(x, f, length)) return {steps};

    const Sizes reference = gauge.reference(x);
    const double last_error = last ? gauge.error(last->sizes, reference) : infinity;
    const double fall = last ? methods_.system().scaled_norm(f) / last->residual : 1;
    const double fraction = std::min(loosest_step, fall * fall);
    const auto error_of = [&](In step) { return gauge.error(gauge.sizes(step), reference); };
    std::optional<Values> step;
    try {
      if (may_reuse && fall < 0.1 && last_error * fall <= chord_reach * rule_.tolerance())
        step = solve_once(x, f, loosest_step);
      may_reuse = !step || error_of(*step) > 0.1 * last_error;
      if (may_reuse) {
        system_.linearise(x);
        step = search.is_away() ? solve_once(x, f, fraction) : solve(x, f, fraction);
      }
    } catch (const ConvergenceError&) {
      // A point that is worse than the last good one may have any Jacobian.
      if (!search.is_away()) throw;
      methods_.discard();
      if (!search.retreat(x)) return {steps, no_descent};
      last.reset();
      continue;
    }

    const double error = error_of(*step);
    const Correction next{x, f, *step, error,
                          last && last_error < infinity ? std::optional(error / last_error) : std::nullopt};
    const std::optional<double> estimate = rule_.accepts(next);
    length = norm(*step);
    last = LastStep{gauge.sizes(*step), methods_.system().scaled_norm(f)};
    if (estimate) {
      Values corrected = methods_.system().scratch().unset();
      set(corrected, x, {-1, *step});
      // Beyond the tolerance, a correction is only noise.
      if (largest(system_.residual(corrected)) == infinity ||
          error > std::max(worst_accuracy, rule_.tolerance()))
        return {steps, {}, *estimate};
      const bool unsettled = steps < plan.max_iterations && rule_.has_unsettled_region(next, corrected);
      set(x, corrected);
      if (!unsettled) return {steps, {}, *estimate};
      may_reuse = false;
      continue;
    }
    if (steps >= plan.max_iterations) return {steps, out_of_steps};
    if (!search.advance(x, f, *step)) {
      const std::optional<double> at_rest = error_at_rest(x);
      return at_rest ? NewtonOutcome{steps, {}, *at_rest} : NewtonOutcome{steps, no_descent};
    }
    if (!search.was_whole()) last.reset();
  }
}

}  // namespace weakform::solver
