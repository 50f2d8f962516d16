#include <weakform/compiler/language/check.hpp>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/meshes.hpp>
#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

constexpr std::string_view write_a_residual =
    " If the problem is nonlinear, make the unknown a Function or Coefficient and write the form as a "
    "residual; derivative(F, u) then gives its Jacobian.";

const Symbol& one_of(ArgumentSet set, const Context& context) {
  return *context.arguments[(set & 2U) != 0 ? 1 : 0];
}

Fault uneven_terms(ArgumentSet difference, const Context& context) {
  return {concat("has terms with ", describe(one_of(difference, context)), " and terms without it"),
          (difference & 2U) != 0
              ? "Every term of a bilinear form needs both arguments. To split an equation F into "
                "its two sides, write lhs(F) == rhs(F)."
              : "Multiply every term by the test function."};
}

std::optional<Fault> nonlinearity_of(const Scalar& node, const Context& context) {
  const auto fault = [&](ArgumentSet set, std::string_view how) -> std::optional<Fault> {
    if (set == 0) return std::nullopt;
    return Fault{
        concat("is not linear in ", describe(one_of(set, context))),
        concat(how, (set & 2U) != 0 ? write_a_residual : " It must be a plain factor of each term, once.")};
  };
  const auto alike = [&](const Scalar& a, const Scalar& b) -> std::optional<Fault> {
    if (a.is(0) || b.is(0) || a.arguments() == b.arguments()) return std::nullopt;
    return uneven_terms(a.arguments() ^ b.arguments(), context);
  };
  switch (node.op()) {
    case Op::terminal: return std::nullopt;
    case Op::complex:
    case Op::add: return alike(node[0], node[1]);
    case Op::select: return alike(node[1], node[2]);
    case Op::multiply:
      return fault(node[0].arguments() & node[1].arguments(), "Both factors of a product contain it.");
    case Op::divide: return fault(node[1].arguments(), "It stands in a denominator.");
    default:
      return fault(
          node.arguments(),
          concat("It stands inside ", is_condition(node.op()) ? "a condition" : name_of(node.op()), "."));
  }
}

/// Where its facets are those of another mesh, which side a terminal is on is decided later.
std::optional<Fault> misplacement_of(const Terminal& terminal, Entity entity, const Domain* over = nullptr) {
  const Symbol& symbol = *terminal.symbol;
  if (symbol.kind == Kind::constant) return std::nullopt;
  const Domain& own = domain_of(terminal);
  const int lost = over ? own.tdim() - over->tdim() : 0;
  const bool on_facet = lost + (entity == Entity::cell ? 0 : 1) > 0;
  if (!on_facet && (needs_facet(symbol.kind) || (terminal.pin && terminal.pin->on_facet))) {
    return Fault{concat("uses ", needs_facet(symbol.kind) ? describe(symbol) : "facet_avg", " within a cell"),
                 "It exists only on facets: integrate over ds or dS, or give it to a DirichletBC on facets."};
  }
  if (symbol.element && basis_of(terminal).rule && (terminal.order() > 0 || (on_facet && !terminal.pin))) {
    return Fault{
        concat("uses ", on_facet ? "" : "a derivative of ", describe(symbol), on_facet ? " on facets" : ""),
        "A quadrature function has values only at the points of its rule. Project it into a DG space first."};
  }
  if (entity != Entity::interior_facet && terminal.side != Side::none) {
    return Fault{concat("restricts ", describe(symbol), " where there is only one side"),
                 "(\"+\"), (\"-\"), jump and avg belong in integrals over interior facets, dS."};
  }
  const bool on_both_sides = !over || !own.parent || own == *over;
  if (entity == Entity::interior_facet && terminal.side == Side::none && on_both_sides &&
      !same_on_both_sides(terminal)) {
    return Fault{concat("uses ", terminal.order() > 0 ? "a derivative of " : "", describe(symbol),
                        " on interior facets, where it has two values"),
                 "Choose a side with (\"+\") or (\"-\"), or use jump or avg."};
  }
  return std::nullopt;
}

