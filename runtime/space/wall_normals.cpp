#include <weakform/runtime/space/wall_normals.hpp>

#include <weakform/core/facet_closure.hpp>

namespace weakform {

WallNormals::WallNormals(const Mesh& mesh, const Basis& basis) : mesh_(mesh), nodes_(mesh) {
  const ReferenceCell& reference = reference_cell(mesh.cell());
  const int facet_dimension = mesh.tdim() - 1;
  const Quadrature rule = facet_quadrature(mesh.cell(), basis.degree + facet_dimension * mesh.degree());
  for (int facet = 0; const std::vector<int>& vertices : reference.facets()) {
    const Vec3 origin{reference.vertices[vertices[0]]};
    Jacobian edges{};
    for (int axis = 0; axis < facet_dimension; ++axis)
      edges[axis] = Vec3{reference.vertices[vertices[axis + 1]]} - origin;
    const double stretch = facet_dimension == 0 ? 1 : length(oriented_volume(edges, facet_dimension));
    std::vector<ReferencePoint> points;
    for (const ReferencePoint& point : rule.points) points.push_back(origin + edges * Vec3{point});
    std::vector<double> weights = rule.weights;
    for (double& weight : weights) weight *= stretch;
    std::vector<int> functions = functions_on_facet(basis, facet++);
    for (const int function : functions) points.push_back(basis.points[function]);
    sides_.push_back(
        {std::move(functions), std::move(weights), basis.tabulate(points), CellMap(mesh.geometry(), points)});
  }
}

Vec3 WallNormals::scaled_normal(CellFacet facet, int point) const {
  const Jacobian J = sides_[facet.local].map.jacobian(nodes_, facet.cell, point);
  Vec3 normal{reference_cell(mesh_.cell()).facet_normals[facet.local]};
  Piola(Mapping::covariant, J, mesh_.tdim(), mesh_.gdim()).push_forward(normal);
  return length(oriented_volume(J, mesh_.tdim())) * normal;
}

std::vector<WallNormal> WallNormals::on(CellFacet facet) const {
  // A function with no weight, as at the vertices of a quadratic triangle, has no flux to give it a
  // direction.
  constexpr double weightless = 1e-6;
  const auto& [functions, weights, values, map] = sides_[facet.local];
  const auto num_points = static_cast<int>(weights.size());
  std::vector<Vec3> normals;
  for (int p = 0; p < num_points; ++p) normals.push_back(weights[p] * scaled_normal(facet, p));

  std::vector<WallNormal> result;
  for (int node = num_points; const int function : functions) {
    const Vec3 at_node = scaled_normal(facet, node++);
    WallNormal wall{function, (1 / length(at_node)) * at_node, {}, 0};
    double reference_weight = 0, whole_area = 0;
    for (int p = 0; p < num_points; ++p) {
      reference_weight += weights[p] * values(p, function);
      whole_area += length(normals[p]);
      wall.flux = wall.flux + values(p, function) * normals[p];
      wall.area += values(p, function) * length(normals[p]);
    }
    if (std::abs(reference_weight) < weightless) {
      wall.area = whole_area;
      wall.flux = whole_area * wall.direction;
    }
    result.push_back(wall);
  }
  return result;
}

}  // namespace weakform
