#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/partition/cut.hpp>
#include <weakform/runtime/partition/placement.hpp>
#include <weakform/runtime/partition/weights.hpp>

using namespace weakform;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using enum Cell;

namespace {

using Numbers = std::vector<std::int64_t>;

Mesh mesh_of(const std::vector<double>& points, int gdim, const Numbers& cells, Cell cell) {
  return {points, gdim, cells, num_vertices(cell), cell, Ordering::input};
}

std::vector<int> one_node(int ranks) { return std::vector<int>(ranks); }

void require_balance(const std::vector<int>& part, int parts) {
  std::vector<int> sizes(parts);
  for (const int of_cell : part) ++sizes.at(of_cell);
  const double share = static_cast<double>(part.size()) / parts;
  REQUIRE(std::ranges::max(sizes) <= std::ceil(1.03 * share));
  REQUIRE(std::ranges::count(sizes, 0) == std::max<Offset>(0, parts - std::ssize(part)));
}

/// Intervals that all start at the origin.
Mesh star(int rays) {
  std::vector<double> points{0, 0};
  Numbers cells;
  for (int ray = 1; ray <= rays; ++ray) {
    points.insert(points.end(), {std::cos(ray), std::sin(ray)});
    cells.insert(cells.end(), {0, ray});
  }
  return mesh_of(points, 2, cells, interval);
}

/// Chains of intervals with these lengths, which do not touch.
Mesh chains(const std::vector<int>& lengths) {
  std::vector<double> points;
  Numbers cells;
  for (const int length : lengths)
    for (int k = 0; k <= length; ++k) {
      if (k > 0) cells.insert(cells.end(), {std::ssize(points) - 1, std::ssize(points)});
      points.push_back(static_cast<double>(points.size()));
    }
  return mesh_of(points, 1, cells, interval);
}

template <class Value>
CellCoefficient sampled(const Mesh& mesh, Value value) {
  CellCoefficient coefficient;
  for (Index cell = 0; cell < mesh.num_cells(); ++cell)
    coefficient.values.push_back(value(CellVertices(mesh).centre(cell)));
  return coefficient;
}

double between_nodes(const WeightedGraph& traffic, std::vector<int> rank_of_part,
                     const std::vector<int>& node_of_rank) {
  for (int& rank : rank_of_part) rank = node_of_rank[rank];
  return cut_weight(traffic, rank_of_part);
}

}  // namespace

TEST_CASE("parts are balanced and the same every time, on any mesh and any number of ranks") {
  const Mesh mesh = GENERATE(UnitIntervalMesh(1), UnitSquareMesh(2, 1), UnitSquareMesh(30, 30),
                             UnitCubeMesh(3, 3, 3, hexahedron), unstructured_cube(5), star(5), star(700),
                             chains({500, 1, 1, 230, 7}), chains(std::vector(400, 1)));
  const Partitioning how{GENERATE(EdgeWeights::none, EdgeWeights::uniform)};
  for (const int ranks : {1, 2, 3, 7, 26, 27, 64}) {
    CAPTURE(mesh.num_cells(), ranks);
    std::vector<int> node_of_rank(ranks);
    for (int rank = 0; rank < ranks; ++rank) node_of_rank[rank] = rank / 4;
    const std::vector<int> part = partition_cells(mesh, node_of_rank, how);
    require_balance(part, ranks);
    REQUIRE(part == partition_cells(mesh, node_of_rank, how));
  }
}

TEST_CASE("bisection cuts where there are fewest cells, whatever their shape, size and distance") {
  const double size = GENERATE(1e-100, 1.0, 1e100), offset = GENERATE(0.0, 1e9);
  const Mesh flat_cells =
      RectangleMesh({offset * size, 0}, {(offset + 100) * size, size}, {20, 200}, quadrilateral);
  CHECK(cut_weight(dual_graph(flat_cells), partition_cells(flat_cells, one_node(4))) == 3 * 20);
}

TEST_CASE("bisection divides a layer of a grid in one piece, whatever the cells' order") {
  const Mesh grid = UnitSquareMesh(40, 31, quadrilateral);
  Numbers cells;
  for (Index i = 0; i < grid.num_cells(); ++i)
    std::ranges::copy(connectivity_of(grid)[i * 367 % grid.num_cells()], std::back_inserter(cells));
  const Mesh mesh =
      mesh_of({grid.points().read().begin(), grid.points().read().end()}, 2, cells, quadrilateral);
  // A third is cut off with one step, and the rest is then halved across its 26 or 27 columns.
  CHECK(cut_weight(dual_graph(mesh), partition_cells(mesh, one_node(3))) <= 32 + 28);
}

