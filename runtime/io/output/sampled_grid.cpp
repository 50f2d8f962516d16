#include <weakform/runtime/io/output/sampled_grid.hpp>

#include <cmath>
#include <map>

#include <weakform/core/element.hpp>
#include <weakform/runtime/io/formats/node_order.hpp>

namespace weakform {
namespace {

/// A node's coordinates, times the degree.
using Steps = std::array<long, 3>;

std::vector<Steps> lattice_in_vtk_order(Cell cell, int degree) {
  const Element element = Element::geometry(cell, degree, 3);
  const Basis& basis = *element.fields()[0].basis;
  std::vector<Steps> lattice;
  for (const int node : vtk_node_order(basis)) {
    const ReferencePoint& x = basis.points[node];
    lattice.push_back({std::lround(x[0] * degree), std::lround(x[1] * degree), std::lround(x[2] * degree)});
  }
  return lattice;
}

/// The small cells that tile the lattice, as offsets from a node, each oriented like the whole cell.
std::vector<std::vector<Steps>> tiles_of(Cell cell) {
  if (!is_simplex(cell)) return {lattice_in_vtk_order(cell, 1)};
  // Freudenthal's: a path that takes the steps e0, e1 - e0 and e2 - e1 in any order.
  std::vector<std::vector<Steps>> tiles;
  std::vector<int> axes(dimension_of(cell));
  std::iota(axes.begin(), axes.end(), 0);
  do {
    std::vector<Steps> path(1);
    int inversions = 0;
    for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
      path.push_back(path.back());
      ++path.back()[*axis];
      if (*axis > 0) --path.back()[*axis - 1];
      for (auto earlier = axes.begin(); earlier != axis; ++earlier) inversions += *earlier > *axis;
    }
    if (inversions % 2 != 0) std::swap(path[0], path[1]);
    tiles.push_back(path);
  } while (std::ranges::next_permutation(axes).found);
  return tiles;
}

}  // namespace

std::vector<int> small_cells(Cell cell, int degree) {
  std::map<Steps, int> place_of;
  for (int place = 0; const Steps& node : lattice_in_vtk_order(cell, degree)) place_of[node] = place++;
  std::vector<int> vertices;
  for (const std::vector<Steps>& tile : tiles_of(cell))
    for (const auto& [from, unused] : place_of) {
      std::vector<int> found;
      for (const Steps& step : tile) {
        const auto at = place_of.find({from[0] + step[0], from[1] + step[1], from[2] + step[2]});
        if (at != place_of.end()) found.push_back(at->second);
      }
      if (found.size() == tile.size()) vertices.insert(vertices.end(), found.begin(), found.end());
    }
  return vertices;
}

SampledGrid subdivided(SampledGrid grid) {
  const std::vector<int> places = small_cells(grid.cell, grid.degree);
  const std::size_t pieces = places.size() / num_vertices(grid.cell);
  std::vector<std::int64_t> cells;
  cells.reserve(grid.num_cells() * places.size());
  for (std::size_t first = 0; first < grid.cells.size(); first += grid.width())
    for (const int place : places) cells.push_back(grid.cells[first + place]);
  for (SampledGrid::Data& data : grid.cell_data) {
    std::vector<double> repeated;
    repeated.reserve(data.values.size() * pieces);
    for (auto row = data.values.begin(); row != data.values.end(); row += data.components)
      for (std::size_t piece = 0; piece < pieces; ++piece)
        repeated.insert(repeated.end(), row, row + data.components);
    data.values = std::move(repeated);
  }
  grid.cells = std::move(cells);
  grid.degree = 1;
  return grid;
}

}  // namespace weakform
