#include <weakform/runtime/linalg/chebyshev_jacobi.hpp>
#include <weakform/runtime/linalg/incomplete_lu.hpp>
#include <weakform/runtime/linalg/smoothed_level.hpp>

#include "support.hpp"

namespace {

/// Multigrid from this degree down to the first, over assembled products.
std::shared_ptr<Preconditioner> levels_in_the_degree(const FunctionSpace& V, double k, const Place& place) {
  const Conditions bcs = held_on_the_left(V);
  const int degree = V.element().degree();
  if (degree == 1) return std::make_shared<SmoothedAggregation>(assemble_matrix(diffusion(V, k), bcs), place);

  const FunctionSpace coarse(V.mesh(), "Lagrange", degree - 1, V.value_shape());
  SpaceTransfer transfer(coarse, V, Positions(fixed_dofs(V, bcs)));
  CHECK(std::ranges::equal(transfer.fixed_coarse.read(), fixed_dofs(coarse, held_on_the_left(coarse))));
  const SquareMatrix A = assemble_matrix(diffusion(V, k));
  const auto scale = std::make_shared<double>();
  const auto product = [A, scale, place](const Floats& x, Floats& y) {
    Values wide(x.size(), place), result(A.owned_size(), place);
    widen(1, x, wide);
    multiply(A.rows, wide, result);
    narrow(*scale, result, y);
  };
  auto level = std::make_shared<SmoothedLevel>(product, std::move(transfer),
                                               levels_in_the_degree(coarse, k, place), place);
  const Values diagonal(V, make_operator(diffusion(V, k)).diagonal().values(), place);
  *scale = level->scale_for(diagonal);
  level->update(diagonal, *scale);
  return level;
}

System transport(int cells, double unit) {
  const Mesh mesh = UnitSquareMesh(cells, cells);
  const FunctionSpace V(mesh, "Lagrange", 1);
  const Expr u = TrialFunction(V), v = TestFunction(V), wind = as_vector({Expr(1.0), Expr(0.5)});
  const Form a =
      Constant(mesh, unit) * dot(wind, grad(u)) * (v + CellDiameter(mesh) / 2 * dot(wind, grad(v))) * dx +
      diffusion(V, 1e-3 * unit);
  return {V, a, {DirichletBC(V, 0.0, [](const Point& x) { return x[0] == 0 || x[1] == 0; })}};
}

}  // namespace

TEST_CASE("a transfer interpolates, and its restriction is the transpose", "[ranks]") {
  const Mesh mesh = UnitSquareMesh(5, 4, GENERATE(Cell::triangle, Cell::quadrilateral));
  const FunctionSpace coarse(mesh, "Lagrange", 1), fine(mesh, GENERATE("Lagrange", "DG"), 3);
  const SpaceTransfer transfer(coarse, fine, Positions());
  const Place place{{}, mesh.ranks()};
  const auto carried = [&](const Sliced<float>& matrix, const Function& from, const FunctionSpace& to) {
    const DofMap& dofs = from.space().dofmap();
    Floats x(dofs.size()), y(to.dofmap().size());
    narrow(1, Values(from.space(), from.values(), place), x);
    LevelSpace{dofs.halo}.update_ghosts(x);
    matrix.multiply(x, {}, y, {});
    Values result(to.dofmap().owned_size(), place);
    widen(1, y, result);
    return result;
  };
  const auto plane = [](const Point& x) { return 1 + x[0] - 2 * x[1]; };
  const Function u = Function(coarse).interpolate(plane), same = Function(fine).interpolate(plane);
  const Values expected(fine, same.values(), place);
  CHECK(distance(carried(transfer.prolongation, u, fine), expected) < 1e-6);
  const double product = dot(carried(transfer.restriction, same, coarse), Values(coarse, u.values(), place));
  CHECK(std::abs(product / dot(expected, expected) - 1) < 1e-6);
}

TEST_CASE("multigrid in the degree is symmetric, and as fast in any unit and on the device", "[ranks]") {
  const FunctionSpace V(UnitSquareMesh(12, 12), "Lagrange", 3, {2});
  const System system(V, diffusion(V), held_on_the_left(V));
  const Place host = host_of(system.A);
  const auto M = levels_in_the_degree(V, 1, host);
  CHECK(M->name() == "mg over aggregation");
  CHECK(asymmetry(*M, system) < 1e-4);
  const int iterations = system.iterations(*M);
  CHECK(iterations <= 14);

  for (const double k : {1e-60, -1e60})
    CHECK(std::abs(
              System(V, diffusion(V, k), held_on_the_left(V)).iterations(*levels_in_the_degree(V, k, host)) -
              iterations) <= 1);
  const Place device{device_executor(), host.ranks};
  CHECK(std::abs(system.iterations(*levels_in_the_degree(V, 1, device), device.executor) - iterations) <= 2);
}

TEST_CASE("a polynomial inverts a mass matrix, whose condition number it knows", "[ranks]") {
  const Executor executor = GENERATE(false, true) ? device_executor() : Executor();
  const FunctionSpace V(UnitSquareMesh(30, 30), "Lagrange", 1);
  const System system(V, diffusion(V, 0, 1e-50), {});
  ChebyshevJacobi M(system.A, {executor, V.mesh().ranks()});
  // Over its diagonal, that of linear triangles has eigenvalues from 1/2 to 2.
  CHECK((M.condition_number() > 3.8 && M.condition_number() < 4.001));
  CHECK(system.iterations(M, executor) <= 12);
  ChebyshevJacobi high(system.A, {executor, V.mesh().ranks()}, 8);
  CHECK(system.iterations(high, executor) <= 4);
}

TEST_CASE("an incomplete factorisation is complete on a line") {
  const FunctionSpace V(UnitIntervalMesh(200), "Lagrange", 1, {2});
  const Expr u = TrialFunction(V), v = TestFunction(V);
  const System system(V, diffusion(V, 0.01, 1) + (inner(u.dx(0), v) + u[0] * v[1]) * dx, held_on_the_left(V));
  IncompleteLU M(system.A);
  const Values x = irregular(V.dim(), {});
  Values b = unset_like(x), again = unset_like(x);
  StoredOperator(system.A, {}).multiply(x, b);
  M.apply(b, again);
  CHECK(distance(x, again) < 1e-4);
}

TEST_CASE("an incomplete factorisation follows a wind, in any unit", "[ranks]") {
  const System system = transport(40, GENERATE(1.0, 1e-80, 1e80));
  IncompleteLU M(system.A);
  CHECK(system.iterations(M) <= 35);
}

TEST_CASE("no bit of an incomplete factorisation depends on the number of threads") {
  const System system = transport(260, 1);
  const auto applied = [&] {
    Values x = irregular(system.A.owned_size(), {});
    IncompleteLU(system.A).apply(copy_of(x), x);
    return x;
  };
  CHECK(equal(with_threads(1, applied), with_threads(2, applied)));
}
