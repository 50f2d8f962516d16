#include <weakform/compiler/passes/linearity.hpp>

#include <algorithm>
#include <cmath>
#include <random>

#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/language/complex.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/passes/factorise.hpp>

namespace weakform {
namespace {

/// A sum, and that of its terms' magnitudes.
struct Sample {
  double value, size;
};

/// Whether each factor is zero at a random point. Numbers were folded with rounding, so this cannot be exact.
bool vanishes(const Scalar& integrand) {
  if (integrand.is(0)) return true;
  Memo<Sample> sample(
      [random = std::mt19937_64()](const Scalar& node, std::span<const Sample> x) mutable -> Sample {
        if (node.is_number()) return {node.value(), std::abs(node.value())};
        if (node.op() == Op::add) return {x[0].value + x[1].value, x[0].size + x[1].size};
        if (node.op() == Op::multiply) return {x[0].value * x[1].value, x[0].size * x[1].size};
        if (node.op() == Op::divide) return {x[0].value / x[1].value, x[0].size / std::abs(x[1].value)};
        if (node.op() == Op::select)
          return {x[0].value * x[1].value + (1 - x[0].value) * x[2].value, x[1].size + x[2].size};
        const double any = std::uniform_real_distribution(0.5, 1.0)(random);
        return {any, any};
      });
  return std::ranges::all_of(factorise_arguments(integrand), [&](const Monomial& m) {
    return std::abs(sample(m.factor).value) <= 1e-13 * sample(m.factor).size;
  });
}

}  // namespace

ComplexLinearity check_complex_form(const Form& form, std::string_view name) {
  const std::vector<SymbolPtr> arguments = form.arguments();
  if (arguments.empty() || !arguments[0]->is_complex()) return {};
  check_form(form, name);
  const bool bilinear = arguments.size() == 2;
  ComplexLinearity found{bilinear, bilinear && arguments[0]->space() == arguments[1]->space()};
  Rewriter settle = settler(), turn_test = times_i(Kind::test_function),
           turn_trial = times_i(Kind::trial_function);
  Rewriter transposed = rewrite_terminals([&](Terminal terminal) -> Scalar {
    if (!terminal.symbol->is_argument()) return terminal;
    terminal.symbol = arguments.at(terminal.symbol == arguments[0] ? 1 : 0);
    return (terminal.imaginary ? -1.0 : 1.0) * Scalar(terminal);
  });
  for (const Integral& integral : form.integrals()) {
    const Scalar integrand = settle(integral.integrand), real = integrand.real(),
                 imaginary = integrand.imaginary();
    if (!vanishes(turn_test(real) - imaginary))
      refuse(
          {"does not conjugate its complex test function", "Write inner(f, v), which does, or f * conj(v)."},
          integral.source, name);
    found.linear = found.linear && vanishes(turn_trial(real) + imaginary);
    found.symmetric = found.symmetric && found.linear && vanishes(transposed(real) - real);
  }
  return found;
}

}  // namespace weakform
