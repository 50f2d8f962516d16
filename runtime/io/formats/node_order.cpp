#include <weakform/runtime/io/formats/node_order.hpp>

#include <map>

#include <weakform/runtime/mesh/geometry.hpp>

// Both formats list a cell's vertices, then the inside of each edge, of each face and of the cell. Both
// number the vertices of a quadrilateral around it, and those of a hexahedron around its bottom and then its
// top.

namespace weakform {
namespace {

/// That of a prism or pyramid has only the faces with a node at degree 2.
struct EntityOrder {
  std::vector<std::array<int, 2>> edges;
  std::vector<std::vector<int>> faces = {};
};

struct Convention {
  std::map<Figure, EntityOrder> layouts;
  /// Whether the inside of a quadrilateral or hexahedron goes row by row. If not, and always in a simplex, it
  /// is listed as a smaller cell of the same kind.
  bool by_rows;
};

Convention gmsh_convention() {
  return {
      {{Figure::interval, {{{0, 1}}}},
       {Figure::triangle, {{{0, 1}, {1, 2}, {2, 0}}}},
       {Figure::quadrilateral, {{{0, 1}, {1, 2}, {2, 3}, {3, 0}}}},
       {Figure::tetrahedron,
        {{{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}}, {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {3, 1, 2}}}},
       {Figure::hexahedron,
        {{{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 7}, {5, 6}, {6, 7}},
         {{0, 3, 2, 1}, {0, 1, 5, 4}, {0, 4, 7, 3}, {1, 2, 6, 5}, {2, 3, 7, 6}, {4, 5, 6, 7}}}},
       {Figure::prism,
        {{{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 4}, {2, 5}, {3, 4}, {3, 5}, {4, 5}},
         {{0, 1, 4, 3}, {0, 3, 5, 2}, {1, 2, 5, 4}}}},
       {Figure::pyramid, {{{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 4}, {2, 3}, {2, 4}, {3, 4}}, {{0, 3, 2, 1}}}}},
      false};
}

Convention vtk_convention() {
  return {
      {{Figure::interval, {{{0, 1}}}},
       {Figure::triangle, {{{0, 1}, {1, 2}, {2, 0}}}},
       {Figure::quadrilateral, {{{0, 1}, {1, 2}, {3, 2}, {0, 3}}}},
       {Figure::tetrahedron,
        {{{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}}, {{0, 1, 3}, {2, 3, 1}, {0, 3, 2}, {0, 2, 1}}}},
       {Figure::hexahedron,
        {{{0, 1}, {1, 2}, {3, 2}, {0, 3}, {4, 5}, {5, 6}, {7, 6}, {4, 7}, {0, 4}, {1, 5}, {2, 6}, {3, 7}},
         {{0, 3, 7, 4}, {1, 2, 6, 5}, {0, 1, 5, 4}, {3, 2, 6, 7}, {0, 1, 2, 3}, {4, 5, 6, 7}}}},
       {Figure::prism,
        {{{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}, {0, 3}, {1, 4}, {2, 5}},
         {{0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}}}},
       {Figure::pyramid, {{{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 4}, {1, 4}, {2, 4}, {3, 4}}, {{0, 1, 2, 3}}}}},
      true};
}

Convention convention_of(NodeOrder order) {
  return order == NodeOrder::gmsh ? gmsh_convention() : vtk_convention();
}

/// Lists the points that divide each edge of a cell into `degree` parts.
struct Lattice {
  const Convention& convention;
  std::vector<Vec3> points = {};

  void add_cell(Cell cell, const std::vector<Vec3>& corners, int degree) {
    if (degree == 0) points.push_back(corners[0]);
    if (degree <= 0) return;
    points.insert(points.end(), corners.begin(), corners.end());
    const EntityOrder& layout = convention.layouts.at(figure_of(cell));
    for (const auto [a, b] : layout.edges) add_rows(corners[a], {corners[b]}, degree);
    for (const std::vector<int>& face : layout.faces) {
      std::vector<Vec3> around;
      for (const int vertex : face) around.push_back(corners[vertex]);
      add_inside(is_simplex(cell) ? Cell::triangle : Cell::quadrilateral, around, degree);
    }
    if (cell != Cell::interval) add_inside(cell, corners, degree);
  }

