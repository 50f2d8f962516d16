// The parts of solving that Python does not reach.
#include <catch2/catch_test_macros.hpp>

#ifdef WITH_PETSC
#include <petscmat.h>
#endif

#include <weakform/bridge/weakform.hpp>
#include <weakform/runtime/solve/gauge.hpp>
#include <weakform/runtime/solve/place.hpp>

using namespace weakform;
using namespace weakform::solver;

namespace {

const AssemblyOptions on_device{.backend = Backend::cuda};

struct Poisson {
  Mesh mesh = UnitSquareMesh(24, 24);
  FunctionSpace V{mesh, "Lagrange", 2};
  Constant kappa{mesh, 1.0};
  Function u{V};
  Form a = kappa * inner(grad(TrialFunction(V)), grad(TestFunction(V))) * dx;
  Conditions bcs{DirichletBC(V, 1.0, "on_boundary")};
};

Values irregular(std::size_t size, const Place& place) {
  Values x(size, place);
  set(x, 0.0);
  perturb(x, 1);
  return x;
}

double difference(const Array<double>& x, const Array<double>& y) {
  Values both(x.size(), Place{});
  set(both, Values(x), {-1, Values(y)});
  return largest(both);
}

std::size_t bytes_moved() { return device::traffic().to_device + device::traffic().to_host; }

}  // namespace

TEST_CASE("sums on the host and on the device are those of a plain loop") {
  const Poisson p;
  for (const Place& place : {Place{}, place_of(compile(p.a), on_device)})
    for (const std::size_t size : {0, 5, 30'000}) {
      Values x = irregular(size, place);
      double squares = 0, most = 0;
      for (const double value : x.array().read()) {
        squares += value * value;
        most = std::max(most, std::abs(value));
      }
      CHECK(std::abs(dot(x, x) - squares) <= 1e-13 * squares);
      CHECK(largest(x) == most);
      set(x, {1e-200, x});
      CHECK(std::abs(1e200 * norm(x) - std::sqrt(squares)) <= 1e-13 * std::sqrt(squares));
      if (size == 0) continue;
      x.array().modify().back() = std::nan("");
      CHECK(norm(x) == infinity);
      CHECK_FALSE(equal(x, x));
    }
}

TEST_CASE("a system is assembled into a solver's device memory and judged there, moving only scalars") {
  Poisson p;
  const CompiledForm a = compile(p.a);
  AssembledMatrix system({a}, p.bcs, Positions(fixed_dofs(p.V, p.bcs)), on_device,
                         NullSpace(p.V, {}, place_of(a, on_device)));
  Gauge gauge(p.V);
  gauge.follow(system);
  system.update();
  const Matrix& A = system.matrix();
  // What PETSc's aijcusparse matrix does.
  const auto theirs = std::make_shared<device::Buffer>(A.values().size() * sizeof(double));
  A.values() =
      Array<double>({static_cast<double*>(theirs->data()), A.values().size()}, Memory::device, theirs);

  const Values x = irregular(p.V.dim(), system.place());
  Values b = zeros_like(x), r = unset_like(x);
  CHECK(largest(system.fixed_values()) == 1);
  system.clear_fixed(b);  // which uploads their list
  p.kappa.set(3.0);
  const std::size_t before = bytes_moved();
  system.update();
  system.residual(b, x, r);
  const bool explained =
      gauge.explains(r, gauge.reference(x), 2) && !gauge.explains(r, gauge.reference(x), 0.5);
  CHECK(largest(system.fixed_values()) == 1);
  CHECK(bytes_moved() - before < 256);

  const Matrix expected = assemble_matrix(p.a, p.bcs);
  Array<double> written(A.values().size());
  theirs->download(written.overwrite().data(), written.size() * sizeof(double));
  CHECK(difference(written, expected.values()) < 1e-12);
  expected.multiply(x.array().read(), b.array().overwrite());
  add(1, b, r);
  CHECK(largest(r) < 1e-12);
  CHECK(explained);
}

#ifdef WITH_PETSC
TEST_CASE("an operator is a PETSc shell matrix") {
  const Poisson p;
  const Operator A = make_operator(p.a, p.bcs);
  Mat shell = A.to_petsc();
  const Values x = irregular(p.V.dim(), {});
  Array<double> y(x.size()), expected(x.size());
  assemble_matrix(p.a, p.bcs).multiply(x.array().read(), expected.overwrite());

  Vec in = nullptr, out = nullptr;
  REQUIRE(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, x.size(), x.array().read().data(), &in) == 0);
  REQUIRE(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, y.size(), y.overwrite().data(), &out) == 0);
  REQUIRE(MatMult(shell, in, out) == 0);
  CHECK(difference(y, expected) < 1e-12);
  REQUIRE(MatGetDiagonal(shell, out) == 0);
  CHECK(difference(y, A.diagonal().values()) == 0);
  CHECK((VecDestroy(&in) == 0 && VecDestroy(&out) == 0 && MatDestroy(&shell) == 0));
}
#endif
