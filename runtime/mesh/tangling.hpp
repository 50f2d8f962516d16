#pragma once

#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// Refuses new coordinates that turn a cell inside out while its neighbours stay as they were. Mirroring a
/// whole body turns all its cells, and passes. Expects coordinates that `check_cells` accepts.
void check_not_tangled(const Mesh& mesh, std::span<const double> moved);

/// Refuses those that give the two sides of a periodic seam different shapes.
void check_seams(const Mesh& mesh, std::span<const double> moved);

}  // namespace weakform
