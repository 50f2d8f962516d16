// What output and checkpoints share.
#pragma once

#include <weakform/runtime/comm/runs.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Between the cells that this rank owns and its share of a table in the input's order.
inline RowShuffle shuffle_of_owned_cells(const Mesh& mesh) {
  return {mesh.ranks(), mesh.input_cell_index().first(mesh.layers().owned), mesh.num_input_cells()};
}

/// The nodes of the first `count` cells, by their input numbers and as the input listed them.
inline std::vector<std::int64_t> cells_as_input(const Mesh& mesh, Index count) {
  const Connectivity cells = connectivity_of(mesh);
  const auto input_node = mesh.input_node_index();
  std::vector<std::int64_t> nodes;
  nodes.reserve(Offset{count} * cells.width);
  for (Index cell = 0; cell < count; ++cell)
    for (const int place : mesh.input_node_order(cell)) nodes.push_back(input_node[cells[cell][place]]);
  return nodes;
}

/// "w_0" for w.sub(0), and "w_re" and "w_im" for the real and imaginary parts of w.
inline std::string name_with_path(const Function& function) {
  std::string name = function.name();
  for (const int i : function.space().path())
    name += i >= 0 ? concat("_", i) : i == FunctionSpace::real_step ? "_re" : "_im";
  return name;
}

}  // namespace weakform
