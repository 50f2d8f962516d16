#include <weakform/runtime/solve/line_search.hpp>

namespace weakform::solver {
namespace {

/// Armijo's condition: the residual must fall by this much of what the linearisation promises.
constexpr double sufficient_decrease = 1e-4;
constexpr int most_halvings = 40;
/// A step that must be halved more often than this has met a kink, unless it is so small that it is noise.
constexpr int useful_halvings = 4;
constexpr double smallest_real_step = 1e-4;
/// The part of its work that may be left at the end of a step.
constexpr double work_left = 0.25;
constexpr int longest_excursion = 8, most_failed_excursions = 3;
/// Steps that have grown by this factor are diverging.
constexpr double divergence = 10;

}  // namespace

void LineSearch::set_out_from(In x, In f, In step) {
  base_ = Base{methods_.system().scratch().of(x), methods_.system().scratch().of(step)};
  steps_away_ = 0;
  if (const Gauge& gauge = methods_.gauge(); gauge.count() > 1) {
    Values reach = methods_.system().scratch().unset();
    set_larger(reach, x, step);
    Sizes terms = gauge.sizes(gauge.terms(reach));
    for (int g = 0; const double size : gauge.sizes(f)) terms[g++] += size;
    std::ranges::replace(terms, 0.0, infinity);
    base_->scales = gauge.spread(terms);
  }
  base_->merit = merit_of(f);
}

double LineSearch::merit_of(In f) const {
  if (!base_->scales) return norm(f);
  Values scaled = methods_.system().scratch().unset();
  set_quotient(scaled, f, 0.0, *base_->scales);
  return norm(scaled);
}

double LineSearch::work_at(double fraction, Out x) {
  set(x, base_->x, {-fraction, base_->step});
  return dot(base_->step, system_.residual(x)) / base_->work;
}

bool LineSearch::balance_work(Out x) {
  const Gauge& gauge = methods_.gauge();
  if (gauge.error(gauge.sizes(base_->step), gauge.reference(base_->x)) < smallest_real_step) return false;
  base_->work = dot(base_->step, system_.residual(base_->x));
  double short_of = 0, beyond = 1, work = work_at(1, x);
  whole_ = by_work_ && work > -work_left && work < 1;
  if (whole_ || !(work < 0)) return whole_;
  for (int halvings = 0; halvings < most_halvings; ++halvings) {
    const double fraction = (short_of + beyond) / 2;
    work = work_at(fraction, x);
    if (std::abs(work) < work_left) return true;
    (work > 0 ? short_of : beyond) = fraction;
  }
  return false;
}

bool LineSearch::advance(Out x, In f, In step) {
  if (kind_ == Kind::whole) {
    add(-1, step, x);
    return true;
  }
  // After a retreat it backtracks until a whole step has reduced the residual.
  const bool may_wander = kind_ == Kind::watchdog && failed_excursions_ < most_failed_excursions && whole_;
  if (!base_) set_out_from(x, f, step);
  if (by_work_) {
    by_work_ = balance_work(x);
    if (by_work_) {
      base_.reset();
      return true;
    }
    set(x, base_->x);
  }
  Values trial = methods_.system().scratch().unset();
  set(trial, x, {-1, step});
  const double merit = merit_of(system_.residual(trial));
  if (merit < (1 - sufficient_decrease) * base_->merit) {
    base_.reset();
  } else {
    const Gauge& gauge = methods_.gauge();
    const Sizes reference = gauge.reference(base_->x);
    const auto reach = [&](In of) {
      Sizes sizes = gauge.sizes(base_->step);
      for (int k = 0; k < gauge.count(); ++k) sizes[k] += reference[k];
      return gauge.error(gauge.sizes(of), sizes);
    };
    if (!may_wander || merit == infinity || steps_away_ == longest_excursion ||
        reach(step) > divergence * reach(base_->step))
      return retreat(x);
    ++steps_away_;
  }
  set(x, trial);
  whole_ = true;
  return true;
}

bool LineSearch::retreat(Out x) {
  failed_excursions_ += steps_away_ > 0 ? 1 : 0;
  whole_ = false;
  bool found = false;
  for (int halvings = 1; !found && halvings <= most_halvings; ++halvings) {
    if (halvings == useful_halvings + 1 && kind_ == Kind::watchdog) {
      by_work_ = found = balance_work(x);
      if (found) break;
    }
    const double fraction = std::ldexp(1.0, -halvings);
    set(x, base_->x, {-fraction, base_->step});
    found = merit_of(system_.residual(x)) < (1 - sufficient_decrease * fraction) * base_->merit;
  }
  if (!found) set(x, base_->x);
  base_.reset();
  return found;
}

}  // namespace weakform::solver
