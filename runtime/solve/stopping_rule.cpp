#include <weakform/runtime/solve/stopping_rule.hpp>

#include <utility>

namespace weakform::solver {
namespace {

/// The relative error in the solution that would explain what the rounding of assembly leaves of a residual.
constexpr double assembly_rounding = 5e-14;
/// A multiple of a step at which rounding no longer matters.
constexpr double many_steps = 100;

}  // namespace

StoppingRule::StoppingRule(NonlinearSystem& system, MethodChain& methods, std::optional<double> rtol,
                           In guess)
    : system_(system),
      methods_(methods),
      rtol_(rtol),
      residual_rtol_(methods.options().number("snes_rtol", 0)),
      residual_atol_(methods.options().number("snes_atol", 0)),
      step_rtol_(methods.options().number("snes_stol", 0)),
      guess_(gauge().sizes(guess)) {}

void StoppingRule::start(In f) {
  first_norm_ = norm(f);
  first_residual_ = gauge().scaled(f);
  unsettled_.reset();
}

bool StoppingRule::meets_options(In x, In f, std::optional<double> step) const {
  const double enough = std::max(residual_atol_, residual_rtol_ * first_norm_);
  return (enough > 0 && norm(f) <= enough) || (step && step_rtol_ > 0 && *step < step_rtol_ * norm(x));
}

std::optional<double> StoppingRule::accepts(const Correction& next) const {
  // Steps that shrink by a constant factor add up to more than the first of them.
  const double contraction = next.contraction.value_or(0);
  if (contraction >= 2) return std::nullopt;
  const double error = next.error / std::max(1 - contraction, 0.1);
  if (error <= tolerance()) {
    const bool solved =
        gauge().explains(next.residual, gauge().reference(next.x), std::max(100 * next.error, 1e-12));
    if (solved && (next.contraction || responds(next)) && is_genuine(next)) return error;
  }
  if (contraction < 0.5 || !only_rounding_left(next)) return std::nullopt;
  if (rtol_ && next.error > *rtol_) throw out_of_reach(*rtol_, next.error);
  return next.error;
}

bool StoppingRule::responds(const Correction& next) const {
  if (next.error == 0) return true;
  const double multiple = std::max(many_steps, 1e-13 / next.error);
  Values point = methods_.system().scratch().unset();
  set(point, next.x, {-multiple, next.step});
  set(point, system_.residual(point), {-1, next.residual});
  const SystemMatrix& jacobian = methods_.system();
  return jacobian.scaled_norm(point) >= 0.02 * multiple * jacobian.scaled_norm(next.residual);
}

bool StoppingRule::is_rounding(In x, In f) const {
  return gauge().explains(f, gauge().reference(x), assembly_rounding);
}

bool StoppingRule::only_rounding_left(const Correction& next) const {
  const Sizes reference = gauge().reference(next.x);
  const std::vector<bool> rest = gauge().unexplained(next.residual, reference, assembly_rounding);
  if (std::ranges::count(rest, true) > 0) return is_noise(next, rest);
  return next.error <= worst_accuracy ? is_genuine(next) : is_undetermined(next);
}

bool StoppingRule::is_genuine(const Correction& next) const {
  if (!methods_.is_direct()) return true;
  const SystemMatrix& jacobian = methods_.system();
  Values left = jacobian.scratch().unset();
  jacobian.residual(next.residual, next.step, left);
  return jacobian.scaled_norm(left) <= 0.5 * jacobian.scaled_norm(next.residual) || is_undetermined(next);
}

bool StoppingRule::is_undetermined(const Correction& next) const {
  // A singular Jacobian can send `x` so far that any residual looks like rounding beside it.
  const bool near_guess = std::ranges::equal(gauge().sizes(next.x), guess_,
                                             [](double now, double then) { return now <= 1e3 * then; });
  const bool vanished = (near_guess && is_rounding(next.x, next.residual)) ||
                        norm(next.residual) <= default_accuracy * first_norm_;
  return vanished &&
         gauge().is_undetermined(gauge().sizes(next.step), gauge().reference(next.x), next.residual,
                                 near_guess ? Sizes(guess_.size(), infinity) : first_residual_);
}

Values StoppingRule::defect(const Correction& next, In change, double multiple) const {
  Values result = methods_.system().scratch().unset();
  set(result, next.x, {-multiple, next.step});
  set(result, system_.residual(result), {-1, next.residual});
  add(multiple, change, result);
  return result;
}

bool StoppingRule::is_noise(const Correction& next, const std::vector<bool>& equations) const {
  // Noise is a matter of the last digits, either of the solution or of numbers like one and the mesh's.
  const SystemMatrix& jacobian = methods_.system();
  if (next.error > worst_accuracy && jacobian.scaled_norm(next.residual) > 1e-11) return false;
  Values change = methods_.system().scratch().unset();
  jacobian.multiply(next.step, change);
  const Sizes expected = gauge().scaled(change);
  const auto all_follow = [&](double multiple, bool wanted) {
    const Sizes missed = gauge().scaled(defect(next, change, multiple));
    for (int g = 0; g < gauge().count(); ++g)
      if (equations[g] && (missed[g] <= 0.25 * std::abs(multiple) * expected[g]) != wanted) return false;
    return true;
  };
  // A smooth residual follows its Jacobian best over short distances, and a noisy one over long ones. Where
  // the rounding of many cells cancels, those must be longer still.
  const auto both_ways = [&](double multiple) {
    return all_follow(multiple, true) && all_follow(-multiple, true);
  };
  return all_follow(1e-4, false) && all_follow(1e-2, false) &&
         (both_ways(many_steps) || (next.error <= worst_accuracy && both_ways(many_steps * many_steps)));
}

bool StoppingRule::has_unsettled_region(const Correction& next, In corrected) {
  // Each equation is held to its own terms. Only what the linearisation missed counts, since a linear solver
  // cannot get the tails of a solution right to their own size, and need not.
  Values allowed = gauge().terms(corrected);
  set(allowed, {std::clamp(100 * tolerance(), 1e-8, 0.01), allowed});
  if (largest(system_.residual(corrected), allowed) <= 1) return false;
  Values change = methods_.system().scratch().unset();
  methods_.system().multiply(next.step, change);
  Values beyond = defect(next, change, 1);
  set_larger(beyond, beyond, allowed);
  add(-1, allowed, beyond);
  const Sizes now = gauge().scaled(beyond);
  const Sizes before = std::exchange(unsettled_, now).value_or(Sizes(now.size(), infinity));
  // Even far from a root, a step leaves at most 1/e of the defect. Rounding and kinks leave all of it.
  return !std::ranges::equal(now, before, [](double a, double b) { return a == 0 || a >= 0.6 * b; });
}

}  // namespace weakform::solver
