#include <weakform/compiler/language/form.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include <weakform/compiler/language/meshes.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

std::vector<Scalar> integrands_of(const Form& form) {
  std::vector<Scalar> integrands;
  std::ranges::transform(form.integrals(), std::back_inserter(integrands), &Integral::integrand);
  return integrands;
}

using Run = std::shared_ptr<const std::vector<Integral>>;

std::vector<Integral> joined(std::span<const Run> runs) {
  std::vector<Integral> integrals;
  for (const Run& run : runs) integrals.insert(integrals.end(), run->begin(), run->end());
  return integrals;
}

/// Joins neighbours of about one length, as a binary counter carries.
void append(std::vector<Run>& runs, Run run) {
  while (!runs.empty() && std::bit_width(runs.back()->size()) == std::bit_width(run->size())) {
    run = std::make_shared<const std::vector<Integral>>(joined(std::array{runs.back(), run}));
    runs.pop_back();
  }
  runs.push_back(std::move(run));
}

}  // namespace

/// A sum shares runs of integrals with its terms. Adding n forms one by one then copies each integral log n
/// times, and not n.
struct Form::State {
  std::vector<Run> runs;
  Context context;
  std::once_flag once;
  std::vector<Integral> integrals;
  std::any memo;
};

Measure Measure::operator()(std::vector<Tag> tags) const {
  if (tags.empty())
    throw FormError("this measure has an empty list of tags. Leave it out to integrate everywhere.");
  std::ranges::sort(tags);
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  Measure changed = *this;
  changed.tags = std::move(tags);
  return changed;
}

Measure Measure::degree(int degree) const {
  if (degree < 0 || degree > highest_quadrature_degree) {
    throw FormError("a quadrature degree lies between 0 and ", highest_quadrature_degree, ", and ", degree,
                    " does not.");
  }
  Measure changed = *this;
  changed.quadrature_degree = degree;
  return changed;
}

Measure Measure::on(const Domain& mesh) const {
  Measure changed = *this;
  changed.domain = mesh;
  return changed;
}

Measure Measure::scheme(Scheme scheme) const {
  Measure changed = *this;
  changed.rules = std::move(scheme);
  return changed;
}

std::string Measure::key() const {
  std::string key = concat(static_cast<int>(entity), rules.signature());
  if (domain && (domain->parent || !within.empty())) key += concat(domain->mesh.identity);
  for (const Tag& tag : tags) key += concat(describe(tag).size(), ':', describe(tag));
  for (const auto& [mesh, side] : within) key += concat(' ', mesh.mesh.identity, static_cast<int>(side));
  // Ranks may list different points, and must still group their integrals alike.
  if (points) key += concat(" at ", points.get());
  return key;
}

Measure dP(std::vector<double> points) {
  if (!std::ranges::all_of(points, [](double x) { return std::isfinite(x); }))
    throw FormError("the points of dP must be finite.");
  return {.entity = Entity::cell,
          .points = std::make_shared<const std::optional<std::vector<double>>>(std::move(points))};
}

Measure dP() {
  static const auto vertices = std::make_shared<const std::optional<std::vector<double>>>();
  return {.entity = Entity::cell, .points = vertices};
}

Form::Form(std::vector<Integral> integrals, Context context) : state_(std::make_shared<State>()) {
  if (!integrals.empty())
    state_->runs = {std::make_shared<const std::vector<Integral>>(std::move(integrals))};
  state_->context = std::move(context);
}

const std::vector<Integral>& Form::integrals() const {
  if (state_->runs.size() == 1) return *state_->runs[0];
  std::call_once(state_->once, [&] { state_->integrals = joined(state_->runs); });
  return state_->integrals;
}

const Context& Form::context() const { return state_->context; }
std::any& Form::memo() const { return state_->memo; }

const Domain& Form::domain() const {
  if (!context().located) throw FormError("this form has no integrals.");
  return (context().arguments[0] ? context().arguments[0] : context().located)->domain.value();
}

