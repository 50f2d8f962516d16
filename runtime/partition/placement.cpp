#include <weakform/runtime/partition/placement.hpp>

#include <algorithm>
#include <map>

#include <weakform/runtime/partition/cut.hpp>

namespace weakform {
namespace {

/// Parts on nodes, which trade places for as long as that takes traffic off the network.
class Swaps {
 public:
  Swaps(const WeightedGraph& traffic, std::vector<int> node_of_part, std::size_t nodes)
      : traffic_(traffic), node_of_(std::move(node_of_part)), parts_on_(nodes) {
    for (Index part = 0; part < traffic.size(); ++part) parts_on_[node_of_[part]].push_back(part);
  }

  std::vector<int> improved() && {
    constexpr int most_sweeps = 20;
    for (int sweep = 0, swaps = 1; swaps > 0 && sweep < most_sweeps; ++sweep) {
      swaps = 0;
      for (Index part = 0; part < traffic_.size(); ++part) swaps += swap_with_best(part) ? 1 : 0;
    }
    return std::move(node_of_);
  }

 private:
  /// How much less would cross between nodes if this part alone went to that one.
  [[nodiscard]] double gain(Index part, int node) const {
    double sum = 0;
    for (const auto& [other, weight] : traffic_[part])
      sum += node_of_[other] == node ? weight : node_of_[other] == node_of_[part] ? -weight : 0;
    return sum;
  }

  /// A swap that gains does so for one of its two parts at least, so only a part that gains looks for one.
  bool swap_with_best(Index part) {
    const int home = node_of_[part];
    std::vector<int> nearby;
    for (const auto& link : traffic_[part])
      if (node_of_[link.vertex] != home) nearby.push_back(node_of_[link.vertex]);
    std::ranges::sort(nearby);
    nearby.erase(std::ranges::unique(nearby).begin(), nearby.end());

    Index* partner = nullptr;
    double best = 0;
    for (const int node : nearby) {
      const double own = gain(part, node);
      if (own <= 0) continue;
      for (Index& other : parts_on_[node]) {
        const double both = own + gain(other, home) - 2 * traffic_.weight(part, other);
        if (both > best) best = both, partner = &other;
      }
    }
    if (partner == nullptr) return false;
    std::swap(node_of_[part], node_of_[*partner]);
    std::swap(*std::ranges::find(parts_on_[home], part), *partner);
    return true;
  }

  const WeightedGraph& traffic_;
  std::vector<int> node_of_;
  std::vector<std::vector<Index>> parts_on_;
};

/// The ranks of each node, in the order in which the ranks first show the nodes.
std::vector<std::vector<int>> ranks_on_nodes(std::span<const int> node_of_rank) {
  std::map<int, std::size_t> number_of_node;
  std::vector<std::vector<int>> ranks_on;
  for (int rank = 0; rank < std::ssize(node_of_rank); ++rank) {
    const auto [entry, is_new] = number_of_node.emplace(node_of_rank[rank], ranks_on.size());
    if (is_new) ranks_on.emplace_back();
    ranks_on[entry->second].push_back(rank);
  }
  return ranks_on;
}

}  // namespace

std::vector<int> sizes_of_nodes(std::span<const int> node_of_rank) {
  std::vector<int> sizes;
  for (const std::vector<int>& ranks : ranks_on_nodes(node_of_rank))
    sizes.push_back(static_cast<int>(ranks.size()));
  return sizes;
}

std::vector<int> place_parts(const WeightedGraph& traffic, std::span<const int> node_of_rank) {
  const std::vector<std::vector<int>> ranks_on = ranks_on_nodes(node_of_rank);
  const std::vector<int> sizes = sizes_of_nodes(node_of_rank);
  std::vector<int> as_given(node_of_rank.size());
  std::vector<int> in_runs;
  for (int node = 0; node < std::ssize(ranks_on); ++node)
    for (const int rank : ranks_on[node]) {
      as_given[rank] = node;
      in_runs.push_back(node);
    }

  std::vector<int> node_of_part = Swaps(traffic, as_given, sizes.size()).improved();
  const auto consider = [&](std::vector<int> start) {
    std::vector<int> candidate = Swaps(traffic, std::move(start), sizes.size()).improved();
    if (cut_weight(traffic, candidate) < cut_weight(traffic, node_of_part))
      node_of_part = std::move(candidate);
  };
  // Partitioners give near parts near numbers, which a launcher that deals ranks out in turn would undo.
  if (in_runs != as_given) consider(in_runs);
  if (has_metis() && sizes.size() < node_of_rank.size()) consider(cut_exactly(traffic, sizes));

  std::vector<std::size_t> taken(sizes.size());
  std::vector<int> rank_of_part;
  for (const int node : node_of_part) rank_of_part.push_back(ranks_on[node][taken[node]++]);
  return rank_of_part;
}

}  // namespace weakform
