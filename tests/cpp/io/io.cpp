#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fstream>
#include <random>

#include <weakform/runtime/io/checkpoint.hpp>
#include <weakform/runtime/io/fields.hpp>
#include <weakform/runtime/io/formats/node_order.hpp>
#include <weakform/runtime/io/output/sampling.hpp>
#include <weakform/runtime/io/read_mesh.hpp>
#include <weakform/runtime/io/time_series.hpp>
#include <weakform/runtime/io/write.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/selection.hpp>
#include <weakform/runtime/mesh/topology.hpp>

using namespace weakform;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

fs::path sample_file(const std::string& name) { return fs::path(SAMPLE_MESHES) / (name + ".msh"); }

std::string contents_of(const fs::path& path) {
  return concat(std::ifstream(path, std::ios::binary).rdbuf());
}

struct Scratch {
  fs::path folder = fs::temp_directory_path() / concat("weakform-io-", std::random_device{}());
  Scratch() { fs::create_directory(folder); }
  ~Scratch() { fs::remove_all(folder); }

  [[nodiscard]] Mesh read(const std::string& contents, bool simplices = false) const {
    std::ofstream(folder / "m.msh", std::ios::binary) << contents;
    return read_mesh(folder / "m.msh", {.simplices = simplices, .warn = [](const std::string&) {}});
  }
};

std::string replaced(std::string text, std::string_view old, std::string_view by) {
  REQUIRE(text.find(old) != std::string::npos);
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += by.size())
    text.replace(at, old.size(), by);
  return text;
}

/// Two triangles, with gaps in the node numbers, an unused node, and a tagged line that is not an edge.
const std::string two_triangles = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$Nodes
5
7 0 0 0
900000000000 1 0 0
2 5 5 5
3 0 1 0
4 1 1 0
$EndNodes
$Elements
4
1 1 2 8 1 7 3
2 1 2 9 1 7 4
3 2 2 1 1 900000000000 4 3
4 2 2 2 1 7 900000000000 3
$EndElements
)";

std::size_t count_cells(const Mesh& mesh, const Tag& tag) { return mesh.tagged_cells({&tag, 1}).size(); }
std::size_t count_facets(const Mesh& mesh, const Tag& tag) { return mesh.tagged_facets({&tag, 1}).size(); }

double distance(std::span<const double> a, const std::vector<double>& b) {
  REQUIRE(a.size() == b.size());
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
  return sum;
}

/// Component c is (c + 1) x + y.
Function linear(const Mesh& mesh, const Element& element, const std::string& name) {
  return Function(FunctionSpace(mesh, element), name)
      .interpolate(PointFunction([](const Points& x, std::span<double> values) {
        for (std::size_t c = 0; c < values.size() / x.size(); ++c)
          for (std::size_t i = 0; i < x.size(); ++i) values[c * x.size() + i] = (c + 1.0) * x[0][i] + x[1][i];
      }));
}

/// What `linear` should give at the grid's points, from the factor of x in each column; 0 is padding.
std::vector<double> linear_table(const SampledGrid& grid, const std::vector<int>& factors) {
  std::vector<double> table;
  for (std::size_t p = 0; p < grid.points.size(); p += 3)
    for (const int factor : factors)
      table.push_back(factor == 0 ? 0 : factor * grid.points[p] + grid.points[p + 1]);
  return table;
}

}  // namespace