TEST_CASE("a square is cut nearly as well as into squares") {
  const Mesh mesh = UnitSquareMesh(32, 32, quadrilateral);
  const WeightedGraph graph = dual_graph(mesh);
  CHECK(cut_weight(graph, partition_cells(mesh, one_node(16))) == 6 * 32);
  CHECK(cut_weight(graph, partition_cells(mesh, one_node(4), {EdgeWeights::uniform})) <= 1.25 * 2 * 32);
  CHECK(cut_weight(graph, partition_cells(mesh, one_node(16), {EdgeWeights::uniform})) <= 1.25 * 6 * 32);
}

TEST_CASE("transmissibility is that of conductors in series") {
  const auto only_edge = [](const Mesh& mesh, const CellCoefficient& K) {
    return dual_graph(mesh, EdgeWeights::transmissibility, K).weight(0, 1);
  };
  const Mesh rod = mesh_of({0, 1, 4}, 1, {0, 1, 1, 2}, interval);
  CHECK(only_edge(rod, {{}, {2, 5}}) == Approx(1 / (0.5 / 2 + 1.5 / 5)));
  CHECK(only_edge(rod, {{}, {0, 5}}) == 0);
  CHECK(only_edge(rod, {{}, {0, 0}}) == 0);

  // Two bricks of 1 by 2 by 3, side by side along x.
  const Mesh bricks = BoxMesh({0, 0, 0}, {2, 2, 3}, {2, 1, 1}, hexahedron);
  CHECK(only_edge(bricks, {{3}, {7, 1, 1, 7, 9, 9}}) == Approx(7 * 6));

  // The diagonal of the unit square has length sqrt 2, and is sqrt 2 / 6 from each centre.
  const Mesh halves = mesh_of({0, 0, 1, 0, 0, 1, 1, 1}, 2, {0, 1, 2, 1, 2, 3}, triangle);
  CHECK(only_edge(halves, {{2, 2}, {2, 1, 1, 4, 2, 1, 1, 4}}) == Approx(3 * 4));
  const Mesh folded =
      mesh_of({0, 0, 0, 1, 0, 0, 0, 1, 0, 0.5, 0.5, std::sqrt(0.5)}, 3, {0, 1, 2, 1, 2, 3}, triangle);
  CHECK(only_edge(folded, {{}, {1, 1}}) == Approx(3));

  // The base has area 1/2, and is 1/4 and 1/2 from the centres.
  const Mesh tets =
      mesh_of({0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, -2}, 3, {0, 1, 2, 3, 0, 1, 2, 4}, tetrahedron);
  CHECK(only_edge(tets, {{}, {1, 1}}) == Approx(0.5 / 0.75));

  // Three conductors that meet in a star act as a triangle of them.
  CHECK(only_edge(star(3), {{}, {1, 2, 3}}) == Approx(2.0 * 4 / (2 + 4 + 6)));
}

TEST_CASE("the logarithm counts from the weakest facet that conducts") {
  const WeightedGraph graph = dual_graph(chains({5}), EdgeWeights::logarithm, {{}, {0, 3, 3, 3e6, 3e6}});
  CHECK(graph.weight(0, 1) == Approx(1));
  CHECK(graph.weight(1, 2) == Approx(1));
  CHECK(graph.weight(3, 4) == Approx(1 + std::log(1e6)));
}

TEST_CASE("weighted cuts go round strong couplings, in any units") {
  if (!has_metis()) {
    CHECK_THROWS_WITH(partition_cells(chains({2}), one_node(2), EdgeWeights::logarithm, {{}, {1, 1}}),
                      ContainsSubstring("need METIS"));
    return;
  }
  // Layers conduct along the strip. The shortest cut crosses them all, and the weakest runs between them.
  const Mesh strip = RectangleMesh({0, 0}, {2, 1}, {32, 16}, quadrilateral);
  const double unit = GENERATE(1e-200, 1.0, 1e200);
  const double contrast = GENERATE(1e6, 1e30);
  const CellCoefficient K =
      sampled(strip, [&](const Vec3& x) { return std::abs(x[1] - 0.5) < 0.125 ? unit : unit * contrast; });
  const WeightedGraph flow = dual_graph(strip, EdgeWeights::transmissibility, K);
  CHECK(cut_weight(flow, partition_cells(strip, one_node(2), {EdgeWeights::uniform})) > unit * contrast);
  for (const EdgeWeights weights : {EdgeWeights::transmissibility, EdgeWeights::logarithm}) {
    const std::vector<int> part = partition_cells(strip, one_node(2), weights, K);
    require_balance(part, 2);
    CHECK(cut_weight(flow, part) < 100 * unit);
  }
}

