#include <weakform/compiler/lower.hpp>

#include <algorithm>

#include <weakform/compiler/passes/point_values.hpp>
#include <weakform/compiler/passes/pull_back.hpp>

namespace weakform {
namespace {

/// Lists what the factors read.
ReferenceIntegrand with_inputs(ReferenceIntegrand integrand) {
  std::vector<Scalar> factors;
  std::ranges::transform(integrand.monomials, std::back_inserter(factors), &Monomial::factor);
  std::vector<SymbolPtr> symbols = symbols_in(factors);
  std::ranges::stable_partition(symbols,
                                [](const SymbolPtr& symbol) { return symbol->kind != Kind::point_weights; });
  for (const SymbolPtr& symbol : symbols) {
    if (symbol->element && symbol->kind != Kind::coordinate) integrand.coefficients.push_back(symbol);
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
  const bool at_points = group.written.points != nullptr;
  // Before the pull-back, while each term still touches few of the arguments' derivatives.
  std::vector<Monomial> terms = step("factorise", factorise_arguments(group.integrand));
  // Twice: first to spare the pull-back the repeats, and then for those that it brings, as in a curl or a
  // divergence.
  terms = step("merge", merge_equal_factors(terms));
  terms = step("pull back", pull_back(terms, domain, at_points ? std::nullopt : std::optional(group.entity)));
  terms = step("merge", merge_equal_factors(terms));
  if (at_points) terms = step("read at points", read_at_points(terms, domain, group.degree));

  const bool symmetric = elements.size() == 2 && elements[0] == elements[1] && is_symmetric(terms);
  return with_inputs({domain,
                      group.entity,
                      elements,
                      terms,
                      group.degree,
                      symmetric,
                      {},
                      {},
                      {},
                      {},
                      Precision::full,
                      at_points ? rule_on_nodes(domain.cell(), group.degree) : group.written.rules});
}

std::vector<LoweredIntegral> lower(const Form& form, const Trace& trace) {
  std::vector<LoweredIntegral> integrals;
  // The rule is chosen first, from the integrand as it was written, so that it depends on no optimisation.
  for (const auto& [group, domain, elements, site] : place_integrals(form))
    integrals.push_back(
        {group.tags, group.sources, lower_group(group, domain, elements, trace), group.imaginary, site});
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
                    counts,
                    Precision::full,
                    bilinear.scheme},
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
                    precision,
                    bilinear.scheme},
          .count = counts.total()};
}

bool is_symmetric(const std::vector<LoweredIntegral>& integrals) {
  return std::ranges::all_of(integrals, [](const LoweredIntegral& integral) {
    return integral.integrand.symmetric || (integral.site && integral.site->accepted.empty());
  });
}

}  // namespace weakform