TEST_CASE("Every node of Gmsh's straight cells of order 5 is where its vertices put it") {
  const std::string cell = GENERATE("triangle", "quadrilateral", "tetrahedron", "hexahedron");
  const Mesh mesh = read_mesh(sample_file(cell + "_order5"));
  REQUIRE(name_of(mesh.cell()) == cell);
  REQUIRE(mesh.degree() == 5);
  CHECK(mesh.gdim() == mesh.tdim());
  const Tabulation straight = Element::geometry(mesh.cell(), 1, 3)
                                  .fields()[0]
                                  .basis->tabulate(mesh.geometry().fields()[0].basis->points);
  double error = 0;
  for (Index c = 0; c < mesh.num_cells(); ++c) {
    const auto x = [&](int k) {
      return point_at(mesh.points().read(), mesh.gdim(), connectivity_of(mesh)[c][k]);
    };
    for (int k = 0; k < mesh.nodes_per_cell(); ++k) {
      Vec3 offset = x(k);
      for (int vertex = 0; vertex < straight.functions; ++vertex)
        offset = offset - straight(k, vertex) * x(vertex);
      error = std::max(error, length(offset));
    }
  }
  CHECK(error < 1e-10);
  CHECK(count_facets(mesh, "left side") == (mesh.cell() == Cell::tetrahedron ? 2 : 1));
}

TEST_CASE("Each format gives the same groups and fields") {
  const std::string format = GENERATE("22_text", "22_binary", "41_text", "41_binary");
  for (const std::string kind : {"views_", "parametric_partitioned_"}) {
    const Mesh mesh = read_mesh(sample_file(kind + format));
    CHECK(mesh.num_cells() == 8);
    CHECK(mesh.num_nodes() == 9);
    CHECK(count_cells(mesh, "the \"bödy\"") == 8);
    CHECK(count_cells(mesh, 6) == 8);
    CHECK(mesh.facet_tags() == std::vector<Tag>{3, "left side"});
    CHECK(count_facets(mesh, 3) == 2);
  }

  const Mesh mesh = read_mesh(sample_file("views_" + format));
  const auto functions = fields(mesh);
  const std::vector<double> centres = FunctionSpace(mesh, "DG", 0).dof_coordinates();
  CHECK(distance(functions.at("heat").at(std::vector{0.3, 0.6}), {0.9}) < 1e-10);
  CHECK(distance(functions.at("cell centre").at(centres), centres) < 1e-10);
}

TEST_CASE_METHOD(Scratch, "Files are read as people save them") {
  const Mesh mesh = read(GENERATE(
      two_triangles, replaced(two_triangles, "\n", "\r\n"), replaced(two_triangles, "\n", " \t\n\n"),
      "\xEF\xBB\xBF" + two_triangles, two_triangles.substr(0, two_triangles.size() - 1),
      replaced(two_triangles, "4 1 1 0", "4 +1.0 1E0 1e-17"),
      replaced(two_triangles, "$Nodes", "a remark\n$Comments\n$Nodes come next\n$EndComments\n$Nodes")));
  CHECK(mesh.gdim() == 2);
  CHECK(mesh.num_nodes() == 4);
  CHECK(mesh.input_cell_index()[mesh.tagged_cells(std::vector<Tag>{2}).at(0)] == 1);
  CHECK(mesh.facet_tags() == std::vector<Tag>{8});
  CHECK(distance(node_function(mesh, std::vector<double>{0, 1, 2, 3, 4}).at(std::vector{1.0, 0.0, 0.0, 1.0}),
                 {1, 3}) < 1e-14);
  CHECK(distance(cell_function(mesh, std::vector<double>{1, 2, 3, 4}, {2}).at(std::vector{0.1, 0.1}),
                 {3, 4}) < 1e-14);
  CHECK_THROWS_WITH(node_function(mesh, std::vector<double>(4)), ContainsSubstring("each of the 5 nodes"));
}

TEST_CASE_METHOD(Scratch, "A mesh that comes again with a view may have other line ends") {
  CHECK(read(two_triangles + replaced(two_triangles, "\n", " \r\n")).num_cells() == 2);
  CHECK_THROWS_WITH(read(two_triangles + replaced(two_triangles, "2 5 5 5", "2 5 5 55")),
                    ContainsSubstring("defined twice"));
}

