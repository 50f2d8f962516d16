// A mesh as it is given, before it is renumbered.
#pragma once

#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// What the constructor of Mesh takes.
struct MeshArrays {
  Cell cell;
  int nodes_per_cell;
  int gdim;
  std::span<const double> points = {};
  std::span<const std::int64_t> cells = {};

  [[nodiscard]] Offset num_cells() const { return std::ssize(cells) / nodes_per_cell; }
  [[nodiscard]] Offset num_points() const { return std::ssize(points) / gdim; }
};

/// The same with memory of its own.
struct StoredArrays {
  Cell cell;
  int nodes_per_cell;
  int gdim;
  Unset<double> points = {};
  Unset<std::int64_t> cells = {};

  [[nodiscard]] MeshArrays view() const { return {cell, nodes_per_cell, gdim, points, cells}; }
};

/// Those from which a mesh that one process holds was made. Points that no cell used are at the origin.
StoredArrays input_of(const Mesh& whole);

}  // namespace weakform
