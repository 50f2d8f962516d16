// Making a mesh on the nodes of another, and passing on its tags. All these functions are collective.
#pragma once

#include <weakform/runtime/mesh/lineage.hpp>

namespace weakform {

/// The cells that a rank is to own.
struct OwnCells {
  Cell cell;
  int nodes_per_cell;
  Unset<std::int64_t> numbers = {};
  /// By their input numbers in the source.
  Unset<std::int64_t> nodes = {};
  /// Those that it is to hold, even if they are beyond its layers of ghosts.
  std::vector<std::int64_t> wanted = {};

  /// One of the source's, with its nodes in the input's order.
  void add(const Mesh& source, Index cell, std::int64_t number);
};

Mesh mesh_on_nodes_of(const Mesh& source, OwnCells cells, std::shared_ptr<const Seams> seams);

/// The coordinates of the nodes with these input numbers, wherever they are.
Unset<double> points_of(const Mesh& source, std::span<const std::int64_t> nodes);

/// The input number in a new mesh of one of its source's cells, or of its facets if it is made of those; or
/// -1.
using NumberInOffspring = std::function<std::int64_t(Index)>;

/// Passes on one set of the source's cells or facets, unless the offspring has none of it.
void inherit_tag(const Mesh& source, int dimension, const Tag& set, const NumberInOffspring& number_of,
                 Mesh& offspring);
void inherit_tags(const Mesh& source, const NumberInOffspring& number_of, Mesh& offspring);

NumberInOffspring numbers_in_submesh(const Mesh& submesh);

/// These two lack the fields that Mesh::periodic and Mesh::submesh add.
Mesh join_sides(const Mesh& mesh, std::vector<Translation> translations);
Mesh take_submesh(const Mesh& parent, Entity taken, const std::vector<Tag>& tags);

}  // namespace weakform
