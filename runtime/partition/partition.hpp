// Which rank each cell of a mesh goes to. See docs/partitions.md.
#pragma once

#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// What it costs to part two cells that share a facet.
enum class EdgeWeights : std::uint8_t {
  uniform,           ///< the same everywhere, which keeps halos small
  transmissibility,  ///< the flux between them for a unit difference, which keeps strong couplings together
  logarithm          ///< 1 + ln(transmissibility / the least in the mesh), a compromise
};

std::string_view name_of(EdgeWeights weights);
/// An unknown name is a MeshError that lists the known.
EdgeWeights edge_weights_named(std::string_view name);

struct Partitioning {
  EdgeWeights weights = EdgeWeights::uniform;
  /// A field in mesh.input_data(), per cell or node, scalar or tensor. Uniform weights take none.
  std::string coefficient{};
};

/// The rank of each cell of a mesh that one process holds. `node_of_rank` says which ranks share a node.
///
/// The result is the same in every run. No rank has over 3% more than its share, rounded up, and none is
/// empty unless there are fewer cells than ranks. Weights need METIS, and are a MeshError without it.
std::vector<int> partition_cells(const Mesh& whole, std::span<const int> node_of_rank,
                                 const Partitioning& how = {});

/// The same for a coefficient that the mesh does not hold, which is empty for uniform weights.
struct CellCoefficient;
std::vector<int> partition_cells(const Mesh& whole, std::span<const int> node_of_rank, EdgeWeights weights,
                                 const CellCoefficient& coefficient);

/// The part of each cell, when the cells are cut into equal runs along a space-filling curve. A build
/// without METIS partitions so.
std::vector<int> cut_along_curve(const Mesh& mesh, int parts);

}  // namespace weakform
