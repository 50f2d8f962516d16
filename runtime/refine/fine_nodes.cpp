#include <weakform/runtime/refine/fine_nodes.hpp>

#include <ranges>

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/refine/input_order.hpp>

namespace weakform {

/// The same in every cell that has the node, and on every rank.
struct FineNodes::Key {
  /// The input numbers of the vertices that have a share in it, descending. Inside a hexahedron, which has
  /// too many, there is the cell's number instead, negated.
  std::array<std::int64_t, 4> vertices;
  std::array<double, 4> shares;

  auto operator<=>(const Key&) const = default;
};

FineNodes::FineNodes(const Mesh& mesh, const Subdivision& parts)
    : mesh_(mesh),
      parts_(parts),
      old_cells_(connectivity_of(mesh)),
      old_numbers_(mesh.input_node_index()),
      cell_numbers_(mesh.input_cell_index()),
      sites_(mesh.geometry(), parts.placements) {
  list_uses();
  Unset<Index> anchors(uses_.size());
  for_each_index(std::ssize(uses_), [&](Offset use) { anchors[use] = anchor_of(uses_[use]); });
  Groups groups = group_items(static_cast<Index>(uses_.size()), 1, mesh.num_nodes(),
                              [of_use = anchors.data()](Index use, int) { return of_use[use]; });
  const Unset<Index> counts = rank_within_anchors(groups);

  const Index owned = mesh.node_halo()->owned();
  const std::int64_t before = mesh.num_input_nodes();
  const Allotment runs =
      allot_in_input_order(mesh.ranks(), old_numbers_, before, std::span(counts).first(owned));
  total_ = before + runs.total;
  for_each_index(std::ssize(uses_),
                 [&](Offset use) { number_of_use_[use] += before + runs.first[anchors[use]]; });

  const RunningSum places(owned, [&](Offset anchor) { return counts[anchor]; });
  owned_.resize(places.total());
  Unset<std::int64_t> numbers(owned + places.total());
  places.for_each([&](Index anchor, Offset place) {
    numbers[anchor] = old_numbers_[anchor];
    for (const Index use : groups[anchor].first(counts[anchor])) {
      owned_[place] = use;
      numbers[owned + place++] = number_of_use_[use];
    }
  });
  shuffle_.emplace(mesh.ranks(), numbers, total_);
}

/// Calls `visit(cell, site, k)` for the k-th of the new nodes of each cell, from several threads.
template <class Visit>
void FineNodes::for_each_use(Visit visit) const {
  std::vector<Index> last_seen_in(sites_.size(), -1);
  const Index count = old_cells_.size(), width = old_cells_.width;
#pragma omp parallel for schedule(static) firstprivate(last_seen_in) if (count > worth_threads)
  for (Index cell = 0; cell < count; ++cell) {
    int k = 0;
    for (const ChildCell& child : parts_[cell])
      for (const Index site : sites_.of(child))
        if (site >= width && std::exchange(last_seen_in[site], cell) != cell) visit(cell, site, k++);
  }
}

void FineNodes::list_uses() {
  use_starts_ = filled<Index>(old_cells_.size() + 1, 0);
  for_each_use([&](Index cell, Index, int k) { use_starts_[cell] = k + 1; });
  const RunningSum sums(std::ssize(use_starts_), [&](Offset cell) { return use_starts_[cell]; });
  sums.for_each([&](Offset cell, Index first) { use_starts_[cell] = first; });
  uses_.resize(sums.total());
  for_each_use([&](Index cell, Index site, int k) { uses_[use_starts_[cell] + k] = {cell, site}; });
}

Index FineNodes::anchor_of(const Use& use) const {
  const auto nodes = old_cells_[use.cell];
  const auto& vertices = sites_[use.site].vertices;
  Index anchor = nodes[vertices[0].first];
  for (const auto& [vertex, share] : vertices)
    if (old_numbers_[nodes[vertex]] < old_numbers_[anchor]) anchor = nodes[vertex];
  return anchor;
}

FineNodes::Key FineNodes::key_of(const Use& use) const {
  const NodeSite& site = sites_[use.site];
  if (site.vertices.size() > 4)
    return {{-1 - cell_numbers_[use.cell]}, {site.point[0], site.point[1], site.point[2]}};
  Key key{};
  for (int taken = 0; const auto& [vertex, share] : site.vertices | std::views::reverse) {
    const std::int64_t number = old_numbers_[old_cells_[use.cell][vertex]];
    int k = taken++;
    for (; k > 0 && key.vertices[k - 1] < number; --k) {
      key.vertices[k] = key.vertices[k - 1];
      key.shares[k] = key.shares[k - 1];
    }
    key.vertices[k] = number;
    key.shares[k] = share;
  }
  return key;
}

Unset<Index> FineNodes::rank_within_anchors(Groups& groups) {
  struct Node {
    Key key;
    Index use;
    Index rank;
  };
  Unset<Index> counts(groups.size());
  number_of_use_.resize(uses_.size());
  std::vector<Node> nodes;
  std::vector<Index> sorted;
#pragma omp parallel for schedule(dynamic, 256) firstprivate(nodes, sorted) if (uses_.size() > worth_threads)
  for (Index anchor = 0; anchor < groups.size(); ++anchor) {
    nodes.clear();
    sorted.clear();
    for (const Index use : groups[anchor]) {
      const Key key = key_of(uses_[use]);
      auto place = std::ranges::partition_point(sorted, [&](Index node) { return nodes[node].key < key; });
      if (place == sorted.end() || nodes[*place].key != key) {
        place = sorted.insert(place, static_cast<Index>(nodes.size()));
        nodes.push_back({key, use, 0});
      }
      Index& chosen = nodes[*place].use;
      if (cell_numbers_[uses_[use].cell] < cell_numbers_[uses_[chosen].cell]) chosen = use;
      number_of_use_[use] = *place;
    }
    counts[anchor] = static_cast<Index>(nodes.size());
    for (Index rank = 0; rank < counts[anchor]; ++rank) nodes[sorted[rank]].rank = rank;
    for (const Index use : groups[anchor]) number_of_use_[use] = nodes[number_of_use_[use]].rank;
    for (const Node& node : nodes) groups.items[groups.starts[anchor] + node.rank] = node.use;
  }
  return counts;
}

Unset<std::int64_t> FineNodes::cells(std::span<const std::int64_t> first_rows) const {
  const Index owned = mesh_.layers().owned, width = old_cells_.width;
  Unset<std::int64_t> rows(Offset{parts_.starts[owned]} * width);
  std::vector<std::int64_t> number_at(sites_.size());
#pragma omp parallel for schedule(static) firstprivate(number_at) if (owned > worth_threads)
  for (Index cell = 0; cell < owned; ++cell) {
    for (int k = 0; k < width; ++k) number_at[k] = old_numbers_[old_cells_[cell][k]];
    for (Index use = use_starts_[cell]; use < use_starts_[cell + 1]; ++use)
      number_at[uses_[use].site] = number_of_use_[use];
    std::int64_t* out = &rows[first_rows[cell] * width];
    for (const ChildCell& child : parts_[cell])
      for (const Index site : sites_.of(child)) *out++ = number_at[site];
  }
  return rows;
}

void FineNodes::for_each_new(
    const std::function<void(std::int64_t, std::span<const std::pair<Index, double>>)>& visit) const {
  std::vector<std::pair<Index, double>> shares;
  for (const Index use : owned_) {
    shares.clear();
    for (const auto& [vertex, share] : sites_[uses_[use].site].vertices)
      shares.emplace_back(old_cells_[uses_[use].cell][vertex], share);
    visit(number_of_use_[use], shares);
  }
}

std::vector<double> FineNodes::extend(std::span<const double> values, int width, double absent) const {
  const Offset kept = Offset{mesh_.node_halo()->owned()} * width;
  std::vector<double> rows(kept + owned_.size() * width);
  std::copy_n(values.begin(), kept, rows.begin());
  for_each_index(std::ssize(owned_), [&](Offset i) {
    const NodeSite& site = sites_[uses_[owned_[i]].site];
    const auto nodes = old_cells_[uses_[owned_[i]].cell];
    for (int c = 0; c < width; ++c) {
      const double nearest = values[Offset{nodes[site.nearest]} * width + c];
      double shift = 0;
      for (const auto& [k, weight] : site.pulls)
        shift += weight * (values[Offset{nodes[k]} * width + c] - nearest);
      rows[kept + i * width + c] = nearest + shift;
    }
  });
  return shuffle_->to_share(rows, width, absent);
}

}  // namespace weakform
