#include <weakform/compiler/language/fixed_rules.hpp>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>

namespace weakform {

Form with_fixed_rules(const Form& form) {
  Rewriter settle = settler();
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) {
    if (integral.measure.quadrature_degree) continue;
    const QuadratureDegree rule = choose_degree(settle(integral.integrand), form.domain());
    if (!rule.exact) integral.measure.quadrature_degree = rule.degree;
  }
  return {std::move(integrals), form.context()};
}

}  // namespace weakform
