#include <weakform/runtime/solve/gauge.hpp>

#include <numeric>

#include <weakform/runtime/solve/fields.hpp>

namespace weakform::solver {
namespace {

/// A component counts as zero below these fractions of its first guess, or of the size that others drive.
constexpr double vanished = 1e-14, undriven = 1e-11;
/// Otherwise its reference is at least this fraction of either.
constexpr double least_reference = 1e-4;

double ratio_of(double change, double size) {
  return change == 0 ? 0 : change < infinity && size < infinity ? change / size : infinity;
}

/// The owned dofs of each component of each field. The two parts of a complex number count as one.
std::vector<Positions> component_dofs(const FunctionSpace& space) {
  std::vector<Positions> components;
  for (const FunctionSpace& part : field_spaces(space)) {
    const Field& field = part.element().fields().front();
    std::vector<std::vector<Index>> lists(field.copies / field.numbers_in_a_value());
    for (Offset k = 0; const Index dof : part.collapse_map())
      lists[k++ % field.copies / field.numbers_in_a_value()].push_back(dof);
    for (const std::vector<Index>& list : lists) components.emplace_back(list);
  }
  return components;
}

}  // namespace

Gauge::Gauge(const FunctionSpace& space) {
  for (int f = 0; const Field& field : space.element().fields())
    field_of_.insert(field_of_.end(), field.copies / field.numbers_in_a_value(), f++);
  if (count() > 1) dofs_ = component_dofs(space);
  guess_ = fixed_ = Sizes(count());
}

void Gauge::follow(const SystemMatrix& system) {
  system_ = &system;
  influence_ = {};
  contrast_ = {};
}

void Gauge::start(In guess, In fixed_values) {
  guess_ = sizes(guess);
  if (count() == 1) {
    fixed_ = {largest(fixed_values)};
    return;
  }
  Values fixed = system_->scratch().of(0.0);
  if (fixed_values.size() > 0) system_->impose(fixed_values, fixed);
  fixed_ = sizes(fixed);
}

Sizes Gauge::sizes(In x, Term scale) const {
  if (count() == 1) return {largest(x, scale)};
  Sizes result;
  for (const Positions& at : dofs_) result.push_back(largest_at(at, x, scale));
  return result;
}

Values Gauge::spread(const Sizes& numbers) const {
  Values x = system_->scratch().unset();
  set(x, numbers[0]);
  for (int f = 1; f < count(); ++f) scatter(numbers[f], dofs_[f], x);
  return x;
}

Sizes Gauge::reference(In x) const {
  Sizes result = sizes(x);
  for (int f = 0; f < count(); ++f) {
    result[f] = std::max(result[f], fixed_[f]);
    if (result[f] <= vanished * guess_[f]) result[f] = least_reference * guess_[f];
  }
  return result;
}

const std::vector<Sizes>& Gauge::influence() const {
  if (influence_.assemblies == system_->assemblies()) return influence_.value;
  const Values zeros = system_->scratch().of(0.0);
  Values irregular = system_->scratch().of(zeros), part = system_->scratch().unset(),
         product = system_->scratch().unset();
  perturb(irregular, 1);
  system_->clear_fixed(irregular);
  std::vector<Sizes> table(count(), Sizes(count()));
  for (int f = 0; f < count(); ++f) {
    if (count() > 1) {
      set(part, 0.0);
      copy_at(dofs_[f], irregular, part);
    }
    system_->residual(zeros, count() > 1 ? part : irregular, product);
    for (int g = 0; const double size : scaled(product)) table[g++][f] = size;
  }
  influence_ = {system_->assemblies(), std::move(table)};
  return influence_.value;
}

const Sizes& Gauge::contrast() const {
  if (contrast_.assemblies == system_->assemblies()) return contrast_.value;
  Values free = system_->scratch().unset();
  set(free, 1.0);
  system_->clear_fixed(free);
  Sizes ratios = scaled(free);
  set(free, system_->row_sizes());
  system_->clear_fixed(free);
  std::ranges::transform(ratios, sizes(free), ratios.begin(), std::multiplies());
  contrast_ = {system_->assemblies(), std::move(ratios)};
  return contrast_.value;
}

double Gauge::depth() const {
  const double most = std::ranges::max(contrast());
  // Up to that, it may be only the cells that differ.
  return most < 1e3 ? 1 : std::max(0.1 / most, 1e-15);
}

double Gauge::driven_size(int f, const Sizes& sizes) const {
  // The equation that is most sensitive to it counts. Its own does so even if nothing else stands there.
  double least = infinity;
  for (int g = 0; g < count(); ++g) {
    const Sizes& row = influence()[g];
    if (row[f] == 0 || (g != f && field_of_[g] == field_of_[f])) continue;
    double others = 0;
    for (int k = 0; k < count(); ++k)
      if (g == f ? k != f : field_of_[k] != field_of_[f]) others = std::max(others, row[k] * sizes[k]);
    if (g == f || others > 0) least = std::min(least, others / row[f]);
  }
  return least < infinity ? least : 0;
}

Sizes Gauge::with_floors(const Sizes& sizes) const {
  Sizes raised = sizes;
  for (int f = 0; f < count(); ++f) {
    const double driven = driven_size(f, sizes);
    // Components of one field that drive each other have the same units, as those of a displacement do.
    double siblings = 0;
    for (int k = 0; k < count(); ++k)
      if (field_of_[k] == field_of_[f] && influence()[f][f] > 0)
        siblings = std::max(siblings, sizes[k] * std::min(1.0, influence()[f][k] / influence()[f][f]));
    raised[f] =
        sizes[f] <= undriven * driven ? driven : std::max({sizes[f], least_reference * driven, siblings});
  }
  // What only a zero drives is zero too.
  for (int f = 0; f < count(); ++f)
    if (const double driven = driven_size(f, raised); sizes[f] <= undriven * driven)
      raised[f] = std::max(raised[f], least_reference * driven);
  return raised;
}

double Gauge::error(const Sizes& change, const Sizes& reference) const {
  Sizes ratios(count());
  std::ranges::transform(change, reference, ratios.begin(), ratio_of);
  // The floors cost a product for each component, and matter only if one lags far behind.
  if (std::ranges::max(ratios) > 100 * std::ranges::min(ratios))
    std::ranges::transform(change, with_floors(reference), ratios.begin(), ratio_of);
  return std::ranges::max(ratios);
}

Goal::Excess Gauge::excess(Sizes reference, double tolerance, double fraction) const {
  return [this, reference = std::move(reference), tolerance, fraction](In change, In correction) {
    Sizes allowed = sizes(correction);
    for (int f = 0; f < count(); ++f)
      allowed[f] = std::max(tolerance * reference[f], std::max(tolerance, fraction) * allowed[f]);
    return error(sizes(change), allowed);
  };
}

Sizes Gauge::beside_terms(Sizes scaled, const Sizes& reference) const {
  const Sizes size = count() > 1 ? with_floors(reference) : reference;
  for (int g = 0; g < count(); ++g)
    scaled[g] =
        ratio_of(scaled[g], std::inner_product(size.begin(), size.end(), influence()[g].begin(), 0.0));
  return scaled;
}

std::vector<bool> Gauge::unexplained(In r, const Sizes& reference, double error) const {
  std::vector<bool> result;
  for (const double ratio : beside_terms(scaled(r), reference)) result.push_back(ratio > error);
  return result;
}

bool Gauge::explains(In r, const Sizes& reference, double error) const {
  return std::ranges::count(unexplained(r, reference, error), true) == 0;
}

bool Gauge::is_undetermined(const Sizes& change, const Sizes& reference, In r, const Sizes& load) const {
  const Sizes residual = scaled(r), size = with_floors(reference);
  Sizes terms = load;
  for (int f = 0; f < count(); ++f) {
    if (ratio_of(change[f], size[f]) > worst_accuracy) {
      if (contrast()[f] > 1 / default_accuracy) return false;
      continue;
    }
    for (int g = 0; g < count(); ++g) terms[g] += influence()[g][f] * size[f];
  }
  return std::ranges::equal(residual, terms, [](double a, double b) { return a <= default_accuracy * b; });
}

Values Gauge::terms(In x) const {
  // Smooth values would cancel in the product, and irregular ones do only by chance, and hardly twice.
  Values result = system_->scratch().of(0.0), divisor = system_->scratch().unset(),
         rough = system_->scratch().unset(), product = system_->scratch().unset();
  set(divisor, 1.0);
  perturb(divisor, 0.6);
  for (int i = 0; i < 2; ++i) {
    set_quotient(rough, x, 0.0, divisor);
    system_->multiply(rough, product);
    set_larger(result, result, product);
    set(divisor, divisor, -1.0);
    set_larger(divisor, divisor, 0.0);
    set(divisor, {2, divisor}, 0.4);
  }
  return result;
}

void check_rtol(std::optional<double> rtol) {
  if (rtol && !(*rtol > 0 && *rtol < 1))
    throw BackendError("rtol is the relative error allowed in each field. It lies between 0 and 1, and ",
                       *rtol, " does not.");
}

ConvergenceError out_of_reach(double rtol, double error) {
  return ConvergenceError("rtol = ", rtol,
                          " cannot be reached: rounding leaves this problem an error of about ", error,
                          ". Ask for less, or leave rtol out to get what double precision allows.");
}

}  // namespace weakform::solver
