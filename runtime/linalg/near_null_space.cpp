#include <weakform/runtime/linalg/near_null_space.hpp>

#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {

NearNullSpace NearNullSpace::rigid_motions(const FunctionSpace& space) {
  return rigid_motions(space.dof_coordinates(), space.mesh().gdim(), space.mesh().ranks());
}

NearNullSpace NearNullSpace::rigid_motions(std::span<const double> points, int dimension,
                                           const Ranks& ranks) {
  // For each axis, the largest coordinate and the negative of the smallest.
  std::vector<double> bounds(2 * dimension, -infinity);
  for (std::size_t first = 0; first < points.size(); first += dimension)
    for (int axis = 0; axis < dimension; ++axis) {
      bounds[2 * axis] = std::max(bounds[2 * axis], points[first + axis]);
      bounds[2 * axis + 1] = std::max(bounds[2 * axis + 1], -points[first + axis]);
    }
  ranks.reduce(bounds, Reduction::max);
  double extent = std::numeric_limits<double>::min();
  for (int axis = 0; axis < dimension; ++axis)
    extent = std::max(extent, bounds[2 * axis] + bounds[2 * axis + 1]);

  // Rotations are about the middle, and as large as translations at the rim, whatever the unit of length.
  const int count = dimension * (dimension + 1) / 2;
  NearNullSpace modes{count, filled(std::ssize(points) * count, 0.0)};
  for_each_index(std::ssize(points) / dimension, [&](Offset node) {
    const auto x = [&](int axis) {
      return (points[node * dimension + axis] - (bounds[2 * axis] - bounds[2 * axis + 1]) / 2) / extent;
    };
    double* const block = &modes.values[node * dimension * count];
    for (int a = 0, rotation = dimension; a < dimension; ++a) {
      block[a * count + a] = 1;
      for (int b = 0; b < a; ++b, ++rotation) {
        block[a * count + rotation] = x(b);
        block[b * count + rotation] = -x(a);
      }
    }
  });
  return modes;
}

NearNullSpace NearNullSpace::of(std::span<const Values> vectors) {
  const auto count = static_cast<int>(vectors.size());
  NearNullSpace modes{count, Unset<double>(count > 0 ? vectors[0].size() * count : 0)};
  for (int c = 0; c < count; ++c) {
    const double size = largest(vectors[c]);
    const auto values = vectors[c].read();
    for_each_index(std::ssize(values),
                   [&](Offset i) { modes.values[i * count + c] = size > 0 ? values[i] / size : 0; });
  }
  return modes;
}

}  // namespace weakform::solver
