// The partition that needs no graph, and takes a small share of the time to build a mesh.
#pragma once

#include <weakform/runtime/mesh/arrays.hpp>

namespace weakform {

/// The rank of each cell, found by cutting across an axis again and again. The arrays must have been checked.
///
/// Ranks' numbers of cells differ by at most one. `node_of_rank` says which ranks share a node, and the cuts
/// between nodes are made first.
std::vector<int> bisect_cells(const MeshArrays& mesh, std::span<const int> node_of_rank);

}  // namespace weakform
