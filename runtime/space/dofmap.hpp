#pragma once

#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// The numbers of each cell's dofs in this process, as a table. They come in blocks of Element::block_size(),
/// which follow the order of the cells. It has signs where Element::needs_signs.
struct DofMap : Restriction {
  /// Of the blocks.
  std::shared_ptr<const Halo> halo;
  /// Keeps what is derived from the space.
  Source source = {};
  /// Keeps the table known to the mesh, for other elements that it suits.
  std::shared_ptr<const void> table = {};
  /// Those of real elements, which every rank holds.
  std::vector<Index> global_blocks = {};
};

/// Collective, unless the mesh already has one for this element. It has for as long as any rank holds that.
std::shared_ptr<const DofMap> dofmap_of(const Mesh& mesh, const Element& element);

/// The same for `side_by_side`, on the mesh that the parts' meshes were taken from.
std::shared_ptr<const std::vector<DofMap>> dofmaps_side_by_side(const Mesh& root,
                                                                std::span<const DofMap* const> parts,
                                                                int block_size);

}  // namespace weakform
