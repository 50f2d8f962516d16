#pragma once

#include <weakform/runtime/mesh/ancestry.hpp>

namespace weakform {

/// A point of the reference cell at which some child has a node.
struct NodeSite {
  /// The vertices of the edge, face or cell that it lies inside, each with its exact share in the point.
  std::vector<std::pair<int, double>> vertices = {};
  /// A nodal value there is that of node `nearest`, drawn towards each of the others by its weight. So a
  /// value that all of them have comes out exactly.
  int nearest = 0;
  std::vector<std::pair<int, double>> pulls = {};
  Vec3 point = {};
};

/// The sites of some placements. The first are the cell's own nodes, in their order.
class NodeSites {
 public:
  NodeSites(const Element& geometry, std::span<const ChildPlacement> placements);

  [[nodiscard]] Index size() const { return static_cast<Index>(sites_.size()); }
  const NodeSite& operator[](Index site) const { return sites_[site]; }
  /// For each node of a child.
  [[nodiscard]] std::span<const Index> of(const ChildCell& child) const {
    return {&of_placement_[Offset{child.placement} * width_], static_cast<std::size_t>(width_)};
  }

 private:
  int width_;
  std::vector<NodeSite> sites_;
  std::vector<Index> of_placement_;
};

}  // namespace weakform
