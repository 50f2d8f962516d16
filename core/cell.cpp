#include <weakform/core/cell.hpp>

#include <basix/quadrature.h>

#include <algorithm>

#include <weakform/core/basix_cell.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/rule.hpp>
#include <weakform/core/serial_blas.hpp>

namespace weakform {
namespace {

constexpr std::array<std::string_view, 5> names{"interval", "triangle", "quadrilateral", "tetrahedron",
                                                "hexahedron"};

/// In the order of Basix's codes for how an entity is turned, which Basis::turned relies on.
std::vector<std::vector<int>> facet_symmetries_of(Cell cell) {
  switch (cell) {
    case Cell::interval: return {{0}};
    case Cell::triangle: return {{0, 1}};
    case Cell::quadrilateral: return {{0, 1}, {1, 0}};
    case Cell::tetrahedron: return {{0, 1, 2}};
    case Cell::hexahedron:
      return {{0, 1, 2, 3}, {0, 2, 1, 3}, {2, 0, 3, 1}, {1, 0, 3, 2},
              {3, 2, 1, 0}, {3, 1, 2, 0}, {1, 3, 0, 2}, {2, 3, 0, 1}};
  }
  internal_error("unknown cell");
}

ReferenceCell describe_cell(Cell cell) {
  const auto type = basix_cell(cell);
  const int tdim = dimension_of(cell);
  return {.vertices = reference_points(basix::cell::geometry<double>(type).first, tdim),
          .entities = basix::cell::topology(type),
          .facet_normals = reference_points(basix::cell::facet_outward_normals<double>(type).first, tdim),
          .facet_symmetries = facet_symmetries_of(cell),
          .volume = basix::cell::volume<double>(type)};
}

}  // namespace

std::string_view name_of(Cell cell) { return names.at(static_cast<int>(cell)); }

Cell cell_named(std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Cell>(found - names.begin());
  if (name == "prism" || name == "pyramid" || name == "vertex" || name == "point")
    throw FormError(name, " cells are not supported. Choose from: ", join(names), ".");
  throw FormError("there is no cell \"", name, "\". Choose from: ", join(names), ".");
}

basix::cell::type basix_cell(Cell cell) {
  using enum basix::cell::type;
  return std::array{interval, triangle, quadrilateral, tetrahedron, hexahedron}.at(static_cast<int>(cell));
}

std::vector<ReferencePoint> reference_points(std::span<const double> rows, int dimension) {
  std::vector<ReferencePoint> points(rows.size() / dimension);
  for (std::size_t p = 0; p < points.size(); ++p)
    std::ranges::copy(rows.subspan(p * dimension, dimension), points[p].begin());
  return points;
}

const ReferenceCell& reference_cell(Cell cell) {
  using enum Cell;
  static const std::array cells{describe_cell(interval), describe_cell(triangle),
                                describe_cell(quadrilateral), describe_cell(tetrahedron),
                                describe_cell(hexahedron)};
  return cells.at(static_cast<int>(cell));
}

ReferencePoint point_between(Cell cell, std::span<const int> vertices, const ReferencePoint& point) {
  const std::vector<ReferencePoint>& corners = reference_cell(cell).vertices;
  ReferencePoint image = corners[vertices[0]];
  for (std::size_t a = 0; a < 2 && a + 1 < vertices.size(); ++a)
    for (int i = 0; i < 3; ++i)
      image[i] += point[a] * (corners[vertices[a + 1]][i] - corners[vertices[0]][i]);
  return image;
}

Quadrature cell_quadrature(Cell cell, int degree) {
  const int highest = dimension_of(cell) == 3 ? 100 : 300;
  if (degree < 0 || degree > highest)
    throw FormError("there is no quadrature rule of degree ", degree, " on a ", name_of(cell),
                    ". Choose a degree from 0 to ", highest, ".");
  const SerialBlas serial;
  auto [points, weights] = basix::quadrature::make_quadrature<double>(
      basix::quadrature::type::Default, basix_cell(cell), basix::polyset::type::standard, degree);
  return {reference_points(points, dimension_of(cell)), std::move(weights)};
}

Quadrature facet_quadrature(Cell cell, int degree) {
  if (cell == Cell::interval) return {{ReferencePoint{}}, {1.0}};
  return cell_quadrature(facet_of(cell), degree);
}

}  // namespace weakform
