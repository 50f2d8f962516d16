// What can be seen of a mesh, cut into straight pieces that are small enough to draw functions on.
#pragma once

#include <weakform/runtime/mesh/locate.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// How many parts each edge is cut into: as many as keep the picture small, between these bounds.
/// A vast mesh gets fewer than `least`, since its cells are then smaller than a pixel.
struct Detail {
  int least = 1;
  int most = 16;
};

/// The faces are the cells of a curve or a surface, or the outer facets of a solid. All have the same lattice
/// of points, and share none, so that a function may jump between them.
///
/// Under MPI it is collective, and gives the faces of all ranks: to rank 0, or else to `everyone`.
class Tessellation {
 public:
  /// Leaves out the cells whose nodes are all `hidden`, which has an entry for each node or is empty.
  Tessellation(const Mesh& mesh, Detail detail, std::span<const std::uint8_t> hidden = {},
               bool everyone = false);

  /// On all ranks together.
  [[nodiscard]] Offset num_faces() const { return num_faces_; }
  [[nodiscard]] int divisions() const { return divisions_; }
  [[nodiscard]] int points_per_face() const { return points_per_face_; }
  /// Triples of a face's points, anticlockwise from outside a solid. A curve has none.
  [[nodiscard]] const std::vector<int>& triangles() const { return triangles_; }
  /// Pairs of a face's points, around it or along a curve.
  [[nodiscard]] const std::vector<int>& outline() const { return outline_; }

  /// gdim coordinates for each point of each face.
  [[nodiscard]] std::vector<double> points() const;
  /// The value at each point of each face.
  [[nodiscard]] std::vector<double> values(const Function& function) const;
  /// For each face, the place in `tags` of the last that its cell has, or -1.
  [[nodiscard]] std::vector<double> last_tags(std::span<const Tag> tags) const;

 private:
  struct Face {
    Index cell;
    /// Which run of `points_per_face_` in `reference_points_` it has.
    int lattice;
  };
  void choose_faces(std::span<const std::uint8_t> hidden);
  void lay_out_lattices();
  [[nodiscard]] std::vector<double> collect(std::vector<double> ours) const;

  Mesh mesh_;
  bool everyone_;
  /// Those of the cells that this process owns.
  std::vector<Face> faces_;
  Offset num_faces_ = 0;
  int divisions_ = 1;
  int points_per_face_ = 0;
  std::vector<ReferencePoint> reference_points_;
  std::vector<int> triangles_, outline_;
};

/// Marks the nodes in the corner of the mesh that lies this way. Of a box, it is two thirds of each edge.
std::vector<std::uint8_t> corner_nodes(const Mesh& mesh, const std::array<double, 3>& direction);

}  // namespace weakform
