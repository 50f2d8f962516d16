// Which rank each cell of a mesh goes to. See docs/partitions.md.
#pragma once

#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// What it costs to part two cells that share a facet.
enum class EdgeWeights : std::uint8_t {
  uniform,           ///< the same everywhere, which keeps halos small
  transmissibility,  ///< the flux between them for a unit difference, which keeps strong couplings together
  logarithm,         ///< 1 + ln(transmissibility / the least in the mesh), a compromise
  none               ///< there is no graph: the cells are bisected by their positions, which is far quicker
};

std::string_view name_of(EdgeWeights weights);
/// An unknown name is a MeshError that lists the known.
EdgeWeights edge_weights_named(std::string_view name);

struct Partitioning {
  EdgeWeights weights = EdgeWeights::none;
  /// A field in mesh.input_data(), per cell or node, scalar or tensor, for the weights that need one.
  std::string coefficient{};

  /// If not, a job can be given the cells without the first rank building the mesh.
  [[nodiscard]] bool needs_whole_mesh() const { return weights != EdgeWeights::none || !coefficient.empty(); }
};

/// The rank of each cell of a mesh that one process holds. `node_of_rank` says which ranks share a node.
///
/// The result is the same in every run. No rank has over 3% more than its share, rounded up, and none is
/// empty unless there are fewer cells than ranks. Without METIS, uniform weights count as none, and the
/// others are a MeshError.
std::vector<int> partition_cells(const Mesh& whole, std::span<const int> node_of_rank,
                                 const Partitioning& how = {});

/// The same for a coefficient that the mesh does not hold, which is empty if the weights need none.
struct CellCoefficient;
std::vector<int> partition_cells(const Mesh& whole, std::span<const int> node_of_rank, EdgeWeights weights,
                                 const CellCoefficient& coefficient);

/// Collective. Spreads the whole mesh that `make` gives on the first rank, with its tags and fields.
Mesh distribute(const std::function<Mesh()>& make, Ordering ordering, const Partitioning& how);

}  // namespace weakform
