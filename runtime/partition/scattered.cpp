#include <weakform/runtime/partition/scattered.hpp>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/arrays.hpp>
#include <weakform/runtime/partition/cut.hpp>
#include <weakform/runtime/partition/placement.hpp>
#include <weakform/runtime/partition/weights.hpp>

namespace weakform {
namespace {

/// Set by the build, for this file alone.
constexpr bool has_petsc_cut = WEAKFORM_HAS_MPI;

/// A cell of this rank, and one that shares a facet with it.
struct Link {
  Index cell;
  Remote neighbour;

  auto operator<=>(const Link&) const = default;
};

/// A facet, by its ascending vertices, as one cell has it.
struct Side {
  std::array<std::int64_t, 4> vertices;
  Remote cell;

  auto operator<=>(const Side&) const = default;
};

/// Links the cells of equal sides, in the parcel of each one's rank. Returns the sides that have no equal.
std::vector<Side> join_sides(std::vector<Side> sides, std::vector<std::vector<Link>>& links) {
  std::ranges::sort(sides);
  std::vector<Side> single;
  for (std::size_t first = 0, end = 0; first < sides.size(); first = end) {
    while (end < sides.size() && sides[end].vertices == sides[first].vertices) ++end;
    if (end == first + 1) single.push_back(sides[first]);
    for (std::size_t i = first; i < end; ++i)
      for (std::size_t j = i + 1; j < std::min(end, i + 1 + reach_at_facet); ++j) {
        const Remote a = sides[i].cell, b = sides[j].cell;
        if (a == b) continue;
        links[a.rank].push_back({a.index, b});
        links[b.rank].push_back({b.index, a});
      }
  }
  return single;
}

template <class T>
std::vector<T> end_to_end(const std::vector<std::vector<T>>& parcels) {
  std::vector<T> all;
  for (const std::vector<T>& parcel : parcels) all.insert(all.end(), parcel.begin(), parcel.end());
  return all;
}

/// This rank's rows of the dual graph, ascending. A side that finds no equal here looks for one on the rank
/// that its lowest vertex names.
std::vector<Link> links_of(const Ranks& ranks, const MeshArrays& piece, Index count) {
  std::vector<Side> sides;
  for (Index cell = 0; cell < count; ++cell)
    for (const std::vector<int>& corners : reference_cell(piece.cell).facets()) {
      Side side{{}, {ranks.rank(), cell}};
      side.vertices.fill(std::numeric_limits<std::int64_t>::max());
      for (std::size_t k = 0; k < corners.size(); ++k)
        side.vertices[k] = piece.cells[Offset{cell} * piece.nodes_per_cell + corners[k]];
      std::ranges::sort(side.vertices);
      sides.push_back(side);
    }

  std::vector<std::vector<Link>> links(ranks.size());
  std::vector<std::vector<Side>> unmatched(ranks.size());
  for (const Side& side : join_sides(std::move(sides), links))
    unmatched[static_cast<std::uint64_t>(side.vertices[0]) % unmatched.size()].push_back(side);
  join_sides(end_to_end(ranks.deliver(std::move(unmatched))), links);

  std::vector<Link> ours = end_to_end(ranks.deliver(std::move(links)));
  std::ranges::sort(ours);
  ours.erase(std::ranges::unique(ours).begin(), ours.end());
  return ours;
}

/// What `decide` makes of all ranks' edges, on the first rank, is given to all.
template <class Decide>
std::vector<int> decide_on_first(const Ranks& ranks, Index vertices, std::vector<Edge> ours, Decide decide) {
  std::vector<std::vector<Edge>> parcels(ranks.size());
  parcels[0] = std::move(ours);
  const std::vector<Edge> all = end_to_end(ranks.deliver(std::move(parcels)));
  std::vector<int> result;
  ranks.together([&] {
    if (ranks.rank() == 0) result = decide(WeightedGraph(vertices, all));
  });
  return ranks.broadcast(std::move(result));
}

/// `before` has the number of cells on the ranks below each.
std::vector<int> cut(const Ranks& ranks, std::span<const Link> links, std::span<const Index> before) {
  const Index first = before[ranks.rank()], end = before[ranks.rank() + 1], total = before.back();
  const auto number_of = [&](const Remote& cell) { return before[cell.rank] + cell.index; };
  if constexpr (has_petsc_cut) {
    if (total / ranks.size() >= fewest_for_k_way) {
      std::vector<Index> starts(end - first + 1), neighbours;
      for (const Link& link : links) {
        ++starts[link.cell + 1];
        neighbours.push_back(number_of(link.neighbour));
      }
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      return petsc_cut(std::move(starts), std::move(neighbours), ranks.size());
    }
  }
  std::vector<Edge> edges;
  for (const Link& link : links) edges.push_back({first + link.cell, number_of(link.neighbour), 1});
  const std::vector<int> all =
      decide_on_first(ranks, total, std::move(edges), [&](const WeightedGraph& graph) {
        if (has_metis()) return cut_evenly(graph, ranks.size());
        std::vector<int> runs(total);
        for (Offset cell = 0; cell < total; ++cell)
          runs[cell] = static_cast<int>(cell * ranks.size() / total);
        return runs;
      });
  return {all.begin() + first, all.begin() + end};
}

/// This rank's share of the counts of edges between parts. Each edge is counted where its higher part is.
std::vector<Edge> traffic_of(const Ranks& ranks, std::span<const Link> links, std::span<const int> part) {
  struct Neighbour {
    Index of_cell;
    int part;
  };
  std::vector<std::vector<Neighbour>> news(ranks.size());
  for (const auto& [cell, neighbour] : links)
    if (neighbour.rank != ranks.rank() || part[neighbour.index] != part[cell])
      news[neighbour.rank].push_back({neighbour.index, part[cell]});
  std::map<std::pair<int, int>, double> counts;
  for (const Neighbour& neighbour : end_to_end(ranks.deliver(std::move(news))))
    if (neighbour.part < part[neighbour.of_cell]) ++counts[{neighbour.part, part[neighbour.of_cell]}];
  std::vector<Edge> edges;
  for (const auto& [parts, count] : counts) edges.push_back({parts.first, parts.second, count});
  return edges;
}

}  // namespace

std::vector<int> partition_scattered(const Ranks& ranks, const MeshArrays& piece) {
  const auto count = static_cast<Index>(piece.cells.size() / piece.nodes_per_cell);
  if (!ranks.distributed()) return std::vector<int>(count);
  std::vector<Index> before{0};
  for (const Index on_rank : ranks.gather(count)) {
    if (on_rank > std::numeric_limits<Index>::max() - before.back())
      throw MeshError("a mesh of more than ", std::numeric_limits<Index>::max(),
                      " cells is too large for the 32-bit indices of PETSc's partitioner.");
    before.push_back(before.back() + on_rank);
  }

  const std::vector<Link> links = links_of(ranks, piece, count);
  std::vector<int> part = cut(ranks, links, before);
  const std::vector<int> rank_of_part =
      decide_on_first(ranks, ranks.size(), traffic_of(ranks, links, part),
                      [&](const WeightedGraph& traffic) { return place_parts(traffic, ranks.nodes()); });
  for (int& of_cell : part) of_cell = rank_of_part[of_cell];
  return part;
}

}  // namespace weakform