TEST_CASE_METHOD(Scratch, "A field is NaN where the file gives no value") {
  const Function part =
      fields(read(two_triangles + "$ElementData\n1\n\"k\"\n0\n3\n0\n1\n1\n4 2.5\n$EndElementData\n")).at("k");
  CHECK(distance(part.at(std::vector{0.1, 0.1}), {2.5}) < 1e-14);
  CHECK(std::isnan(part.at(std::vector{0.9, 0.9})[0]));
}

TEST_CASE("What a mesh cannot hold of a file is named") {
  std::vector<std::string> warnings;
  read_mesh(sample_file("views_41_text"),
            {.warn = [&](const std::string& text) { warnings.push_back(text); }});
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], ContainsSubstring("\"neither cell nor facet\""));
}

TEST_CASE_METHOD(Scratch, "A quadrilateral that is listed for two groups is cut once, inside its outline") {
  const Mesh mesh = read(R"($MeshFormat
2.2 0 8
$EndMeshFormat
$Nodes
4
1 4 0 0
2 1 1 0
3 0 4 0
4 0 0 0
$EndNodes
$Elements
2
1 3 2 5 1 1 2 3 4
2 3 2 6 1 1 2 3 4
$EndElements
)",
                         true);
  REQUIRE(mesh.num_cells() == 2);
  CHECK(count_cells(mesh, 5) == 2);
  CHECK(count_cells(mesh, 6) == 2);
  CHECK(facets_with_vertices(mesh, std::vector<std::int64_t>{1, 3}).at(0) >= 0);
}

TEST_CASE_METHOD(Scratch, "A bad file is refused with its name, the line and the cause") {
  const auto edited = [&](std::string_view old, std::string_view by) {
    return read(replaced(two_triangles, old, by));
  };
  CHECK_THROWS_WITH(read_mesh(folder / "absent.msh"), ContainsSubstring("absent.msh: No such file"));
  CHECK_THROWS_WITH(read("solid cube\n"), ContainsSubstring("not a Gmsh mesh"));
  CHECK_THROWS_WITH(edited("2.2 0 8", "4 0 8"), ContainsSubstring("m.msh:2: Gmsh format 4 is not supported"));
  CHECK_THROWS_WITH(edited("$Nodes\n5", "$Nodes\n1000000000000"),
                    ContainsSubstring("m.msh:5: the file announces 1000000000000 nodes"));
  CHECK_THROWS_WITH(edited("$Nodes\n5", "$Nodes\n4"), ContainsSubstring("m.msh:10: expected $EndNodes"));
  CHECK_THROWS_WITH(edited("3 0 1 0", "3 0 1,0 0"),
                    ContainsSubstring("m.msh:9: expected a coordinate, but found \"1,0\""));
  CHECK_THROWS_WITH(edited("3 0 1 0", "3 0 1 0 0"), ContainsSubstring("m.msh:9: expected the line to end"));
  CHECK_THROWS_WITH(edited("2 5 5 5", "7 5 5 5"), ContainsSubstring("m.msh:8: node 7 is defined twice"));
  CHECK_THROWS_WITH(edited("1 7 4\n", "1 7 6\n"), ContainsSubstring("m.msh:15: element 2 has node 6"));
  CHECK_THROWS_WITH(edited("$Nodes\n", "$PhysicalNames\n1\n2 1 \"c\xF4t\xE9\"\n$EndPhysicalNames\n$Nodes\n"),
                    ContainsSubstring("m.msh:6: the name") && ContainsSubstring("not in UTF-8"));
  CHECK_THROWS_WITH(edited("3 2 2 1 1", "3 6 2 1 1 7 2 2"),
                    ContainsSubstring("prisms") && ContainsSubstring("simplices"));
  CHECK_THROWS_WITH(edited("3 2 2 1", "3 39 2 1"), ContainsSubstring("Mesh.SecondOrderIncomplete = 0"));
  CHECK_THROWS_WITH(edited("3 2 2 1 1", "3 3 2 1 1 2"),
                    ContainsSubstring("mixes cell types") && ContainsSubstring("quadrilateral"));
  CHECK_THROWS_WITH(edited("4 1 1 0", "4 0.5 0.5 0"),
                    ContainsSubstring("m.msh: cell 0") && ContainsSubstring("no volume"));
}

