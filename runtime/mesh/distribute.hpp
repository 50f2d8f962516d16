// Meshes that are spread over the ranks. All these functions are collective.
#pragma once

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/arrays.hpp>

namespace weakform {

struct Seams;

/// What one rank has of a mesh's input, before the cells go to their owners. It may be nothing.
struct ScatteredMesh {
  /// Some cells, with the input numbers of their nodes, and a run of the points. Those follow the last
  /// rank's.
  MeshArrays arrays;
  /// The rank that is to own each cell.
  std::span<const int> owners;
  /// If there are none, the cells too follow the last rank's.
  std::span<const std::int64_t> cell_numbers = {};
};

/// A rank's own cells followed by its ghosts, and their nodes.
struct MeshPiece {
  Cell cell;
  int nodes_per_cell;
  int gdim;
  std::int64_t num_input_nodes = 0;

  Unset<std::int64_t> cell_numbers = {};
  /// Where each ghost is in the piece of its owner.
  std::vector<Remote> ghosts = {};
  /// The nodes of each cell in the input's order, as places in `node_numbers`.
  Unset<Index> cells = {};

  /// Ascending.
  Unset<std::int64_t> node_numbers = {};
  Unset<double> points = {};
  /// Null unless it is periodic.
  std::shared_ptr<const Seams> seams = {};
};

/// Adds both layers of ghosts, and the cells with the `wanted` numbers, to a piece that has a rank's own
/// cells and no points yet.
void add_ghosts(const Ranks& ranks, MeshPiece& piece, std::span<const std::int64_t> wanted = {});

/// From cells whose nodes exist, and whose vertices differ.
///
/// A rank then holds its own cells, those that share a vertex with them, and those that share a facet with
/// these. So it sees all that adds to its rows, and knows which of those facets are exterior.
Mesh distribute(const Ranks& ranks, const ScatteredMesh& input, Ordering ordering = Ordering::hilbert);

/// From the first rank's arrays, which it checks and cuts by `bisect_cells`. No rank builds the whole mesh.
Mesh distribute(const Ranks& ranks, const MeshArrays& on_first, Ordering ordering = Ordering::hilbert);

/// Gives the rank of each cell of a whole mesh, from which ranks share a node.
using Partitioner = std::function<std::vector<int>(const Mesh& whole, std::span<const int> node_of_rank)>;
/// The one that agrees with `bisect_cells` on the mesh's input.
std::vector<int> bisect_mesh(const Mesh& whole, std::span<const int> node_of_rank);

/// From the whole mesh that `make` gives, with its tags and fields. Only the first of Ranks::current calls
/// it, and if it throws there, all do.
Mesh distribute(const std::function<Mesh()>& make, Ordering ordering = Ordering::hilbert,
                const Partitioner& partitioner = bisect_mesh);

}  // namespace weakform
