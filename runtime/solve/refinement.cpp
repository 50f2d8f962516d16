#include <weakform/runtime/solve/refinement.hpp>

#include <utility>

namespace weakform::solver {
namespace {

constexpr int max_rounds = 10;
/// A Krylov method stops on its own estimate of a preconditioned residual. The true one may be this much
/// larger.
constexpr double krylov_slack = 1000;
/// The reduction of the residual with which a library's Krylov method solves for an error.
constexpr double correction_accuracy = 1e-3;
/// The relative error in the solution that would explain what rounding leaves of a residual.
constexpr double rounding_residual = 1e-13;
/// A residual may be this much larger than an estimate of the error suggests.
constexpr double estimate_slack = 100;

}  // namespace

SolveReport Refinement::solve(In b, Out x) {
  const double tolerance = rtol_.value_or(default_accuracy);
  if (methods_.has_tolerance() && !methods_.is_direct()) {
    const SolveReport first = by_residual(b, x);
    // At a high contrast, so small a residual can still hide an error of any size.
    const double reduction = methods_.options().number("ksp_rtol", 0);
    const bool blind = methods_.gauge().depth() < std::min(reduction, 1e-5);
    if (!rtol_ && !blind) return first;
    SolveReport report = by_error(b, x, true, rtol_.value_or(std::min(krylov_slack * reduction, 0.1)));
    report.iterations += first.iterations;
    return report;
  }
  const bool from_guess = guess(b, x);
  SolveReport report = by_error(b, x, from_guess, tolerance);
  if (methods_.is_derived()) guesses_.remember(x);
  return report;
}

bool Refinement::guess(In b, Out x) {
  if (methods_.options().flag("ksp_initial_guess_nonzero") && !methods_.is_direct()) return largest(x) > 0;
  const bool definite = methods_.options().text("ksp_type") == "cg";
  if (methods_.is_derived() && guesses_.predict(methods_.system(), definite, b, x) && largest(x) < infinity)
    return true;
  set(x, 0.0);
  return false;
}

SolveReport Refinement::by_residual(In b, Out x) {
  Method& method = methods_.current();
  const SystemMatrix& system = methods_.system();
  Gauge& gauge = methods_.gauge();
  const double rtol = methods_.options().number("ksp_rtol", 0), atol = methods_.options().number("ksp_atol", 0);
  int iterations = method.solve(b, x, {}).iterations;
  Values r = unset_like(b), correction = zeros_like(b);
  for (int round = 0;; ++round) {
    system.residual(b, x, r);
    const double size = system.scaled_norm(r), relative = size / system.scaled_norm(b);
    bool good = relative <= std::max(rtol, std::clamp(krylov_slack * rtol, default_accuracy, 0.1)) ||
                std::min(size, norm(r)) <= krylov_slack * atol;
    // In an ill-conditioned problem, rounding alone leaves more. So it does in a singular one, whose "solution"
    // is vast; but there each correction is as large again.
    if (!good && round > 0)
      good = gauge.error(gauge.sizes(correction), gauge.reference(x)) <= worst_accuracy &&
             gauge.explains(r, gauge.reference(x), 10 * rounding_residual);
    if (good)
      return {.iterations = iterations, .residual = norm(r), .method = method.name(), .error = std::nan("")};
    if (round == 3 || size == infinity) throw no_solution(b, r);
    set(correction, 0.0);
    iterations += method.solve(r, correction, {.reduction = correction_accuracy}).iterations;
    add(1, correction, x);
  }
}

Goal Refinement::goal_of_round(int round, const Sizes& reference, double tolerance, double head_start) const {
  const Gauge& gauge = methods_.gauge();
  if (round > 0) return {correction_accuracy, gauge.excess(reference, tolerance, 0.03), 0.5};
  // Earlier solutions have the floating regions nearly right.
  const double depth = gauge.depth() * (head_start > 1 ? 1e4 : 1);
  return {std::min(1e-2 * tolerance * head_start, correction_accuracy), gauge.excess(reference, tolerance / 2, 0),
          std::min(depth, 0.2)};
}

SolveReport Refinement::by_error(In b, Out x, bool from_guess, double tolerance) {
  Method& method = methods_.current();
  SystemMatrix& system = methods_.system();
  Gauge& gauge = methods_.gauge();
  Values r = copy_of(b), correction = unset_like(b);
  if (from_guess) system.residual(b, x, r);
  gauge.start(x, system.last_fixed_values());
  const double head_start = from_guess ? system.scaled_norm(b) / system.scaled_norm(r) : 1;
  const bool trusted = !rtol_ && trust_.assemblies == system.assemblies() && trust_.method == &method;

  int iterations = 0;
  const auto accept = [&](double error) {
    return SolveReport{.iterations = methods_.is_direct() ? 1 : iterations,
                       .residual = norm(r),
                       .method = method.name(),
                       .error = error};
  };
  Sizes reference = gauge.reference(x);
  double last_error = infinity, reduction = 1 / head_start;
  for (int round = 0; round < max_rounds; ++round) {
    const double residual_before = system.scaled_norm(r);
    if (residual_before == 0) return accept(0);
    set(correction, 0.0);
    const LinearOutcome outcome = method.solve(r, correction, goal_of_round(round, reference, tolerance, head_start));
    iterations += outcome.iterations;
    // A method that estimates its own error has been told how deep to go.
    reduction *= outcome.excess ? 0 : outcome.reduction;
    project_out(system.null_space().basis(), correction);
    add(1, correction, x);
    system.residual(b, x, r);

    reference = gauge.reference(x);
    const Sizes change = gauge.sizes(correction);
    const double error = gauge.error(change, reference);
    if (getenv("DEBUG_SOLVE")) fprintf(stderr, "round %d: %d iterations, moved %g, excess %g, residual %g\n", round, outcome.iterations, error, outcome.excess.value_or(-1), norm(r));
    if (!(largest(x) < infinity)) break;
    const auto bears_out = [&](double estimate) {
      return gauge.explains(r, reference, std::max(estimate_slack * estimate, 10 * rounding_residual));
    };
    if (round == 0 && trusted) {
      const double estimate = outcome.excess ? *outcome.excess * tolerance / 2 : trust_.error;
      if ((outcome.excess || methods_.is_direct()) && bears_out(outcome.excess ? estimate : 0))
        return accept(estimate);
    }
    if (error <= tolerance && (round > 0 || from_guess) && bears_out(error)) {
      if (reduction > gauge.depth()) continue;
      if (round == 1 && (outcome.excess || error < 1e-2 * tolerance)) trust_ = {system.assemblies(), &method, error};
      return accept(error);
    }
    if (round == 0) continue;

    // Once rounding is all that the residual holds, a correction is as large as the error that it leaves.
    const bool stalled = error > 0.5 * std::exchange(last_error, error);
    const bool idle = system.scaled_norm(r) > 0.3 * residual_before && error <= 1e3 * tolerance && !rtol_;
    if (!stalled && !idle) continue;
    if (gauge.explains(r, reference, rounding_residual) && error <= worst_accuracy) {
      if (rtol_) throw out_of_reach(*rtol_, error);
      return accept(error);
    }
    if (!stalled) continue;
    if (!rtol_ && gauge.is_undetermined(change, reference, r, gauge.scaled(b))) return accept(error);
    break;
  }
  throw no_solution(b, r);
}

LinearFailure Refinement::no_solution(In b, In r) const {
  return LinearFailure(methods_.current().name(), " found no solution: its answer does not settle, and has the ",
                       "residual ", norm(r), ", against ", norm(b), " for zero.");
}

}  // namespace weakform::solver
