// What each pass makes of a small form, as text.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/compiler/passes/group.hpp>
#include <weakform/compiler/passes/pull_back.hpp>

namespace weakform {
namespace {

using Catch::Matchers::ContainsSubstring;

Expr named(const char* name, const Expr& e) {
  e.symbol()->name = name;
  return e;
}

struct Symbols {
  explicit Symbols(Cell cell = Cell::triangle, int degree = 1, int geometry = 1, int gdim = 0)
      : mesh(Element::geometry(cell, geometry, gdim > 0 ? gdim : dimension_of(cell))),
        V(mesh, {"Lagrange", cell, degree}) {}

  Domain mesh;
  Space V;
  Expr u = named("u", TrialFunction(V)), v = named("v", TestFunction(V));
  Expr f = named("f", Coefficient(V)), g = named("g", Coefficient(V));
  Expr c = named("c", AbstractConstant(mesh)), x = named("x", SpatialCoordinate(mesh));
};

std::vector<Monomial> factorised(const Expr& e) { return factorise_arguments(e.scalars()[0]); }

}  // namespace

TEST_CASE_METHOD(Symbols, "Nodes fold as they are built, and equal ones are shared") {
  CHECK(to_string(0 * f + 1 * g) == "g");
  CHECK(to_string(2 * (3 * f) - f) == "(5 * f)");
  CHECK(to_string(pow(f, 4) / 4) == "(0.25 * ((f * f) * (f * f)))");
  CHECK(to_string(conditional(f < g, c, c)) == "c");
  CHECK((sin(f * c) + x[0]).scalars()[0] == (x[0] + sin(c * f)).scalars()[0]);
  CHECK((0 * u * v * dx).rank() == 2);
}

TEST_CASE_METHOD(Symbols, "Derivatives end on terminals, and select among branches") {
  CHECK(to_string(sin(f).dx(1)) == "(cos(f) * f.dx(1))");
  CHECK(to_string(derivative(sqrt(max_value(f, 0)), f)) ==
        "conditional((0 < f), (v * (0.5 / sqrt(max_value(f, 0)))), 0)");
  CHECK(to_string(exp(grad(f)[0])("-")) == "exp(f.dx(0)('-'))");
  const Expr C = variable(as_vector({f, f}));
  CHECK(to_string(diff(3 * C[0] + 5 * C[1], C)) == "[3, 5]");
}

TEST_CASE("Second derivatives commute, except on a curved manifold") {
  const Expr flat = Symbols(Cell::triangle, 2, 1, 3).f, curved = Symbols(Cell::triangle, 2, 2, 3).f;
  CHECK(to_string(flat.dx(2).dx(0)) == "f.dx(0).dx(2)");
  CHECK(to_string(curved.dx(2).dx(0)) == "f.dx(2).dx(0)");
}

TEST_CASE_METHOD(Symbols, "A constant's derivative waits for replace, and then vanishes") {
  const Form L = (c * f).dx(0) * v * dx;
  CHECK(to_string(group_integrals(L)[0].integrand) == to_string(c * f.dx(0) * v));
  CHECK(to_string(replace(L, {{c, g}})) == "(((f.dx(0) * g) + (g.dx(0) * f)) * v) * dx");
}

TEST_CASE_METHOD(Symbols, "A variable's zero components are no terms of a form") {
  const Expr strain = variable(as_vector({u.dx(0), 0}));
  const Form a = diff(pow(strain[0] + strain[1], 2), strain)[0] * v * dx;
  CHECK_NOTHROW(check_form(a));
  CHECK(to_string(factorise_arguments(group_integrals(a)[0].integrand)) == "v * u.dx(0) * 2\n");
}

TEST_CASE_METHOD(Symbols, "Factorising gives one factor for each pair of terminals") {
  const Expr integrand = f * (u + c * u.dx(0)) * v + conditional(f < 0, u, 0) * v.dx(1) / g;
  CHECK(to_string(integrand) ==
        "((((u + (u.dx(0) * c)) * f) * v) + ((v.dx(1) * conditional((f < 0), u, 0)) / g))");
  CHECK(to_string(factorised(integrand)) ==
        "v * u * f\n"
        "v * u.dx(0) * (f * c)\n"
        "v.dx(1) * u * (conditional((f < 0), 1, 0) * (1 / g))\n");
}

TEST_CASE_METHOD(Symbols, "Merging finds factors that are equal as functions") {
  const auto before = factorised((f + c) * (f - c) * u.dx(0) * v + (f * f - c * c) * u * v.dx(0) +
                                 ((f + c) * f - f * f - c * f) * u * v);
  CHECK(to_string(before) ==
        "v * u * ((-1 * (f * c)) + (((f + c) * f) + (-1 * (f * f))))\n"
        "v * u.dx(0) * ((f + c) * ((-1 * c) + f))\n"
        "v.dx(0) * u * ((-1 * (c * c)) + (f * f))\n");
  CHECK(to_string(merge_equal_factors(before)) ==
        "v * u.dx(0) * ((f + c) * ((-1 * c) + f))\n"
        "v.dx(0) * u * ((f + c) * ((-1 * c) + f))\n");
  CHECK(!is_symmetric(before));
  CHECK(is_symmetric(merge_equal_factors(before)));
  const auto distinct = merge_equal_factors(factorised(59 * v + 0x1p64 * v.dx(0)));
  CHECK(distinct[0].factor != distinct[1].factor);
}

TEST_CASE("The pull-back brings in the Jacobian, and drops derivatives that vanish") {
  const Symbols s(Cell::interval);
  const auto before = factorised(s.f.dx(0) * s.v + s.v.dx(0).dx(0));
  CHECK(to_string(before) == "v * 1 * f.dx(0)\nv.dx(0).dx(0) * 1 * 1\n");
  CHECK(to_string(pull_back(before, s.mesh, Entity::cell)) ==
        "v{0, 0} * 1 * (abs(x{0, 0}[0].dX(0)) * (f{0, 0}.dX(0) * (1 / x{0, 0}[0].dX(0))))\n");
  const Symbols curved(Cell::interval, 1, 2);
  CHECK(pull_back(factorised(curved.v.dx(0).dx(0)), curved.mesh, Entity::cell).size() == 1);
}

TEST_CASE("The rule is exact for polynomial factors, and capped for the others") {
  const auto degree = [](const Expr& e) {
    return choose_degree(e.scalars()[0], e.context().located->domain.value()).degree;
  };
  const Symbols s(Cell::tetrahedron, 2);
  CHECK(degree(inner(grad(s.u), grad(s.v))) == 2);
  CHECK(degree(exp(s.c) * s.u * s.v) == 4);
  CHECK(degree(pow(s.f, 10) * s.v) == 22);
  CHECK(degree(abs(s.f) * s.v) == 4);
  CHECK(degree(sin(s.x[0]) * s.v) == 5);
  CHECK(degree(exp(pow(s.f, 10)) * s.v) == 8);
  const Symbols curved(Cell::triangle, 2, 2), box(Cell::hexahedron);
  CHECK(degree(curved.u * curved.v) == 6);
  CHECK(degree(box.u * box.v) == 4);
  CHECK(derivative(exp(s.f) * s.v * dx, s.f).integrals()[0].measure.quadrature_degree ==
        degree(exp(s.f) * s.v));
}

TEST_CASE_METHOD(Symbols, "A functional gets a higher rule, which its vector and matrix do not inherit") {
  const Form energy = pow(sin(f), 4) * dx;
  const auto degree = [](const Form& form) { return group_integrals(form)[0].degree; };
  CHECK(degree(energy) == 12);
  CHECK(degree(pow(sin(f), 40) * dx) == 20);
  CHECK(degree(pow(sin(f), 40) * pow(g, 90) * dx) == 100);
  CHECK(degree(derivative(energy, f, g)) == 12);
  CHECK(degree(derivative(energy, f)) == 4);
  CHECK(degree(derivative(derivative(energy, f), f)) == 4);
}

TEST_CASE_METHOD(Symbols, "Integrals share a rule only where that changes no value") {
  const Form L = v * ds + v * dx(1) + v * dx + pow(f, 4) * v * dx + sin(f) * v * dx + g * v * dx.degree(1);
  std::string text;
  for (const IntegralGroup& group : group_integrals(L))
    text += to_string(Form({{group.integrand, {group.entity, group.tags, group.degree}, {}}}, {})) + "\n";
  CHECK(text ==
        "((v * sin(f)) + v) * dx(degree=4)\n"
        "(v * g) * dx(degree=1)\n"
        "(((f * f) * (f * f)) * v) * dx(degree=5)\n"
        "v * dx(1, degree=1)\n"
        "v * ds(degree=1)\n");
}

TEST_CASE_METHOD(Symbols, "lhs and rhs split a form only if it is affine") {
  const auto [a, L] = system((u - f) / c * v * dx);
  CHECK(to_string(a) == to_string(u * (1 / c) * v * dx));
  CHECK(to_string(L) == "(-1 * (((-1 * f) / c) * v)) * dx");
  const Form switched = (u + conditional(u > 0, f, g)) * v * dx;
  CHECK_THROWS_WITH(lhs(switched), ContainsSubstring("not linear in the trial function `u`") &&
                                       ContainsSubstring("passes.cpp:"));
  CHECK_THROWS_WITH(rhs((u * u - f) * v * dx), ContainsSubstring("Both factors of a product contain it"));
}

TEST_CASE_METHOD(Symbols,
                 "A sum of forms keeps the order of its integrals, and leaves its terms as they were") {
  Form appended, prepended;
  std::vector<Form> stages;
  for (int k = 1; k <= 100; ++k) {
    stages.push_back(appended += k * v * dx);
    prepended = (101 - k) * v * dx + prepended;
  }
  CHECK(to_string(appended) == to_string(prepended));
  CHECK(to_string(stages[2]) == "v * dx + (2 * v) * dx + (3 * v) * dx");
}

TEST_CASE("split refuses a wrong number of parts") {
  const Domain mesh(Element::geometry(Cell::triangle, 1, 2));
  const Space W(mesh, Element::mixed({{"RT", Cell::triangle, 1}, {"DG", Cell::triangle, 0}}));
  const auto [flux, potential] = TestFunctions<2>(W);
  CHECK((flux.rank() == 1 && potential.rank() == 0));
  CHECK_THROWS_WITH(TrialFunctions<3>(W), ContainsSubstring("splits into 2, not 3"));
}

}  // namespace weakform
