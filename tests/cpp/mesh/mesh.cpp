#include <omp.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>
#include <set>

#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/locate.hpp>
#include <weakform/runtime/mesh/ordering.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/space/function.hpp>

using namespace weakform;
using Catch::Matchers::ContainsSubstring;
using enum Cell;

namespace {

using Numbers = std::vector<std::int64_t>;

Mesh mesh_of(const std::vector<double>& points, int gdim, const Numbers& cells, Cell cell) {
  return {points, gdim, cells, num_vertices(cell), cell};
}

const Basis* basis_of(const Element& element) { return element.fields()[0].basis.get(); }

Vec3 image(const Mesh& mesh, Index cell, const ReferencePoint& point) {
  const Tabulation values = basis_of(mesh.geometry())->tabulate({&point, 1});
  Vec3 x{};
  const Connectivity cells = connectivity_of(mesh);
  for (int k = 0; const Index node : cells[cell])
    x = x + values(0, k++) * point_at(mesh.points().read(), mesh.gdim(), node);
  return x;
}

/// The unit box with its nodes in random order, in the first dimensions of `gdim`.
Mesh shuffled_box(Cell cell, int degree, int gdim) {
  const int tdim = dimension_of(cell);
  const Mesh grid = tdim == 1   ? UnitIntervalMesh(5)
                    : tdim == 2 ? UnitSquareMesh(4, 3, cell)
                                : UnitCubeMesh(2, 3, 2, cell);
  const Element geometry = Element::geometry(cell, degree, gdim);
  const int steps = 60 * degree;
  std::map<std::array<long, 3>, std::int64_t> node_at;
  Numbers cells;
  for (Index c = 0; c < grid.num_cells(); ++c)
    for (const ReferencePoint& point : basis_of(geometry)->points) {
      const Vec3 x = steps * image(grid, c, point);
      const std::array key{std::lround(x[0]), std::lround(x[1]), std::lround(x[2])};
      cells.push_back(node_at.emplace(key, node_at.size()).first->second);
    }
  Numbers number(node_at.size());
  std::iota(number.begin(), number.end(), 0);
  std::ranges::shuffle(number, std::mt19937(1));
  for (std::int64_t& node : cells) node = number[node];
  std::vector<double> points(number.size() * gdim);
  for (const auto& [key, node] : node_at)
    for (int axis = 0; axis < gdim; ++axis) points[number[node] * gdim + axis] = 1.0 * key[axis] / steps;
  return {points, gdim, cells, basis_of(geometry)->size, cell};
}

void bend(const Points& x, std::span<double> moved) {
  for (int axis = 0; axis < x.gdim; ++axis)
    for (std::size_t i = 0; i < x.size(); ++i)
      moved[axis * x.size() + i] =
          x[axis][i] + 0.15 * std::sin(3 * x[(axis + 1) % x.gdim][i] + x[0][i] + axis);
}

PointPredicate left_of(double bound) {
  return [bound](const Points& x, std::span<std::uint8_t> chosen) {
    std::ranges::transform(x[0], chosen.begin(), [&](double value) { return value <= bound; });
  };
}

std::size_t count_cells(const Mesh& mesh, const std::vector<Tag>& tags) {
  return mesh.tagged_cells(tags).size();
}
std::size_t count_facets(const Mesh& mesh, const std::vector<Tag>& tags) {
  return mesh.tagged_facets(tags).size();
}

}  // namespace

TEST_CASE("A mesh remembers its input and drops unused nodes") {
  const std::vector<double> points{1, 1, 9, 9, 0, 1, 0, 0, 1, 0};
  const Numbers cells{4, 0, 3, 2, 3, 0};
  const Mesh mesh = mesh_of(points, 2, cells, triangle);
  REQUIRE(mesh.num_nodes() == 4);
  CHECK(mesh.num_input_nodes() == 5);
  for (Index c = 0; c < 2; ++c)
    for (int k = 0; k < 3; ++k) {
      const Index node = connectivity_of(mesh)[c][mesh.input_node_order(c)[k]];
      const std::int64_t input = cells[3 * mesh.input_cell_index()[c] + k];
      CHECK(mesh.input_node_index()[node] == input);
      CHECK(point_at(mesh.points().read(), 2, node) == point_at(points, 2, input));
    }
}

