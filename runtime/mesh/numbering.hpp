// Who owns what. A cell has the owner that the partition gave it. A node or a dof belongs to the lowest rank
// that owns one of its cells.
#pragma once

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/connectivity.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

struct LayeredCells {
  /// The old numbers in their new order, which within a layer is the old.
  std::vector<Index> order;
  CellLayers layers;
};

LayeredCells sort_into_layers(const Connectivity& cells, Index num_nodes, std::span<const int> owners,
                              int rank);

/// Collective. For cells with these input numbers, of which this rank owns the first few.
Halo halo_of_cells(const Ranks& ranks, std::span<const std::int64_t> input_cells, Index owned);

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
