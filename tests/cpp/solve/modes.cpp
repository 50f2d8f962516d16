// Eigenproblems as a C++ program poses them.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <weakform/bridge/weakform.hpp>

TEST_CASE("a string has its modes from written forms, and from compiled ones alone") {
  // Not for the whole file, since PETSc's headers may follow it in this unit.
  using namespace weakform;
  const FunctionSpace V(UnitIntervalMesh(60), "Lagrange", 2);
  const Expr u = TrialFunction(V), v = TestFunction(V);
  const Form a = inner(grad(u), grad(v)) * dx, m = u * v * dx;
  const Conditions ends{DirichletBC(V, 0.0, "on_boundary")};
  CHECK_THROWS_WITH(eigensolve(a, m, ends, {.library = SolverLibrary::eigen}),
                    Catch::Matchers::ContainsSubstring("needs SLEPc"));
  try {
    const EigenOptions options{.n = 2, .target = 70};
    for (const Modes& modes :
         {eigensolve(a, m, ends, options), eigensolve(compile(a), compile(m), ends, options)}) {
      REQUIRE(modes.values.size() == 2);
      CHECK(std::abs(modes.values[0] / (4 * pi * pi) - 1.0) < 1e-5);
      CHECK(std::abs(modes.values[1] / (9 * pi * pi) - 1.0) < 1e-5);
      CHECK(std::abs(assemble_scalar(pow(modes.functions[1], 2) * dx) - 1) < 1e-12);
    }
  } catch (const BackendError& error) {
    CHECK_THAT(error.what(), Catch::Matchers::ContainsSubstring("built without"));
  }
}
