// Which forms share a kernel, and that sharing changes no answer.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <future>
#include <latch>
#include <set>

#include <weakform/bridge/compiler_pool.hpp>
#include <weakform/bridge/weakform.hpp>

namespace weakform {
namespace {

struct OnASquare {
  Mesh mesh = UnitSquareMesh(4, 4);
  FunctionSpace V{mesh, "Lagrange", 1};
  Expr u = TrialFunction(V), v = TestFunction(V), x = SpatialCoordinate(mesh);
  std::set<const KernelCode*> kernels;

  CompiledForm noted(const Form& form) {
    CompiledForm compiled = compile(form);
    for (const CompiledIntegral& integral : compiled.integrals) kernels.insert(integral.kernel.code.get());
    return compiled;
  }
};

Catch::Approx to_rounding(double value) { return Catch::Approx(value).epsilon(1e-13); }

}  // namespace

TEST_CASE_METHOD(OnASquare, "Subdomains that differ in their data share a kernel") {
  Form total;
  for (int k = 0; k < 32; ++k) {
    mesh.mark_cells(k, std::vector<std::int64_t>{k});
    Function f(V);
    std::ranges::fill(f.values().overwrite(), k);
    total += Expr(Constant(mesh, k + 1.0)) * f * dx(k);
  }
  CHECK(assemble_scalar(noted(total)) == to_rounding(31 * 33 / 3.0));
  CHECK(kernels.size() == 1);
}

TEST_CASE_METHOD(OnASquare, "A number is folded until it changes") {
  const auto inputs = [&](double t) {
    const CompiledForm form = noted((t * x[0] + 0.25 * x[1] * x[1] + t * x[0] * x[1]) * dx);
    CHECK(assemble_scalar(form) == to_rounding(0.75 * t + 0.25 / 3));
    const std::vector<Constant>& constants = form.integrals[0].kernel.constants;
    return constants.empty() ? 0 : constants[0].values().size();
  };
  CHECK(inputs(0.1) == 0);
  for (const double t : {0.2, 0.25, -7.0, 1e10}) CHECK(inputs(t) == 1);
  CHECK(inputs(0.1) == 0);
  CHECK(kernels.size() == 2);
}

TEST_CASE_METHOD(OnASquare, "Numbers that were equal by chance may part") {
  for (const auto& [a, b] : {std::pair(2., 2.), {3, 3}, {3, 4}, {0, 5}, {1, -1}, {6, 6}, {7, 8}})
    CHECK(assemble_scalar(compile((a * x[0] + b * pow(x[1], 3) + 9) * dx)) == to_rounding(a / 2 + b / 4 + 9));
}

TEST_CASE_METHOD(OnASquare, "A changing exponent keeps the rule of each value") {
  for (const double n : {70.0, 2.5, 80.0, 3.5, 90.0}) {
    const double tolerance = n > 10 ? 1e-12 : 1e-4;
    CHECK(assemble_scalar(compile(pow(x[0], n) * ds)) == Catch::Approx(1 + 2 / (n + 1)).epsilon(tolerance));
  }
}

TEST_CASE_METHOD(OnASquare, "The values of its numbers do not reorder a form") {
  const Expr f = Function(V), g = Function(V);
  for (int step = 0; step < 40; ++step) {
    const double t = 2.1 + 0.37 * step;
    noted((inner(t * grad(f) + t * t * grad(g), grad(v)) + inner(grad(f), grad(f)) * sin(t * g) * v) * dx);
  }
  CHECK(kernels.size() == 2);
}

TEST_CASE_METHOD(OnASquare, "Numbers that change one by one need few kernels") {
  for (int changed = 0; changed < 30; ++changed) {
    Expr sum = 0;
    for (int k = 0; k < 30; ++k) sum = sin(sum + (k == changed ? -k - 2.5 : k + 2.5) * x[0]);
    noted(sum * v * dx);
  }
  CHECK(kernels.size() == 6);
}

TEST_CASE_METHOD(OnASquare, "Symmetry follows the numbers, whichever kernel runs") {
  const auto symmetric = [&](double a, double b, double c) {
    return noted((a * u.dx(0) * v + (b * u) * v.dx(0) + u * (c * v.dx(0))) * dx).symmetric;
  };
  CHECK(symmetric(5, 2, 3));
  CHECK(symmetric(11, 4, 7));
  CHECK(!symmetric(12, 4, 7));
  CHECK(symmetric(11, 4, 7));
  CHECK(kernels.size() == 2);
}

TEST_CASE("The pool of compilers is bounded, and a forked child has its own") {
  constexpr int jobs = 200;
  const auto all_done = std::make_shared<std::latch>(jobs);
  std::promise<void> release;
  std::atomic<unsigned> started = 0;
  const std::shared_future<void> released = release.get_future();
  for (int job = 0; job < jobs; ++job) {
    run_in_compiler_pool([&started, released, all_done] {
      ++started;
      released.wait();
      all_done->count_down();
    });
  }
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    run_in_compiler_pool([] { _exit(0); });
    pause();
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(started <= std::thread::hardware_concurrency());
  release.set_value();
  all_done->wait();
}

}  // namespace weakform
