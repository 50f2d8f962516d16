#pragma once

#include <weakform/runtime/io/output/sampled_grid.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// A mesh's tag, in terms of a grid. Each rank has a run of the rows, whose order no partition changes.
struct TagTable {
  int dimension;
  Tag tag;
  /// The other spellings of a number.
  std::vector<std::string> names;
  /// A row is the number of a cell, or the points around a facet. A facet has a row for each of its cells.
  int width;
  std::vector<std::int64_t> rows;
};

/// Collective. All the tags, for the grid that `sample(mesh)` gives, or for that grid `subdivided`.
std::vector<TagTable> tag_tables(const Mesh& mesh, const SampledGrid& grid);

}  // namespace weakform
