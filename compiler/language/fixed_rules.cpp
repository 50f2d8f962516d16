#include <weakform/compiler/language/fixed_rules.hpp>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>

namespace weakform {

Form with_fixed_rules(const Form& form) {
  Rewriter settle = settler();
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) {
    Measure& measure = integral.measure;
    if (measure.quadrature_degree || measure.points || measure.rules.is_fixed()) continue;
    const QuadratureDegree rule =
        choose_degree(settle(integral.integrand), measure.domain ? *measure.domain : form.domain());
    if (rule.exact && measure.rules.is_default() && !measure.highest_degree) continue;
    if (rule.sampled && measure.rules.is_default()) measure.rules = rule.sampled->scheme;
    measure.quadrature_degree =
        rule.sampled ? rule.degree : std::min(rule.degree, measure.highest_degree.value_or(rule.degree));
  }
  return {std::move(integrals), form.context()};
}

}  // namespace weakform
