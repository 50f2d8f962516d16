// The tests that are tagged [ranks] also run under mpirun.
#pragma once

#include <omp.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <weakform/bridge/weakform.hpp>
#include <weakform/runtime/linalg/aggregation.hpp>
#include <weakform/runtime/linalg/stored_operator.hpp>
#include <weakform/runtime/solve/place.hpp>

using namespace weakform;
using namespace weakform::solver;

/// -div(k grad u) + c u, for a function of any shape.
inline Form diffusion(const FunctionSpace& V, const Expr& k, double c = 0) {
  const Expr u = TrialFunction(V), v = TestFunction(V);
  return (k * inner(grad(u), grad(v)) + Constant(V.mesh(), c) * inner(u, v)) * dx;
}
inline Form diffusion(const FunctionSpace& V, double k = 1, double c = 0) {
  return diffusion(V, Expr(Constant(V.mesh(), k)), c);
}

inline Conditions held_on_the_left(const FunctionSpace& V) {
  return {DirichletBC(V, 0.0, [](const Point& x) { return x[0] == 0; })};
}

inline Place host_of(const SquareMatrix& A) { return {Executor(), A.halo->ranks()}; }

inline Executor device_executor() {
  const Alone alone;
  return place_of(compile(diffusion(FunctionSpace(UnitSquareMesh(1, 1), "Lagrange", 1))),
                  {.backend = Backend::cuda})
      .executor;
}

inline Values irregular(std::size_t size, const Place& place) {
  Values x(size, place);
  set(x, 0.0);
  perturb(x, 1);
  return x;
}

inline double distance(In x, In y) {
  Values difference = unset_like(x);
  set(difference, x, {-1, y});
  return largest(difference);
}

struct Solved {
  int iterations;
  /// The largest, in an answer that is about one.
  double error;
  Values x;
};

/// Solves for a known answer, which is smooth plus rough and zero where it is fixed, by conjugate residuals
/// with full orthogonalisation. That asks neither symmetry nor linearity of the preconditioner.
inline Solved solve_with(Preconditioner& M, const SquareMatrix& A, const Place& place,
                         std::span<const Index> fixed = {}) {
  const StoredOperator product(A, place);
  Values answer = irregular(A.owned_size(), place), r = unset_like(answer), x = zeros_like(r);
  set(answer, {0.1, answer}, 1.0);
  scatter(0.0, Positions(fixed), answer);
  product.multiply(answer, r);
  const double goal = 1e-10 * norm(r);
  std::vector<Values> directions, images;
  while (!(norm(r) <= goal) && directions.size() < 100) {
    Values z = unset_like(r), image = unset_like(r);
    M.apply(r, z);
    product.multiply(z, image);
    for (std::size_t k = 0; k < images.size(); ++k) {
      const double along = dot(images[k], image);
      update_and_dot({{image, {image, {-along, images[k]}}}, {z, {z, {-along, directions[k]}}}}, {});
    }
    const double scale = 1 / norm(image);
    const double length =
        update_and_dot({{image, {{scale, image}}}, {z, {{scale, z}}}}, {{image, r}})[0].value();
    update_and_dot({{x, {x, {length, z}}}, {r, {r, {-length, image}}}}, {});
    directions.push_back(std::move(z));
    images.push_back(std::move(image));
  }
  const double error = distance(x, answer);
  return {static_cast<int>(directions.size()), error, std::move(x)};
}

/// A form's matrix with its conditions.
struct System {
  SquareMatrix A;
  std::vector<Index> fixed;

  System(const FunctionSpace& V, const Form& a, const Conditions& bcs)
      : A(assemble_matrix(a, bcs)), fixed(fixed_dofs(V, bcs)) {}

  /// Checks the answer too.
  int iterations(Preconditioner& M, const Executor& executor = {}) const {
    const Solved solved = solve_with(M, A, {executor, A.halo->ranks()}, fixed);
    CHECK(solved.error < 1e-5);
    return solved.iterations;
  }

  [[nodiscard]] int aggregation_iterations(NearNullSpace modes = {}, const Executor& executor = {}) const {
    SmoothedAggregation M(A, {executor, A.halo->ranks()}, std::move(modes));
    CHECK(M.sizes().size() > 1);
    return iterations(M, executor);
  }
};

/// |x.My - y.Mx| over x.Mx, for two rough vectors.
inline double asymmetry(Preconditioner& M, const System& system) {
  Values x = irregular(system.A.owned_size(), host_of(system.A)), y = copy_of(x);
  set_larger(y, x, 0.3);
  set(y, y, -0.55);
  Values of_x = unset_like(x), of_y = unset_like(x);
  M.apply(x, of_x);
  M.apply(y, of_y);
  return std::abs(dot(x, of_y) - dot(y, of_x)) / dot(x, of_x);
}

template <class Work>
auto with_threads(int threads, Work work) {
  const int before = omp_get_max_threads();
  omp_set_num_threads(threads);
  auto result = work();
  omp_set_num_threads(before);
  return result;
}
