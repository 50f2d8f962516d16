#include <weakform/compiler/language/transform.hpp>

#include <algorithm>

#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/language/complex.hpp>
#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/shape_derivative.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// What stands for each component of some symbols.
class Substitution {
 public:
  Substitution(std::string_view operation, const Replacements& replacements) {
    for (const auto& [key, value] : replacements) {
      if (key.shape() != value.shape() || !value.free_indices().empty() || value.is_condition()) {
        throw FormError(operation, " needs an expression of shape ", describe(key.shape()),
                        " with no free indices here, but has one of shape ", describe(value.shape()), ".");
      }
      if (value.is_complex() && !key.is_complex())
        throw FormError(
            operation,
            " cannot put a complex value in the place of a real one. Make what is replaced complex too.");
      for (std::size_t c = 0; c < key.scalars().size(); ++c) {
        const Scalar &old = key.scalars()[c], &fresh = value.scalars()[c];
        add(operation, old.real(), fresh.real());
        if (old.is_complex()) add(operation, old.imaginary(), fresh.imaginary());
      }
      if (const SymbolPtr whole = key.symbol()) gone_.push_back(whole);
      added_.merge(value.context());
    }
  }

  /// The components of a symmetric tensor that share their dofs with a key get its value, unless they are
  /// keys too.
  void mirror() {
    for (const auto& [key, value] : ScalarMap<Scalar>(values_)) {
      const Terminal& terminal = *key.terminal();
      const Symbol& symbol = *terminal.symbol;
      if (!symbol.element || std::ranges::count(gone_, terminal.symbol) > 0) continue;
      const auto source = [&](int c) { return source_of(*symbol.element, symbol.domain.value().gdim(), c); };
      for (int c = 0; c < size_of(symbol.shape); ++c) {
        if (source(c) == source(terminal.component))
          values_.try_emplace(
              Terminal{.symbol = terminal.symbol, .component = c, .imaginary = terminal.imaginary}, value);
      }
    }
  }

  /// What stands for this terminal, differentiated and restricted as it is.
  [[nodiscard]] std::optional<Scalar> operator()(const Terminal& terminal) const {
    const auto found = values_.find(terminal.plain());
    if (found == values_.end()) return std::nullopt;
    Scalar value = found->second;
    for (const int axis : terminal.axes()) value = Scalar(spatial_derivative(axis)(value));
    if (terminal.pin) value = Scalar(pinning(*terminal.pin)(value));
    return terminal.side == Side::none ? value : restriction(terminal.side)(value);
  }

  [[nodiscard]] Rewriter rewriter() const {
    return rewrite_terminals([this](const Terminal& t) { return (*this)(t).value_or(t); });
  }

  /// The derivative with respect to the keys, in the direction of their values.
  [[nodiscard]] Rewriter differentiator() const {
    return weakform::differentiator([this](const Scalar& leaf) -> std::optional<Scalar> {
      if (!leaf.terminal()) return std::nullopt;
      return (*this)(*leaf.terminal()).value_or(0.0);
    });
  }

  /// The context that an expression has afterwards.
  [[nodiscard]] Context after(Context context) const {
    for (SymbolPtr& argument : context.arguments) {
      if (std::ranges::count(gone_, argument) > 0) argument = nullptr;
    }
    context.merge(added_);
    return context;
  }

 private:
  void add(std::string_view operation, const Scalar& key, const Scalar& value) {
    const Terminal* terminal = key.terminal();
    if (!terminal || *terminal != terminal->plain() || terminal->symbol->kind > Kind::constant)
      throw FormError(operation,
                      " works on a coefficient, a constant or an argument, or on a part of one, and not on "
                      "other expressions.");
    values_.insert_or_assign(key, value);
  }

  ScalarMap<Scalar> values_;
  std::vector<SymbolPtr> gone_;
  Context added_;
};

Form map_integrands(const Form& form, Rewriter rewrite, Context context) {
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) integral.integrand = rewrite(integral.integrand);
  return {std::move(integrals), std::move(context)};
}

/// The form's context, less the arguments that folding has removed.
Context live_context(const Form& form) {
  Context context{form.context().located, {}, form.context().spans_meshes};
  for (const SymbolPtr& argument : form.arguments()) context.merge(Expr(argument).context());
  return context;
}

Substitution variation(const Context& context, const Expr& coefficient, std::optional<Expr> direction) {
  const std::vector<SymbolPtr> symbols = symbols_in(coefficient.scalars());
  for (const SymbolPtr& symbol : symbols) {
    if (symbol->kind == Kind::coefficient || symbol->kind == Kind::constant) continue;
    throw FormError("derivative cannot differentiate with respect to ", describe(*symbol),
                    ". Give it a Function, a Constant or the whole of SpatialCoordinate(mesh).");
  }
  if (!direction) {
    if (symbols.size() != 1 || symbols[0]->kind != Kind::coefficient) {
      throw FormError(
          "derivative needs a direction, unless it is taken with respect to one function. Give it as the "
          "third argument.");
    }
    if (context.arguments[1])
      throw FormError(
          "the derivative of a bilinear form would have three arguments. Give a function as its direction.");
    const Expr argument(argument_symbol(symbols[0]->space(), context.arguments[0] ? 1 : 0));
    direction = replace(coefficient, {{Expr(symbols[0]), argument}});
  }
  for (int number = 0; number < 2; ++number) {
    const SymbolPtr& argument = direction->context().arguments[number];
    if (!argument || !context.arguments[number]) continue;
    throw FormError(
        "the direction of this derivative is ", describe(*argument),
        ", but the form has one already. "
        "Differentiate a functional towards a test function, and a residual towards a trial function.");
  }
  Substitution change("derivative", {{coefficient, *direction}});
  change.mirror();
  return change;
}

}  // namespace

