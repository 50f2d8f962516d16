#include <weakform/runtime/partition/graph.hpp>

#include <algorithm>
#include <numeric>

namespace weakform {

WeightedGraph::WeightedGraph(Index vertices, std::span<const Edge> edges)
    : starts_(vertices + Offset{1}), links_(2 * edges.size()) {
  for (const Edge& edge : edges) ++starts_[edge.first], ++starts_[edge.second];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (const Edge& edge : edges) {
    links_[--starts_[edge.first]] = {edge.second, edge.weight};
    links_[--starts_[edge.second]] = {edge.first, edge.weight};
  }

  Offset kept = 0;
  for (Index vertex = 0; vertex < vertices; ++vertex) {
    const std::span row(links_.data() + starts_[vertex], links_.data() + starts_[vertex + 1]);
    // Both ends sum an edge's repeats in the same order, and so get the same bits.
    std::ranges::sort(row, {}, [](const Link& link) { return std::pair(link.vertex, link.weight); });
    starts_[vertex] = kept;
    for (const Link link : row) {
      if (kept > starts_[vertex] && links_[kept - 1].vertex == link.vertex)
        links_[kept - 1].weight += link.weight;
      else if (link.vertex != vertex)
        links_[kept++] = link;
    }
  }
  starts_.back() = kept;
  links_.resize(kept);
}

double WeightedGraph::weight(Index first, Index second) const {
  const std::span<const Link> row = (*this)[first];
  const auto found = std::ranges::lower_bound(row, second, {}, &Link::vertex);
  return found != row.end() && found->vertex == second ? found->weight : 0;
}

double cut_weight(const WeightedGraph& graph, std::span<const int> part) {
  double sum = 0;
  for (Index vertex = 0; vertex < graph.size(); ++vertex)
    for (const auto& [other, weight] : graph[vertex])
      if (part[vertex] < part[other]) sum += weight;
  return sum;
}

WeightedGraph cut_edges_between(const WeightedGraph& graph, std::span<const int> part, int parts) {
  std::vector<Edge> edges;
  for (Index vertex = 0; vertex < graph.size(); ++vertex)
    for (const auto& link : graph[vertex])
      if (part[vertex] < part[link.vertex]) edges.push_back({part[vertex], part[link.vertex], 1});
  return {parts, edges};
}

}  // namespace weakform
