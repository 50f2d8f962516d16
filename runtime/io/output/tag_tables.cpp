#include <weakform/runtime/io/output/tag_tables.hpp>

#include <weakform/runtime/comm/runs.hpp>
#include <weakform/runtime/io/formats/node_order.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// A cell, or one of its facets, that has the tag at this place among the mesh's.
struct TaggedSide {
  std::int64_t tag;
  std::int64_t cell;
  /// By their places in the cell as the input listed it.
  std::int64_t vertices;

  auto operator<=>(const TaggedSide&) const = default;
};

/// Those of the cells in this rank's even share of the input, ascending.
std::vector<TaggedSide> tagged_sides(const Mesh& mesh, int dimension) {
  const auto& local = reference_cell(mesh.cell()).entities[dimension];
  const auto width = static_cast<int>(local.size());
  const Entities& entities = mesh.entities(dimension);
  const auto of_cell = entities.of_cell.read();
  const Groups sides = group_items(mesh.layers().owned * width, 1, entities.count,
                                   [&](Index side, int) { return of_cell[side]; });
  const std::int64_t stride = RowRun::stride(mesh.ranks(), mesh.num_input_cells());

  std::vector<std::vector<TaggedSide>> parcels(mesh.ranks().size());
  for (std::int64_t place = 0; const auto& [tag, members] : mesh.tag_sets(dimension).sets()) {
    for (const Index member : members)
      for (const Index side : sides[member]) {
        const auto stored = mesh.input_node_order(side / width);
        VertexSet vertices = 0;
        for (int k = 0; k < num_vertices(mesh.cell()); ++k)
          if (std::ranges::count(local[side % width], stored[k]) > 0) vertices |= 1U << k;
        const std::int64_t cell = mesh.input_cell_index()[side / width];
        parcels[cell / stride].push_back({place, cell, vertices});
      }
    ++place;
  }
  std::vector<TaggedSide> share;
  for (const std::vector<TaggedSide>& parcel : mesh.ranks().deliver(std::move(parcels)))
    share.insert(share.end(), parcel.begin(), parcel.end());
  std::ranges::sort(share);
  return share;
}

/// For each facet of a cell, by its vertices: the places around the facets that tile it, among the points of
/// the grid's cells that tile the cell.
std::map<std::int64_t, std::vector<int>> facet_tiles(const Mesh& mesh, const SampledGrid& grid) {
  const ReferenceCell& reference = reference_cell(mesh.cell());
  const Basis& basis = *mesh.geometry().fields()[0].basis;
  const std::vector<int> node_at = vtk_node_order(basis);
  std::vector<int> whole(node_at.size());
  std::iota(whole.begin(), whole.end(), 0);
  const std::vector<int> tiles = grid.degree == mesh.degree() ? whole : small_cells(grid.cell, mesh.degree());

  std::map<std::int64_t, std::vector<int>> places;
  for (std::size_t f = 0; f < reference.facets().size(); ++f) {
    const auto lies_on_facet = [&](int place) {
      const Vec3 from_facet =
          Vec3{basis.points[node_at[tiles[place]]]} - Vec3{reference.vertices[reference.facets()[f][0]]};
      return std::abs(dot(from_facet, Vec3{reference.facet_normals[f]})) < 1e-9;
    };
    VertexSet vertices = 0;
    for (const int vertex : reference.facets()[f]) vertices |= 1U << vertex;
    for (int first = 0; first < std::ssize(tiles); first += grid.width())
      for (std::vector<int> around : reference.facets()) {
        if (around.size() == 4) std::swap(around[2], around[3]);
        for (int& vertex : around)
          vertex = first + static_cast<int>(std::ranges::find(node_at, vertex) - node_at.begin());
        if (std::ranges::all_of(around, lies_on_facet))
          std::ranges::copy(around, std::back_inserter(places[vertices]));
      }
  }
  return places;
}

std::vector<TagTable> empty_tables(const Mesh& mesh, int dimension, int width) {
  std::map<Tag, std::vector<std::string>> names;
  for (const auto& [name, numbers] : mesh.tag_sets(dimension).numbers_of_names())
    for (const Tag& number : numbers) names[number].push_back(std::get<std::string>(name));
  std::vector<TagTable> tables;
  for (const auto& [tag, members] : mesh.tag_sets(dimension).sets())
    tables.push_back({dimension, tag, names[tag], width, {}});
  return tables;
}

}  // namespace

std::vector<TagTable> tag_tables(const Mesh& mesh, const SampledGrid& grid) {
  const std::int64_t pieces = RowRun::of(mesh.ranks(), grid.num_cells()).total / mesh.num_input_cells();
  std::vector<TagTable> tables = empty_tables(mesh, mesh.tdim(), 1);
  if (!tables.empty())
    for (const TaggedSide& side : tagged_sides(mesh, mesh.tdim()))
      for (std::int64_t piece = 0; piece < pieces; ++piece)
        tables[side.tag].rows.push_back(side.cell * pieces + piece);

  const auto width = static_cast<int>(reference_cell(mesh.cell()).facets()[0].size());
  std::vector<TagTable> of_facets = empty_tables(mesh, mesh.tdim() - 1, width);
  if (of_facets.empty()) return tables;
  const auto tiles = facet_tiles(mesh, grid);
  const std::int64_t first = RowRun::share(mesh.ranks(), mesh.num_input_cells()).first;
  for (const TaggedSide& side : tagged_sides(mesh, mesh.tdim() - 1))
    for (const int place : tiles.at(side.vertices))
      of_facets[side.tag].rows.push_back(grid.cells[(side.cell - first) * pieces * grid.width() + place]);
  std::ranges::move(of_facets, std::back_inserter(tables));
  return tables;
}

}  // namespace weakform
