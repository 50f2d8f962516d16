#include <weakform/runtime/linalg/chebyshev_jacobi.hpp>
#include <weakform/runtime/linalg/gathered_levels.hpp>
#include <weakform/runtime/linalg/incomplete_lu.hpp>
#include <weakform/runtime/linalg/levels/scaled_matrix.hpp>

#include "support.hpp"

namespace {

Form elasticity(const FunctionSpace& V) {
  const Expr u = TrialFunction(V), v = TestFunction(V);
  return (2 * inner(sym(grad(u)), sym(grad(v))) + div(u) * div(v)) * dx;
}

System poisson(int cells, double k = 1) {
  const FunctionSpace V(UnitSquareMesh(cells, cells), "Lagrange", 1);
  return {V, diffusion(V, k), held_on_the_left(V)};
}

/// A cantilever, whose bending only rotations can represent.
int beam_iterations(int dimension, double unit, const Executor& executor = {}) {
  const Mesh mesh = dimension == 2 ? RectangleMesh({0, 0}, {20 * unit, unit}, {200, 10})
                                   : BoxMesh({0, 0, 0}, {8 * unit, unit, unit}, {48, 6, 6});
  const FunctionSpace V(mesh, "Lagrange", 1, {dimension});
  return System(V, elasticity(V), held_on_the_left(V))
      .aggregation_iterations(NearNullSpace::rigid_motions(V), executor);
}

}  // namespace

TEST_CASE("aggregation takes about as many iterations on any mesh and any number of ranks", "[ranks]") {
  const int coarse = poisson(40).aggregation_iterations(), fine = poisson(240).aggregation_iterations();
  CHECK(coarse <= 14);
  CHECK(fine <= coarse + 4);
  const Alone alone;
  CHECK(fine <= poisson(240).aggregation_iterations() + 2);
}

TEST_CASE("a cycle of aggregation is symmetric", "[ranks]") {
  const FunctionSpace V(UnitSquareMesh(50, 50), "Lagrange", 1, {2});
  const System system(V, elasticity(V), held_on_the_left(V));
  SmoothedAggregation M(system.A, host_of(system.A), NearNullSpace::rigid_motions(V));
  CHECK(M.sizes().size() > 2);
  CHECK(asymmetry(M, system) < 1e-4);
}

TEST_CASE("aggregation minds neither the unit nor the sign of a matrix", "[ranks]") {
  const double k = GENERATE(1e-90, 3e70, -1.0, -1e-40);
  CHECK(std::abs(poisson(40, k).aggregation_iterations() - poisson(40).aggregation_iterations()) <= 1);
}

TEST_CASE("aggregates follow stretched cells", "[ranks]") {
  const Mesh mesh = RectangleMesh({0, 0}, {1, 0.01}, {80, 80}, GENERATE(Cell::triangle, Cell::quadrilateral));
  const FunctionSpace V(mesh, "Lagrange", 1);
  CHECK(System(V, diffusion(V), held_on_the_left(V)).aggregation_iterations() <= 30);
}

TEST_CASE("rigid motions carry a beam's bending, in any unit of length", "[ranks]") {
  const int dimension = GENERATE(2, 3);
  const int iterations = beam_iterations(dimension, 1);
  CHECK(iterations <= 25);
  CHECK(std::abs(beam_iterations(dimension, 1e-9) - iterations) <= 2);
}

TEST_CASE("a node may have some of its components fixed", "[ranks]") {
  const FunctionSpace V(UnitSquareMesh(40, 40), "Lagrange", 1, {2});
  const Conditions rollers{DirichletBC(V.sub(0), 0.0, [](const Point& x) { return x[0] == 0; }),
                           DirichletBC(V.sub(1), 0.0, [](const Point& x) { return x[1] == 0; })};
  const Constant stiffness(V.mesh(), GENERATE(1e-12, 2e11));
  CHECK(
      System(V, stiffness * elasticity(V), rollers).aggregation_iterations(NearNullSpace::rigid_motions(V)) <=
      20);
}

TEST_CASE("aggregation takes any block size, and given near-null vectors", "[ranks]") {
  const Mesh mesh = UnitSquareMesh(30, 30);
  const FunctionSpace W(mesh, "Lagrange", 1, {4}), V(mesh, "Lagrange", 1);
  CHECK(System(W, diffusion(W), held_on_the_left(W)).aggregation_iterations() <= 14);

  // The third depends on the others.
  std::vector<Values> vectors;
  for (const auto& [offset, slope] : {std::pair(1.0, 0.0), std::pair(0.0, 1.0), std::pair(2.0, 3.0)})
    vectors.emplace_back(
        V, Function(V).interpolate([=](const Point& x) { return offset + slope * x[0]; }).values(),
        Place{{}, mesh.ranks()});
  CHECK(System(V, diffusion(V), held_on_the_left(V)).aggregation_iterations(NearNullSpace::of(vectors)) <=
        14);
}

