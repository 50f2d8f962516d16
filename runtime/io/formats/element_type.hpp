// The elements that files have, which are more than a mesh's cells.
#pragma once

#include <compare>

#include <weakform/runtime/mesh/connectivity.hpp>

namespace weakform {

/// The first five are those of Cell. A quadrilateral's vertices go around it, and those of a hexahedron,
/// prism or pyramid around its bottom and then its top.
enum class Figure : std::uint8_t {
  interval,
  triangle,
  quadrilateral,
  tetrahedron,
  hexahedron,
  prism,
  pyramid,
  point
};

inline constexpr std::array<std::string_view, 8> figure_names{
    "interval", "triangle", "quadrilateral", "tetrahedron", "hexahedron", "prism", "pyramid", "point"};

constexpr Figure figure_of(Cell cell) { return static_cast<Figure>(cell); }

struct ElementType {
  Figure figure;
  int degree = 1;
  /// Whether it is of degree 2 and lacks the nodes inside its faces and itself.
  bool serendipity = false;

  auto operator<=>(const ElementType&) const = default;

  [[nodiscard]] constexpr std::string_view name() const { return figure_names[static_cast<int>(figure)]; }
  /// Whether a mesh can be made of this figure, which is then `cell()`.
  [[nodiscard]] constexpr bool is_cell() const { return figure <= Figure::hexahedron; }
  [[nodiscard]] constexpr Cell cell() const { return static_cast<Cell>(figure); }
  [[nodiscard]] constexpr bool is_simplex() const { return is_cell() && weakform::is_simplex(cell()); }
  [[nodiscard]] constexpr int dimension() const {
    return is_cell() ? dimension_of(cell()) : figure == Figure::point ? 0 : 3;
  }
  [[nodiscard]] constexpr int vertices() const { return ElementType{figure}.width(); }

  /// The number of its nodes.
  [[nodiscard]] constexpr int width() const {
    const int n = degree + 1;
    switch (figure) {
      case Figure::point: return 1;
      case Figure::quadrilateral: return serendipity ? 8 : n * n;
      case Figure::hexahedron: return serendipity ? 20 : n * n * n;
      case Figure::prism: return serendipity ? 15 : n * n * (n + 1) / 2;
      case Figure::pyramid: return serendipity ? 13 : n * (n + 1) * (2 * n + 1) / 6;
      default: return num_lagrange_nodes(cell(), degree);
    }
  }
};

}  // namespace weakform
