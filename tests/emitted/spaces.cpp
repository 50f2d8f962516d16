// A periodic, complex problem on two meshes with a real unknown, from forms that were compiled ahead of time.
#include <iostream>
#include <numeric>

#include <weakform/core/names.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/solve/solve.hpp>

#include "spaces.hpp"

using namespace weakform;
using Complex = std::complex<double>;

int main(int argc, char** argv) {
  const Backend backend = backend_named(argc > 1 ? argv[1] : "openmp");
  Mesh square = UnitSquareMesh(4, 4);
  square.mark_facets("floor", [](const Points& x, std::span<std::uint8_t> chosen) {
    std::ranges::transform(x[1], chosen.begin(), [](double y) { return y < 1e-9; });
  });
  const Mesh mesh = square.periodic({{1, 0}});
  int failures = 0;
  const auto check = [&](const char* what, Complex found, Complex expected) {
    std::cout << what << ": " << found << ", against " << expected << '\n';
    failures += std::abs(found - expected) < 1e-9 ? 0 : 1;
  };

  const Complex level(1, 2), mean(3, -1);
  spaces::a a(mesh);
  spaces::L L(mesh);
  a.k = Function(FunctionSpace(mesh, "Quadrature", 4)).interpolate(2.0);
  L.level = level;
  L.mean = mean;
  const Function w(a.trial_space());
  solve(LinearProblem{a, L}, w, {}, {.assembly = {backend}});

  // The solution is level + 3 (mean - level) (y - y^2 / 2).
  spaces::probe probe(mesh);
  probe.w = w;
  check("at the top", assemble_complex(probe, {backend}), level + 1.5 * (mean - level));
  probe.points = {0.9, 0.0, 0.1, 0.0};
  check("on the floor", assemble_complex(probe, {backend}), 2.0 * level);
  check("by the vertex rule", assemble_scalar(spaces::lumped(mesh), {backend}), 1 + 11.0 / 32);
  const View<double> heights = assemble_vector(spaces::expression_0(mesh), {backend}).array();
  check("at the centres", mesh.ranks().sum(std::reduce(heights.begin(), heights.end())), 16);
  return failures;
}
