// What a mesh's arrays must satisfy. Each refusal is a MeshError in the input's numbering.
#pragma once

#include <atomic>

#include <weakform/runtime/mesh/arrays.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {

/// For messages: "cell 3, the triangle with vertices ...,".
std::string describe_cell(const Mesh& mesh, std::span<const double> points, Index cell);

/// The degree of the geometry whose cells have this many nodes.
int geometry_degree(Cell cell, int nodes_per_cell);

void check_dimensions(int gdim, Cell cell);
/// Checks the arrays' sizes, and that each cell has distinct vertices and only nodes that exist and are
/// finite.
void check_arrays(const MeshArrays& mesh);
/// For a run of the input's cells, from number `first` on.
void check_distinct_vertices(const MeshArrays& mesh, std::int64_t first = 0);

/// Those of so many nodes that are listed, ascending.
template <class Numbers>
Unset<Index> nodes_in_use(const Numbers& listed, Offset count) {
  Unset<std::uint8_t> is_used = filled<std::uint8_t>(count, 0);
  for_each_index(std::ssize(listed), [&](Offset i) {
    // Looking first spares the other threads' copies of the cache line.
    const std::atomic_ref used(is_used[listed[i]]);
    if (used.load(std::memory_order_relaxed) == 0) used.store(1, std::memory_order_relaxed);
  });
  return indices_where(static_cast<Index>(count), [&](Index node) { return is_used[node] != 0; });
}

/// Checks that the coordinates of these nodes are finite. `input_number` names one that is not.
void check_points(std::span<const double> points, int gdim, std::span<const Index> nodes,
                  const std::function<std::int64_t(Index)>& input_number);

/// Checks that with these coordinates each cell has a volume and is not folded over itself.
void check_cells(const Mesh& mesh, std::span<const double> points);

}  // namespace weakform