std::optional<Fault> fault_of_rule(const Integral& integral, const Domain& over) {
  const Measure& measure = integral.measure;
  const QuadratureDegree chosen = choose_degree(integral.integrand, over);
  if (measure.points && *measure.points && (*measure.points)->size() % over.gdim() != 0)
    return Fault{concat("sums over points that do not have ", over.gdim(), " coordinates each"),
                 "Give dP an array of shape (n, gdim)."};
  if (chosen.sampled) {
    const bool asked = measure.quadrature_degree || !measure.rules.is_default();
    const Rule used =
        asked ? Rule{measure.quadrature_degree.value_or(chosen.degree), measure.rules} : *chosen.sampled;
    for (const Scalar& node : post_order(integral.integrand)) {
      const Terminal* terminal = node.terminal();
      if (!terminal || terminal->pin || !terminal->symbol->element || !basis_of(*terminal).rule) continue;
      const Basis& basis = basis_of(*terminal);
      if (measure.points || used.scheme.on_cell(basis.cell, used.degree).points != basis.points)
        return Fault{
            concat("reads ", describe(*terminal->symbol), ", which has values at the points of ",
                   basis.rule->name(), ", ", measure.points ? "at other points" : "with " + used.name()),
            "An integral that reads a quadrature function uses its rule. Leave the measure's degree out, and "
            "give all its quadrature functions the same."};
    }
  }
  const int degree = measure.quadrature_degree.value_or(
      std::min(chosen.degree, measure.highest_degree.value_or(chosen.degree)));
  if (degree <= highest_quadrature_degree || measure.points || measure.rules.is_fixed()) return std::nullopt;
  return Fault{concat("needs a quadrature rule beyond degree ", highest_quadrature_degree, " to be exact"),
               "Choose the degree yourself, as in dx(degree=10)."};
}

std::optional<Fault> fault_of_numbers(const Scalar& integrand, ArgumentSet arguments,
                                      const Context& context) {
  const auto& [test, trial] = context.arguments;
  if (arguments == 3 && test->is_complex() != trial->is_complex())
    return Fault{"joins a real space to a complex one", "Give both its spaces dtype=complex."};
  if (arguments != 0 && integrand.is_complex() && !test->is_complex())
    return Fault{"has complex values and a real test function",
                 "Give its space dtype=complex, or take real() or imag()."};
  return std::nullopt;
}

std::optional<Fault> fault_of(const Integral& integral, ArgumentSet arguments, const Context& context) {
  const Domain over = on_its_meshes(integral.measure, integral.integrand, context)
                          .domain.value_or(context.located->domain.value());
  for (const Scalar& node : post_order(integral.integrand)) {
    if (auto fault = nonlinearity_of(node, context)) return fault;
    if (!node.terminal()) continue;
    if (auto fault = misplacement_of(*node.terminal(), integral.measure.entity, &over)) return fault;
  }
  if (arguments == 2)
    return Fault{"has a trial function but no test function", "Multiply it by a TestFunction."};
  if (integral.integrand.is(0)) return std::nullopt;
  if (const ArgumentSet missing = arguments ^ integral.integrand.arguments())
    return uneven_terms(missing, context);
  if (auto fault = fault_of_numbers(integral.integrand, arguments, context)) return fault;
  return fault_of_rule(integral, over);
}

}  // namespace

void refuse(const Fault& fault, const SourceLine& source, std::string_view name) {
  const auto& [file, line, text] = source;
  throw FormError(file.empty() ? "" : concat(file, ":", line, ": "),
                  name.empty() ? "the form " : concat("form `", name, "` "), fault.what,
                  text.empty() ? "" : concat("\n    ", text), "\n", fault.advice);
}

void check_form(const Form& form, std::string_view name) {
  ArgumentSet arguments = 0;
  for (const SymbolPtr& argument : form.arguments()) arguments |= Scalar(Terminal{argument}).arguments();
  Rewriter settle = settler();
  for (Integral integral : form.integrals()) {
    integral.integrand = settle(integral.integrand);
    if (const auto fault = fault_of(integral, arguments, form.context()))
      refuse(*fault, integral.source, name);
  }
}

void check_affine(const Form& form) {
  Rewriter settle = settler();
  for (const Integral& integral : form.integrals()) {
    for (const Scalar& node : post_order(settle(integral.integrand))) {
      if (node.op() == Op::add || node.is_complex() || node.op() == Op::select) continue;
      if (const auto fault = nonlinearity_of(node, form.context())) refuse(*fault, integral.source, {});
    }
  }
}

void check_pointwise(const Expr& e, Entity entity) {
  if (!e.free_indices().empty() || e.is_condition()) {
    throw FormError(
        "a condition or an expression with free indices has no value to interpolate. Use conditional or "
        "as_tensor.");
  }
  for (const Scalar& node : post_order(e.scalars())) {
    const Terminal* terminal = node.terminal();
    if (!terminal) continue;
    if (terminal->symbol->is_argument()) {
      throw FormError("cannot interpolate ", describe(*terminal->symbol),
                      ", which has no values. Use a Function.");
    }
    if (const auto fault = misplacement_of(*terminal, entity)) {
      throw FormError("the expression to interpolate ", fault->what, ". ", fault->advice);
    }
  }
}

}  // namespace weakform
