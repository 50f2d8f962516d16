#include <weakform/runtime/partition/weights.hpp>

#include <weakform/runtime/space/evaluation.hpp>
#include <weakform/runtime/space/fields.hpp>

namespace weakform {
namespace {

/// A facet as seen from the centre of one of its cells.
struct FacetGeometry {
  Vec3 normal;
  double area;
  double distance;
};

FacetGeometry geometry_of(const CellVertices& vertices, Index cell, std::span<const int> corners) {
  const Vec3 centre = vertices.centre(cell);
  std::array<Vec3, 4> x{};
  Vec3 outward{};
  for (std::size_t k = 0; k < corners.size(); ++k) {
    x[k] = vertices(cell, corners[k]) - centre;
    outward = outward + (1.0 / static_cast<double>(corners.size())) * x[k];
  }
  Vec3 normal = outward;
  double area = 1;
  if (corners.size() == 2) {
    // The normal lies in the cell's plane, which may be any in space.
    const Vec3 tangent = x[1] - x[0];
    area = length(tangent);
    normal = outward - dot(outward, tangent) / (area * area) * tangent;
  } else if (corners.size() > 2) {
    normal = corners.size() == 3 ? cross(x[1] - x[0], x[2] - x[0]) : cross(x[3] - x[0], x[2] - x[1]);
    area = length(normal) / 2;
  }
  normal = 1 / length(normal) * normal;
  return {normal, area, std::abs(dot(outward, normal))};
}

/// n . K n
double along(const Vec3& n, const Shape& shape, std::span<const double> K) {
  if (K.size() == 1) return K[0];
  double sum = 0;
  for (int i = 0; i < shape[0]; ++i) {
    if (shape.size() == 1) sum += n[i] * K[i] * n[i];
    for (int j = 0; shape.size() == 2 && j < shape[1]; ++j) sum += n[i] * K[i * shape[1] + j] * n[j];
  }
  return sum;
}

void check_shape(const Mesh& mesh, const CellCoefficient& coefficient) {
  const Shape& shape = coefficient.shape;
  const int gdim = mesh.gdim();
  // Files hold tensors of a plane as 3 by 3.
  const auto fits = [&](int n) { return shape == Shape{n} || shape == Shape{n, n}; };
  if (size_of(shape) != 1 && !fits(gdim) && !fits(3))
    throw MeshError("the coefficient of a partition must be a scalar, a diagonal of shape ",
                    describe(Shape{gdim}), " or a tensor of shape ", describe(Shape{gdim, gdim}),
                    ", but its shape is ", describe(shape), ".");
  if (std::ssize(coefficient.values) != Offset{mesh.num_cells()} * size_of(shape))
    throw MeshError("the coefficient of a partition needs a value for each of the ", mesh.num_cells(),
                    " cells, but has ", coefficient.values.size() / size_of(shape), ".");
}

/// What each cell conducts to each of its facets.
std::vector<double> half_transmissibilities(const Mesh& mesh, const CellCoefficient& coefficient) {
  check_shape(mesh, coefficient);
  const auto& facets = reference_cell(mesh.cell()).facets();
  const std::size_t size = size_of(coefficient.shape);
  const CellVertices vertices(mesh);
  std::vector<double> halves;
  halves.reserve(mesh.num_cells() * facets.size());
  for (Index cell = 0; cell < mesh.num_cells(); ++cell) {
    const auto K = std::span(coefficient.values).subspan(cell * size, size);
    // A singular tensor may give a little less than zero.
    const double rounding = 1e-12 * std::abs(std::ranges::max(K));
    for (const std::vector<int>& corners : facets) {
      const FacetGeometry facet = geometry_of(vertices, cell, corners);
      const double conductivity = along(facet.normal, coefficient.shape, K);
      const double half = std::max(conductivity, 0.0) * (facet.area / facet.distance);
      if (!std::isfinite(half) || conductivity < -rounding)
        throw MeshError("the coefficient of a partition must be finite and not negative, but in cell ",
                        mesh.input_cell_index()[cell], " it is ", size == 1 ? "" : "(", join(K),
                        size == 1 ? "." : ").");
      halves.push_back(half);
    }
  }
  return halves;
}

/// Each edge weighs 1 if there are no `halves`.
std::vector<Edge> edges_across_facets(const Mesh& mesh, std::span<const double> halves) {
  const Entities& facets = mesh.entities(mesh.tdim() - 1);
  const std::span<const Index> facet_of = facets.of_cell.read();
  const auto width = static_cast<Index>(reference_cell(mesh.cell()).facets().size());
  const Groups sides = group_items(static_cast<Index>(facet_of.size()), 1, facets.count,
                                   [&](Index slot, int) { return facet_of[slot]; });
  std::vector<Edge> edges;
  edges.reserve(facet_of.size() / 2);
  for (Index facet = 0; facet < sides.size(); ++facet) {
    const std::span<const Index> slots = sides[facet];
    double total = 0;
    if (!halves.empty())
      for (const Index slot : slots) total += halves[slot];
    for (std::size_t i = 0; i < slots.size(); ++i)
      for (std::size_t j = i + 1; j < std::min(slots.size(), i + 1 + reach_at_facet); ++j) {
        const double weight = halves.empty() ? 1
                              : total > 0    ? halves[slots[i]] / total * halves[slots[j]]
                                             : 0;
        edges.push_back({slots[i] / width, slots[j] / width, weight});
      }
  }
  return edges;
}

}  // namespace

CellCoefficient field_on_cells(const Mesh& mesh, const std::string& name) {
  if (!mesh.input_data().contains(name)) {
    std::vector<std::string> known;
    for (const auto& field : mesh.input_data()) known.push_back(concat('"', field.first, '"'));
    throw MeshError("the mesh has no field \"", name,
                    "\" to weight its partition with. It has: ", known.empty() ? "none" : join(known), ".");
  }
  const InputData data = field_by_input(mesh, name);
  std::vector<Offset> place_of_row(data.per_node ? mesh.num_input_nodes() : mesh.num_cells(), -1);
  for (Offset place = 0; place < std::ssize(data.rows); ++place) place_of_row.at(data.rows[place]) = place;

  const Offset size = size_of(data.shape);
  const Connectivity cells = connectivity_of(mesh);
  const int samples = data.per_node ? num_vertices(mesh.cell()) : 1;
  CellCoefficient result{data.shape, std::vector<double>(cells.size() * size)};
  for (Index cell = 0; cell < cells.size(); ++cell)
    for (int k = 0; k < samples; ++k) {
      const std::int64_t row =
          data.per_node ? mesh.input_node_index()[cells[cell][k]] : mesh.input_cell_index()[cell];
      if (place_of_row[row] < 0 || std::isnan(data.values[place_of_row[row] * size]))
        throw MeshError("the field \"", name, "\" cannot weight a partition, since it has no value for ",
                        data.per_node ? "node " : "cell ", row, ".");
      for (Offset c = 0; c < size; ++c)
        result.values[cell * size + c] += data.values[place_of_row[row] * size + c] / samples;
    }
  return result;
}

CellCoefficient function_on_cells(const Function& function) {
  const Mesh& mesh = function.space().mesh();
  const std::vector<ReferencePoint>& vertices = reference_cell(mesh.cell()).vertices;
  ReferencePoint centre{};
  for (const ReferencePoint& vertex : vertices)
    for (int axis = 0; axis < 3; ++axis) centre[axis] += vertex[axis] / static_cast<double>(vertices.size());
  std::vector<Location> centres(mesh.num_cells());
  for (Index cell = 0; cell < mesh.num_cells(); ++cell) centres[cell] = {cell, centre};
  return {function.space().value_shape(), evaluate(function, centres)};
}

WeightedGraph dual_graph(const Mesh& mesh, EdgeWeights weights, const CellCoefficient& coefficient) {
  if (weights == EdgeWeights::uniform || weights == EdgeWeights::none)
    return {mesh.num_cells(), edges_across_facets(mesh, {})};
  WeightedGraph graph(mesh.num_cells(),
                      edges_across_facets(mesh, half_transmissibilities(mesh, coefficient)));
  if (weights == EdgeWeights::logarithm) {
    double least = std::numeric_limits<double>::max();
    for (const auto& link : graph.links())
      if (link.weight > 0) least = std::min(least, link.weight);
    graph.map_weights([&](double weight) { return 1 + std::log(std::max(weight, least)) - std::log(least); });
  }
  return graph;
}

}  // namespace weakform
