#pragma once

#include <weakform/runtime/mesh/offspring.hpp>

namespace weakform {

/// Collective. The same cells on the same ranks, with these seams or with none, and without tags or fields.
inline Mesh with_seams(const Mesh& mesh, std::shared_ptr<const Seams> seams) {
  OwnCells cells{mesh.cell(), mesh.nodes_per_cell()};
  for (Index cell = 0; cell < mesh.layers().owned; ++cell)
    cells.add(mesh, cell, mesh.input_cell_index()[cell]);
  return mesh_on_nodes_of(mesh, std::move(cells), std::move(seams));
}

}  // namespace weakform
