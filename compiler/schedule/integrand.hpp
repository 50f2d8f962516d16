#pragma once

#include <algorithm>

#include <weakform/compiler/passes/store.hpp>
#include <weakform/core/field_pairs.hpp>
#include <weakform/core/precision.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// How many factors are stored: once for a cell or a facet, and then for each of its quadrature points.
struct StoredLayout {
  int quadrature_degree = 0;
  int per_item = 0, per_point = 0, points = 0;

  [[nodiscard]] int total() const { return per_item + per_point * points; }
};

/// What one kernel computes, on the reference cell. It is the same for every target.
struct ReferenceIntegrand {
  Domain domain;
  Entity entity;
  /// Of the test function and then the trial function, as far as there are any.
  std::vector<Element> elements;
  std::vector<Monomial> monomials;
  /// Without one, the kernel interpolates: it takes the dofs of the test element from the factors. Or it
  /// stores.
  std::optional<int> quadrature_degree;
  bool symmetric;
  /// What the factors read, in the order in which the runtime hands it over.
  std::vector<SymbolPtr> coefficients, constants;
  /// If set, the kernel hands these out, and has no elements and no monomials.
  std::optional<StoredFactors> stores = {};
  /// Of the factors that it stores or reads.
  StoredLayout stored = {};
  Precision precision = Precision::full;
  Scheme scheme = {};
};

inline Quadrature quadrature_of(const ReferenceIntegrand& integrand) {
  const int degree =
      integrand.stores ? integrand.stored.quadrature_degree : integrand.quadrature_degree.value();
  const Cell cell = integrand.domain.cell();
  return integrand.entity == Entity::cell ? integrand.scheme.on_cell(cell, degree)
                                          : integrand.scheme.on_facet(cell, degree);
}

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
