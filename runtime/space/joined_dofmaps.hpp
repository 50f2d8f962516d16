// Dof maps that are put together from others. Both functions are collective.
#pragma once

#include <weakform/runtime/space/dofmap.hpp>

namespace weakform {

/// Adds the blocks that all cells share to the map of an element's other fields. The rank that owns the first
/// cell owns them, and has a ghost of every other dof, so that it can hold their rows whole.
DofMap with_global_blocks(const Mesh& mesh, const Element& element, const DofMap& others);

/// The map of a space whose parts have these, which has no table; and then that of each part into the same
/// values.
std::vector<DofMap> side_by_side(std::span<const DofMap* const> parts, int block_size);

}  // namespace weakform
