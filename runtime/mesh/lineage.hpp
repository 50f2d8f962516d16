// What ties a mesh to the one that it was taken from, and to itself across periodic seams.
#pragma once

#include <optional>
#include <unordered_map>

#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// The nodes that a periodic mesh joins. Every rank knows them all.
struct Seams {
  /// A vertex number is the lowest input number among the joined nodes, followed by these bits, which count
  /// the steps from that node along the lattice. So a translation adds one amount to the numbers of all that
  /// it moves.
  static constexpr int step_bits = 12;
  static constexpr std::int64_t no_steps = 0x888;

  /// By input numbers.
  std::unordered_map<std::int64_t, std::int64_t> numbers;
  /// For each translation, the input numbers of a node and of its image.
  std::vector<std::array<std::int64_t, 2>> examples;

  [[nodiscard]] std::int64_t number_of(std::int64_t node) const {
    const auto found = numbers.find(node);
    return found == numbers.end() ? node << step_bits | no_steps : found->second;
  }
  [[nodiscard]] std::int64_t lowest_joined(std::int64_t node) const { return number_of(node) >> step_bits; }
};

struct Lineage {
  /// Null unless the mesh is periodic.
  std::shared_ptr<const Seams> seams;

  // Of a submesh.
  std::optional<Mesh> parent;
  /// Entity::cell, or else it has facets.
  Entity taken = Entity::cell;
  std::vector<Tag> tags;
  /// For each of the parent's cells or facets that this process holds, the submesh's cell, or -1.
  Unset<Index> cell_of;

  /// All ranks let go of each at the same time.
  std::vector<Mesh::Weak> submeshes;
  /// How often those, or theirs, have been marked.
  std::uint64_t marks_below = 0;
};

/// Finds the cells of a submesh from those of a mesh that it is a part of.
class CellsIn {
 public:
  CellsIn(const Mesh& part, const Mesh& whole);

  /// The part's cell that is this cell of the whole, or that is this facet of it; or -1.
  Index operator()(Index cell, int facet = 0) const {
    for (const auto& [cell_of, facet_of, facets_per_cell] : steps_)
      if (cell >= 0) cell = cell_of[facets_per_cell == 0 ? cell : facet_of[cell * facets_per_cell + facet]];
    return cell;
  }

 private:
  struct Step {
    std::span<const Index> cell_of, facet_of = {};
    Offset facets_per_cell = 0;
  };
  std::vector<Step> steps_;
};

/// Where each of `others` is among `vertices`, which are the same up to a periodic translation; or -1.
std::array<int, 4> match_vertices(const Mesh& mesh, std::span<const Index> vertices, const Mesh& other_mesh,
                                  std::span<const Index> others);

}  // namespace weakform
