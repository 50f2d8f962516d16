// What a refined mesh takes over from its parent. All these calls are collective.
#pragma once

#include <weakform/runtime/refine/fine_nodes.hpp>

namespace weakform {

/// A child has its parent's tags, and a part of a facet has the facet's.
void hand_down_tags(const Mesh& coarse, const Subdivision& parts, std::span<const ParentMap::Birth> births,
                    const Mesh& fine);

/// The fields as they now are: those of cells through `record_parent`'s map, and those of nodes interpolated.
void hand_down_cell_fields(const Mesh& coarse, Mesh& fine);
void hand_down_node_fields(const Mesh& coarse, const FineNodes& nodes, Mesh& fine);

}  // namespace weakform
