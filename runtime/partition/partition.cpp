#include <weakform/runtime/partition/partition.hpp>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/partition/cut.hpp>
#include <weakform/runtime/partition/placement.hpp>
#include <weakform/runtime/partition/weights.hpp>

namespace weakform {
namespace {

constexpr std::array<std::string_view, 4> weight_names{"uniform", "transmissibility", "logarithm", "none"};

void check_request(EdgeWeights weights, const CellCoefficient& coefficient) {
  if (weights == EdgeWeights::none || weights == EdgeWeights::uniform) {
    if (coefficient.values.empty()) return;
    throw MeshError("the weights \"", name_of(weights),
                    "\" make no use of a coefficient. Leave it out, or choose the weights "
                    "\"transmissibility\" or \"logarithm\".");
  }
  if (coefficient.values.empty())
    throw MeshError("the weights \"", name_of(weights), "\" need a coefficient, such as a permeability.");
  if (!has_metis())
    throw MeshError("the weights \"", name_of(weights),
                    "\" need METIS, and weakform was built without it. Install METIS and build again, or "
                    "use \"none\".");
}

}  // namespace

std::string_view name_of(EdgeWeights weights) { return weight_names.at(static_cast<int>(weights)); }

EdgeWeights edge_weights_named(std::string_view name) {
  const auto* const found = std::ranges::find(weight_names, name);
  if (found == weight_names.end())
    throw MeshError("there are no weights \"", name, "\". Choose from: ", join(weight_names), ".");
  return static_cast<EdgeWeights>(found - weight_names.begin());
}

std::vector<int> partition_cells(const Mesh& whole, std::span<const int> node_of_rank, EdgeWeights weights,
                                 const CellCoefficient& coefficient) {
  const auto ranks = static_cast<int>(node_of_rank.size());
  if (ranks == 0) throw MeshError("a mesh cannot be cut into 0 parts.");
  if (whole.ranks().distributed())
    throw MeshError(
        "only a mesh that one process holds can be partitioned, and this one is spread over the ranks. Make "
        "it within `with ranks.alone():`, or in C++ while an Alone lives.");
  check_request(weights, coefficient);
  if (weights == EdgeWeights::none || !has_metis()) return bisect_mesh(whole, node_of_rank);
  const WeightedGraph graph = dual_graph(whole, weights, coefficient);
  std::vector<int> part = cut_in_groups(graph, sizes_of_nodes(node_of_rank));
  const std::vector<int> rank_of_part = place_parts(cut_edges_between(graph, part, ranks), node_of_rank);
  for (int& of_cell : part) of_cell = rank_of_part[of_cell];
  return part;
}

std::vector<int> partition_cells(const Mesh& whole, std::span<const int> node_of_rank,
                                 const Partitioning& how) {
  return partition_cells(
      whole, node_of_rank, how.weights,
      how.coefficient.empty() ? CellCoefficient{} : field_on_cells(whole, how.coefficient));
}

Mesh distribute(const std::function<Mesh()>& make, Ordering ordering, const Partitioning& how) {
  return distribute(make, ordering, [&](const Mesh& whole, std::span<const int> node_of_rank) {
    return partition_cells(whole, node_of_rank, how);
  });
}

}  // namespace weakform
