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

double slowest_fall(const Sizes& now, const Sizes& before) {
  double slowest = 0;
  for (std::size_t k = 0; k < now.size(); ++k)
    if (now[k] > 0) slowest = std::max(slowest, now[k] / before[k]);
  return slowest;
}

}  // namespace

SolveReport Refinement::solve(In b, Out x) {
  const double tolerance = rtol_.value_or(default_accuracy);
  In fixed_values = methods_.system().last_fixed_values();
  if (methods_.has_tolerance() && !methods_.is_direct()) {
    SolveReport first = by_residual(b, x);
    // At a high contrast, so small a residual can still hide an error of any size.
    const double reduction = methods_.options().number("ksp_rtol", 0);
    const bool blind = methods_.gauge().depth() < std::min(reduction, 1e-5);
    if (!rtol_ && !blind) return first;
    SolveReport report =
        by_error(b, x, true, rtol_.value_or(std::min(krylov_slack * reduction, 0.1)), fixed_values);
    report.iterations += first.iterations;
    return report;
  }
  if (methods_.options().flag("ksp_initial_guess_nonzero") && !methods_.is_direct())
    return by_error(b, x, largest(x) > 0, tolerance, fixed_values);
  return from_earlier_solutions(b, x, tolerance, fixed_values);
}

SolveReport Refinement::solve_homogeneous(In b, Out x) {
  return from_earlier_solutions(b, x, rtol_.value_or(default_accuracy), Values(0, x.place()));
}

SolveReport Refinement::from_earlier_solutions(In b, Out x, double tolerance, In fixed_values) {
  const bool derived = methods_.is_derived(), definite = methods_.options().text("ksp_type") == "cg";
  const bool guessed =
      derived && guesses_.predict(methods_.system(), definite, b, x) && largest(x) < infinity;
  if (!guessed) set(x, 0.0);
  SolveReport report = by_error(b, x, guessed, tolerance, fixed_values);
  if (derived) guesses_.remember(x);
  return report;
}

