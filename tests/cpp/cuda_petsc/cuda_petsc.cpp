// PETSc's CUDA types on the stub runtime. The program's own exit is part of the test.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <weakform/bridge/weakform.hpp>

using namespace weakform;
using Catch::Matchers::ContainsSubstring;

namespace {

/// Its solution is 1 / reaction.
struct Problem {
  Mesh mesh = UnitSquareMesh(12, 12);
  FunctionSpace V{mesh, "Lagrange", 1};
  Constant reaction{mesh, 2.0};
  Function solution{V};

  [[nodiscard]] LinearSolver solver(PetscOptions options) const {
    const Expr u = TrialFunction(V), v = TestFunction(V);
    return {compile_linear((inner(grad(u), grad(v)) + reaction * u * v) * dx == v * dx),
            solution,
            {},
            {.petsc = std::move(options), .assembly = {.backend = Backend::cuda}}};
  }
  [[nodiscard]] bool is_solved() const {
    return std::ranges::all_of(solution.values().read(),
                               [&](double x) { return std::abs(x * reaction.values()[0] - 1) < 1e-8; });
  }
};

}  // namespace

TEST_CASE("PETSc multiplies by the values that our kernels wrote, each time that they change") {
  Problem problem;
  LinearSolver solver = problem.solver({{"ksp_type", "cg"}, {"pc_type", "none"}});
  for (const double reaction : {2.0, 5.0}) {
    problem.reaction.set(reaction);
    const SolveReport report = solver.solve();
    CHECK_THAT(report.method, ContainsSubstring("PETSc"));
    CHECK(report.stages.at("linear solver") == "device");
    CHECK(problem.is_solved());
  }
}

TEST_CASE("a method for which cuSPARSE has too few resources runs on the host, and says why") {
  const Problem problem;
  LinearSolver solver =
      problem.solver({{"ksp_type", "cg"}, {"pc_type", "gamg"}, {"pc_gamg_esteig_ksp_type", "cg"}});
  CHECK(solver.solve().stages.at("linear solver") == "host");
  CHECK(problem.is_solved());
  CHECK_THAT(solver.explain(), ContainsSubstring("INSUFFICIENT_RESOURCES"));
}

TEST_CASE("GMRES makes the pools that PETSc frees at exit") {
  const Problem problem;
  CHECK_THROWS_AS(problem.solver({{"ksp_type", "gmres"}, {"pc_type", "none"}, {"ksp_max_it", "3"}}).solve(),
                  ConvergenceError);
}
