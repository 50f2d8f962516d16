// Assembled tensors, preconditioner forms, transposes, bounds and slip, as C++ spells them.
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include <weakform/bridge/equations.hpp>
#include <weakform/bridge/weakform.hpp>

namespace weakform {
namespace {

using Catch::Approx;

struct Rod {
  FunctionSpace V{UnitIntervalMesh(40), "Lagrange", 1};
  Function u{V};
  Expr t = TrialFunction(V), v = TestFunction(V);
  Form a = t.dx(0) * v.dx(0) * dx, L = v * dx;
  Conditions ends{DirichletBC(V, 0.0, "on_boundary")};

  [[nodiscard]] double middle() const { return u.at(std::array{0.5})[0]; }
};

}  // namespace

TEST_CASE("assembled tensors are solved with") {
  const Rod rod;
  const LinearSystem system = assemble_system(rod.a, rod.L, rod.ends);
  solve(system.A, rod.u, system.b);
  CHECK(rod.middle() == Approx(0.125));
  solve(rod.a == assemble_vector(2 * rod.L), rod.u, rod.ends, {.preconditioner = rod.a + rod.t * rod.v * dx});
  CHECK(rod.middle() == Approx(0.25));
}

// A CompiledForm alone is what a form file gives.
TEST_CASE("forms that come without the compiler take preconditioners, bounds and transposes") {
  const Rod rod;
  const CompiledForm a = compile(rod.a), L = compile(rod.L);
  solve(a == L, rod.u, rod.ends, {.bounds = {{.upper = 0.1}}});
  CHECK(rod.middle() == 0.1);

  const CompiledForm drift = compile(rod.a + rod.t.dx(0) * rod.v * dx);
  LinearSolver solver(drift == L, rod.u, rod.ends, {.preconditioner = a});
  CHECK(solver.solve().iterations > 1);
  const Function mirrored(rod.V);
  solver.solve_transposed(assemble_vector(L), mirrored);
  CHECK(mirrored.at(std::array{0.25})[0] == Approx(rod.u.at(std::array{0.75})[0]));
}

TEST_CASE("a slip condition stands among Dirichlet conditions") {
  const FunctionSpace V(UnitSquareMesh(3, 4), "Lagrange", 1, {2});
  const Function u(V);
  const Form a = inner(grad(TrialFunction(V)), grad(TestFunction(V))) * dx;
  const auto left = [](const Point& x) { return x[0] < 1e-9; };
  solve(compile_linear(a == Form()), u, {SlipBC(V, "on_boundary", 0.5), DirichletBC(V.sub(0), -0.5, left)});
  CHECK(u.at(std::array{0.9, 0.2})[0] == Approx(0.4));
  CHECK(u.at(std::array{0.9, 0.2})[1] == Approx(-0.3));
}

}  // namespace weakform
