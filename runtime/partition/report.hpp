// What a partition would ask of each rank, found in one process.
#pragma once

#include <weakform/runtime/partition/exchange_model.hpp>
#include <weakform/runtime/space/function_space.hpp>

namespace weakform {

/// The cells of a mesh that one process holds, dealt out to ranks that need not exist.
struct Partition {
  Mesh mesh;
  std::vector<int> node_of_rank;
  std::vector<int> rank_of_cell;
};

/// Ranks 0 to `ranks_per_node` - 1 share the first node, and so on. More than 2^24 ranks are a MeshError.
std::vector<int> fill_nodes(int ranks, int ranks_per_node);

struct Balance {
  /// Of each rank.
  std::vector<Offset> cells;
  /// The most cells on a rank, over the average.
  double imbalance;
  /// Pairs of cells that share a facet, and not a rank.
  Offset edge_cut;
  /// Those that do not share a node either.
  Offset edge_cut_between_nodes;
};

Balance balance_of(const Partition& partition);

Workload workload_of(const Partition& partition, double seconds_per_cell);

/// What the ranks of a job with this partition hold, and what they exchange in a product with a matrix.
struct Halos {
  /// Of each rank: its copies of others' cells, its own dofs, the others' dofs that its rows read, and the
  /// number of ranks that own those.
  std::vector<Offset> ghost_cells, dofs, halo, neighbours;
  ExchangePattern pattern;
};

/// For a matrix on this space that joins the dofs of each cell, and also dofs across facets if no cells share
/// any, as in discontinuous Galerkin methods.
Halos halos_of(const Partition& partition, const FunctionSpace& space);
/// How many entries that matrix has.
Offset matrix_entries(const FunctionSpace& space);

}  // namespace weakform
