#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace weakform {

enum class Cell : std::uint8_t { interval, triangle, quadrilateral, tetrahedron, hexahedron };

std::string_view name_of(Cell cell);

/// Refuses unknown names, and cells that are not supported (prisms, pyramids), with a FormError.
Cell cell_named(std::string_view name);

constexpr int dimension_of(Cell cell) {
  return cell == Cell::interval ? 1 : cell == Cell::triangle || cell == Cell::quadrilateral ? 2 : 3;
}

constexpr bool is_simplex(Cell cell) { return cell != Cell::quadrilateral && cell != Cell::hexahedron; }

/// A point of a reference cell. Coordinates beyond the cell's dimension are zero.
using ReferencePoint = std::array<double, 3>;

/// A reference cell, numbered as in Basix.
struct ReferenceCell {
  std::vector<ReferencePoint> vertices;
  /// entities[d][e] lists the vertices of entity e of dimension d.
  std::vector<std::vector<std::vector<int>>> entities;
  /// Outward, of unit length.
  std::vector<ReferencePoint> facet_normals;
  /// The ways in which a facet's two cells can disagree on its vertices, the identity first. Under way `s`,
  /// vertex k of the facet in the first cell is vertex facet_symmetries[s][k] of the facet in the second.
  /// Simplices have only the identity, since a mesh sorts their vertices.
  std::vector<std::vector<int>> facet_symmetries;
  double volume;

  [[nodiscard]] const std::vector<std::vector<int>>& facets() const { return entities[entities.size() - 2]; }
};

const ReferenceCell& reference_cell(Cell cell);

/// The image of a point under the affine map that takes the origin and the unit vectors to these vertices of
/// a cell.
ReferencePoint point_between(Cell cell, std::span<const int> vertices, const ReferencePoint& point);

struct Quadrature {
  std::vector<ReferencePoint> points;
  std::vector<double> weights;
};

/// Basix's default rule of this degree.
Quadrature cell_quadrature(Cell cell, int degree);

/// The same on the reference cell of a facet of `cell`. An interval's facet has one point, of weight 1.
Quadrature facet_quadrature(Cell cell, int degree);

}  // namespace weakform
