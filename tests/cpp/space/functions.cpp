#include <omp.h>

#include <set>

#include <weakform/runtime/space/interpolation_plan.hpp>

#include "support.hpp"

namespace weakform {
namespace {

using enum Cell;

Element taylor_hood(Cell cell) {
  return Element::mixed({Element("P", cell, 2, {dimension_of(cell)}), Element("P", cell, 1)});
}

std::vector<double> copy_of(const Function& function) {
  const auto values = function.values().read();
  return {values.begin(), values.end()};
}

auto on_side(int axis, double position) {
  return [=](const Point& x) { return std::abs(x[axis] - position) < 1e-12; };
}

TEST_CASE("dofs are numbered as the cells first touch them") {
  const Mesh mesh = shuffled_box(tetrahedron, 3);
  const auto dofmap = dofmap_of(mesh, taylor_hood(tetrahedron));
  std::set<Index> seen;
  for (Index cell = 0; cell < mesh.num_cells(); ++cell) {
    const auto blocks = dofmap->blocks.read().subspan(cell * dofmap->width, dofmap->width);
    seen.insert(blocks.begin(), blocks.end());
    REQUIRE(*seen.rbegin() + 1 == std::ssize(seen));
    CHECK(blocks[30] == blocks[0] + 3);  // a vertex's pressure follows its velocity
  }
  CHECK(std::ssize(seen) == 3 * 7 * 7 * 7 + 4 * 4 * 4);
}

TEST_CASE("dofs, and the cells that interpolate them, do not depend on the number of threads") {
  const auto numbers = [](int threads) {
    const int before = omp_get_max_threads();
    omp_set_num_threads(threads);
    const FunctionSpace space(unstructured_cube(16), "P", 3);
    const auto targets = interpolation_plan(space)->targets.read();
    omp_set_num_threads(before);
    CHECK(std::ranges::count_if(targets, [](Index dof) { return dof >= 0; }) == 49 * 49 * 49);
    std::vector<Index> all(targets.begin(), targets.end());
    std::ranges::copy(space.dofmap().blocks.read(), std::back_inserter(all));
    return all;
  };
  CHECK(std::ranges::equal(numbers(1), numbers(3)));
}

TEST_CASE("spaces share what they can") {
  const Mesh mesh = shuffled_box(hexahedron);
  CHECK(FunctionSpace(mesh, "Q", 1, {3}).dofmap().blocks.shares_with(mesh.cells()));
  const FunctionSpace scalar(mesh, "Q", 3), tensor(mesh, "Q", 3, {3, 3});
  CHECK(scalar.dofmap().blocks.shares_with(tensor.dofmap().blocks));
  CHECK(scalar.dofmap().numbering == tensor.dofmap().numbering);
  CHECK(scalar.dofmap().numbering != FunctionSpace(mesh, "DG", 3).dofmap().numbering);
  CHECK(scalar.dofmap().signs.empty());
  CHECK(scalar == tensor.sub(4).collapse());
  CHECK(scalar != tensor.sub(4));
  CHECK(scalar != FunctionSpace(shuffled_box(hexahedron), "Q", 3));
  CHECK(tensor.sub(4).whole() == tensor);
  CHECK(tensor.dim() == 9 * tensor.sub(4).dim());
  CHECK_REFUSED(FunctionSpace(mesh, Element("P", triangle, 1)), FormError, "the mesh has hexahedron cells");
}

TEST_CASE("dof coordinates are the interpolant of x") {
  for (const Cell cell : all_cells) {
    const FunctionSpace space(shuffled_box(cell), "P", 3, {dimension_of(cell)});
    Function x(space);
    x.interpolate([](const Points& at, std::span<double> values) {
      std::ranges::copy(at.coordinates, values.begin());
    });
    CHECK(space.dof_coordinates() == copy_of(x));
  }
  CHECK_REFUSED(FunctionSpace(shuffled_box(triangle), "RT", 1).dof_coordinates(), FormError,
                "not values at points");
}

TEST_CASE("a callable is called once, with each node once, and sides are exact") {
  Function w({UnitCubeMesh(3, 3, 3), taylor_hood(tetrahedron)});
  std::vector<std::size_t> calls;
  w.interpolate([&](const Points& x, std::span<double>) { calls.push_back(x.size()); });
  CHECK(calls == std::vector<std::size_t>{7 * 7 * 7});
  CHECK(interpolation_plan(w.space().sub(1))->cells.size() < 4 * 4 * 4);

  Function root({UnitCubeMesh(3, 3, 3), "P", 5});
  CHECK_NOTHROW(root.interpolate([](const Point& x) { return std::sqrt(x[0]) + std::sqrt(1 - x[1]); }));
}

TEST_CASE("parts are set and read on their own") {
  Function w({shuffled_box(quadrilateral), taylor_hood(quadrilateral)});
  const std::vector point{0.3, 0.6};
  w.interpolate([](const Point& x) { return std::array{x[0] * x[0], x[1], 2 + x[0]}; });
  CHECK(distance(w.at(point), std::vector{0.09, 0.6, 2.3}) < 1e-14);
  w.sub(0).sub(1).interpolate(7.0);
  CHECK(distance(w.at(point), std::vector{0.09, 7.0, 2.3}) < 1e-14);
  w.sub(0).sub(0).interpolate(w.sub(1));
  w.sub(1).interpolate(Constant(w.space().mesh(), -1.0));
  CHECK(distance(w.at(point), std::vector{2.3, 7.0, -1.0}) < 1e-14);
  w.sub(0).sub(1).assign(w.sub(0).sub(0));
  CHECK(distance(w.sub(0).at(point), std::vector{2.3, 2.3}) < 1e-14);
  w.sub(0).interpolate({4.0, 5.0});
  CHECK(distance(Function(w.space()).assign(w).at(point), std::vector{4.0, 5.0, -1.0}) < 1e-14);
  CHECK(w.sub(1).identity() == w.identity());
  CHECK(w.sub(1).collapse().array().size() == 9);
  CHECK_REFUSED(w.sub(1).array(), FormError, "Use collapse()");
}

TEST_CASE("a function is read at a Point on a mesh of any dimension") {
  for (const Mesh& mesh : {UnitIntervalMesh(3), UnitSquareMesh(2, 2), UnitCubeMesh(1, 1, 1)}) {
    Function u({mesh, "P", 1});
    const auto plane = [](const Point& x) { return 1 + x[0] + 2 * x[1] + 4 * x[2]; };
    Point x{};
    std::fill_n(x.begin(), mesh.gdim(), 0.3);
    CHECK(distance(u.interpolate(plane).at(x), std::vector{plane(x)}) < 1e-14);
    CHECK(distance(u.interpolate(Constant(7.0)).at(x), std::vector{7.0}) < 1e-14);
  }
  CHECK_THROWS_AS(Function({UnitSquareMesh(2, 2), "P", 1}).at(Point{0.5, 0.5, 0.5}), Error);
}

TEST_CASE("a symmetric tensor stores one triangle and gives both") {
  Function stress({shuffled_box(triangle), Element("P", triangle, 1, {2, 2}, {.symmetric = true})});
  stress.interpolate([](const Point& x) { return std::array{1.0, x[0], x[0], x[1]}; });
  CHECK(stress.space().dim() == 3 * 9);
  CHECK(distance(stress.at(std::vector{0.3, 0.6}), std::vector{1.0, 0.3, 0.3, 0.6}) < 1e-14);
}

TEST_CASE("functions move between meshes, and follow a mesh that moves") {
  const auto field = [](const Point& x) { return std::array{x[0] * x[1], 1 - x[1]}; };
  Function source({shuffled_box(triangle, 3), "P", 2, {2}});
  Mesh mesh = shuffled_box(quadrilateral);
  const FunctionSpace space(mesh, "RT", 2);
  source.interpolate(field);
  CHECK(distance(Function(space).interpolate(source), Function(space).interpolate(field)) < 1e-13);

  mesh.move(at_each_point([](const Point& x) { return std::array{2 * x[0], x[1]}; }));
  CHECK(distance(Function(space).interpolate(field).at(std::vector{1.5, 0.5}), std::vector{0.75, 0.5}) <
        1e-13);
  CHECK_THROWS_AS(Function(space).interpolate(source), MeshError);
}

TEST_CASE("interpolation on many threads is right at every node") {
  const Mesh mesh = UnitSquareMesh(120, 120);
  const auto field = [](const Point& x) { return x[0] - 2 * x[1]; };
  const Function linear = Function({mesh, "P", 1}).interpolate(field);
  const FunctionSpace space(mesh, "P", 2);
  const auto x = space.dof_coordinates();
  std::vector<double> exact;
  for (std::size_t i = 0; i < x.size(); i += 2) exact.push_back(field({x[i], x[i + 1]}));
  CHECK(distance(copy_of(Function(space).interpolate(linear)), exact) < 1e-14);
}

TEST_CASE("a refused value leaves the function as it was") {
  const Mesh mesh = UnitSquareMesh(2, 2);
  Function u = random_function({mesh, "P", 1, {2}});
  const auto before = copy_of(u);
  CHECK_REFUSED(u.interpolate({1.0, 2.0, 3.0}), FormError, "the 3 components (1, 2, 3)");
  CHECK_REFUSED(u.interpolate(Constant(mesh, 1.0)), FormError, "a Constant of shape ()");
  CHECK_REFUSED(u.interpolate(Function({mesh, "P", 1})), FormError, "whose values have shape (2,)");
  CHECK_REFUSED(u.interpolate(Function({UnitIntervalMesh(2), "P", 1, {2}})), FormError, "in 1 dimensions");
  CHECK_REFUSED(u.interpolate([](const Point& x) { return x; }), FormError, "gives 3 components");
  CHECK_REFUSED(u.interpolate(std::nan("")), FormError, "is NaN");
  CHECK_REFUSED(u.sub(0).interpolate([](const Point& x) { return 1 / std::hypot(x[0] - 1, x[1] - 0.5); }),
                FormError, "infinite at the point (1, 0.5)");
  CHECK(copy_of(u) == before);
  CHECK_REFUSED(Constant(mesh, {1.0, 2.0}).set(3.0), FormError, "takes 2 numbers, not 1");
}

TEST_CASE("a condition fixes the nodes on its facets") {
  for (const Cell cell : all_cells) {
    Mesh mesh = shuffled_box(cell);
    mesh.mark_facets(1, points_where(on_side(0, 0)));
    mesh.mark_facets("middle", points_where(on_side(0, 0.5)));
    const FunctionSpace space(mesh, "P", 3);
    const auto field = [](const Point& x) { return 1 + x[0] + x[1] * x[2]; };
    const auto x = space.dof_coordinates();
    const auto everywhere = copy_of(Function(space).interpolate(field));

    const auto check = [&](const DirichletBC& bc, auto chosen) {
      std::vector<Index> dofs;
      std::vector<double> values;
      for (Index dof = 0; dof < space.dim(); ++dof)
        if (chosen(std::span(x).subspan(dof * mesh.gdim(), mesh.gdim()))) {
          dofs.push_back(dof);
          values.push_back(everywhere[dof]);
        }
      CHECK(std::ranges::equal(bc.dofs(), dofs));
      CHECK(distance(bc.values(), values) < 1e-14);
    };
    const auto at = [](double a, double b) { return std::abs(a - b) < 1e-12; };
    check({space, field, 1}, [&](auto node) { return at(node[0], 0); });
    check({space, field, {1, "middle"}}, [&](auto node) { return at(node[0], 0) || at(node[0], 0.5); });
    check({space, field, on_side(0, 1)}, [&](auto node) { return at(node[0], 1); });
    check({space, field, [](const Point& p) { return p[0] < 0.2; }, true},
          [](auto node) { return node[0] < 0.2; });
    check({space, field, "on_boundary"}, [&](auto node) {
      return std::ranges::any_of(node, [&](double c) { return at(c, 0) || at(c, 1); });
    });
  }
}

TEST_CASE("in H(div) and H(curl) a condition fixes the normal or tangential part") {
  for (const Cell cell : {tetrahedron, hexahedron}) {
    const Mesh mesh = shuffled_box(cell);
    Function w =
        random_function({mesh, Element::mixed({Element("RT", cell, 2), Element("N1curl", cell, 2)})});
    const auto field = [](const Point& x) { return Point{1 + x[1], 2 - x[2], 3 + x[1]}; };
    const Function stored = Function(w.space().sub(1)).interpolate(field);
    const std::vector<DirichletBC> bcs{{w.space().sub(0), field, on_side(0, 1)},
                                       {w.space().sub(1), stored, on_side(0, 1)}};
    const auto dofs = fixed_dofs(w.space(), bcs);
    const auto values = fixed_values(dofs, bcs);
    for (std::size_t i = 0; i < dofs.size(); ++i) w.values().modify()[dofs[i]] = values[i];
    for (const Point x : {Point{1, 0.2, 0.35}, Point{1, 0.7, 0.1}, Point{1, 0.3, 0.9}, Point{1, 0.6, 0.8}}) {
      const auto value = w.at(x);
      CHECK(distance(std::vector{value[0], value[4], value[5]}, field(x)) < 1e-12);
      CHECK(std::abs(value[1] - field(x)[1]) > 1e-3);
    }
  }
}

TEST_CASE("values are read when they are applied, and the later condition holds") {
  const Mesh mesh = shuffled_box(triangle);
  const FunctionSpace space(mesh, taylor_hood(triangle));
  Constant speed(mesh, 1.0);
  const std::vector<DirichletBC> bcs{{space.sub(0), {5.0, 6.0}, "on_boundary"},
                                     {space.sub(0).sub(1), speed, on_side(1, 1)}};
  speed.set(2.0);
  const auto values = fixed_values(fixed_dofs(space, bcs), bcs);
  CHECK(values.size() == 32);
  CHECK(std::ranges::count(values, 5.0) == 16);
  CHECK(std::ranges::count(values, 2.0) == 5);
  CHECK_REFUSED(fixed_dofs(space.sub(0).collapse(), bcs), FormError, "Make it on the form's space");
}

TEST_CASE("conditions that have no meaning are refused") {
  const Mesh mesh = shuffled_box(triangle);
  const FunctionSpace P1(mesh, "P", 1), DG(mesh, "DG", 1);
  CHECK_REFUSED(DirichletBC(P1, 0.0, "lid"), MeshError, "\"lid\"");
  CHECK_REFUSED(DirichletBC(P1, 0.0, std::vector<Tag>{}), MeshError, "list of tags is empty");
  CHECK_REFUSED(DirichletBC(P1, 0.0, on_side(0, 0.5)), MeshError, "no boundary facet");
  CHECK_REFUSED(DirichletBC(P1, 0.0, on_side(0, 0.3), true), MeshError, "at no node");
  CHECK_REFUSED(DirichletBC(DG, 0.0, "on_boundary"), MeshError, "DG 1 has no dofs on facets");
  CHECK(DirichletBC(DG, 0.0, on_side(0, 0), true).dofs().size() == 6);
  CHECK_REFUSED(DirichletBC({mesh, "RT", 1}, 0.0, on_side(0, 0), true), FormError, "not values at points");
  CHECK_REFUSED(DirichletBC(P1, {1.0, 2.0}, "on_boundary"), FormError, "whose values are scalars");

  const Function spoiled(P1);
  std::ranges::fill(spoiled.array(), std::nan(""));
  CHECK_REFUSED(DirichletBC(P1, spoiled, "on_boundary").values(), FormError,
                "NaN or infinite at 8 of its 8 dofs");
}

}  // namespace
}  // namespace weakform