TEST_CASE_METHOD(Scratch, "A file that is cut short is refused, and a damaged one read or refused") {
  const std::string format = GENERATE("22_text", "22_binary", "41_text", "41_binary");
  const std::string whole = contents_of(sample_file("parametric_partitioned_" + format));
  for (std::size_t size = 0; size < whole.rfind("Elements") + 8; size += 7)
    REQUIRE_THROWS_AS(read(whole.substr(0, size)), MeshError);

  const std::string with_views = contents_of(sample_file("views_" + format));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string damaged = trial % 2 == 0 ? whole : with_views;
    damaged[random() % damaged.size()] = static_cast<char>(trial % 3 == 0 ? '0' + random() % 10 : random());
    try {
      fields(read(damaged, trial % 4 < 2));
    } catch (const MeshError&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("Nodes are written in VTK's order") {
  // The parametric coordinates that VTK 9.7 gives its cells, in steps of the lattice.
  const auto steps = [](Cell cell, int degree) {
    const Element element = Element::geometry(cell, degree, 3);
    const Basis& basis = *element.fields()[0].basis;
    std::vector<std::string> words;
    for (const int node : vtk_node_order(basis)) {
      words.emplace_back();
      for (int axis = 0; axis < dimension_of(cell); ++axis)
        words.back() += concat(std::lround(degree * basis.points[node][axis]));
    }
    return join(words, " ");
  };
  CHECK(steps(Cell::quadrilateral, 3) == "00 30 33 03 10 20 31 32 13 23 01 02 11 21 12 22");
  CHECK(steps(Cell::tetrahedron, 4) ==
        "000 400 040 004 100 200 300 310 220 130 030 020 010 001 002 003 301 202 103 031 022 013 "
        "101 201 102 121 112 211 011 012 021 110 120 210 111");
  CHECK(steps(Cell::hexahedron, 2) ==
        "000 200 220 020 002 202 222 022 100 210 120 010 102 212 122 012 001 201 221 021 011 211 101 121 110 "
        "112 111");
}

TEST_CASE_METHOD(Scratch, "Linear functions are written in the input's order") {
  const Mesh mesh = read(two_triangles);
  const SampledGrid grid = sample(std::array{node_function(mesh, std::vector<double>{0, 1, 2, 3, 4}, {}, "u"),
                                             cell_function(mesh, std::vector<double>{5, 6}, {}, "u")})
                               .at(0);
  CHECK(grid.points == std::vector<double>{0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0});
  CHECK(grid.cells == std::vector<std::int64_t>{1, 3, 2, 0, 1, 2});
  CHECK(distance(grid.point_data.at(0).values, {0, 1, 3, 4}) < 1e-14);
  CHECK(distance(grid.cell_data.at(0).values, {5, 6}) < 1e-14);
  CHECK(grid.cell_data[0].name == "u (2)");
  CHECK(sample(mesh).cell_data.at(0).values == std::vector<double>{1, 2});
}

TEST_CASE("High-order, tensor, mixed and Piola functions are sampled at the grid's points") {
  constexpr Cell cell = Cell::triangle;
  const Mesh mesh = UnitSquareMesh(3, 2);
  const SampledGrid shared =
      sample(std::array{linear(mesh, {"P", cell, 3}, "u"), linear(mesh, {"P", cell, 1, {2, 2}}, "s")}).at(0);
  CHECK(shared.points.size() == 3 * 10 * 7);
  CHECK(distance(shared.point_data.at(0).values, linear_table(shared, {1})) < 1e-11);
  CHECK(distance(shared.point_data.at(1).values, linear_table(shared, {1, 2, 0, 3, 4, 0, 0, 0, 0})) < 1e-11);

  const SampledGrid broken =
      sample(std::array{linear(mesh, Element::mixed({{"BDM", cell, 1}, {"DG", cell, 2}}), "w")}).at(0);
  CHECK(broken.points.size() == 3 * 12 * 6);
  CHECK(broken.point_data.at(1).name == "w_1");
  CHECK(distance(broken.point_data[0].values, linear_table(broken, {1, 2, 0})) < 1e-11);
  CHECK(distance(broken.point_data[1].values, linear_table(broken, {3})) < 1e-11);
}

TEST_CASE_METHOD(Scratch, "A file is written whole, with its names escaped") {
  const Mesh mesh = UnitIntervalMesh(1);
  const fs::path path = folder / "u.vtu";
  write(path, cell_function(mesh, std::vector{1.0}, {}, "a<\"b\">&"));
  const std::string text = contents_of(path);
  CHECK_THAT(text,
             ContainsSubstring(
                 "Name=\"a&#60;&#34;b&#34;&#62;&#38;\" format=\"binary\">\nCAAAAAAAAAAAAAAAAADwPw==\n"));

  const Function elsewhere(FunctionSpace(UnitIntervalMesh(2), "P", 1));
  CHECK_THROWS_WITH(write(path, Function(FunctionSpace(mesh, "P", 1)), elsewhere),
                    ContainsSubstring("different meshes"));
  CHECK_THROWS_WITH(write(folder / "u.png", mesh), ContainsSubstring("must be .vtu"));
  CHECK_THROWS_WITH(write(folder / "absent" / "u.vtu", mesh), ContainsSubstring("No such file or directory"));
  fs::create_directory(folder / "taken.vtu");
  CHECK_THROWS_WITH(write(folder / "taken.vtu", mesh), ContainsSubstring("cannot write"));
  CHECK(contents_of(path) == text);
  CHECK(std::distance(fs::directory_iterator(folder), {}) == 2);
}

TEST_CASE_METHOD(Scratch, "A series lists its steps, each in a file of its own") {
  const Function u = linear(UnitSquareMesh(1, 1), {"P", Cell::triangle, 1}, "u");
  TimeSeries series(folder / "u.pvd");
  series.write(0, u);
  series.write(0.1, u, u);
  write(folder / "u.vtu", u);
  CHECK(contents_of(folder / "u_pvd/000000.vtu") == contents_of(folder / "u.vtu"));
  CHECK_THAT(contents_of(folder / "u.pvd"),
             ContainsSubstring("<DataSet timestep=\"0.1\" file=\"u_pvd/000001.vtu\"/>\n</Collection>"));
  CHECK_THROWS_WITH(series.write(1, linear(u.space().mesh(), u.space().element(), "\xFF")),
                    ContainsSubstring("not UTF-8"));
}

TEST_CASE_METHOD(Scratch, "A checkpoint gives back functions and values") {
  const Mesh mesh = read(two_triangles);
  const Function u = linear(mesh, {"BDM", Cell::triangle, 1}, "u"),
                 p = linear(mesh, {"P", Cell::triangle, 2}, "p");
  const PlainValues values{{"t", 0.5}, {"step", 50}, {"note", "text"}, {"done", false}};
  try {
    save(folder / "state.h5", mesh, {u, p}, values);
  } catch (const BackendError& error) {
    SKIP(error.what());
  }
  const Checkpoint state = load(folder / "state.h5");
  CHECK(state.values == values);
  CHECK(std::get<std::int64_t>(state.values.at("step")) == 50);
  CHECK(state.mesh.num_input_nodes() == 5);
  CHECK(count_facets(state.mesh, 8) == 1);
  CHECK(distance(state.functions.at("u").at(std::vector{0.2, 0.5}), {0.7, 0.9}) < 1e-14);
  CHECK(distance(state.functions.at("p").at(std::vector{0.2, 0.5}), {0.7}) < 1e-14);
}