TEST_CASE("Sorting a simplex's vertices takes its other nodes along") {
  const Cell cell = GENERATE(interval, triangle, tetrahedron);
  const Mesh mesh = shuffled_box(cell, GENERATE(2, 3, 4), 3);
  const Connectivity cells = connectivity_of(mesh);
  const auto position = [&](Index node) { return point_at(mesh.points().read(), 3, node); };
  double error = 0;
  for (Index c = 0; c < cells.size(); ++c) {
    REQUIRE(std::ranges::is_sorted(cells.vertices(c), {},
                                   [&](Index node) { return mesh.input_node_index()[node]; }));
    for (int k = 0; const ReferencePoint& xi : basis_of(mesh.geometry())->points) {
      Vec3 x = position(cells[c][0]);
      for (int d = 0; d < mesh.tdim(); ++d)
        x = x + xi[d] * (position(cells[c][d + 1]) - position(cells[c][0]));
      error = std::max(error, length(x - position(cells[c][k++])));
    }
  }
  CHECK(error < 1e-14);
}

TEST_CASE("The Hilbert curve steps from each lattice point to a neighbour") {
  const int gdim = GENERATE(1, 2, 3);
  std::vector<Index> nodes(1 << 3 * gdim);
  std::iota(nodes.begin(), nodes.end(), 0);
  std::vector<double> points;
  for (const Index node : nodes)
    for (int axis = 0; axis < gdim; ++axis) points.push_back(node >> 3 * axis & 7);
  const Unset<Index> order = hilbert_order(nodes, points, gdim);
  for (std::size_t i = 1; i < order.size(); ++i)
    REQUIRE(length(point_at(points, gdim, order[i]) - point_at(points, gdim, order[i - 1])) == 1);
}

TEST_CASE("Entities are numbered as a plain search of the cells numbers them") {
  const Cell cell = GENERATE(interval, triangle, quadrilateral, tetrahedron, hexahedron);
  const Mesh mesh = shuffled_box(cell, 2, 3);
  int euler_characteristic = 0;
  for (int d = 0; d <= mesh.tdim(); ++d) {
    std::map<std::set<Index>, Index> number;
    std::vector<Index> expected;
    for (Index c = 0; c < mesh.num_cells(); ++c)
      for (const auto& corners : reference_cell(cell).entities[d]) {
        std::set<Index> vertices;
        for (const int k : corners) vertices.insert(connectivity_of(mesh)[c][k]);
        expected.push_back(number.emplace(vertices, number.size()).first->second);
      }
    CHECK(std::ranges::equal(mesh.entities(d).of_cell.read(), expected));
    euler_characteristic += (d % 2 == 0 ? 1 : -1) * mesh.entities(d).count;
  }
  CHECK(euler_characteristic == 1);

  const auto of_cell = mesh.entities(mesh.tdim() - 1).of_cell.read();
  const auto facet_at = [&](CellFacet side) {
    return of_cell[side.cell * reference_cell(cell).facets().size() + side.local];
  };
  std::size_t sides = 0;
  for (Index f = 0; const Facet& facet : mesh.facets()) {
    REQUIRE(facet_at(facet.first) == f);
    REQUIRE((facet.exterior() ||
             (facet_at(facet.second) == f &&
              mesh.input_cell_index()[facet.first.cell] < mesh.input_cell_index()[facet.second.cell])));
    sides += facet.exterior() ? 1 : 2;
    ++f;
  }
  CHECK(sides == of_cell.size());
}

TEST_CASE("Numbering does not depend on the number of threads") {
  const auto numbering = [](int threads) {
    const int before = omp_get_max_threads();
    omp_set_num_threads(threads);
    const Mesh mesh = unstructured_cube(22);
    Numbers all(mesh.input_cell_index().begin(), mesh.input_cell_index().end());
    for (int d = 0; d < 3; ++d) std::ranges::copy(mesh.entities(d).of_cell.read(), std::back_inserter(all));
    for (const Facet& facet : mesh.facets()) all.insert(all.end(), {facet.first.cell, facet.second.cell});
    omp_set_num_threads(before);
    return all;
  };
  CHECK(std::ranges::equal(numbering(1), numbering(3)));
}

TEST_CASE("Built-in tetrahedra are positive, fill their box and meet face to face") {
  const Mesh mesh = GENERATE(unstructured_cube(6), BoxMesh({2, 0, 0}, {0, 0.5, 1}, {6, 6, 6}));
  double volume = 0;
  for (Index c = 0; c < mesh.num_cells(); ++c) {
    const auto x = [&](int k) {
      return point_at(mesh.points().read(), 3, connectivity_of(mesh)[c][mesh.input_node_order(c)[k]]);
    };
    const double six_volumes = dot(cross(x(1) - x(0), x(2) - x(0)), x(3) - x(0));
    REQUIRE(six_volumes > 0);
    volume += six_volumes / 6;
  }
  CHECK(std::abs(volume - 1) < 1e-13);
  CHECK(std::ranges::count_if(mesh.facets(), &Facet::exterior) == 6 * 2 * 36);
}

