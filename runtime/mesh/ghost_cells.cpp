// Takes the cells of a MeshPiece to their owners, and copies of them to the ranks that need ghosts.
#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/mesh/connectivity.hpp>
#include <weakform/runtime/mesh/distribute.hpp>

namespace weakform {
namespace {

using Numbers = std::vector<std::int64_t>;

/// Cells on their way: for each rank, rows of a cell's number, its owner and its nodes.
class Parcels {
 public:
  explicit Parcels(const Ranks& ranks) : ranks_(ranks), rows_(ranks.size()) {}

  void add(const MeshPiece& from, std::size_t cell, int to) {
    const auto nodes = std::span(from.cells).subspan(cell * from.nodes_per_cell, from.nodes_per_cell);
    rows_[to].insert(rows_[to].end(), {from.cell_numbers[cell], from.owners[cell]});
    rows_[to].insert(rows_[to].end(), nodes.begin(), nodes.end());
  }

  /// Appends those for this rank to its piece.
  void deliver(MeshPiece& to) {
    for (const Numbers& rows : ranks_.deliver(std::move(rows_)))
      for (auto row = rows.begin(); row != rows.end(); row += 2 + to.nodes_per_cell) {
        to.cell_numbers.push_back(row[0]);
        to.owners.push_back(static_cast<int>(row[1]));
        to.cells.insert(to.cells.end(), row + 2, row + 2 + to.nodes_per_cell);
      }
  }

 private:
  Ranks ranks_;
  std::vector<Numbers> rows_;
};

Numbers distinct(Numbers numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

/// The place of each number among these, which ascend.
Numbers places_among(std::span<const std::int64_t> all, std::span<const std::int64_t> numbers) {
  Numbers places(numbers.size());
  for_each_index(std::ssize(numbers),
                 [&](Offset i) { places[i] = std::ranges::lower_bound(all, numbers[i]) - all.begin(); });
  return places;
}

/// The ranks that hold each of the nodes that are `wanted`, ascending.
Found<int> holders(const Ranks& ranks, std::span<const std::int64_t> held,
                   std::span<const std::int64_t> wanted) {
  std::vector<Posting<int>> postings;
  postings.reserve(held.size());
  for (const std::int64_t node : held) postings.push_back({node, ranks.rank()});
  return look_up(ranks, postings, wanted);
}

/// The other ranks that hold all the vertices of one of these entities of a cell.
void find_neighbours(const Found<int>& holders, std::span<const std::int64_t> nodes,
                     const std::vector<std::vector<int>>& entities, int rank, std::vector<int>& found) {
  found.clear();
  for (const std::vector<int>& vertices : entities)
    for (const int other : holders[nodes[vertices[0]]]) {
      const auto holds = [&](int vertex) {
        return std::ranges::binary_search(holders[nodes[vertex]], other);
      };
      if (other != rank && std::ranges::count(found, other) == 0 && std::ranges::all_of(vertices, holds))
        found.push_back(other);
    }
}

/// Adds both layers of ghosts to a piece that has this rank's own cells, and gives the nodes of all.
Numbers add_ghosts(const Ranks& ranks, MeshPiece& piece) {
  const std::size_t owned = piece.cell_numbers.size(), width = piece.nodes_per_cell;
  const Numbers own_nodes = distinct(piece.cells);
  const Numbers own_cells = places_among(own_nodes, piece.cells);
  const auto all_nodes = [&] {
    Numbers nodes(piece.cells.begin() + std::ssize(own_cells), piece.cells.end());
    nodes.insert(nodes.end(), own_nodes.begin(), own_nodes.end());
    return distinct(std::move(nodes));
  };
  const ReferenceCell& reference = reference_cell(piece.cell);
  std::vector<int> by_vertex, by_facet;

  const Found<int> sharing = holders(ranks, own_nodes, own_nodes);
  Parcels first(ranks);
  for (std::size_t cell = 0; cell < owned; ++cell) {
    find_neighbours(sharing, {&own_cells[cell * width], width}, reference.entities[0], ranks.rank(),
                    by_vertex);
    for (const int to : by_vertex) first.add(piece, cell, to);
  }
  first.deliver(piece);

  const Found<int> seeing = holders(ranks, all_nodes(), own_nodes);
  Parcels second(ranks);
  for (std::size_t cell = 0; cell < owned; ++cell) {
    const std::span nodes(&own_cells[cell * width], width);
    find_neighbours(seeing, nodes, reference.facets(), ranks.rank(), by_facet);
    if (by_facet.empty()) continue;
    find_neighbours(sharing, nodes, reference.entities[0], ranks.rank(), by_vertex);
    for (const int to : by_facet)
      if (std::ranges::count(by_vertex, to) == 0) second.add(piece, cell, to);
  }
  second.deliver(piece);
  return all_nodes();
}

std::vector<double> fetch_points(const Ranks& ranks, const MeshPiece& from,
                                 std::span<const std::int64_t> nodes) {
  std::vector<Posting<std::array<double, 3>>> postings(from.node_numbers.size());
  for (std::size_t i = 0; i < postings.size(); ++i) {
    postings[i].key = from.node_numbers[i];
    std::copy_n(&from.points[i * from.gdim], from.gdim, postings[i].value.begin());
  }
  const auto found = look_up(ranks, postings, nodes);
  std::vector<double> points(nodes.size() * from.gdim);
  ranks.together([&] {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (found[i].empty()) throw MeshError("a cell has node ", nodes[i], ", but there is no such point");
      std::copy_n(found[i][0].begin(), from.gdim, &points[i * from.gdim]);
    }
  });
  return points;
}

}  // namespace

Mesh distribute(const Ranks& ranks, MeshPiece piece, Ordering ordering) {
  const Activity timed("distribute mesh");
  MeshPiece held{piece.cell, piece.nodes_per_cell, piece.gdim, piece.num_input_nodes};
  Parcels to_owners(ranks);
  for (std::size_t cell = 0; cell < piece.owners.size(); ++cell)
    to_owners.add(piece, cell, piece.owners[cell]);
  piece.cells = {};
  to_owners.deliver(held);

  held.node_numbers = add_ghosts(ranks, held);
  held.points = fetch_points(ranks, piece, held.node_numbers);
  held.cells = places_among(held.node_numbers, held.cells);
  return {ranks, held, ordering};
}

}  // namespace weakform
