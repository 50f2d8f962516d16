// How each cell is cut, in its own reference cell. Nothing here has a number or a position yet.
#pragma once

#include <weakform/runtime/mesh/ancestry.hpp>

namespace weakform {

/// Of all a rank's cells. It is right for its own, and for the ghosts that share a vertex with them.
struct Subdivision {
  /// Their entries are sums of a few powers of two, so that points can be compared exactly.
  std::vector<ChildPlacement> placements;
  /// The children of cell c are those from starts[c] to starts[c + 1].
  Unset<Index> starts;
  Unset<ChildCell> children;

  [[nodiscard]] std::span<const ChildCell> operator[](Index cell) const {
    return {children.data() + starts[cell], children.data() + starts[cell + 1]};
  }

  /// Adds the placement of a simplex, or of a box by its first corner and that one's neighbours. The next
  /// placement is its mirror image. Returns the number of the first, which keeps the reference orientation.
  Index place(std::span<const Vec3> corners);
  /// Collective. Makes room for so many children of each cell, or refuses a mesh that would be too large.
  void reserve(const Mesh& mesh, std::span<const Index> counts);
};

/// Whether the mesh has turned this cell over, by sorting its vertices. Its children are then mirrored, so
/// that they face as the input's cell did.
bool is_mirrored(const Mesh& mesh, Index cell);

/// Collective. Halves every edge. The octahedron in a tetrahedron is cut along its shortest diagonal.
Subdivision halve_all(const Mesh& mesh);

/// Collective. Bisects these simplices, and then as few as leave no vertex hanging, each at its longest edge.
Subdivision bisect_marked(const Mesh& mesh, std::span<const Index> cells);

}  // namespace weakform
