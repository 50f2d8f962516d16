#include <weakform/compiler/language/check.hpp>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

struct Fault {
  std::string what;
  std::string advice;
};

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

bool same_on_both_sides(const Terminal& terminal) {
  const Symbol& symbol = *terminal.symbol;
  if (symbol.kind == Kind::constant || symbol.kind == Kind::facet_area) return true;
  return symbol.element && terminal.order() == 0 && basis_of(terminal).continuous;
}

std::optional<Fault> misplacement_of(const Terminal& terminal, Entity entity) {
  const Symbol& symbol = *terminal.symbol;
  if (entity == Entity::cell && (symbol.kind == Kind::facet_normal || symbol.kind == Kind::facet_area)) {
    return Fault{concat("uses ", describe(symbol), " within a cell"),
                 "It exists only on facets: integrate over ds or dS, or give it to a DirichletBC on facets."};
  }
  if (entity != Entity::interior_facet && terminal.side != Side::none) {
    return Fault{concat("restricts ", describe(symbol), " where there is only one side"),
                 "(\"+\"), (\"-\"), jump and avg belong in integrals over interior facets, dS."};
  }
  if (entity == Entity::interior_facet && terminal.side == Side::none && !same_on_both_sides(terminal)) {
    return Fault{concat("uses ", terminal.order() > 0 ? "a derivative of " : "", describe(symbol),
                        " on interior facets, where it has two values"),
                 "Choose a side with (\"+\") or (\"-\"), or use jump or avg."};
  }
  return std::nullopt;
}

std::optional<Fault> fault_of(const Integral& integral, ArgumentSet arguments, const Context& context) {
  for (const Scalar& node : post_order(integral.integrand)) {
    if (auto fault = nonlinearity_of(node, context)) return fault;
    if (!node.terminal()) continue;
    if (auto fault = misplacement_of(*node.terminal(), integral.measure.entity)) return fault;
  }
  if (arguments == 2)
    return Fault{"has a trial function but no test function", "Multiply it by a TestFunction."};
  if (integral.integrand.is(0)) return std::nullopt;
  if (const ArgumentSet missing = arguments ^ integral.integrand.arguments())
    return uneven_terms(missing, context);
  const int degree = integral.measure.quadrature_degree.value_or(
      choose_degree(integral.integrand, context.located->domain.value()).degree);
  if (degree <= highest_quadrature_degree) return std::nullopt;
  return Fault{concat("needs a quadrature rule beyond degree ", highest_quadrature_degree, " to be exact"),
               "Choose the degree yourself, as in dx(degree=10)."};
}

[[noreturn]] void refuse(const Fault& fault, const SourceLine& source, std::string_view name) {
  const auto& [file, line, text] = source;
  throw FormError(file.empty() ? "" : concat(file, ":", line, ": "),
                  name.empty() ? "the form " : concat("form `", name, "` "), fault.what,
                  text.empty() ? "" : concat("\n    ", text), "\n", fault.advice);
}

}  // namespace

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
      if (node.op() == Op::add || node.op() == Op::select) continue;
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
