#pragma once

#include <weakform/runtime/mesh/lineage.hpp>
#include <weakform/runtime/refine/fine_nodes.hpp>

namespace weakform {

/// Collective. The seams of a refined periodic mesh, or null if it has no two nodes to join. They follow from
/// numbers alone, so they also hold for a submesh, and for sides that a move has bent apart.
std::shared_ptr<const Seams> fine_seams(const Mesh& coarse, const FineNodes& nodes);

}  // namespace weakform