SolveReport Refinement::by_residual(In b, Out x) {
  Method& method = methods_.current();
  const SystemMatrix& system = methods_.system();
  Gauge& gauge = methods_.gauge();
  const double rtol = methods_.options().number("ksp_rtol", 0),
               atol = methods_.options().number("ksp_atol", 0);
  int iterations = method.solve(b, x, {}).iterations;
  Values r = system.scratch().unset(), correction = system.scratch().of(0.0);
  for (int round = 0;; ++round) {
    system.residual(b, x, r);
    const double size = system.scaled_norm(r), relative = size / system.scaled_norm(b);
    bool good = relative <= std::max(rtol, std::clamp(krylov_slack * rtol, default_accuracy, 0.1)) ||
                std::min(size, norm(r)) <= krylov_slack * atol;
    // In an ill-conditioned problem, rounding alone leaves more. So it does in a singular one, whose
    // "solution" is vast; but there each correction is as large again.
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

Goal Refinement::first_goal(const Sizes& reference, double tolerance, double relative_residual) const {
  const Gauge& gauge = methods_.gauge();
  // Earlier solutions have the floating regions nearly right.
  const double depth = gauge.depth() * (relative_residual < 1 ? 1e4 : 1);
  return {std::min(1e-2 * tolerance / relative_residual, correction_accuracy),
          gauge.excess(reference, tolerance / 2, 0), std::min(depth, 0.2)};
}

Goal Refinement::later_goal(const Sizes& reference, double tolerance, double relative_residual) const {
  // Multigrid shows the error of a residual at once. Other methods come to its smooth part last, which
  // matters if rounding has left much of the load.
  const bool at_once = relative_residual < (methods_.is_multilevel() ? 1e-6 : tolerance);
  return {correction_accuracy, methods_.gauge().excess(reference, tolerance, 0.03),
          at_once ? 0.5 : correction_accuracy};
}

SolveReport Refinement::by_error(In b, Out x, bool from_guess, double tolerance, In fixed_values) {
  Method& method = methods_.current();
  const SystemMatrix& system = methods_.system();
  Gauge& gauge = methods_.gauge();
  Values r = system.scratch().of(b), correction = system.scratch().unset();
  if (from_guess) system.residual(b, x, r);
  gauge.start(x, fixed_values);
  const Sizes load = gauge.scaled(b);
  Sizes residual = gauge.scaled(r), reference = gauge.reference(x);
  const auto relative = [&] { return std::ranges::max(residual) / std::ranges::max(load); };
  // Once there is a solution, its terms let equations of different units be compared.
  const auto share_of_load = [&] {
    return std::ranges::max(gauge.beside_terms(residual, reference)) /
           std::ranges::max(gauge.beside_terms(load, reference));
  };
  const bool trusted = !rtol_ && trust_.assemblies == system.assemblies() && trust_.method == &method;

  int iterations = 0;
  const auto accept = [&](double error) {
    return SolveReport{.iterations = methods_.is_direct() ? 1 : iterations,
                       .residual = norm(r),
                       .method = method.name(),
                       .error = error};
  };
  // A singular matrix can give a vast answer, beside which any residual looks like rounding.
  const auto bears_out = [&](double error) {
    return share_of_load() < 1 && gauge.explains(r, reference, error);
  };
  double last_moved = infinity, reduction = relative();
  for (int round = 0; round < max_rounds; ++round) {
    if (relative() == 0) return accept(0);
    set(correction, 0.0);
    const Goal goal = round == 0 ? first_goal(reference, tolerance, relative())
                                 : later_goal(reference, tolerance, share_of_load());
    const LinearOutcome outcome = method.solve(r, correction, goal);
    iterations += outcome.iterations;
    // A method that estimates its own error has been told how deep to go.
    reduction *= outcome.excess ? 0 : outcome.reduction;
    project_out(system.null_space().basis(), correction);
    add(1, correction, x);
    system.residual(b, x, r);

    reference = gauge.reference(x);
    if (std::ranges::max(reference) == infinity) break;
    const double fall = slowest_fall(gauge.scaled(r), residual);
    residual = gauge.scaled(r);
    const Sizes change = gauge.sizes(correction);
    const double moved = gauge.error(change, reference);
    // The correction was the error before it, and is so still unless the true residual has fallen.
    double error = moved * std::min(1.0, (outcome.excess ? 3 : 30) * std::max(fall, outcome.reduction));
    if (round == 0) {
      error = from_guess ? moved : infinity;
      if (trusted && outcome.excess) error = *outcome.excess * tolerance / 2;
      if (trusted && methods_.is_direct() && bears_out(rounding_residual)) error = trust_.error;
    }
    if (error <= tolerance && bears_out(std::max(estimate_slack * error, 10 * rounding_residual))) {
      if (reduction > gauge.depth()) continue;
      if (round == 1 && moved <= (outcome.excess ? 1 : 1e-2) * tolerance)
        trust_ = {system.assemblies(), &method, moved};
      return accept(error);
    }
    if (round == 0) continue;

    // Once rounding is all that the residual holds, each correction is as large as the error that it leaves.
    const bool stalled = moved > 0.5 * std::exchange(last_moved, moved);
    const bool idle = fall > 0.3 && moved <= 1e3 * tolerance && !rtol_;
    if ((stalled || idle) && moved <= worst_accuracy && bears_out(rounding_residual)) {
      if (rtol_) throw out_of_reach(*rtol_, moved);
      return accept(moved);
    }
    if (!stalled) continue;
    if (!rtol_ && gauge.is_undetermined(change, reference, r, load)) return accept(moved);
    break;
  }
  throw no_solution(b, r);
}

LinearFailure Refinement::no_solution(In b, In r) const {
  return LinearFailure(methods_.current().name(),
                       " found no solution: its answer does not settle, and has the ", "residual ", norm(r),
                       ", against ", norm(b), " for zero.");
}

}  // namespace weakform::solver
