// The map from the reference cell to one cell of a mesh. Missing dimensions are padded with zeros.
#pragma once

#include <cmath>
#include <optional>

#include <weakform/core/basis.hpp>
#include <weakform/runtime/mesh/connectivity.hpp>

namespace weakform {

struct Vec3 : std::array<double, 3> {
  friend Vec3 operator+(const Vec3& a, const Vec3& b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
  friend Vec3 operator-(const Vec3& a, const Vec3& b) { return {{a[0] - b[0], a[1] - b[1], a[2] - b[2]}}; }
  friend Vec3 operator*(double s, const Vec3& a) { return {{s * a[0], s * a[1], s * a[2]}}; }
  friend double dot(const Vec3& a, const Vec3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
  friend double length(const Vec3& a) { return std::sqrt(dot(a, a)); }
  friend double largest_entry(const Vec3& a) {
    return std::max({std::abs(a[0]), std::abs(a[1]), std::abs(a[2])});
  }
  friend Vec3 cross(const Vec3& a, const Vec3& b) {
    return {{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
  }
};

inline Vec3 point_at(std::span<const double> points, int gdim, std::size_t i) {
  const double* x = &points[i * gdim];
  return {{x[0], gdim > 1 ? x[1] : 0, gdim > 2 ? x[2] : 0}};
}

struct Box {
  static constexpr double far = std::numeric_limits<double>::infinity();
  Vec3 lower{{far, far, far}};
  Vec3 upper{{-far, -far, -far}};

  void include(const Vec3& x) { include(Box{x, x}); }
  void include(const Box& other) {
    for (int axis = 0; axis < 3; ++axis) {
      lower[axis] = std::min(lower[axis], other.lower[axis]);
      upper[axis] = std::max(upper[axis], other.upper[axis]);
    }
  }
  [[nodiscard]] bool contains(const Vec3& x) const {
    return lower[0] <= x[0] && x[0] <= upper[0] && lower[1] <= x[1] && x[1] <= upper[1] && lower[2] <= x[2] &&
           x[2] <= upper[2];
  }
  [[nodiscard]] double distance_to(const Vec3& x) const {
    Vec3 gap{};
    for (int axis = 0; axis < 3; ++axis)
      gap[axis] = std::max({0.0, lower[axis] - x[axis], x[axis] - upper[axis]});
    return length(gap);
  }
  [[nodiscard]] double extent() const { return largest_entry(upper - lower); }
};

/// The box around `point(i)` for all i below `count`.
template <class Point>
Box bounding_box(Offset count, Point point) {
  Box all;
#pragma omp parallel if (count > worth_threads)
  {
    Box own;
#pragma omp for nowait
    for (Offset i = 0; i < count; ++i) own.include(point(i));
#pragma omp critical
    all.include(own);
  }
  return all;
}

/// The derivative of the map along each reference axis.
using Jacobian = std::array<Vec3, 3>;

inline Vec3 operator*(const Jacobian& J, const Vec3& step) {
  return step[0] * J[0] + step[1] * J[1] + step[2] * J[2];
}

/// The mean of the reference cell's vertices, or of those of one of its facets.
Vec3 centre_of(Cell cell, std::optional<int> facet = {});

/// The volume that the Jacobian spans, with its orientation: a tangent, a normal, or a determinant along z.
inline Vec3 oriented_volume(const Jacobian& J, int tdim) {
  if (tdim == 1) return J[0];
  const Vec3 normal = cross(J[0], J[1]);
  return tdim == 2 ? normal : Vec3{{0, 0, dot(normal, J[2])}};
}

/// The reference gradient of each function of a basis at some points.
class Gradients {
 public:
  Gradients(const Basis& basis, std::span<const ReferencePoint> points);

  [[nodiscard]] std::size_t num_points() const { return values_.size() / functions_; }
  const Vec3& operator()(std::size_t point, std::size_t function) const {
    return values_[point * functions_ + function];
  }

 private:
  std::size_t functions_;
  std::vector<Vec3> values_;
};

/// A cell's nodes, moved and scaled so that the first is at the origin and the largest coordinate is 1.
/// What is computed from them holds for a cell of any size, anywhere.
class CellShape {
 public:
  void load(std::span<const double> points, int gdim, std::span<const Index> nodes);

  [[nodiscard]] std::span<const Vec3> nodes() const { return nodes_; }
  [[nodiscard]] double size() const { return size_; }
  [[nodiscard]] Vec3 to_local(const Vec3& x) const { return (1 / size_) * (x - origin_); }
  /// How far rounding its coordinates may have moved a node, in these units.
  [[nodiscard]] double rounding() const {
    return std::numeric_limits<double>::epsilon() * (1 + largest_entry(origin_) / size_);
  }
  [[nodiscard]] Jacobian jacobian(const Gradients& gradients, std::size_t point) const;

 private:
  std::vector<Vec3> nodes_;
  Vec3 origin_{};
  double size_ = 1;
};

}  // namespace weakform
