#include <weakform/compiler/passes/geometry.hpp>

#include <cmath>
#include <numeric>
#include <utility>

#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

Derivative along(int axis) {
  Derivative derivative{};
  derivative.at(axis) = 1;
  return derivative;
}

Expr jacobian_from(const Domain& domain, const std::function<Scalar(int, int)>& entry) {
  std::vector<Scalar> entries;
  for (int i = 0; i < domain.gdim(); ++i) {
    for (int a = 0; a < domain.tdim(); ++a) entries.push_back(entry(i, a));
  }
  return {{domain.gdim(), domain.tdim()}, std::move(entries), {}};
}

Expr norm(const Expr& v) { return sqrt(inner(v, v)); }

std::vector<std::vector<int>> all_pairs(std::size_t count) {
  std::vector<std::vector<int>> pairs;
  for (int b = 1; std::cmp_less(b, count); ++b)
    for (int a = 0; a < b; ++a) pairs.push_back({a, b});
  return pairs;
}

/// Enough for the determinant of any map of this degree.
int measure_degree(const Domain& domain) { return domain.tdim() * domain.degree() - 1; }

}  // namespace

Scalar reference_coordinate(const Domain& domain, int axis, Derivative derivative, Side side) {
  return Terminal{geometry_symbol(Kind::coordinate, domain), 0, derivative, side, 0, axis};
}

ReferencePoint facet_point(Cell cell, int facet, int symmetry, const ReferencePoint& point) {
  const ReferenceCell& reference = reference_cell(cell);
  std::vector<int> vertices = reference.facet_symmetries[symmetry];
  for (int& vertex : vertices) vertex = reference.facets()[facet][vertex];
  return point_between(cell, vertices, point);
}

ReferencePoint scaled_normal(Cell cell, int facet) {
  // The one slanted facet of a simplex has (1, ..., 1), and all others a unit vector.
  ReferencePoint normal = reference_cell(cell).facet_normals[facet];
  for (double& component : normal) component = std::abs(component) < 0.1 ? 0 : std::copysign(1.0, component);
  return normal;
}

Geometry::Geometry(const Domain& domain, Side side)
    : Geometry(domain, side, jacobian_from(domain, [&](int i, int a) {
                 return reference_coordinate(domain, i, along(a), side);
               })) {}

Geometry::Geometry(Domain domain, Side side, const Expr& jacobian)
    : J(jacobian),
      K(domain.gdim() == domain.tdim() ? inv(J) : inv(J.T() * J) * J.T()),
      determinant(domain.gdim() == domain.tdim() ? det(J) : sqrt(det(J.T() * J))),
      domain_(std::move(domain)),
      side_(side) {}

Geometry Geometry::at(const ReferencePoint& point) const {
  const Basis& basis = *domain_.geometry.fields().front().basis;
  const Expr jacobian = jacobian_from(domain_, [&](int i, int a) {
    const Tabulation slopes = basis.tabulate({&point, 1}, along(a));
    Scalar sum;
    for (int k = 1; k < basis.size; ++k) sum += slopes(0, k) * (node(k) - node(0)).scalars()[i];
    return sum;
  });
  return {domain_, side_, jacobian};
}

Expr Geometry::vector_of(Kind kind, int first, int count) const {
  std::vector<Scalar> components;
  components.reserve(count);
  for (int c = 0; c < count; ++c)
    components.emplace_back(Terminal{geometry_symbol(kind, domain_), first + c, {}, side_});
  return {{count}, std::move(components), {}};
}

Expr Geometry::node(int k) const { return vector_of(Kind::node, k * domain_.gdim(), domain_.gdim()); }
Expr Geometry::cell_scale() const { return abs(determinant); }

// Nanson's formula.
Expr Geometry::facet_scale(const Expr& reference_normal) const {
  return cell_scale() * norm(K.T() * reference_normal);
}
Expr Geometry::facet_scale() const {
  return facet_scale(vector_of(Kind::reference_normal, 0, domain_.tdim()));
}

Expr Geometry::volume() const {
  if (domain_.affine()) return reference_cell(domain_.cell()).volume * cell_scale();
  const Quadrature rule = cell_quadrature(domain_.cell(), measure_degree(domain_));
  Expr sum = 0;
  for (std::size_t q = 0; q < rule.points.size(); ++q)
    sum = sum + rule.weights[q] * at(rule.points[q]).cell_scale();
  return sum;
}