  void add_inside(Cell cell, const std::vector<Vec3>& corners, int degree) {
    if (convention.by_rows && cell == Cell::quadrilateral)
      return add_rows(corners[0], {corners[1], corners[3]}, degree);
    if (convention.by_rows && cell == Cell::hexahedron)
      return add_rows(corners[0], {corners[1], corners[3], corners[4]}, degree);
    std::vector<Vec3> inner = corners;
    for (const auto [a, b] : convention.layouts.at(figure_of(cell)).edges) {
      const Vec3 step = (1.0 / degree) * (corners[b] - corners[a]);
      inner[a] = inner[a] + step;
      inner[b] = inner[b] - step;
    }
    add_cell(cell, inner, degree - (is_simplex(cell) ? num_vertices(cell) : 2));
  }

  /// The inside of the box whose edges go from `origin` to each of `ends`, fastest along the first.
  void add_rows(const Vec3& origin, const std::vector<Vec3>& ends, int degree) {
    int count = 1;
    for (std::size_t axis = 0; axis < ends.size(); ++axis) count *= degree - 1;
    for (int i = 0; i < count; ++i) {
      Vec3 point = origin;
      for (int digits = i; const Vec3& end : ends) {
        point = point + (1.0 + digits % (degree - 1)) / degree * (end - origin);
        digits /= degree - 1;
      }
      points.push_back(point);
    }
  }
};

std::vector<int> lattice_order(const Basis& basis, const Convention& convention) {
  std::vector<Vec3> corners;
  for (const ReferencePoint& vertex : reference_cell(basis.cell).vertices) corners.push_back({vertex});
  for (std::size_t ring = 0; !is_simplex(basis.cell) && ring < corners.size(); ring += 4)
    std::swap(corners[ring + 2], corners[ring + 3]);
  Lattice lattice{convention};
  lattice.add_cell(basis.cell, corners, basis.degree);

  const auto steps = [&](const ReferencePoint& x) {
    return std::array{std::lround(x[0] * basis.degree), std::lround(x[1] * basis.degree),
                      std::lround(x[2] * basis.degree)};
  };
  std::map<std::array<long, 3>, int> node_at;
  for (int node = 0; node < basis.size; ++node) node_at[steps(basis.points[node])] = node;
  std::vector<int> order;
  for (const Vec3& point : lattice.points) order.push_back(node_at.at(steps(point)));
  return order;
}

}  // namespace

std::vector<int> node_order(const Basis& basis, NodeOrder order) {
  return lattice_order(basis, convention_of(order));
}

std::vector<int> vtk_node_order(const Basis& basis) {
  Convention convention = vtk_convention();
  // In a file of version 1.0, the last that meshio reads, a Lagrange hexahedron has these two edges swapped.
  auto& edges = convention.layouts[Figure::hexahedron].edges;
  if (basis.degree > 2) std::swap(edges[10], edges[11]);
  return lattice_order(basis, convention);
}

std::vector<VertexSet> quadratic_nodes(Figure figure, NodeOrder order) {
  const EntityOrder layout = convention_of(order).layouts.at(figure);
  const ElementType type{figure, 2};
  std::vector<VertexSet> nodes;
  const auto add = [&](const auto& vertices) {
    nodes.push_back(0);
    for (const int vertex : vertices) nodes.back() |= 1U << vertex;
  };
  for (int vertex = 0; vertex < type.vertices(); ++vertex) add(std::array{vertex});
  for (const auto& edge : layout.edges) add(edge);
  for (const auto& face : layout.faces)
    if (face.size() == 4) add(face);
  if (std::ssize(nodes) < type.width()) nodes.push_back((1U << type.vertices()) - 1);
  return nodes;
}

}  // namespace weakform
