#include <weakform/runtime/refine/fine_seams.hpp>

#include <weakform/runtime/comm/halo.hpp>

namespace weakform {
namespace {

constexpr std::int64_t steps_mask = (1 << Seams::step_bits) - 1;

/// A fine node that lies between old nodes of the seams, or on one.
struct SeamNode {
  /// The vertex numbers of those, ascending and less the steps of the first, with their shares. Nodes that
  /// are joined have the same.
  std::array<std::pair<std::int64_t, double>, 4> between;
  std::int64_t number;
  std::int64_t steps;

  auto operator<=>(const SeamNode&) const = default;
};

/// On all ranks, and sorted.
std::vector<SeamNode> nodes_on_seams(const Mesh& coarse, const FineNodes& nodes) {
  const Seams& seams = *coarse.lineage().seams;
  const auto input = coarse.input_node_index();
  std::vector<SeamNode> own;
  const auto add = [&](std::int64_t number, std::span<const std::pair<Index, double>> shares) {
    const auto on_seam = [&](const auto& share) { return seams.numbers.contains(input[share.first]); };
    if (shares.size() > 4 || !std::ranges::all_of(shares, on_seam)) return;
    std::map<std::int64_t, double> sorted;
    for (const auto& [node, share] : shares) sorted[coarse.vertex_numbers()[node]] = share;
    SeamNode& node = own.emplace_back(SeamNode{{}, number, sorted.begin()->first & steps_mask});
    for (int k = 0; const auto& [vertex, share] : sorted) node.between.at(k++) = {vertex - node.steps, share};
  };
  for (Index node = 0; node < coarse.node_halo()->owned(); ++node)
    add(input[node], std::array{std::pair(node, 1.0)});
  nodes.for_each_new(add);

  std::vector<SeamNode> all;
  for (const auto& parcel : coarse.ranks().deliver(std::vector(coarse.ranks().size(), own)))
    all.insert(all.end(), parcel.begin(), parcel.end());
  std::ranges::sort(all);
  return all;
}

}  // namespace

std::shared_ptr<const Seams> fine_seams(const Mesh& coarse, const FineNodes& nodes) {
  const std::vector<SeamNode> all = nodes_on_seams(coarse, nodes);
  Seams seams;
  // A node and its image, for each number of steps between such.
  std::map<std::int64_t, std::array<std::int64_t, 2>> apart;
  for (auto lowest = all.begin(); lowest != all.end();) {
    const std::span joined(
        lowest, std::ranges::upper_bound(lowest, all.end(), lowest->between, {}, &SeamNode::between));
    for (const SeamNode& node : joined.first(joined.size() > 1 ? joined.size() : 0)) {
      seams.numbers[node.number] =
          lowest->number << Seams::step_bits | (Seams::no_steps + node.steps - lowest->steps);
      for (const SeamNode& image : joined)
        apart.try_emplace(image.steps - node.steps, std::array{node.number, image.number});
    }
    lowest += std::ssize(joined);
  }
  if (seams.numbers.empty()) return nullptr;

  // A submesh may lack its parent's examples, or all that a translation joins.
  const Seams& old = *coarse.lineage().seams;
  for (const auto& [from, to] : old.examples)
    if (const auto found = apart.find(old.number_of(to) - old.number_of(from)); found != apart.end())
      seams.examples.push_back(
          seams.numbers.contains(from) && seams.numbers.contains(to) ? std::array{from, to} : found->second);
  return std::make_shared<const Seams>(std::move(seams));
}

}  // namespace weakform
