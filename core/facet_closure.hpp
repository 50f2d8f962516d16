#pragma once

#include <algorithm>

#include <weakform/core/basis.hpp>

namespace weakform {

/// The basis functions that belong to a facet, to its edges or to its vertices.
inline std::vector<int> functions_on_facet(const Basis& basis, int facet) {
  const ReferenceCell& reference = reference_cell(basis.cell);
  const auto on_facet = [&](int vertex) { return std::ranges::count(reference.facets()[facet], vertex) > 0; };
  std::vector<int> functions;
  for (int d = 0; d < dimension_of(basis.cell); ++d)
    for (std::size_t e = 0; e < reference.entities[d].size(); ++e)
      if (std::ranges::all_of(reference.entities[d][e], on_facet))
        std::ranges::copy(basis.entity_dofs[d][e], std::back_inserter(functions));
  return functions;
}

}  // namespace weakform
