#include <weakform/runtime/solve/convergence.hpp>

#include <weakform/core/activity.hpp>

namespace weakform::solver {
namespace {

/// How far the residual falls from one mark to the next.
constexpr double mark_spacing = 0.125;
/// A mark costs several sweeps, and on a device several waits. After the first, they start this near the end.
constexpr double marking_reach = 1000;
/// A Krylov method may rest for this long and then converge.
constexpr int longest_plateau = 40;
/// It speeds up as it goes, so a forecast must miss the limit by this factor.
constexpr double forecast_slack = 2;

}  // namespace

bool Convergence::reached(double residual, const std::function<In()>& solution) {
  if (!(residual < infinity)) fail("because its residual is not finite");
  if (best_.empty()) marked_residual_ = residual;
  best_.push_back(best_.empty() ? residual : std::min(best_.back(), residual));
  last_ = residual;
  activity::iteration(residual, 0, target());
  if (residual == 0) return true;
  if (estimates_error()) {
    const double spacing = expected_ ? mark_spacing : std::max(mark_spacing, goal_.least_reduction);
    const bool is_due =
        residual <= spacing * marked_residual_ && (!expected_ || residual <= marking_reach * target());
    if (best_.size() > 1 && is_due) mark(residual, solution());
    if (expected_ && residual <= target()) return true;
  } else if (residual <= target()) {
    return true;
  }
  require_progress();
  return false;
}

void Convergence::mark(double residual, In solution) {
  if (!marked_) {
    marked_ = scratch_.of(0.0);
    change_ = scratch_.unset();
  }
  set(*change_, {scale_, solution}, {-1, *marked_});
  set(*marked_, {scale_, solution});
  const double fall = residual / marked_residual_;
  const double ratio = goal_.excess(*change_, *marked_) / ((1 - fall) * marked_residual_);
  // What is left of an error is what the residual shows least, so a ratio that has grown will go on growing.
  const double growth = measured_ && *measured_ > 0 ? std::clamp(ratio / *measured_, 1.0, 1 / fall) : 1;
  measured_ = ratio;
  expected_ = ratio * growth;
  marked_residual_ = residual;
}

double Convergence::target() const {
  if (!estimates_error()) return limits_.residual;
  const double deep_enough = goal_.least_reduction * best_.front();
  // Rounding has the last word. The true residual of the answer will show what is left.
  const double noise = 1e-17 * best_.front();
  return std::max(noise, std::min(deep_enough, expected_ ? 1 / *expected_ : 1e-8 * best_.front()));
}

void Convergence::require_progress() const {
  const auto at_residual = [&] { return concat("at a relative residual of ", last_ / best_.front()); };
  // One that is on its way may overrun, since starting again with another method would take longer.
  if (iterations_ >= (limits_.impatient ? forecast_slack : 1) * limits_.iterations)
    throw Stalled(stopped(at_residual()));
  const auto tests = static_cast<int>(best_.size()) - 1;
  if (!limits_.impatient || tests < longest_plateau) return;
  const int window = std::max(longest_plateau, tests / 2);
  const double gained = std::log(best_[tests - window] / best_.back());
  const double wanted = std::max(std::log(best_.back() / target()), 1.0);
  if (window * wanted > gained * (forecast_slack * limits_.iterations - iterations_))
    throw Stalled(stopped(at_residual() + ", which was falling too slowly"));
}

std::string Convergence::stopped(std::string_view reason) const {
  return concat(method_, " stopped after ", iterations_, " iterations ", reason, ".");
}

void Convergence::fail(std::string_view reason) const { throw LinearFailure(stopped(reason)); }

LinearOutcome Convergence::outcome() const {
  if (last_ == 0) return {iterations_, 0, 0.0};
  return {iterations_, last_ / best_.front(), expected_ ? std::optional(*expected_ * last_) : std::nullopt};
}

}  // namespace weakform::solver