TEST_CASE("a named field is found per cell or per node, in the input's numbering") {
  Mesh mesh({std::vector<double>{3, 9, 0, 1}}, 1, Numbers{0, 3, 2, 3}, 2, interval);
  mesh.attach("on cells", {false, {}, {1, 0}, {10, 20}});
  mesh.attach("on nodes", {true, {}, {3, 2, 0}, {2, 4, 8}});
  mesh.attach("partial", {false, {}, {0}, {1}});
  const Index first = mesh.input_cell_index()[0] == 0 ? 0 : 1;
  CHECK(field_on_cells(mesh, "on cells").values[first] == 20);
  CHECK(field_on_cells(mesh, "on nodes").values[first] == 5);
  CHECK(field_on_cells(mesh, "on nodes").values[1 - first] == 3);

  const auto cut = [&](const Partitioning& how) { return partition_cells(mesh, one_node(2), how); };
  if (has_metis()) require_balance(cut({EdgeWeights::logarithm, "on nodes"}), 2);
  CHECK_THROWS_WITH(cut({EdgeWeights::logarithm, "partial"}), ContainsSubstring("no value for cell 1"));
  CHECK_THROWS_WITH(cut({EdgeWeights::logarithm, "k"}), ContainsSubstring("It has: \"on cells\""));
  CHECK_THROWS_WITH(cut({EdgeWeights::logarithm}), ContainsSubstring("need a coefficient"));
  CHECK_THROWS_WITH(cut({EdgeWeights::uniform, "on cells"}), ContainsSubstring("no use of a coefficient"));
}

TEST_CASE("placement finds hidden groups of parts that talk most, on nodes of any size and order") {
  if (!has_metis()) return;
  std::mt19937 random(GENERATE(1, 2, 3));
  std::vector<int> node_of_rank;
  for (const auto& [node, size] : {std::pair(70, 8), {-1, 8}, {3, 8}, {12, 8}, {5, 3}})
    node_of_rank.insert(node_of_rank.end(), size, node);
  std::vector<int> group_of_part = node_of_rank;
  std::ranges::shuffle(node_of_rank, random);
  std::ranges::shuffle(group_of_part, random);
  const auto parts = static_cast<Index>(group_of_part.size());
  std::vector<Edge> edges;
  for (Index a = 0; a < parts; ++a)
    for (Index b = 0; b < a; ++b)
      if (group_of_part[a] == group_of_part[b])
        edges.push_back({a, b, 10});
      else if (random() % 8 == 0)
        edges.push_back({a, b, 1});
  const WeightedGraph traffic(parts, edges);

  std::vector<int> rank_of_part = place_parts(traffic, node_of_rank);
  CHECK(between_nodes(traffic, rank_of_part, node_of_rank) == cut_weight(traffic, group_of_part));
  std::ranges::sort(rank_of_part);
  for (int rank = 0; rank < parts; ++rank) CHECK(rank_of_part[rank] == rank);
}

TEST_CASE("the heaviest pairs of a ring share nodes") {
  const WeightedGraph ring(4, std::vector<Edge>{{0, 1, 1}, {1, 2, 9}, {2, 3, 2}, {3, 0, 8}});
  const std::vector<int> node_of_rank{0, 0, 1, 1};
  CHECK(between_nodes(ring, place_parts(ring, node_of_rank), node_of_rank) == 1 + 2);
}

TEST_CASE("a mesh's ranks on one node are neighbours, however the launcher deals them out") {
  const Partitioning how{GENERATE(EdgeWeights::none, EdgeWeights::uniform)};
  const Mesh mesh = UnitIntervalMesh(120);
  const std::vector<int> node_of_rank{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2};
  std::vector<int> node_of_cell = partition_cells(mesh, node_of_rank, how);
  for (int& rank : node_of_cell) rank = node_of_rank[rank];
  CHECK(cut_weight(dual_graph(mesh), node_of_cell) == 2);
}

TEST_CASE("the cut between nodes is as short as if each node were one rank") {
  const Partitioning how{GENERATE(EdgeWeights::none, EdgeWeights::uniform)};
  const Mesh mesh = RectangleMesh({0, 0}, {3, 1}, {90, 30}, quadrilateral);
  std::vector<int> node_of_rank(21, 1);
  std::fill_n(node_of_rank.begin() + 5, 7, 0);
  std::vector<int> node_of_cell = partition_cells(mesh, node_of_rank, how);
  require_balance(node_of_cell, 21);
  for (int& rank : node_of_cell) rank = node_of_rank[rank];
  CHECK(cut_weight(dual_graph(mesh), node_of_cell) <= 1.1 * 30);
}