Expr Geometry::facet_area() const {
  const Cell cell = domain_.cell();
  const Quadrature rule = facet_quadrature(cell, domain_.affine() ? 0 : measure_degree(domain_));
  if (domain_.affine()) return std::reduce(rule.weights.begin(), rule.weights.end()) * facet_scale();
  Expr sum = 0;
  for (int facet = 0; facet < std::ssize(reference_cell(cell).facets()); ++facet) {
    const ReferencePoint normal = scaled_normal(cell, facet);
    const Expr direction = as_vector(std::vector<Expr>(normal.begin(), normal.begin() + domain_.tdim()));
    Expr area = 0;
    for (std::size_t q = 0; q < rule.points.size(); ++q) {
      area = area + rule.weights[q] * at(facet_point(cell, facet, 0, rule.points[q])).facet_scale(direction);
    }
    sum = sum + vector_of(Kind::is_facet, facet, 1)[0] * area;
  }
  return sum;
}

Expr Geometry::circumradius() const {
  // The centre c, taken from the first vertex, has 2 e.c = e.e for each edge e there. Those edges are the
  // columns of J.
  return 0.5 * norm(K.T() * diag_vector(J.T() * J));
}

Expr Geometry::facet_jacobian() const {
  const int tdim = domain_.tdim();
  const Expr entries = vector_of(Kind::reference_tangents, 0, tdim * (tdim - 1));
  return J * Expr({tdim, tdim - 1}, {entries.scalars().begin(), entries.scalars().end()}, {});
}

Expr Geometry::cell_normal() const {
  const Scalar sign = Terminal{geometry_symbol(Kind::orientation, domain_), 0, {}, side_, 0, 0};
  const Expr tangents = J.T();
  return (domain_.tdim() == 1 ? perp(tangents[0]) : cross(tangents[0], tangents[1])) *
         (Expr({}, {sign}, {}) / determinant);
}

Expr Geometry::of_facet(const std::function<Expr(const std::vector<int>&)>& rule) const {
  Expr sum = 0;
  for (int facet = 0; const std::vector<int>& vertices : reference_cell(domain_.cell()).facets())
    sum = sum + vector_of(Kind::is_facet, facet++, 1)[0] * rule(vertices);
  return sum;
}

Expr Geometry::extreme_distance(Op which, const std::vector<int>& vertices,
                                const std::vector<std::vector<int>>& pairs) const {
  std::optional<Expr> extreme;
  for (const std::vector<int>& pair : pairs) {
    const Expr squared = pow(node(vertices[pair[1]]) - node(vertices[pair[0]]), 2);
    extreme = extreme ? apply(which, *extreme, squared) : squared;
  }
  return sqrt(extreme.value());
}

Expr Geometry::quantity(Kind kind) const {
  std::vector<int> corners(reference_cell(domain_.cell()).vertices.size());
  std::iota(corners.begin(), corners.end(), 0);
  const auto& edges =
      reference_cell(needs_facet(kind) ? facet_of(domain_.cell()) : domain_.cell()).entities[1];
  const Op which = kind == Kind::min_cell_edge || kind == Kind::min_facet_edge ? Op::min : Op::max;
  using Vertices = const std::vector<int>&;
  switch (kind) {
    case Kind::facet_normal: {
      const Expr direction = K.T() * vector_of(Kind::reference_normal, 0, domain_.tdim());
      return direction * (1 / norm(direction));
    }
    case Kind::cell_volume: return volume();
    case Kind::facet_area: return facet_area();
    case Kind::circumradius: return circumradius();
    case Kind::cell_diameter: return extreme_distance(which, corners, all_pairs(corners.size()));
    case Kind::min_cell_edge:
    case Kind::max_cell_edge: return extreme_distance(which, corners, edges);
    case Kind::facet_diameter:
      return of_facet([&](Vertices v) { return extreme_distance(which, v, all_pairs(v.size())); });
    case Kind::min_facet_edge:
    case Kind::max_facet_edge: return of_facet([&](Vertices v) { return extreme_distance(which, v, edges); });
    case Kind::jacobian: return J;
    case Kind::jacobian_inverse: return K;
    case Kind::jacobian_determinant: return determinant;
    case Kind::facet_jacobian: return facet_jacobian();
    case Kind::facet_jacobian_determinant: return facet_scale();
    case Kind::cell_normal: return cell_normal();
    case Kind::cell_vertices:
      return vector_of(Kind::node, 0, static_cast<int>(corners.size()) * domain_.gdim());
    case Kind::facet_edge_vectors:
      return of_facet([&](Vertices v) {
        std::vector<Expr> vectors;
        for (Vertices ends : edges) vectors.push_back(node(v[ends[1]]) - node(v[ends[0]]));
        return as_tensor(vectors);
      });
    default: internal_error("not a geometric quantity");
  }
}

}  // namespace weakform
