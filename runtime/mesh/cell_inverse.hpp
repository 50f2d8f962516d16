// From a point in space back to the reference cell, for one cell at a time.
#pragma once

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// Lengths are in the units of the loaded cell's CellShape. Each thread needs its own copy.
class CellInverse {
 public:
  /// A point of the reference cell, and how it lies to the point that is sought.
  struct Foot {
    Vec3 xi;
    Jacobian J;
    Vec3 to_target;
    double distance;
  };

  explicit CellInverse(const Mesh& mesh);

  void load(Index cell, const Vec3& target);
  [[nodiscard]] const CellShape& shape() const { return shape_; }
  /// The largest distance between two vertices.
  [[nodiscard]] double diameter() const;
  /// The least distance across the cell, as it looks from this point.
  [[nodiscard]] double thickness(const Foot& at) const;

  /// The cell's nearest point to the target, sought from `start`. It is rough if it is farther than `wanted`.
  [[nodiscard]] Foot nearest(const Vec3& start, double wanted) const;
  /// Where the target is if the cell's map is continued beyond its nearest point, by at most `widths` times
  /// the reference cell.
  [[nodiscard]] Vec3 continued(const Foot& nearest, double widths) const;
  /// How steeply a step along `direction` leaves the cell through a facet within `near`. Zero if it stays.
  [[nodiscard]] double exit_slope(const Foot& from, const Vec3& direction, double near) const;

 private:
  /// A facet as a function that is 0 on it, and 1 at the vertex farthest from it.
  struct Wall {
    double offset;
    Vec3 slope;

    double operator()(const Vec3& xi) const { return offset + dot(slope, xi); }
  };
  /// A facet, an edge or a vertex of the reference cell.
  struct Rim {
    int dimension;
    Vec3 origin;
    Jacobian axes;
    /// A bit for each wall that it lies in.
    unsigned walls;
  };

  [[nodiscard]] Foot foot_at(const Vec3& xi) const;
  /// Where Newton's method goes next, if it has to stay in the cell.
  [[nodiscard]] Vec3 next_inside(const Foot& from) const;
  /// A bit for each wall that the point is beyond.
  [[nodiscard]] unsigned crossed(const Vec3& xi) const;
  /// How fast the wall's function grows with distance.
  [[nodiscard]] double steepness(const Wall& wall, const Jacobian& J) const;

  Connectivity cells_;
  std::span<const double> points_;
  int gdim_, tdim_, degree_;
  std::vector<Wall> walls_;
  /// Facets first.
  std::vector<Rim> rims_;
  /// For each node and wall, how many layers of nodes lie between them.
  std::vector<int> layers_;
  CellShape shape_;
  Vec3 target_{};
};

}  // namespace weakform
