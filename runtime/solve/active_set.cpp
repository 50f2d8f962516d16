#include <weakform/runtime/solve/active_set.hpp>

#include <cstdio>
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/solve/fields.hpp>

namespace weakform::solver {
namespace {

/// How accurately a system is solved while its contacts may still change, and once they have not.
constexpr double while_searching = 1e-3, once_steady = 1e-5;
/// A contact changes only for this fraction of the tolerance, so that rounding cannot keep it changing.
constexpr double dead_band = 1e-3;
constexpr int most_contact_changes = 200;
/// After so many changes without a new low in their number, the contacts may be going round in a circle.
constexpr int patience_with_contacts = 12;

void require_boundable(const Bounds& bounds, const FunctionSpace& space) {
  const FunctionSpace part = bounds.part.value_or(space);
  if (part.whole() != space)
    throw FormError("bounds are on the space ", part.element().name(),
                    ", which is not a part of the solution's ", "space, ", space.element().name(),
                    ". Give that space V, or a part V.sub(i).");
  if (part.element().is_complex())
    throw FormError("complex numbers have no order, so a function in ", part.element().name(),
                    " has no bounds.");
  for (const Field& field : part.element().fields())
    if (field.basis->mapping != Mapping::identity)
      throw FormError("bounds hold for each dof, and those of ", field.basis->name,
                      " are not values. Bound only the Lagrange or DG parts of a mixed space.");
}

}  // namespace

struct ActiveSet::Linearised {
  In x, f;
  /// The step, and the residual that the matrix predicts after it.
  Values step, force;
};

ActiveSet::ActiveSet(MethodChain& methods, std::vector<Bounds> bounds, std::optional<double> rtol)
    : methods_(methods), bounds_(std::move(bounds)), rtol_(rtol) {
  const SystemMatrix& system = methods.system();
  if (system.form().spaces[0] != system.space())
    throw FormError("a problem with bounds needs its test and trial functions in the same space.");
  for (const Bounds& each : bounds_) require_boundable(each, system.space());
  // This is the method that PETSc has under that name.
  if (const std::string type = methods.options().text("snes_type", "vinewtonrsls"); type != "vinewtonrsls")
    throw BackendError("snes_type `", type,
                       "` cannot be used with bounds, which have their own method. Leave it out.");
  methods.system().pin({});
}

void ActiveSet::read_bounds() {
  const FunctionSpace& space = methods_.system().space();
  const Index size = space.dofmap().owned_size();
  lower_.assign(size, -infinity);
  upper_.assign(size, infinity);
  Array<double> values(space.dofmap().size());
  std::array<double, 2> faults{};
  auto& [undefined, crossed] = faults;
  for (const Bounds& bounds : bounds_)
    for (const bool is_lower : {true, false}) {
      const std::optional<Interpolant>& bound = is_lower ? bounds.lower : bounds.upper;
      if (!bound) continue;
      const FunctionSpace part = bounds.part.value_or(space);
      std::ranges::fill(values.overwrite(), is_lower ? -infinity : infinity);
      (*bound)(part, *interpolation_plan(part), values);
      for (Index i = 0; const double given : values.read().first(size)) {
        const double value = std::abs(given) >= Bounds::none ? given * infinity : given;
        undefined += std::isnan(value) || value == (is_lower ? infinity : -infinity) ? 1 : 0;
        is_lower ? lower_[i] = std::max(lower_[i], value) : upper_[i] = std::min(upper_[i], value);
        ++i;
      }
    }
  leave_out_conditioned();
  bounded_.clear();
  for (Index i = 0; i < size; ++i) {
    // An earlier solution that serves as one bound may be on the other, but for rounding.
    if (lower_[i] - upper_[i] > 1e-12 * std::abs(upper_[i])) ++crossed;
    lower_[i] = std::min(lower_[i], upper_[i]);
    if (lower_[i] > -infinity || upper_[i] < infinity) bounded_.push_back(i);
  }
  space.mesh().ranks().reduce(faults, Reduction::sum);
  if (undefined > 0)
    throw FormError("a bound is NaN, or infinite on the wrong side, at ", std::llround(undefined), " dofs.");
  if (crossed > 0)
    throw FormError("the lower bound is above the upper one at ", std::llround(crossed), " dofs.");
  contacts_.assign(size, Contact::none);
  signs_.clear();
  measured_at_ = -1;
  solves_ = iterations_ = 0;
  steady_ = false;
}

void ActiveSet::leave_out_conditioned() {
  const SystemMatrix& system = methods_.system();
  const auto unbound = [&](Index dof) {
    std::tie(lower_[dof], upper_[dof]) = std::pair(-infinity, infinity);
  };
  std::ranges::for_each(system.conditioned().read(), unbound);
  const SlipNodes& slip = system.slip().nodes();
  bool oblique = false;
  for (std::size_t k = 0; k < slip.dofs.size(); ++k) {
    const double along_normals = slip.row(k)[k % slip.width];
    if (along_normals == 1) unbound(slip.dofs[k]);
    oblique |= along_normals != 0 && (lower_[slip.dofs[k]] > -infinity || upper_[slip.dofs[k]] < infinity);
  }
  if (slip.any() && system.place().ranks.any(oblique))
    throw FormError(
        "a component has a bound at a node where it slips along an oblique wall, and the two cannot "
        "be combined. Make the bound infinite on that wall.");
}

void ActiveSet::clamp(Out x) const {
  const auto values = x.array().modify();
  for (const Index i : bounded_) values[i] = std::clamp(values[i], lower_[i], upper_[i]);
}

std::vector<Index> ActiveSet::touching() const {
  std::vector<Index> dofs;
  std::ranges::copy_if(bounded_, std::back_inserter(dofs),
                       [&](Index i) { return contacts_[i] != Contact::none; });
  return dofs;
}

void ActiveSet::pin_touching(In x) {
  const auto values = x.read();
  for (const Index i : bounded_)
    contacts_[i] = values[i] <= lower_[i]   ? Contact::lower
                   : values[i] >= upper_[i] ? Contact::upper
                                            : Contact::none;
  methods_.system().pin(touching());
}

void ActiveSet::measure_rows() {
  const AssembledMatrix& system = methods_.stored_system();
  if (std::exchange(measured_at_, system.times_assembled()) == system.times_assembled()) return;
  if (signs_.empty()) {
    // F == 0 and -F == 0 mean the same, so an equation that falls with all its own unknowns is turned round.
    signs_.assign(lower_.size(), 1);
    const Values diagonal = diagonal_of(system.unpinned(), system.place());
    const auto entries = diagonal.read();
    for (const FunctionSpace& field : field_spaces(system.space())) {
      const Positions dofs = positions_in_whole(field);
      const auto rises = [&](Index i) {
        return (lower_[i] > -infinity || upper_[i] < infinity) && entries[i] >= 0;
      };
      if (system.place().ranks.any(std::ranges::any_of(dofs.read(), rises))) continue;
      for (const Index i : dofs.read()) signs_[i] = -1;
    }
  }
  Values sizes = system.scratch().unset();
  largest_in_rows(SquareMatrix(system.unpinned()).rows, sizes);
  const double most = largest(sizes);
  replace_zeros(sizes, most > 0 ? most : 1.0);
  scales_.resize(signs_.size());
  std::ranges::transform(sizes.read(), signs_, scales_.begin(), std::multiplies());
}

Values ActiveSet::unsupported(In x, In f, bool smooth) const {
  Values rest = methods_.system().scratch().of(f);
  const auto at = x.read();
  const auto forces = rest.array().modify();
  for (const Index i : bounded_) {
    const double scale = scales_.empty() ? 1 : scales_[i], move = -forces[i] / scale;
    const double possible = std::clamp(move, lower_[i] - at[i], upper_[i] - at[i]);
    if (possible != move && (smooth || possible == 0)) forces[i] = -scale * possible;
  }
  return rest;
}

Values ActiveSet::solve_linear(In x, In load, double accuracy) {
  ++solves_;
  while (true) {
    Values answer = methods_.system().scratch().of(0.0);
    if (largest(load) == 0) return answer;
    try {
      Goal goal{methods_.has_tolerance() ? 0 : 1e-3 * accuracy};
      if (const Gauge& gauge = methods_.gauge(); methods_.is_derived() && !methods_.has_tolerance())
        goal = {goal.reduction, gauge.excess(gauge.reference(x), 0.1 * tolerance(), accuracy),
                std::min(while_searching, 100 * gauge.depth())};
      iterations_ += methods_.current().solve(load, answer, goal).iterations;
      if (largest(answer) == infinity)
        throw LinearFailure(methods_.current().name(), " gave a step that is not finite.");
      methods_.system().clear_fixed(answer);
      return answer;
    } catch (const LinearFailure& failure) {
      if (!methods_.advance(failure)) throw;
      methods_.update();
    }
  }
}

void ActiveSet::solve_with_contacts(Linearised& problem, std::optional<double> stiffness, double accuracy) {
  AssembledMatrix& system = methods_.stored_system();
  const auto predict = [&] {
    multiply(SquareMatrix(system.unpinned()).rows, with_ghosts(system.space(), problem.step), problem.force);
    add(1, problem.f, problem.force);
  };
  const std::vector<Index> dofs = touching();
  const auto gap = [&, x = problem.x.read()](Index i) { return bound_of(i, contacts_[i]) - x[i]; };
  if (!stiffness)
    for (const auto step = problem.step.array().modify(); const Index i : dofs) step[i] = gap(i);
  predict();
  Values load = system.scratch().of({-1, problem.force});
  if (stiffness) {
    const auto springs = std::make_shared<Values>(zeros_like(load));
    const auto entries = springs->array().modify(), loads = load.array().modify();
    for (const auto step = problem.step.read(); const Index i : dofs) {
      entries[i] = *stiffness * scales_[i];
      loads[i] += entries[i] * (gap(i) - step[i]);
    }
    system.pin({}, springs);
  } else {
    system.pin(dofs);
  }
  methods_.update();
  system.clear_fixed(load);
  add(1, solve_linear(problem.x, load, accuracy), problem.step);
  predict();
}

Offset ActiveSet::correct_contacts(const Linearised& problem, bool by_springs, bool only_one) {
  const Gauge& gauge = methods_.gauge();
  const Ranks& ranks = methods_.system().place().ranks;
  Values point = methods_.system().scratch().unset();
  set(point, problem.x, problem.step);
  const Values sizes = gauge.spread(gauge.reference(point));
  const auto at = point.read(), force = problem.force.read(), size = sizes.read();
  std::vector<std::pair<Index, Contact>> changes;
  for (const Index i : bounded_) {
    const double slack = dead_band * std::min(tolerance(), default_accuracy) * size[i],
                 push = -force[i] / scales_[i];
    Contact next = contacts_[i];
    if (by_springs || next == Contact::none) {
      next = at[i] < lower_[i] - slack   ? Contact::lower
             : at[i] > upper_[i] + slack ? Contact::upper
                                         : Contact::none;
    } else if (lower_[i] < upper_[i] && (next == Contact::lower ? push : -push) > slack) {
      next = Contact::none;
    }
    if (next != contacts_[i]) changes.emplace_back(i, next);
  }
  const Offset count = std::llround(ranks.sum(static_cast<double>(changes.size())));
  if (only_one) {
    // Murty's rule, to change only the first, cannot go round in a circle.
    const bool is_first = ranks.min(changes.empty() ? infinity : ranks.rank()) == ranks.rank();
    changes.resize(is_first ? 1 : 0);
  }
  for (const auto& [dof, contact] : changes) contacts_[dof] = contact;
  return count;
}

void ActiveSet::approach_by_springs(Linearised& problem) {
  // Pins let the edge of a contact move by one cell at a time. Springs let it move by as many as they can
  // bend over, so that number falls from a good part of the domain down to one, each time that the edge slows
  // down.
  constexpr int most_rounds = 6;
  const FunctionSpace& space = methods_.system().space();
  const double across = std::pow(static_cast<double>(space.dim()), 1.0 / space.mesh().tdim());
  for (int doublings = std::ilogb(across / 6); doublings >= 0; doublings -= 2) {
    Offset most = 0;
    for (int round = 0; round < most_rounds; ++round) {
      solve_with_contacts(problem, std::ldexp(1.0, -2 * doublings), while_searching);
      const Offset changes = correct_contacts(problem, true, false);
      if (2 * changes <= most) break;
      most = std::max(most, changes);
    }
  }
}

Values ActiveSet::step_from(In x, In f) {
  measure_rows();
  {
    const auto at = x.read(), force = f.read();
    // A dof that was held stays so, since after a whole step its force has not changed much.
    for (const Index i : bounded_) {
      const double push = -force[i] / scales_[i];
      const bool at_lower = at[i] <= lower_[i] && (push <= 0 || contacts_[i] == Contact::lower),
                 at_upper = at[i] >= upper_[i] && (push >= 0 || contacts_[i] == Contact::upper);
      contacts_[i] = at_lower ? Contact::lower : at_upper ? Contact::upper : Contact::none;
    }
  }
  const Scratch& scratch = methods_.system().scratch();
  Linearised problem{x, f, scratch.of(0.0), scratch.unset()};
  Offset last = 0, fewest = std::numeric_limits<Offset>::max();
  bool may_use_springs = true;
  settled_ = false;
  for (int round = 0, since_fewest = 0; !settled_ && round < most_contact_changes; ++round) {
    solve_with_contacts(problem, std::nullopt, steady_ ? once_steady : while_searching);
    const bool circling = since_fewest >= patience_with_contacts && fewest <= patience_with_contacts;
    const Offset changes = correct_contacts(problem, false, circling);
    settled_ = changes == 0;
    steady_ = settled_ && round == 0;
    since_fewest = changes < fewest ? 0 : since_fewest + 1;
    fewest = std::min(fewest, changes);
    if (may_use_springs && round >= 3 && 3 * changes > 2 * last) {
      approach_by_springs(problem);
      may_use_springs = false;
      fewest = std::numeric_limits<Offset>::max();
    }
    last = changes;
  }
  return std::move(problem.step);
}

bool ActiveSet::search_along(NonlinearSystem& system, Out x, In f, In step) {
  constexpr int most_step_halvings = 30;
  const Scratch& scratch = methods_.system().scratch();
  const Gauge& gauge = methods_.gauge();
  Values reach = scratch.unset(), point = scratch.unset();
  set_larger(reach, x, step);
  Sizes sizes = gauge.sizes(reach);
  std::ranges::replace(sizes, 0.0, infinity);
  const Values field_sizes = gauge.spread(sizes), scales(Array<double>(scales_), x.place());
  // A residual over its row is a change of the solution, which is then compared with the field.
  const auto merit = [&](In at, In residual) {
    if (largest(residual) == infinity) return infinity;
    Values rest = unsupported(at, residual, true);
    set_quotient(rest, rest, 0.0, scales);
    set_quotient(rest, rest, 0.0, field_sizes);
    return norm(rest);
  };
  const double before = merit(x, f);
  for (int halvings = 0; halvings <= most_step_halvings; ++halvings) {
    const double fraction = std::ldexp(1.0, -halvings);
    halvings == 0 ? take_whole(x, step, point) : set(point, x, {fraction, step});
    clamp(point);
    if (merit(point, system.residual(point)) < (1 - 1e-4 * fraction) * before) {
      set(x, point);
      return true;
    }
  }
  return false;
}

void ActiveSet::take_whole(In x, In step, Out point) const {
  set(point, x, step);
  clamp(point);
  // Rounding may have left them just short.
  if (settled_)
    for (const auto values = point.array().modify(); const Index i : touching())
      values[i] = bound_of(i, contacts_[i]);
}

NewtonOutcome ActiveSet::run(NonlinearSystem& system, Out x, const NewtonPlan& plan) {
  const Gauge& gauge = methods_.gauge();
  const OptionSet& options = methods_.options();
  const std::string search = options.text("snes_linesearch_type");
  if (!search.empty() && search != "bt" && search != "basic" && search != "none")
    throw BackendError("snes_linesearch_type `", search,
                       "` cannot be used with bounds, which have bt and basic.");
  const bool whole_steps = search.empty() ? plan.full_steps : search != "bt",
             monitor = options.flag("snes_monitor");
  const double step_rtol = options.number("snes_stol", 0), residual_rtol = options.number("snes_rtol", 0);
  double enough = options.number("snes_atol", 0), last_error = infinity;
  for (int steps = 0;; ++steps) {
    const Values f = methods_.system().scratch().of(system.residual(x));
    if (largest(f) == infinity) return {steps, "the residual is not finite"};
    system.linearise(x);
    measure_rows();
    const double size = free_residual(x, f);
    activity::iteration(size);
    if (monitor && x.place().ranks.rank() == 0) {
      std::printf("%3d SNES Function norm %14.12e\n", steps, size);
      std::fflush(stdout);
    }
    if (steps == 0) enough = std::max(enough, residual_rtol * size);
    if (size == 0) return {steps, {}, 0};
    if (size <= enough) return {steps};

    const Values step = step_from(x, f);
    Values point = methods_.system().scratch().unset();
    take_whole(x, step, point);
    const Sizes reference = gauge.reference(point);
    const double error = gauge.error(gauge.sizes(step), reference);
    const auto leaves_only = [&](double relative) {
      Values rest = unsupported(x, f, true);
      methods_.system().clear_fixed(rest);
      return gauge.explains(rest, reference, relative);
    };
    const bool stalled = error > 0.5 * std::exchange(last_error, error) && error <= worst_accuracy;
    if (settled_ && ((error <= tolerance() && leaves_only(std::max(100 * error, 1e-12))) ||
                     (stalled && leaves_only(1e-12)))) {
      if (rtol_ && error > *rtol_) throw out_of_reach(*rtol_, error);
      set(x, point);
      return {steps, {}, error};
    }
    if (steps >= plan.max_iterations) return {steps, out_of_steps};
    const bool is_short = settled_ && norm(step) < step_rtol * norm(point);
    // Close to the solution, rounding decides whether the residual falls.
    if (is_short ||
        ((whole_steps || error <= worst_accuracy) && largest(system.residual(point)) < infinity)) {
      set(x, point);
      if (is_short) return {steps + 1};
    } else if (!search_along(system, x, f, step)) {
      return {steps, no_descent};
    }
  }
}

}  // namespace weakform::solver
