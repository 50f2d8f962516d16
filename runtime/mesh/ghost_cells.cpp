// Takes scattered cells to their owners, and copies of them to the ranks that need ghosts.
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/mesh/connectivity.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/mesh/lineage.hpp>

namespace weakform {
namespace {

/// The sums of the counts of the ranks below each, and then of all.
std::vector<std::int64_t> starts_of_runs(const Ranks& ranks, std::int64_t count) {
  std::vector<std::int64_t> starts{0};
  for (const std::int64_t on_rank : ranks.gather(count)) starts.push_back(starts.back() + on_rank);
  return starts;
}

/// A piece with this rank's own cells, and no points yet. The numbers of nodes travel as `Number`s.
template <class Number>
MeshPiece receive_own_cells(const Ranks& ranks, const ScatteredMesh& input) {
  const MeshArrays& arrays = input.arrays;
  const int width = arrays.nodes_per_cell;
  const std::int64_t first = starts_of_runs(ranks, arrays.num_cells())[ranks.rank()];
  const Routes routes(ranks, arrays.num_cells(), [&](Offset cell) { return input.owners[cell]; });

  MeshPiece piece{arrays.cell, width, arrays.gdim};
  piece.cell_numbers = routes.send([&](Offset cell) -> std::int64_t {
    return input.cell_numbers.empty() ? first + cell : input.cell_numbers[cell];
  });
  const auto nodes = routes.send_rows<Number>(width, [&](Offset cell, Number* row) {
    for (int k = 0; k < width; ++k) row[k] = static_cast<Number>(arrays.cells[cell * width + k]);
  });
  ranks.together([&] { require_indexable(static_cast<double>(piece.cell_numbers.size()), width); });
  Compacted compacted = compact(nodes, nodes.size() / 2);
  piece.node_numbers = std::move(compacted.distinct);
  piece.cells = std::move(compacted.places);
  return piece;
}

/// Adds both layers of ghosts to a piece that has a rank's own cells.
class GhostLayers {
 public:
  GhostLayers(const Ranks& ranks, MeshPiece& piece)
      : ranks_(ranks), piece_(piece), own_{piece.cells, piece.nodes_per_cell, piece.cell} {}

  void add(std::span<const std::int64_t> wanted) && {
    const ReferenceCell& reference = reference_cell(piece_.cell);
    const Found<int> sharing = holders_among(piece_.node_numbers);
    send_copies(sharing, [&](Index cell) { return neighbours(sharing, cell, reference.entities[0]); });

    // The nodes of a rank's ghosts include all that it shares.
    const Found<int> seeing = holders_among(compact(ghost_nodes_).distinct);
    send_copies(seeing, [&](Index cell) {
      std::vector<int> ranks = neighbours(seeing, cell, reference.facets());
      if (!ranks.empty())
        for (const int has_it : neighbours(sharing, cell, reference.entities[0])) std::erase(ranks, has_it);
      return ranks;
    });
    if (ranks_.any(!wanted.empty())) fetch_missing(wanted);
    merge_nodes();
  }

 private:
  void fetch_missing(std::span<const std::int64_t> wanted) {
    Unset<std::int64_t> held = piece_.cell_numbers;
    std::ranges::sort(held);
    std::vector<std::int64_t> missing;
    std::ranges::copy_if(wanted, std::back_inserter(missing),
                         [&](std::int64_t number) { return !std::ranges::binary_search(held, number); });
    std::vector<Posting<Remote>> own;
    for (Index cell = 0; cell < own_.size(); ++cell)
      own.push_back({piece_.cell_numbers[cell], {ranks_.rank(), cell}});
    const std::vector<Remote> places = look_up(ranks_, own, missing).values;
    const Routes routes(ranks_, std::ssize(places), [&](Offset i) { return places[i].rank; });
    Unset<std::int64_t> rows;
    for (const Index cell : routes.send([&](Offset i) { return places[i].index; }))
      for (const Index node : own_[cell]) rows.push_back(piece_.node_numbers[node]);
    std::ranges::copy(routes.answer(std::move(rows), own_.width), std::back_inserter(ghost_nodes_));
    std::ranges::copy(places, std::back_inserter(piece_.ghosts));
    std::ranges::copy(missing, std::back_inserter(piece_.cell_numbers));
  }

  /// Nodes that a seam joins count as one.
  [[nodiscard]] Unset<std::int64_t> keys_of(std::span<const std::int64_t> nodes) const {
    Unset<std::int64_t> keys(nodes.begin(), nodes.end());
    for (std::int64_t& key : keys) key = piece_.seams ? piece_.seams->lowest_joined(key) : key;
    return keys;
  }

  /// For each node of this rank's own cells, the ranks that have it among their `held` ones, ascending.
  [[nodiscard]] Found<int> holders_among(std::span<const std::int64_t> held) const {
    std::vector<Posting<int>> postings;
    postings.reserve(held.size());
    for (const std::int64_t key : keys_of(held)) postings.push_back({key, ranks_.rank()});
    return look_up(ranks_, postings, keys_of(piece_.node_numbers));
  }