TEST_CASE("Bad arrays are refused in the input's terms") {
  const std::vector<double> square{0, 0, 1, 0, 0, 1, 1, 1};
  CHECK_THROWS_WITH(mesh_of(square, 2, {}, triangle), ContainsSubstring("at least one cell"));
  CHECK_THROWS_WITH(mesh_of(square, 2, {0, 1, 2, 1, 2, 4}, triangle), ContainsSubstring("cell 1 has node 4"));
  CHECK_THROWS_WITH(mesh_of(square, 2, {0, 1, -1}, triangle), ContainsSubstring("cell 0 has node -1"));
  CHECK_THROWS_WITH(mesh_of(square, 2, {0, 1, 1}, triangle), ContainsSubstring("lists a vertex twice"));
  CHECK_THROWS_WITH(mesh_of(square, 2, {0, 1, 2, 1, 2, 3, 2, 0, 1}, triangle),
                    ContainsSubstring("cells 0 and 2 have the same vertices"));
  CHECK_THROWS_WITH(mesh_of(square, 2, {0, 1, 2, 3}, tetrahedron), ContainsSubstring("need at least 3"));
  CHECK_THROWS_WITH(mesh_of(square, 2, {0, 1, 3, 2}, quadrilateral),
                    ContainsSubstring("not in Basix's order"));
  CHECK_THROWS_WITH(Mesh(square, 2, Numbers{0, 1, 2, 3}, 4, triangle),
                    ContainsSubstring("no triangle has 4 nodes"));
  CHECK_THROWS_WITH(mesh_of({0, std::nan("")}, 1, {0, 1}, interval), ContainsSubstring("node 1 is at (nan)"));
  CHECK_THROWS_WITH(mesh_of({1, 1}, 1, {0, 1}, interval), ContainsSubstring("no volume"));
  CHECK_THROWS_WITH(UnitSquareMesh(3, 0), ContainsSubstring("at least one cell along each axis"));
  CHECK_THROWS_WITH(UnitSquareMesh(3, 3, hexahedron), ContainsSubstring("triangle or quadrilateral"));
  CHECK_THROWS_WITH(UnitCubeMesh(1 << 30, 1 << 30, 1 << 30), ContainsSubstring("at most 536870911 cells"));

  const Mesh fin =
      mesh_of({0, 0, 0, 1, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 1}, 3, {0, 1, 2, 0, 1, 3, 0, 1, 4}, triangle);
  CHECK_THROWS_WITH(fin.facets(), ContainsSubstring("cells 0, 1, 2 all share the facet with nodes (0, 1)"));
}

TEST_CASE("Flatness is judged at the cell's own scale") {
  const auto [size, origin] = GENERATE(std::pair{1e-120, 0.0}, std::pair{1e120, 0.0}, std::pair{1.0, 1e6});
  const auto with_apex = [size = size, origin = origin](double height) {
    std::vector<double> points{1, 0, 0, 0, 1, 0, 0, 0, 1, 0.1, 0.2, 0.7 + height};
    for (double& x : points) x = origin + size * x;
    return mesh_of(points, 3, {0, 1, 2, 3}, tetrahedron);
  };
  CHECK(with_apex(1e-7).num_cells() == 1);
  CHECK_THROWS_WITH(with_apex(0), ContainsSubstring("has no volume for its size"));
}

TEST_CASE("A needle has a volume, and a tetrahedron along a line has none") {
  CHECK(mesh_of({0, 0, 0, 1, 0, 0, 0, 1e-8, 0, 0, 0, 1e-8}, 3, {0, 1, 2, 3}, tetrahedron).num_cells() == 1);
  std::vector<double> line;
  for (const double t : {0.1, 0.37, 0.71, 1.3}) line.insert(line.end(), {0.3 * t, 0.7 * t, 1.1 * t});
  CHECK_THROWS_WITH(mesh_of(line, 3, {0, 1, 2, 3}, tetrahedron), ContainsSubstring("no volume"));
}