std::vector<SymbolPtr> Form::arguments() const {
  ArgumentSet present = 0;
  bool vanishes = true;
  for (const Integral& integral : integrals()) {
    present |= integral.integrand.arguments();
    vanishes = vanishes && integral.integrand.is(0);
  }
  std::vector<SymbolPtr> arguments;
  for (int number = 0; number < 2; ++number) {
    const SymbolPtr& argument = context().arguments[number];
    if (argument && (vanishes || (present >> number & 1U) != 0)) arguments.push_back(argument);
  }
  return arguments;
}

std::vector<SymbolPtr> Form::symbols(Kind kind) const {
  std::vector<SymbolPtr> symbols = symbols_in(integrands_of(*this));
  std::erase_if(symbols, [&](const SymbolPtr& symbol) { return symbol->kind != kind; });
  return symbols;
}

Form integrate(const Expr& integrand, const Measure& measure, SourceLine source) {
  if (integrand.rank() != 0) {
    throw FormError("an integrand must be a scalar, but this one has shape ", describe(integrand.shape()),
                    ". Contract it with inner or dot, or take one component.");
  }
  if (!integrand.free_indices().empty()) {
    throw FormError(
        "this integrand has a free index. An index must appear twice in a product to be summed over.");
  }
  if (integrand.is_condition())
    throw FormError("a condition cannot be integrated. Write conditional(condition, 1, 0).");
  Context context = integrand.context();
  if (measure.domain) context.merge(SpatialCoordinate(*measure.domain).context());
  if (!context.located) {
    throw FormError(
        "this integrand does not say which mesh to integrate over. Write dx(domain=mesh), or use "
        "Constant(mesh, value).");
  }
  const Scalar& value = integrand.scalars()[0];
  return {{{value, on_its_meshes(measure, value, context), std::move(source)}}, std::move(context)};
}

Form operator+(const Form& a, const Form& b) {
  Form sum({}, a.context());
  sum.state_->context.merge(b.context());
  sum.state_->runs = a.state_->runs;
  for (const Run& run : b.state_->runs) append(sum.state_->runs, run);
  return sum;
}

Form operator-(const Form& a, const Form& b) { return a + -b; }
Form operator-(const Form& a) { return -1.0 * a; }

Form operator*(const Expr& factor, const Form& form) {
  const auto varies = [](const SymbolPtr& symbol) { return symbol->kind != Kind::constant; };
  if (factor.scalars().size() != 1 || factor.rank() != 0 || factor.is_condition() ||
      std::ranges::any_of(symbols_in(factor.scalars()), varies)) {
    throw FormError(
        "a form can be multiplied only by a number or a scalar Constant. Put other factors inside the "
        "integral.");
  }
  Context context = form.context();
  context.merge(factor.context());
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) integral.integrand = factor.scalars()[0] * integral.integrand;
  return {std::move(integrals), std::move(context)};
}

Equation operator==(const Form& left, double zero) {
  if (zero != 0) throw FormError("the right side of an equation is a form or 0, not ", zero, ".");
  return {left, {}};
}

std::string to_string(const Form& form) {
  constexpr std::array measures{"dx", "ds", "dS"};
  std::vector<std::string> terms;
  for (const auto& [integrand, measure, source] : form.integrals()) {
    std::vector<std::string> details;
    for (const Tag& tag : measure.tags) details.push_back(describe(tag));
    if (measure.quadrature_degree) details.push_back(concat("degree=", *measure.quadrature_degree));
    if (!measure.rules.is_default()) details.push_back(concat("scheme=\"", measure.rules.name(), '"'));
    terms.push_back(concat(to_string(integrand), " * ",
                           measure.points ? "dP" : measures.at(static_cast<int>(measure.entity)),
                           details.empty() ? "" : concat("(", join(details), ")")));
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

}  // namespace weakform
