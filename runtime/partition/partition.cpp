#include <weakform/runtime/partition/partition.hpp>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/ordering.hpp>
#include <weakform/runtime/partition/cut.hpp>
#include <weakform/runtime/partition/placement.hpp>
#include <weakform/runtime/partition/weights.hpp>

namespace weakform {
namespace {

constexpr std::array<std::string_view, 3> weight_names{"uniform", "transmissibility", "logarithm"};

void check_request(EdgeWeights weights, const CellCoefficient& coefficient) {
  if (weights == EdgeWeights::uniform) {
    if (coefficient.values.empty()) return;
    throw MeshError(
        "uniform weights make no use of a coefficient. Leave it out, or choose the weights "
        "\"transmissibility\" or \"logarithm\".");
  }
  if (coefficient.values.empty())
    throw MeshError("the weights \"", name_of(weights), "\" need a coefficient, such as a permeability.");
  if (!has_metis())
    throw MeshError("the weights \"", name_of(weights),
                    "\" need METIS, and weakform was built without it. Install METIS and build again, or "
                    "use \"uniform\".");
}

}  // namespace

std::string_view name_of(EdgeWeights weights) { return weight_names.at(static_cast<int>(weights)); }

EdgeWeights edge_weights_named(std::string_view name) {
  const auto* const found = std::ranges::find(weight_names, name);
  if (found == weight_names.end())
    throw MeshError("there are no weights \"", name, "\". Choose from: ", join(weight_names), ".");
  return static_cast<EdgeWeights>(found - weight_names.begin());
}

std::vector<int> cut_along_curve(const Mesh& mesh, int parts) {
  const Index count = mesh.num_cells();
  const int gdim = mesh.gdim();
  const CellVertices vertices(mesh);
  std::vector<double> centres(Offset{count} * gdim);
  for (Index cell = 0; cell < count; ++cell)
    std::copy_n(vertices.centre(cell).begin(), gdim, &centres[Offset{cell} * gdim]);

  const Unset<Index> order = hilbert_order(indices_where(count, [](Index) { return true; }), centres, gdim);
  const Offset filled_parts = std::min(parts, count);
  std::vector<int> part(count);
  for (Index i = 0; i < count; ++i) part[order[i]] = static_cast<int>(i * filled_parts / count);
  return part;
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
  const WeightedGraph graph = dual_graph(whole, weights, coefficient);
  std::vector<int> part =
      has_metis() ? cut_in_groups(graph, sizes_of_nodes(node_of_rank)) : cut_along_curve(whole, ranks);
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

}  // namespace weakform
