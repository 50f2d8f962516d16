#pragma once

#include <weakform/core/site.hpp>
#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/space/function_space.hpp>

namespace weakform {

/// Some cells or facets of a mesh, as a kernel sees them.
struct SeenItems {
  const Mesh& mesh;
  const ItemList& items;
  /// If it sees only this side of each interior facet.
  std::optional<int> only_side = {};
};

/// The dofs of some fields of a whole space, with a row for each side of each item. A field is on the items'
/// mesh, on a submesh of its cells, or on one of its facets. A side on which it is not used repeats the
/// other.
Restriction table_of_fields(const SeenItems& seen, const FunctionSpace& space, const FieldUses& uses);

/// The same for the coordinates.
Restriction table_of_nodes(const SeenItems& seen);

}  // namespace weakform