  /// The other ranks that hold all the vertices of one of these entities of a cell.
  [[nodiscard]] std::vector<int> neighbours(const Found<int>& holders, Index cell,
                                            const std::vector<std::vector<int>>& entities) const {
    const auto nodes = own_[cell];
    std::vector<int> found;
    for (const std::vector<int>& vertices : entities)
      for (const int other : holders[nodes[vertices[0]]]) {
        const auto holds = [&](int vertex) {
          return std::ranges::binary_search(holders[nodes[vertex]], other);
        };
        if (other != ranks_.rank() && std::ranges::count(found, other) == 0 &&
            std::ranges::all_of(vertices, holds))
          found.push_back(other);
      }
    return found;
  }

  /// Sends each cell with a node that another rank holds to its `receivers`, and takes in what comes.
  template <class Receivers>
  void send_copies(const Found<int>& holders, Receivers receivers) {
    std::vector<std::uint8_t> held_elsewhere(piece_.node_numbers.size());
    for (std::size_t node = 0; node < held_elsewhere.size(); ++node)
      held_elsewhere[node] =
          std::ranges::any_of(holders[node], [&](int rank) { return rank != ranks_.rank(); });

    // A row has the cell's place in this piece, its number and the numbers of its nodes.
    std::vector<std::vector<std::int64_t>> parcels(ranks_.size());
    for (Index cell = 0, count = own_.size(); cell < count; ++cell) {
      int at_rim = 0;
      for (const Index node : own_[cell]) at_rim |= held_elsewhere[node];
      if (at_rim == 0) continue;
      for (const int to : receivers(cell)) {
        parcels[to].insert(parcels[to].end(), {cell, piece_.cell_numbers[cell]});
        for (const Index node : own_[cell]) parcels[to].push_back(piece_.node_numbers[node]);
      }
    }
    parcels = ranks_.deliver(std::move(parcels));
    for (int owner = 0; owner < ranks_.size(); ++owner)
      for (auto row = parcels[owner].begin(); row != parcels[owner].end(); row += 2 + own_.width) {
        piece_.ghosts.push_back({owner, static_cast<Index>(row[0])});
        piece_.cell_numbers.push_back(row[1]);
        ghost_nodes_.insert(ghost_nodes_.end(), row + 2, row + 2 + own_.width);
      }
  }

  void merge_nodes() {
    const Offset listed = std::ssize(ghost_nodes_);
    ghost_nodes_.insert(ghost_nodes_.end(), piece_.node_numbers.begin(), piece_.node_numbers.end());
    Compacted all = compact(ghost_nodes_);
    for_each_index(std::ssize(piece_.cells),
                   [&](Offset i) { piece_.cells[i] = all.places[listed + piece_.cells[i]]; });
    piece_.cells.insert(piece_.cells.end(), all.places.begin(), all.places.begin() + listed);
    piece_.node_numbers = std::move(all.distinct);
  }

  Ranks ranks_;
  MeshPiece& piece_;
  Connectivity own_;
  /// The input numbers of the nodes of each ghost.
  std::vector<std::int64_t> ghost_nodes_;
};

/// `starts` has the number of each rank's first point.
void fetch_points(const Ranks& ranks, const MeshArrays& from, std::span<const std::int64_t> starts,
                  MeshPiece& piece) {
  const Routes routes(ranks, std::ssize(piece.node_numbers), [&](Offset node) {
    return static_cast<int>(std::ranges::upper_bound(starts, piece.node_numbers[node]) - starts.begin() - 1);
  });
  const auto wanted = routes.send([&](Offset node) { return piece.node_numbers[node]; });
  const int gdim = from.gdim;
  Unset<double> points(wanted.size() * gdim);
  for_each_index(std::ssize(wanted), [&, first = starts[ranks.rank()]](Offset i) {
    for (int axis = 0; axis < gdim; ++axis)
      points[i * gdim + axis] = from.points[(wanted[i] - first) * gdim + axis];
  });
  piece.points = routes.answer(std::move(points), gdim);
}

}  // namespace

void add_ghosts(const Ranks& ranks, MeshPiece& piece, std::span<const std::int64_t> wanted) {
  GhostLayers(ranks, piece).add(wanted);
}

Mesh distribute(const Ranks& ranks, const ScatteredMesh& input, Ordering ordering) {
  const Activity timed("distribute mesh");
  const std::vector<std::int64_t> starts = starts_of_runs(ranks, input.arrays.num_points());
  MeshPiece piece = std::in_range<Index>(starts.back()) ? receive_own_cells<Index>(ranks, input)
                                                        : receive_own_cells<std::int64_t>(ranks, input);
  piece.num_input_nodes = starts.back();
  add_ghosts(ranks, piece);
  fetch_points(ranks, input.arrays, starts, piece);
  return {ranks, piece, ordering};
}

}  // namespace weakform
