#pragma once

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// Bounding boxes of runs of cells, of runs of those, and so on. It needs no sorting and no pointers, since
/// the mesh's order already makes every run compact.
class BoxTree {
 public:
  /// Each cell's box is widened by `margin` times its size.
  BoxTree(const Mesh& mesh, double margin);

  /// Appends the cells whose boxes hold `x`, ascending.
  void find(const Vec3& x, std::vector<Index>& cells) const { descend(x, levels_.size() - 1, 0, cells); }
  /// Calls `visit(cell)`, near cells first. It returns the distance from `x` beyond which no more are wanted.
  void approach(const Vec3& x, const std::function<double(Index)>& visit) const;
  /// The box that holds all the others.
  [[nodiscard]] Box bounds() const { return levels_.back().empty() ? Box() : levels_.back()[0]; }

 private:
  static constexpr std::size_t run = 8;

  [[nodiscard]] Box box_of(Index cell) const;
  void descend(const Vec3& x, std::size_t level, std::size_t box, std::vector<Index>& cells) const;

  Connectivity cells_;
  std::span<const double> points_;
  int gdim_;
  double margin_;
  /// The straight cell's basis at the nodes, and by how much the geometry can magnify their distances from
  /// it.
  Tabulation straight_;
  double lebesgue_constant_ = 0;
  /// From the boxes of runs of cells up to that of the whole mesh.
  std::vector<std::vector<Box>> levels_;
};

}  // namespace weakform
