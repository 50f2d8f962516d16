#include <weakform/compiler/passes/group.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>

namespace weakform {

std::vector<IntegralGroup> group_integrals(const Form& form) {
  struct Candidate {
    const Integral* integral;
    Scalar integrand;
    int degree;
    bool any_higher_will_do;
  };
  std::vector<Candidate> candidates;
  Rewriter settle = settler();
  for (const Integral& integral : form.integrals()) {
    const Scalar integrand = settle(integral.integrand);
    const QuadratureDegree chosen = choose_degree(integrand, form.domain());
    const std::optional<int> given = integral.measure.quadrature_degree;
    candidates.push_back({&integral, integrand, given.value_or(chosen.degree), chosen.exact && !given});
  }
  // So that an exact integral finds the higher rules there already.
  std::ranges::stable_sort(candidates, {},
                           [](const Candidate& c) { return std::pair(c.any_higher_will_do, -c.degree); });

  std::vector<IntegralGroup> groups;
  std::set<std::tuple<std::size_t, int, std::string>> listed;
  std::map<std::pair<Entity, std::vector<Tag>>, std::vector<std::size_t>> groups_over;
  for (const Candidate& candidate : candidates) {
    const Measure& measure = candidate.integral->measure;
    const SourceLine& source = candidate.integral->source;
    std::vector<std::size_t>& here = groups_over[{measure.entity, measure.tags}];
    auto found = std::ranges::find_if(here, [&](std::size_t g) {
      return candidate.any_higher_will_do ? groups[g].degree >= candidate.degree
                                          : groups[g].degree == candidate.degree;
    });
    if (found == here.end()) {
      found = here.insert(found, groups.size());
      groups.push_back({measure.entity, measure.tags, candidate.degree});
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