TEST_CASE("aggregation finds the level of a conductor that floats in an insulator", "[ranks]") {
  const Mesh mesh = UnitSquareMesh(96, 96);
  const FunctionSpace V(mesh, "Lagrange", 1);
  Function k(FunctionSpace(mesh, "DG", 0));
  k.interpolate([](const Point& x) { return x[0] > 0.5 ? 1 : 1e-11; });
  const System system(V, diffusion(V, k), held_on_the_left(V));
  SmoothedAggregation M(system.A, host_of(system.A));
  const StoredOperator A(system.A, host_of(system.A));

  // A flux of 2e-11 through the right side raises the conductor to 1.
  Values r(V,
           assemble_vector(Constant(mesh, 4e-11) * conditional(gt(k, 0.5), 1.0, 0.0) * TestFunction(V) * dx)
               .values(),
           host_of(system.A));
  Values x = zeros_like(r), z = zeros_like(r), direction = zeros_like(r), image = zeros_like(r);
  double curvature = 1;
  for (int iteration = 0; iteration < 12; ++iteration) {
    M.apply(r, z);
    set(direction, z, {-dot(z, image) / curvature, direction});
    A.multiply(direction, image);
    curvature = dot(direction, image);
    const double length = dot(direction, r) / curvature;
    update_and_dot({{x, {x, {length, direction}}}, {r, {r, {-length, image}}}}, {});
  }
  // The rounding of the conductor's own entries allows little better.
  CHECK(std::abs(largest(x) - 1) < 0.02);
}

TEST_CASE("aggregation serves where diffusion dominates a wind", "[ranks]") {
  const FunctionSpace V(UnitSquareMesh(60, 60), "Lagrange", 1);
  const Form a = diffusion(V) + 20 * TrialFunction(V).dx(0) * TestFunction(V) * dx;
  CHECK(System(V, a, held_on_the_left(V)).aggregation_iterations() <= 20);
}

TEST_CASE("a small matrix is factorised, and one that its diagonal dominates is only smoothed", "[ranks]") {
  const System small = poisson(12);
  SmoothedAggregation direct(small.A, host_of(small.A));
  CHECK(small.iterations(direct) <= 3);

  const FunctionSpace V(UnitSquareMesh(40, 40), "Lagrange", 1);
  const System mass(V, diffusion(V, 0, 1), {});
  SmoothedAggregation smoother(mass.A, host_of(mass.A));
  CHECK(smoother.sizes().size() == 1);
  CHECK(mass.iterations(smoother) <= 12);
}

TEST_CASE("levels that every rank gathers serve a scaled matrix as well as spread ones", "[ranks]") {
  const FunctionSpace V(UnitSquareMesh(40, 40), "Lagrange", 1, {2});
  const System system(V, elasticity(V), held_on_the_left(V));
  const levels::LevelMatrix rows(system.A);
  const levels::Scaling scaling(rows, 2);
  const SquareMatrix scaled = scaled_copy(rows, scaling);
  GatheredLevels M(scaled, scaling.scaled(NearNullSpace::rigid_motions(V)));
  const Solved solved = solve_with(M, scaled, host_of(scaled), system.fixed);
  CHECK(solved.error < 1e-5);
  CHECK(solved.iterations <= system.aggregation_iterations(NearNullSpace::rigid_motions(V)) + 5);
}

TEST_CASE("a rank may own nothing", "[ranks]") {
  const Ranks ranks = Ranks::world();
  const Index n = ranks.rank() == ranks.size() - 1 ? 3000 : 0;
  std::vector<Index> starts{0}, columns;
  std::vector<double> values;
  for (Index i = 0; i < n; ++i) {
    for (Index j = std::max(i - 1, 0); j <= std::min(i + 1, n - 1); ++j) {
      columns.push_back(j);
      values.push_back(j == i ? 2.01 : -1);
    }
    starts.push_back(static_cast<Index>(columns.size()));
  }
  const SquareMatrix A({Positions(starts), Positions(columns), Array<double>(values)},
                       std::make_shared<Halo>(ranks, n));
  SmoothedAggregation levels(A, host_of(A));
  ChebyshevJacobi polynomial(A, host_of(A));
  IncompleteLU factors(A);
  for (Preconditioner* M : std::array<Preconditioner*, 3>{&levels, &polynomial, &factors})
    CHECK(solve_with(*M, A, host_of(A)).error < 1e-7);
}

TEST_CASE("no bit of aggregation depends on the number of threads") {
  const FunctionSpace V(UnitSquareMesh(200, 200), "Lagrange", 1, {2});
  const System system(V, elasticity(V), held_on_the_left(V));
  const auto cycle = [&] {
    Values x = irregular(V.dim(), {});
    SmoothedAggregation(system.A, {}, NearNullSpace::rigid_motions(V)).apply(copy_of(x), x);
    return x;
  };
  CHECK(equal(with_threads(1, cycle), with_threads(3, cycle)));
}

TEST_CASE("aggregation takes as many iterations on the device", "[ranks]") {
  const System system = poisson(70);
  CHECK(std::abs(system.aggregation_iterations({}, device_executor()) - system.aggregation_iterations()) <=
        2);
  CHECK(std::abs(beam_iterations(2, 1, device_executor()) - beam_iterations(2, 1)) <= 2);
}
