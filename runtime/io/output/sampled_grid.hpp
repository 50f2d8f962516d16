#pragma once

#include <string>

#include <weakform/runtime/mesh/connectivity.hpp>

namespace weakform {

/// Lagrange cells with values, as a viewer understands them. Each rank has a run of the points and a run of
/// the cells.
struct SampledGrid {
  struct Data {
    std::string name;
    int components;
    std::vector<double> values;
  };

  Cell cell;
  int degree;
  /// Three coordinates for each.
  std::vector<double> points = {};
  /// The points of each cell, in VTK's order, and counted over all ranks.
  std::vector<std::int64_t> cells = {};
  std::vector<Data> point_data = {};
  std::vector<Data> cell_data = {};

  [[nodiscard]] int width() const { return num_lagrange_nodes(cell, degree); }
  [[nodiscard]] std::int64_t num_points() const { return std::ssize(points) / 3; }
  [[nodiscard]] std::int64_t num_cells() const { return std::ssize(cells) / width(); }
};

/// The vertices of the cells of degree 1 that tile a cell, as places among its nodes.
std::vector<int> small_cells(Cell cell, int degree);

/// The same points, with each cell cut into cells of degree 1 between them.
SampledGrid subdivided(SampledGrid grid);

}  // namespace weakform