Expr replace(const Expr& e, const Replacements& replacements) {
  const Substitution substitution("replace", replacements);
  return e.map(substitution.rewriter()).with(substitution.after(e.context()));
}

Form replace(const Form& form, const Replacements& replacements) {
  const Substitution substitution("replace", replacements);
  return map_integrands(form, substitution.rewriter(), substitution.after(live_context(form)));
}

Expr derivative(const Expr& e, const Expr& coefficient, const std::optional<Expr>& direction) {
  if (is_coordinates(coefficient)) return shape_derivative(e, coefficient, direction);
  const Substitution change = variation(e.context(), coefficient, direction);
  return e.map(change.differentiator()).with(change.after(e.context()));
}

Form derivative(const Form& form, const Expr& coefficient, const std::optional<Expr>& direction) {
  if (is_coordinates(coefficient)) return shape_derivative(form, coefficient, direction);
  const Context context = live_context(form);
  const Substitution change = variation(context, coefficient, direction);
  const bool functional = !change.after(context).arguments[0];
  Rewriter differentiate = change.differentiator();
  Rewriter settle = settler();
  std::vector<Integral> integrals = form.integrals();
  for (auto& [integrand, measure, source] : integrals) {
    const Domain& domain = measure.domain ? *measure.domain : form.domain();
    const QuadratureDegree before = choose_degree(settle(integrand), domain);
    const bool real_energy = !context.arguments[0] && !integrand.is_complex();
    integrand = differentiate(integrand);
    if (real_energy) integrand = from_real_part(integrand);
    if (before.sampled && measure.rules.is_default() && !measure.quadrature_degree)
      measure.rules = before.sampled->scheme;
    if (measure.quadrature_degree || before.exact) continue;
    // Newton's method converges quadratically only if the Jacobian is that of the residual as it was
    // integrated.
    const QuadratureDegree after = choose_degree(settle(integrand), domain);
    const int degree =
        std::max(functional ? before.degree : before.of_tensors, after.polynomial ? after.degree : 0);
    measure.quadrature_degree =
        before.sampled ? before.degree : std::min(degree, measure.highest_degree.value_or(degree));
  }
  return {std::move(integrals), change.after(context)};
}

Form action(const Form& form, const Expr& function) {
  const std::vector<SymbolPtr> arguments = form.arguments();
  if (arguments.empty())
    throw FormError("action needs a form with a test or a trial function, and this has neither.");
  const Substitution substitution("action", {{Expr(arguments.back()), function}});
  Rewriter substitute = substitution.rewriter();
  Rewriter settle = settler();
  std::vector<Integral> integrals = form.integrals();
  for (auto& [integrand, measure, source] : integrals) {
    integrand = substitute(integrand);
    if (measure.quadrature_degree || integrand.arguments() != 0) continue;
    // So that the number is the product of the form's vector with the function's.
    const QuadratureDegree rule = choose_degree(settle(integrand), form.domain());
    if (rule.degree != rule.of_tensors)
      measure.quadrature_degree = std::min(rule.of_tensors, measure.highest_degree.value_or(rule.of_tensors));
  }
  return {std::move(integrals), substitution.after(live_context(form))};
}

Form adjoint(const Form& form) {
  const std::vector<SymbolPtr> arguments = form.arguments();
  if (arguments.size() != 2)
    throw FormError("adjoint takes a bilinear form, with a test and a trial function.");
  Form swapped = replace(form, {{Expr(arguments[0]), TrialFunction(arguments[0]->space())},
                                {Expr(arguments[1]), TestFunction(arguments[1]->space())}});
  if (!arguments[1]->is_complex()) return swapped;
  std::vector<Integral> integrals = swapped.integrals();
  for (Integral& integral : integrals) integral.integrand = from_real_part(integral.integrand.real());
  return {std::move(integrals), swapped.context()};
}

Form lhs(const Form& form) {
  const SymbolPtr& trial = form.context().arguments[1];
  if (!trial) throw FormError("lhs takes the terms with a trial function, and this form has none.");
  check_affine(form);
  // What is affine in u has its linear part as its derivative towards u.
  const Substitution towards_itself("lhs", {{Expr(trial), Expr(trial)}});
  return map_integrands(form, towards_itself.differentiator(), form.context());
}

Form rhs(const Form& form) {
  check_affine(form);
  const SymbolPtr& trial = form.context().arguments[1];
  return trial ? -replace(form, {{Expr(trial), zero(trial->shape)}}) : -form;
}

}  // namespace weakform
