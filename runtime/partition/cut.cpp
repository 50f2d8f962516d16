#include <weakform/runtime/partition/cut.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>

namespace weakform {
namespace {

constexpr double most_imbalance = 1.03;

/// Moves vertices across a bisection until side 0 has this size, each time the one that costs least.
void settle(const WeightedGraph& graph, std::span<int> side, Index first_size) {
  const auto excess = std::ranges::count(side, 0) - first_size;
  if (excess == 0) return;
  const int full = excess > 0 ? 0 : 1;
  std::vector<double> gain(graph.size());
  std::priority_queue<std::pair<double, Index>> best;
  for (Index vertex = 0; vertex < graph.size(); ++vertex) {
    if (side[vertex] != full) continue;
    for (const auto& [other, weight] : graph[vertex]) gain[vertex] += side[other] == full ? -weight : weight;
    best.emplace(gain[vertex], vertex);
  }
  // Gains only rise, so a vertex's latest entry comes out before its stale ones.
  for (auto left = std::abs(excess); left > 0;) {
    const Index vertex = best.top().second;
    best.pop();
    if (side[vertex] != full) continue;
    side[vertex] = 1 - full;
    --left;
    for (const auto& [other, weight] : graph[vertex])
      if (side[other] == full) best.emplace(gain[other] += 2 * weight, other);
  }
}

/// The graph of the vertices on one side, which keep their order.
WeightedGraph one_side(const WeightedGraph& graph, std::span<const int> side, int chosen) {
  std::vector<Index> number(graph.size());
  std::vector<Edge> edges;
  Index count = 0;
  for (Index vertex = 0; vertex < graph.size(); ++vertex) {
    if (side[vertex] != chosen) continue;
    number[vertex] = count++;
    for (const auto& [other, weight] : graph[vertex])
      if (other < vertex && side[other] == chosen) edges.push_back({number[other], number[vertex], weight});
  }
  return {count, edges};
}

bool is_even(std::span<const int> part, int parts) {
  std::vector<Index> sizes(parts);
  for (const int of_vertex : part) ++sizes[of_vertex];
  const auto [least, most] = std::ranges::minmax(sizes);
  return least > 0 && most <= most_imbalance * static_cast<double>(part.size()) / parts;
}

/// So many vertices, which are to be cut into so many parts.
struct Share {
  Index size;
  int parts;
};

std::vector<int> cut_shares(const WeightedGraph& graph, std::span<const Share> shares) {
  if (shares.size() == 1) return cut_evenly(graph, shares[0].parts);
  const std::array halves{shares.first(shares.size() / 2), shares.subspan(shares.size() / 2)};
  Share first{0, 0};
  for (const Share& share : halves[0]) first = {first.size + share.size, first.parts + share.parts};
  std::vector<int> side(graph.size());
  if (!graph.links().empty() && 0 < first.size && first.size < graph.size())
    side = metis_bisection(graph, first.size);
  settle(graph, side, first.size);

  std::vector<int> part(graph.size());
  for (const int chosen : {0, 1}) {
    const std::vector<int> within = cut_shares(one_side(graph, side, chosen), halves[chosen]);
    for (Index vertex = 0, next = 0; vertex < graph.size(); ++vertex)
      if (side[vertex] == chosen) part[vertex] = chosen * first.parts + within[next++];
  }
  return part;
}

}  // namespace

std::vector<int> cut_exactly(const WeightedGraph& graph, std::span<const Index> sizes) {
  std::vector<Share> shares;
  for (const Index size : sizes) shares.push_back({size, 1});
  return cut_shares(graph, shares);
}

std::vector<int> cut_in_groups(const WeightedGraph& graph, std::span<const int> parts_of_group) {
  const Offset parts = std::accumulate(parts_of_group.begin(), parts_of_group.end(), 0);
  const auto vertices_in = [&](Offset count) { return static_cast<Index>(graph.size() * count / parts); };
  std::vector<Share> shares;
  for (Offset before = 0; const int count : parts_of_group) {
    shares.push_back({vertices_in(before + count) - vertices_in(before), count});
    before += count;
  }
  return cut_shares(graph, shares);
}

std::vector<int> cut_evenly(const WeightedGraph& graph, int parts) {
  if (parts == 1 || graph.size() <= 1) return std::vector<int>(graph.size());
  if (graph.size() / parts >= fewest_for_k_way && !graph.links().empty())
    if (std::vector<int> part = metis_k_way(graph, parts); is_even(part, parts)) return part;
  const Index filled = std::min(graph.size(), parts);
  std::vector<Index> sizes(filled, graph.size() / filled);
  for (Index part = 0; part < graph.size() % filled; ++part) ++sizes[part];
  return cut_exactly(graph, sizes);
}

}  // namespace weakform
