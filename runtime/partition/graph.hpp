// Undirected graphs with weighted edges: of cells that share a facet, and of parts that share traffic.
#pragma once

#include <span>
#include <vector>

#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

struct Edge {
  Index first, second;
  double weight;
};

/// Each edge is listed at both of its ends.
class WeightedGraph {
 public:
  struct Link {
    Index vertex;
    double weight;
  };

  /// Edges between the same two vertices are summed, and loops are dropped.
  WeightedGraph(Index vertices, std::span<const Edge> edges);

  [[nodiscard]] Index size() const { return static_cast<Index>(starts_.size()) - 1; }
  /// The neighbours ascend.
  std::span<const Link> operator[](Index vertex) const {
    return {links_.data() + starts_[vertex], links_.data() + starts_[vertex + 1]};
  }
  /// Those of all vertices, end to end.
  [[nodiscard]] std::span<const Link> links() const { return links_; }
  /// Zero if there is no such edge.
  [[nodiscard]] double weight(Index first, Index second) const;

  template <class Map>
  void map_weights(Map map) {
    for (Link& link : links_) link.weight = map(link.weight);
  }

 private:
  std::vector<Offset> starts_;
  std::vector<Link> links_;
};

/// The weight of the edges whose ends are in different parts.
double cut_weight(const WeightedGraph& graph, std::span<const int> part);

/// The graph of the parts, in which an edge weighs the number of edges between its two parts.
WeightedGraph cut_edges_between(const WeightedGraph& graph, std::span<const int> part, int parts);

}  // namespace weakform
