#include <weakform/runtime/mesh/tangling.hpp>

#include <utility>

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/mesh/validation.hpp>

namespace weakform {
namespace {

Vec3 unit_along(const Vec3& v) { return (1 / length(v)) * v; }

/// For each cell, the cosine between its oriented volumes before and after. It is 1 or -1, except on a curve
/// or a surface.
Unset<double> turns_of(const Mesh& mesh, std::span<const double> moved) {
  const Connectivity cells = connectivity_of(mesh);
  const bool affine = is_simplex(mesh.cell()) && mesh.degree() == 1;
  const Gradients samples(*mesh.geometry().fields()[0].basis,
                          cell_quadrature(mesh.cell(), affine ? 1 : 2).points);
  const auto facing = [&, gdim = mesh.gdim()](CellShape& shape, std::span<const double> points, Index cell) {
    shape.load(points, gdim, cells[cell]);
    Vec3 volume{};
    for (std::size_t q = 0; q < samples.num_points(); ++q)
      volume = volume + oriented_volume(shape.jacobian(samples, q), dimension_of(cells.cell));
    return unit_along(volume);
  };
  const std::span<const double> before = mesh.points().read();
  Unset<double> turns(cells.size());
  CellShape shape;
#pragma omp parallel for firstprivate(shape) if (cells.size() > worth_threads)
  for (Index cell = 0; cell < cells.size(); ++cell)
    turns[cell] = dot(facing(shape, before, cell), facing(shape, moved, cell));
  return turns;
}

/// A cell that has turned over, and shares a vertex with one that has not; or -1.
Index inverted_cell(const Mesh& mesh, std::span<const double> turns) {
  if (std::ranges::min(turns) > 0) return -1;
  const Connectivity cells = connectivity_of(mesh);
  std::vector<bool> at_upright_cell(mesh.num_nodes());
  for (Index cell = 0; cell < cells.size(); ++cell)
    if (turns[cell] > 0)
      for (const Index node : cells.vertices(cell)) at_upright_cell[node] = true;
  for (Index cell = 0; cell < cells.size(); ++cell)
    if (turns[cell] < 0 &&
        std::ranges::any_of(cells.vertices(cell), [&](Index node) { return at_upright_cell[node]; }))
      return cell;
  return -1;
}

/// On a curve or a surface: the unit vector that leads from a facet straight into its cell.
Vec3 into_cell(const Mesh& mesh, std::span<const double> points, const CellFacet& side) {
  const auto vertices = connectivity_of(mesh).vertices(side.cell);
  const std::vector<int>& ends = reference_cell(mesh.cell()).facets()[side.local];
  const auto from_facet = [&](Index node) {
    return point_at(points, mesh.gdim(), node) - point_at(points, mesh.gdim(), vertices[ends[0]]);
  };
  Vec3 inward{};
  for (const Index node : vertices) inward = inward + from_facet(node);
  if (ends.size() == 1) return unit_along(inward);
  const Vec3 along = unit_along(from_facet(vertices[ends[1]]));
  return unit_along(inward - dot(inward, along) * along);
}

/// A curve or a surface may bend any way, so a cell is inside out only if it has come to lie on a neighbour:
/// exactly, or nearly and by turning over while the neighbour stayed. Gives -1 if none has.
Index folded_cell(const Mesh& mesh, std::span<const double> moved, std::span<const double> turns) {
  constexpr double exactly = 1 - 1e-9, nearly = 0.9;
  const Entities& facets = mesh.entities(mesh.tdim() - 1);
  const auto per_cell = std::ssize(reference_cell(mesh.cell()).facets());
  std::vector<CellFacet> last_seen(facets.count);
  for (Offset entry = 0; const Index facet : facets.of_cell.read()) {
    const CellFacet side{static_cast<Index>(entry / per_cell), static_cast<int>(entry % per_cell)};
    ++entry;
    const CellFacet other = std::exchange(last_seen[facet], side);
    if (other.cell < 0) continue;
    const auto fold = [&](std::span<const double> points) {
      return dot(into_cell(mesh, points, side), into_cell(mesh, points, other));
    };
    const double after = fold(moved);
    if (after < nearly || fold(mesh.points().read()) >= nearly) continue;
    if (after > exactly || turns[side.cell] * turns[other.cell] < -nearly * nearly)
      return turns[side.cell] < turns[other.cell] ? side.cell : other.cell;
  }
  return -1;
}

}  // namespace

void check_not_tangled(const Mesh& mesh, std::span<const double> moved) {
  if (mesh.num_cells() == 0) return;
  const Unset<double> turns = turns_of(mesh, moved);
  const Index cell =
      mesh.gdim() == mesh.tdim() ? inverted_cell(mesh, turns) : folded_cell(mesh, moved, turns);
  if (cell >= 0)
    throw MeshError(describe_cell(mesh, moved, cell),
                    " is inside out, and overlaps its neighbours. Move the nodes less, or more smoothly");
}

}  // namespace weakform
