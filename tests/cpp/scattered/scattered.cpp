// Runs under mpirun. Every rank makes the same whole mesh, and hands in some of its cells.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/arrays.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/partition/scattered.hpp>
#include <weakform/runtime/partition/weights.hpp>

using namespace weakform;

namespace {

enum class Scatter : std::uint8_t { in_runs, in_turn, none_on_first, all_on_last };

/// The rank that each cell of the whole is given.
std::vector<int> scatter_and_partition(const Mesh& whole, Scatter how) {
  const Ranks ranks = Ranks::world();
  const int size = ranks.size();
  const auto holder = [&](Index cell) {
    const std::array holders{cell * size / whole.num_cells(), cell % size, 1 + cell % (size - 1), size - 1};
    return holders[static_cast<int>(how)];
  };
  StoredArrays piece{whole.cell(), whole.nodes_per_cell(), whole.gdim()};
  std::vector<Index> held;
  const Connectivity cells = connectivity_of(whole);
  for (Index cell = 0; cell < whole.num_cells(); ++cell) {
    if (holder(cell) != ranks.rank()) continue;
    held.push_back(cell);
    // Node numbers may pass 32 bits.
    for (const std::int64_t node : cells[cell]) piece.cells.push_back((node << 33) + node % 7);
  }
  const std::vector<int> owners = partition_scattered(ranks, piece.view());
  std::vector<double> all(whole.num_cells());
  for (std::size_t i = 0; i < owners.size(); ++i) all[held.at(i)] = 1 + owners[i];
  ranks.reduce(all, Reduction::sum);
  std::vector<int> rank_of_cell;
  for (const double owner : all) rank_of_cell.push_back(static_cast<int>(owner) - 1);
  return rank_of_cell;
}

/// Intervals that all start at the origin, or that do not touch.
Mesh rays(int count, bool joined) {
  std::vector<double> points;
  std::vector<std::int64_t> cells;
  for (int ray = 0; ray < count; ++ray) {
    points.insert(points.end(), {0, 0, std::cos(ray), std::sin(ray)});
    cells.insert(cells.end(), {joined ? 0 : 2 * ray, 2 * ray + 1});
  }
  return {points, 2, cells, 2, Cell::interval};
}

void check_balance(const std::vector<int>& rank_of_cell) {
  const int size = Ranks::world().size();
  std::vector<int> cells(size);
  for (const int rank : rank_of_cell) ++cells.at(rank);
  CHECK(std::ranges::max(cells) <= std::ceil(1.1 * static_cast<double>(rank_of_cell.size()) / size));
}

}  // namespace

TEST_CASE("scattered cells are cut about as well as a whole mesh") {
  REQUIRE(Ranks::world().distributed());
  const Alone alone;
  const Mesh whole = GENERATE(unstructured_cube(6), UnitSquareMesh(24, 24, Cell::quadrilateral),
                              UnitCubeMesh(4, 4, 4, Cell::hexahedron), UnitIntervalMesh(2));
  const WeightedGraph graph = dual_graph(whole);
  const double serial_cut =
      cut_weight(graph, partition_cells(whole, Ranks::world().nodes(), {EdgeWeights::uniform}));
  for (const Scatter how :
       {Scatter::in_runs, Scatter::in_turn, Scatter::none_on_first, Scatter::all_on_last}) {
    CAPTURE(whole.num_cells(), how);
    const std::vector<int> rank_of_cell = scatter_and_partition(whole, how);
    check_balance(rank_of_cell);
    CHECK(cut_weight(graph, rank_of_cell) <= 1.5 * serial_cut);
  }
}

TEST_CASE("scattered cells may branch, or not touch at all") {
  const Alone alone;
  const Mesh whole = rays(GENERATE(5, 600), GENERATE(true, false));
  for (const Scatter how : {Scatter::in_turn, Scatter::all_on_last})
    check_balance(scatter_and_partition(whole, how));
}
