// Partitions a mesh that no rank holds whole.
#pragma once

#include <vector>

namespace weakform {

class Ranks;
struct MeshArrays;

/// Collective. The rank that is to own each of this piece's cells, with uniform weights, and placed on nodes
/// as by partition_cells. Only the piece's `cell`, `nodes_per_cell` and `cells` are read. It may be empty.
///
/// PETSc's default partitioner does the work: ParMETIS or PT-Scotch, or else one that keeps the cells' order.
/// A mesh of very few cells per rank, which those handle badly, has its graph cut on the first rank.
std::vector<int> partition_scattered(const Ranks& ranks, const MeshArrays& piece);

}  // namespace weakform