TEST_CASE("A move that is refused changes nothing") {
  Mesh mesh = UnitSquareMesh(2, 2);
  const std::vector before(mesh.points().read().begin(), mesh.points().read().end());
  const auto all = [](double value) {
    return [value](const Points&, std::span<double> x) { std::ranges::fill(x, value); };
  };
  CHECK_THROWS_WITH(mesh.move(all(Box::far)), ContainsSubstring("not moved") && ContainsSubstring("finite"));
  CHECK_THROWS_WITH(mesh.move(all(1)), ContainsSubstring("no volume"));
  CHECK(std::ranges::equal(mesh.points().read(), before));
}

TEST_CASE("Tags add up, overlap and have names") {
  Mesh mesh = UnitSquareMesh(4, 4);
  mesh.mark_cells(1, left_of(0.5));
  mesh.name_cell_tag(1, "left");
  const std::uint64_t version = mesh.tags_version();
  mesh.mark_cells("left", Numbers{31, 0});
  CHECK(mesh.tags_version() != version);
  mesh.mark_cells("strip", left_of(0.25));
  mesh.mark_cells(2, left_of(-1), true);
  CHECK(count_cells(mesh, {1}) == 17);
  CHECK(count_cells(mesh, {"left", "strip"}) == 17);
  CHECK(count_cells(mesh, {2}) == 0);
  CHECK_THROWS_WITH(count_cells(mesh, {3}),
                    ContainsSubstring("no cell tag 3. Its cell tags are 1 (\"left\"), 2, \"strip\""));
  CHECK_THROWS_WITH(count_facets(mesh, {1}), ContainsSubstring("no facet tags at all"));
  CHECK_THROWS_WITH(mesh.mark_cells(1, Numbers{32}), ContainsSubstring("there is no cell 32"));

  mesh.mark_facets(1, left_of(0));
  mesh.mark_facets(2, Numbers{0, 5, 10, 5, 10, 15, 20, 15});
  mesh.name_facet_tag(1, "inlet");
  CHECK(count_facets(mesh, {"inlet"}) == 4);
  CHECK(mesh.tagged_facets(std::vector<Tag>{1}) == mesh.tagged_facets(std::vector<Tag>{2}));
  CHECK_THROWS_WITH(mesh.mark_facets(3, Numbers{0, 1, 0, 2}), ContainsSubstring("nodes (0, 2)"));
}

TEST_CASE("Points inside and on the boundary are located, in curved cells and on manifolds") {
  const Cell cell = GENERATE(interval, triangle, quadrilateral, tetrahedron, hexahedron);
  const int gdim = GENERATE_COPY(dimension_of(cell), 3);
  Mesh mesh = shuffled_box(cell, GENERATE(1, 3), gdim);
  const std::vector<double> origin(gdim);
  CHECK(locate(mesh, origin).at(0).cell >= 0);
  mesh.move(bend);

  std::vector<double> points;
  const Element samples = Element::geometry(cell, 4, gdim);
  for (Index c = 0; c < mesh.num_cells(); ++c)
    for (const ReferencePoint& xi : basis_of(samples)->points)
      std::copy_n(image(mesh, c, xi).begin(), gdim, std::back_inserter(points));
  double error = 0;
  for (std::size_t i = 0; const Location& found : locate(mesh, points)) {
    REQUIRE(found.cell >= 0);
    error = std::max(error, length(image(mesh, found.cell, found.point) - point_at(points, gdim, i++)));
    error = std::max({error, -std::ranges::min(found.point), std::ranges::max(found.point) - 1});
  }
  CHECK(error < 1e-13);
  const std::vector outside(gdim, -0.5);
  CHECK(locate(mesh, outside).at(0).cell == -1);
  CHECK_THROWS_WITH(Function(FunctionSpace(mesh, "DG", 0)).at(outside),
                    ContainsSubstring("-0.5) is outside the mesh"));
}

TEST_CASE("Locating has no absolute tolerance") {
  const auto [size, origin] = GENERATE(std::pair{1e-9, 0.0}, std::pair{1e7, 0.0}, std::pair{1.0, 1e6});
  const double end = origin + size;
  const Mesh mesh = BoxMesh({origin, origin, origin}, {end, end, end}, {3, 3, 3});
  const double middle = origin + 0.4 * size;
  CHECK(locate(mesh, std::vector{std::nextafter(end, Box::far), middle, middle}).at(0).cell >= 0);
  CHECK(locate(mesh, std::vector{end + 1e-6 * size, middle, middle}).at(0).cell == -1);
  CHECK(locate(mesh, std::vector{std::nan(""), middle, middle}).at(0).cell == -1);
}
