#include <weakform/runtime/partition/report.hpp>

#include <utility>

#include <weakform/runtime/assembly/sparsity.hpp>
#include <weakform/runtime/partition/weights.hpp>

namespace weakform {
namespace {

/// Finds the cells that `distribute` gives a rank, in time that grows only with their number.
class HeldCells {
 public:
  explicit HeldCells(const Mesh& mesh)
      : cells_(connectivity_of(mesh)),
        around_(cells_around_nodes(mesh)),
        cell_holder_(mesh.num_cells(), -1),
        node_holder_(mesh.num_nodes(), -1) {}

  /// Its own, those that have one of their vertices, and those that have a facet among the vertices of all
  /// these. Each rank may be asked for once.
  std::vector<Index> of(int rank, std::span<const Index> own) {
    const auto is_held = [&](Index node) { return node_holder_[node] == rank; };
    const auto has_held_facet = [&](Index cell) {
      return std::ranges::any_of(reference_cell(cells_.cell).facets(), [&](const std::vector<int>& facet) {
        return std::ranges::all_of(facet, [&](int k) { return is_held(cells_[cell][k]); });
      });
    };
    std::vector<Index> held(own.begin(), own.end());
    for (const Index cell : own) cell_holder_[cell] = rank;
    for (const bool is_first_layer : {true, false}) {
      std::vector<Index> new_nodes;
      for (const Index cell : held)
        for (const Index node : cells_.vertices(cell))
          if (std::exchange(node_holder_[node], rank) != rank) new_nodes.push_back(node);
      for (const Index node : new_nodes)
        for (const Index cell : (*around_)[node])
          if (cell_holder_[cell] != rank && (is_first_layer || has_held_facet(cell))) {
            cell_holder_[cell] = rank;
            held.push_back(cell);
          }
    }
    return held;
  }

 private:
  Connectivity cells_;
  std::shared_ptr<const Groups> around_;
  std::vector<int> cell_holder_, node_holder_;
};

std::vector<Offset> cells_of_ranks(const Partition& partition) {
  std::vector<Offset> cells(partition.node_of_rank.size());
  for (const int rank : partition.rank_of_cell) ++cells[rank];
  return cells;
}

std::shared_ptr<const Sparsity> usual_sparsity(const FunctionSpace& space) {
  const DofMap& dofmap = space.dofmap();
  const bool is_discontinuous = dofmap.count.local() == Offset{space.mesh().num_cells()} * dofmap.width;
  return sparsity_of(space.mesh(), dofmap, dofmap, Coupling::whole(dofmap, dofmap, is_discontinuous));
}

}  // namespace

std::vector<int> fill_nodes(int ranks, int ranks_per_node) {
  constexpr int most = 1 << 24;
  if (ranks < 1 || ranks > most)
    throw MeshError("a partition has from 1 to ", most, " parts, not ", ranks, ".");
  if (ranks_per_node < 1) throw MeshError("a node has at least 1 rank, not ", ranks_per_node, ".");
  std::vector<int> node_of_rank(ranks);
  for (int rank = 0; rank < ranks; ++rank) node_of_rank[rank] = rank / ranks_per_node;
  return node_of_rank;
}

Balance balance_of(const Partition& partition) {
  const auto& [mesh, node_of_rank, rank_of_cell] = partition;
  std::vector<int> node_of_cell;
  for (const int rank : rank_of_cell) node_of_cell.push_back(node_of_rank[rank]);
  const WeightedGraph graph = dual_graph(mesh);
  return {cells_of_ranks(partition), workload_of(partition, 0).imbalance,
          std::llround(cut_weight(graph, rank_of_cell)), std::llround(cut_weight(graph, node_of_cell))};
}

Workload workload_of(const Partition& partition, double seconds_per_cell) {
  const std::vector<Offset> cells = cells_of_ranks(partition);
  const double mean = partition.mesh.num_cells() / static_cast<double>(cells.size());
  return {mean, static_cast<double>(std::ranges::max(cells)) / mean, seconds_per_cell, partition.mesh.tdim()};
}

Halos halos_of(const Partition& partition, const FunctionSpace& space) {
  if (space.mesh() != partition.mesh) throw MeshError("the space is not on the mesh that was partitioned.");
  const FunctionSpace collapsed = space.collapse();
  const DofMap& dofmap = collapsed.dofmap();
  const std::span<const Index> blocks = dofmap.blocks.read();
  const auto blocks_of = [&](Offset cell) { return blocks.subspan(cell * dofmap.width, dofmap.width); };
  const auto ranks = static_cast<int>(partition.node_of_rank.size());
  const std::vector<int>& rank_of_cell = partition.rank_of_cell;

  std::vector<int> owner(dofmap.count.local(), ranks);
  for (Index cell = 0; cell < std::ssize(rank_of_cell); ++cell)
    for (const Index block : blocks_of(cell)) owner[block] = std::min(owner[block], rank_of_cell[cell]);
  const std::vector<Offset> zeros(ranks);
  Halos halos{zeros, zeros, zeros, zeros, {partition.node_of_rank, {}}};
  for (const int rank : owner) halos.dofs[rank] += dofmap.block_size;

  const Groups cells_of =
      group_items(partition.mesh.num_cells(), 1, ranks, [&](Index cell, int) { return rank_of_cell[cell]; });
  const Groups rows_of =
      group_items(dofmap.count.local(), 1, ranks, [&](Index row, int) { return owner[row]; });
  const auto sparsity = usual_sparsity(collapsed);
  const std::span<const Index> starts = sparsity->row_starts.read();
  const std::span<const Index> columns = sparsity->columns.read();
  HeldCells held_cells(partition.mesh);
  std::vector<int> read_by(owner.size(), -1);
  for (int rank = 0; rank < ranks; ++rank) {
    std::map<int, Offset> dofs_from;
    for (const Index row : rows_of[rank])
      for (const Index column : columns.subspan(starts[row], starts[row + 1] - starts[row]))
        if (owner[column] != rank && std::exchange(read_by[column], rank) != rank)
          dofs_from[owner[column]] += dofmap.block_size;
    halos.ghost_cells[rank] = std::ssize(held_cells.of(rank, cells_of[rank])) - std::ssize(cells_of[rank]);
    halos.neighbours[rank] = std::ssize(dofs_from);
    for (const auto& [from, dofs] : dofs_from) {
      halos.halo[rank] += dofs;
      halos.pattern.messages.push_back({from, rank, static_cast<double>(dofs * sizeof(double))});
    }
  }
  return halos;
}

Offset matrix_entries(const FunctionSpace& space) {
  const FunctionSpace collapsed = space.collapse();
  const Offset block_size = collapsed.dofmap().block_size;
  return static_cast<Offset>(usual_sparsity(collapsed)->columns.size()) * block_size * block_size;
}

}  // namespace weakform
