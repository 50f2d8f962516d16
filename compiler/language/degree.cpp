#include <weakform/compiler/language/degree.hpp>

#include <algorithm>
#include <cmath>

#include <weakform/compiler/language/form.hpp>

namespace weakform {
namespace {

/// Repeated squaring would overflow an int. A degree this high is refused later.
constexpr int saturation = 1 << 20;
/// The error of a vector or a matrix need only stay below that of its elements. A functional is an answer in
/// itself, so its other factors may add this much, at up to 11 points along each axis.
constexpr int most_added_in_functionals = 20;

int degree_of_determinant(const Domain& domain) {
  return domain.tdim() * domain.degree() - (is_simplex(domain.cell()) ? domain.tdim() : 1);
}

bool has_only_samples(const Terminal& terminal) {
  return !terminal.pin && (terminal.symbol->kind == Kind::stored_at_points ||
                           (terminal.symbol->element && basis_of(terminal).rule));
}

int degree_of(const Terminal& terminal) {
  const Symbol& symbol = *terminal.symbol;
  if (symbol.kind == Kind::constant) return 0;
  const Domain& domain = symbol.domain.value();
  if (terminal.pin || (follows_jacobian(symbol.kind) && domain.affine())) return 0;
  if (symbol.kind == Kind::jacobian_determinant) return degree_of_determinant(domain);
  if (symbol.kind == Kind::jacobian || symbol.kind == Kind::facet_jacobian) return domain.degree();
  if (follows_jacobian(symbol.kind)) return 1;
  if (!symbol.element) return 0;
  const Basis& basis = basis_of(terminal);
  // On quadrilaterals and hexahedra a derivative lowers the degree along one axis only.
  if (!is_simplex(basis.cell)) return basis.degree;
  const bool bent = terminal.field < 0 && !domain.affine() && basis.degree > 0;
  return std::max(basis.degree - terminal.order(), bent ? 1 : 0);
}

Degree highest(std::span<const Degree> operands) {
  Degree result;
  for (const Degree& d : operands) {
    result = {std::max(result.polynomial, d.polynomial), std::max(result.other, d.other),
              result.smooth && d.smooth};
  }
  return result;
}

Degree product(const Degree& a, const Degree& b) {
  return {std::min(a.polynomial + b.polynomial, saturation), std::min(a.other + b.other, saturation),
          a.smooth && b.smooth};
}

/// Of a function that is no polynomial, taken to need `more` degrees than its argument has.
Degree function_of(const Degree& d, int more) {
  if (d.polynomial + d.other == 0) return d;
  return {0, std::min(d.polynomial + d.other + more, saturation), d.smooth};
}

Degree degree_of_power(const Scalar& exponent, std::span<const Degree> d) {
  const double n = exponent.value();
  if (!exponent.is_number() || !std::isfinite(n) || n < 0 || n != std::round(n))
    return function_of(highest(d), 2);
  const auto times_n = [n](int degree) { return static_cast<int>(std::min<double>(n * degree, saturation)); };
  return {times_n(d[0].polynomial), times_n(d[0].other), d[0].smooth};
}

Degree degree_of(const Scalar& node, std::span<const Degree> d) {
  if (const Terminal* terminal = node.terminal())
    return has_only_samples(*terminal) ? Degree{.other = 1} : Degree{degree_of(*terminal)};
  Degree result = highest(d);
  if (is_condition(node.op()) || node.op() == Op::sign) return {0, 0, result.is_constant()};
  switch (node.op()) {
    case Op::number:
    case Op::variable:
    case Op::complex:
    case Op::add:
    case Op::select: return result;
    case Op::abs:
    case Op::min:
    case Op::max: result.smooth = result.is_constant(); return result;
    case Op::multiply: return product(d[0], d[1]);
    case Op::divide: return product(d[0], function_of(d[1], 0));
    case Op::power: return degree_of_power(node[1], d);
    default: return function_of(result, 2);
  }
}

}  // namespace

Memo<Degree> degree_estimator() {
  return Memo<Degree>(
      [](const Scalar& node, std::span<const Degree> operands) { return degree_of(node, operands); });
}

QuadratureDegree choose_degree(const Scalar& integrand, const Domain& domain) {
  int highest_element = 1;
  std::optional<Rule> sampled;
  for (const Scalar& node : post_order(integrand)) {
    const Terminal* terminal = node.terminal();
    if (!terminal || !terminal->symbol->element) continue;
    highest_element = std::max(highest_element, basis_of(*terminal).degree);
    if (!terminal->pin && basis_of(*terminal).rule) sampled = basis_of(*terminal).rule;
  }
  if (sampled) return {sampled->degree, false, false, sampled->degree, sampled};
  const Degree degree = degree_estimator()(integrand);
  const int determinant = degree_of_determinant(domain);
  const auto adding = [&](int most) {
    return degree.polynomial + std::min(degree.other, most) + determinant;
  };
  const int of_tensors = adding(2 * highest_element + 2);
  const int of_functionals =
      std::max(of_tensors, std::min(adding(most_added_in_functionals), highest_quadrature_degree));
  return {integrand.arguments() == 0 ? of_functionals : of_tensors, degree.is_polynomial(),
          degree.is_polynomial() && domain.affine(), of_tensors};
}

}  // namespace weakform
