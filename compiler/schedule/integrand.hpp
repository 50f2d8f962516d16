#pragma once

#include <algorithm>

#include <weakform/compiler/passes/factorise.hpp>
#include <weakform/core/field_pairs.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// What one kernel computes, on the reference cell. It is the same for every target.
struct ReferenceIntegrand {
  Domain domain;
  Entity entity;
  /// Of the test function and then the trial function, as far as there are any.
  std::vector<Element> elements;
  std::vector<Monomial> monomials;
  /// Without one, the kernel interpolates: it takes the dofs of the test element from the factors.
  std::optional<int> quadrature_degree;
  bool symmetric;
  /// What the factors read, in the order in which the runtime hands it over.
  std::vector<SymbolPtr> coefficients, constants;
};

/// For a matrix of mixed spaces: the pairs of a test and a trial field that have terms, ascending.
inline std::optional<FieldPairs> joined_fields(const ReferenceIntegrand& integrand) {
  if (integrand.elements.size() != 2 || std::ranges::none_of(integrand.elements, &Element::is_mixed))
    return std::nullopt;
  FieldPairs pairs;
  for (const Monomial& m : integrand.monomials)
    pairs.push_back({m.test.terminal()->field, m.trial.terminal()->field});
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  return pairs;
}

}  // namespace weakform
