#include <weakform/compiler/passes/group.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/meshes.hpp>

namespace weakform {

namespace {

struct Candidate {
  const SourceLine* source;
  Measure measure;
  Scalar integrand;
  int degree;
  bool any_higher_will_do;
  bool imaginary = false;
};

Candidate with_rule(const Integral& integral, const Scalar& integrand, const Form& form) {
  Measure measure = on_its_meshes(integral.measure, integrand, form.context());
  const QuadratureDegree chosen = choose_degree(integrand, measure.domain ? *measure.domain : form.domain());
  const bool free = !measure.quadrature_degree && measure.rules.is_default();
  if (chosen.sampled && free) measure.rules = chosen.sampled->scheme;
  const int most = chosen.sampled ? chosen.degree : measure.highest_degree.value_or(chosen.degree);
  const int degree = measure.points || measure.rules.is_fixed()
                         ? 1
                         : measure.quadrature_degree.value_or(std::min(chosen.degree, most));
  return {&integral.source, std::move(measure), integrand, degree,
          free && chosen.exact && degree >= chosen.degree};
}

}  // namespace

std::vector<Element> elements_of_arguments(const Form& form) {
  std::vector<Element> elements;
  for (const SymbolPtr& argument : form.arguments()) elements.push_back(argument->element.value());
  return elements;
}

std::vector<IntegralGroup> group_integrals(const Form& form) {
  std::vector<Candidate> candidates;
  Rewriter settle = settler();
  for (const Integral& integral : form.integrals()) {
    const Scalar integrand = settle(integral.integrand);
    Candidate candidate = with_rule(integral, integrand, form);
    candidate.integrand = integrand.real();
    candidates.push_back(candidate);
    if (!integrand.is_complex() || integrand.arguments() != 0) continue;
    candidate.integrand = integrand.imaginary();
    candidate.imaginary = true;
    candidates.push_back(std::move(candidate));
  }
  // So that an exact integral finds the higher rules there already.
  std::ranges::stable_sort(candidates, {},
                           [](const Candidate& c) { return std::pair(c.any_higher_will_do, -c.degree); });

  std::vector<IntegralGroup> groups;
  std::set<std::tuple<std::size_t, int, std::string>> listed;
  std::map<std::pair<std::string, bool>, std::vector<std::size_t>> groups_over;
  for (const Candidate& candidate : candidates) {
    const Measure& measure = candidate.measure;
    const SourceLine& source = *candidate.source;
    std::vector<std::size_t>& here = groups_over[{measure.key(), candidate.imaginary}];
    auto found = std::ranges::find_if(here, [&](std::size_t g) {
      return candidate.any_higher_will_do ? groups[g].degree >= candidate.degree
                                          : groups[g].degree == candidate.degree;
    });
    if (found == here.end()) {
      found = here.insert(found, groups.size());
      groups.push_back(
          {measure.entity, measure.tags, candidate.degree, {}, {}, measure, candidate.imaginary});
    }
    IntegralGroup& group = groups[*found];
    group.integrand += candidate.integrand;
    if (listed.emplace(*found, source.line, source.file).second) group.sources.push_back(source);
  }
  std::ranges::stable_sort(groups, {},
                           [](const IntegralGroup& g) { return std::pair(g.entity, !g.tags.empty()); });
  return groups;
}

}  // namespace weakform
