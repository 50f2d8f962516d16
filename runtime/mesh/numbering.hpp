// Who owns what. A cell has the owner that the partition gave it. A node or a dof belongs to the lowest rank
// that owns one of its cells.
#pragma once

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/connectivity.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// Sorts an `order` of a piece's cells by their layers, and keeps it within each. The last cells are
/// `ghosts`.
CellLayers sort_into_layers(Unset<Index>& order, const Connectivity& cells, Index num_nodes,
                            std::span<const Remote> ghosts, int rank);

/// Collective. For a piece whose cells are stored in such an `order`.
Halo halo_of_cells(const Ranks& ranks, std::span<const Index> order, std::span<const Remote> ghosts);

struct SharedNumbering {
  /// The old numbers in their new order.
  std::vector<Index> order;
  std::shared_ptr<const Halo> halo;
};

/// Collective. Renumbers the `count` things, of which each cell lists `width` in an order that all ranks
/// agree on. The owned ones come first, in their old order, and the ghosts follow in the order of their
/// global numbers.
SharedNumbering share_numbers(const Halo& cells, std::span<Index> of_cell, int width, Index count);

}  // namespace weakform
