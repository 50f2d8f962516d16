// Finds the cell that speaks for a point. The choice does not depend on how cells are stored or partitioned.
#pragma once

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// A point to find. Where cells meet, the one that a step along `towards` enters is chosen, if that is given.
struct Probe {
  Vec3 x;
  Vec3 towards = {};
};

/// How far from its cell a point may be.
enum class Reach : std::uint8_t {
  inside,    ///< on the boundary, give or take a billionth of the cell's size
  extended,  ///< a quarter of the cell's diameter away, where the cell's map is continued
  nearest    ///< anywhere; the cell's nearest point stands in for it
};

/// How well a cell speaks for a point.
struct Claim {
  /// Zero if it holds the point.
  double distance = Box::far;
  /// Zero if the probe's direction stays in it.
  double exit_slope = 0;
  std::int64_t input_cell = 0;

  /// The three decide in this order. Differences that rounding could make do not count.
  [[nodiscard]] bool beats(const Claim& other) const;
};

struct Location {
  /// -1 if none of this process's cells is within reach.
  Index cell = -1;
  ReferencePoint point = {};
  Claim claim = {};
};

std::vector<Location> locate(const Mesh& mesh, std::span<const Probe> probes, Reach reach = Reach::inside);

/// `points` has gdim coordinates for each.
std::vector<Probe> probes_at(const Mesh& mesh, std::span<const double> points);
inline std::vector<Location> locate(const Mesh& mesh, std::span<const double> points) {
  return locate(mesh, probes_at(mesh, points));
}

/// Collective. For each rank, a box that holds all that is within reach of its cells.
std::vector<Box> bounds_of_ranks(const Mesh& mesh, Reach reach);

}  // namespace weakform
