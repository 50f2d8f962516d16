// Meshes that are spread over the ranks. Both functions are collective.
#pragma once

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/mesh.hpp>
#include <weakform/runtime/partition/partition.hpp>

namespace weakform {

/// Some of a mesh's cells and some of its nodes, under their input numbers.
struct MeshPiece {
  Cell cell;
  int nodes_per_cell;
  int gdim;
  std::int64_t num_input_nodes;

  std::vector<std::int64_t> cell_numbers = {};
  /// The rank that is to own each cell.
  std::vector<int> owners = {};
  /// The nodes of each cell, as the input lists them.
  std::vector<std::int64_t> cells = {};

  std::vector<std::int64_t> node_numbers = {};
  std::vector<double> points = {};
};

/// From pieces that between them have each cell once and each node at least once, on whichever ranks.
///
/// A rank then holds its own cells, those that share a vertex with them, and those that share a facet with
/// these. So it sees all that adds to its rows, and knows which of those facets are exterior.
Mesh distribute(const Ranks& ranks, MeshPiece piece, Ordering ordering = Ordering::hilbert);

/// From the whole mesh that `make` gives, with its tags and fields. Only the first of Ranks::current calls
/// it, and if it throws there, all do.
Mesh distribute(const std::function<Mesh()>& make, Ordering ordering = Ordering::hilbert,
                const Partitioning& how = {});

}  // namespace weakform
