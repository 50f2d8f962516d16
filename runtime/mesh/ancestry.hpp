// Where the cells of a refined mesh lie in the meshes that it came from.
#pragma once

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// The affine map from the reference cell of a child to that of its parent.
struct ChildPlacement {
  Vec3 origin;
  Jacobian axes;

  Vec3 operator()(const Vec3& point) const { return origin + axes * point; }
};

/// A part of a cell. Its placement takes its vertices as the finer mesh's input lists them.
struct ChildCell {
  Index parent;
  Index placement;
};

/// One step of refinement. It holds neither mesh.
struct ParentMap {
  /// Where a cell of the finer mesh is among the `children` of a rank.
  struct Birth {
    int rank;
    Index child;
  };

  std::vector<ChildPlacement> placements;
  /// Those of the coarser cells that this rank owns.
  Unset<ChildCell> children;
  /// For each of this rank's finer cells, ghosts included.
  Unset<Birth> births;
};

/// Collective, for a mesh that has just been made. It keeps no ancestor alive. The maps that lead only to
/// meshes that have died are freed, and those that lead through many are merged.
void record_parent(const Mesh& fine, const Mesh& coarse, ParentMap map);

/// A point of one of this rank's cells.
struct CellPoint {
  Index cell;
  Vec3 point;
};

struct Generation;

/// The steps that lead from a mesh back to one that it was refined from. For use at once.
class Descent {
 public:
  Descent(const Mesh& descendant, const Mesh& ancestor);

  [[nodiscard]] bool exists() const { return !steps_.empty(); }
  /// Collective. Whether it exists, and no move has since parted a cell from its parent.
  [[nodiscard]] bool is_nested() const;

  /// Gives so many values for each of some points of the ancestor's owned cells.
  using Answer = std::function<Unset<double>(std::span<const CellPoint>)>;
  /// Collective. The answers for these points of the descendant, each from the rank that owns its ancestor.
  [[nodiscard]] Unset<double> ask(Unset<CellPoint> points, int width, const Answer& answer) const;

 private:
  const Mesh& descendant_;
  const Mesh& ancestor_;
  /// The latest first.
  std::vector<std::shared_ptr<const Generation>> steps_;
};

}  // namespace weakform
