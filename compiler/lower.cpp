#include <weakform/compiler/lower.hpp>

#include <algorithm>

#include <weakform/compiler/passes/pull_back.hpp>

namespace weakform {
namespace {

/// Lists what the factors read.
ReferenceIntegrand with_inputs(ReferenceIntegrand integrand) {
  std::vector<Scalar> factors;
  std::ranges::transform(integrand.monomials, std::back_inserter(factors), &Monomial::factor);
  for (const SymbolPtr& symbol : symbols_in(factors)) {
    if (symbol->kind == Kind::coefficient) integrand.coefficients.push_back(symbol);
    if (symbol->kind == Kind::constant) integrand.constants.push_back(symbol);
  }
  return integrand;
}

}  // namespace

ReferenceIntegrand lower_group(const IntegralGroup& group, const Domain& domain,
                               const std::vector<Element>& elements, const Trace& trace) {
  const auto step = [&](std::string_view name, std::vector<Monomial> result) {
    if (trace) trace(name, to_string(result));
    return result;
  };
  // Before the pull-back, while each term still touches few of the arguments' derivatives.
  std::vector<Monomial> terms = step("factorise", factorise_arguments(group.integrand));
  // Twice: first to spare the pull-back the repeats, and then for those that it brings, as in a curl or a
  // divergence.
  terms = step("merge", merge_equal_factors(terms));
  terms = step("pull back", pull_back(terms, domain, group.entity));
  terms = step("merge", merge_equal_factors(terms));

  const bool symmetric = elements.size() == 2 && elements[0] == elements[1] && is_symmetric(terms);
  return with_inputs({domain, group.entity, elements, terms, group.degree, symmetric, {}, {}});
}

std::vector<Element> elements_of_arguments(const Form& form) {
  std::vector<Element> elements;
  for (const SymbolPtr& argument : form.arguments()) elements.push_back(argument->element.value());
  return elements;
}

std::vector<LoweredIntegral> lower(const Form& form, const Trace& trace) {
  const std::vector<Element> elements = elements_of_arguments(form);
  std::vector<LoweredIntegral> integrals;
  // The rule is chosen first, from the integrand as it was written, so that it depends on no optimisation.
  for (const IntegralGroup& group : group_integrals(form))
    integrals.push_back({group.tags, group.sources, lower_group(group, form.domain(), elements, trace)});
  return integrals;
}

ReferenceIntegrand lower_interpolation(std::span<const Scalar> components, const Space& space,
                                       Entity entity) {
  return with_inputs({space.domain,
                      entity,
                      {space.element},
                      pull_back_for_interpolation(components, space),
                      std::nullopt,
                      false,
                      {},
                      {}});
}

StoredIntegrands lower_stored(const ReferenceIntegrand& bilinear, Precision precision) {
  const SymbolPtr operand =
      coefficient_symbol({bilinear.domain, bilinear.elements.at(1), {}}, Attachment::abstract(), "u");
  auto [factors, action] = store_factors(bilinear.monomials, operand);
  const StoredLayout counts{
      bilinear.quadrature_degree.value(), static_cast<int>(factors.constant.size() + factors.means.size()),
      static_cast<int>(factors.varying.size()), static_cast<int>(quadrature_of(bilinear).points.size())};
  return {.store = {bilinear.domain,
                    bilinear.entity,
                    {},
                    {},
                    std::nullopt,
                    false,
                    bilinear.coefficients,
                    bilinear.constants,
                    std::move(factors),
                    counts},
          .apply = {bilinear.domain,
                    bilinear.entity,
                    {bilinear.elements[0]},
                    std::move(action),
                    bilinear.quadrature_degree,
                    false,
                    {operand},
                    {},
                    std::nullopt,
                    counts,
                    precision},
          .count = counts.total()};
}

bool is_symmetric(const std::vector<LoweredIntegral>& integrals) {
  return std::ranges::all_of(integrals,
                             [](const LoweredIntegral& integral) { return integral.integrand.symmetric; });
}

}  // namespace weakform
