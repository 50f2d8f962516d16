// What a mesh's arrays must satisfy. Each refusal is a MeshError in the input's numbering.
#pragma once

#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// For messages: "cell 3, the triangle with vertices ...,".
std::string describe_cell(const Mesh& mesh, std::span<const double> points, Index cell);

/// The degree of the geometry whose cells have this many nodes.
int geometry_degree(Cell cell, int nodes_per_cell);

/// Checks the arrays' sizes, and that each cell has distinct vertices and only nodes that exist.
void check_dimensions(int gdim, Cell cell);
void check_arrays(std::span<const double> points, int gdim, std::span<const std::int64_t> cells,
                  int nodes_per_cell, Cell cell);

/// Checks that the coordinates of these nodes are finite. `input_number` names one that is not.
void check_points(std::span<const double> points, int gdim, std::span<const Index> nodes,
                  const std::function<std::int64_t(Index)>& input_number);

/// Checks that with these coordinates each cell has a volume and is not folded over itself.
void check_cells(const Mesh& mesh, std::span<const double> points);

}  // namespace weakform
