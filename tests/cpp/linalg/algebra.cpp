#include <random>

#include <weakform/runtime/linalg/chebyshev.hpp>
#include <weakform/runtime/linalg/sliced.hpp>

#include "support.hpp"

TEST_CASE("fused updates and dots are those of a plain loop") {
  const Place place{GENERATE(false, true) ? device_executor() : Executor()};
  const std::size_t size = GENERATE(0, 7, 20'001);
  Values x = irregular(size, place), y = unset_like(x), z = unset_like(x);
  set_larger(y, x, 0.5);
  const std::vector<double> first(x.read().begin(), x.read().end());
  const auto sums = values_of(
      update_and_dot({{x, {{2, x}, y, 3.0, {-0.5, y}, {4, y}, 1.0}}, {z, {{-1, x}}}}, {{x, y}, {z, z}}));

  double xy = 0, zz = 0, error = 0;
  for (std::size_t k = 0; k < size; ++k) {
    const double b = std::max(std::abs(first[k]), 0.5), a = 2 * first[k] + 4.5 * b + 4;
    error = std::max({error, std::abs(x.read()[k] - a), std::abs(z.read()[k] + a)});
    xy += a * b;
    zz += a * a;
  }
  CHECK(error < 1e-14);
  CHECK(std::abs(sums[0] - xy) <= 1e-12 * xy);
  CHECK(std::abs(sums[1] - zz) <= 1e-12 * zz);
}

TEST_CASE("the size of a field is that of its own entries") {
  const Place place{GENERATE(false, true) ? device_executor() : Executor()};
  Values x(5000, place);
  std::vector<Index> field;
  for (Index k = 0; k < 2500; ++k) field.push_back(2 * k);
  const Positions at(field);
  set(x, std::nan(""));
  scatter(-1e-200, at, x);
  CHECK(largest_at(at, x, 1e-100) == 1e-200 / 1e-100);
  CHECK(std::abs(norm(gather(x, at)) / 50e-200 - 1) < 1e-13);
  CHECK(largest(x) == infinity);
}

TEST_CASE("a sliced product is the sum over the blocks of each row") {
  const Executor executor = GENERATE(false, true) ? device_executor() : Executor();
  const auto [height, width] = GENERATE(std::pair(1, 1), std::pair(2, 3), std::pair(3, 3), std::pair(3, 6),
                                        std::pair(6, 3), std::pair(5, 4));
  constexpr Index num_rows = 301, num_columns = 40;
  // Small whole numbers, so that every sum is exact.
  std::mt19937 random(7);
  std::vector<Index> lengths(num_rows);
  for (Index& length : lengths) length = static_cast<Index>(random() % 12);
  std::vector<float> x(num_columns * width), expected(num_rows * height, 1);
  for (float& entry : x) entry = static_cast<float>(random() % 9);
  Floats y(expected);

  const Sliced<float> A(lengths, height, width, [&](Index i, std::span<const Sliced<float>::Row> rows) {
    for (const auto& row : rows) {
      for (Index k = 0; k < lengths[i]; ++k) {
        const Index j = row.column(k) = (7 * i + 3 * k) % num_columns;
        for (int e = 0; e < height * width; ++e) {
          row.value(k, e) = static_cast<float>((i + k * e) % 5 - 2);
          expected[i * height + e / width] += row.value(k, e) * x[j * width + e % width];
        }
      }
      ++i;
    }
  });
  A.multiply(Floats(x), Blend::added(), y, executor);
  CHECK(std::ranges::equal(y.read(), expected));
}

TEST_CASE("a stored operator is its matrix", "[ranks]") {
  const FunctionSpace V(UnitSquareMesh(20, 20), "Lagrange", 1, GENERATE(Shape{}, Shape{4}));
  const Matrix A = assemble_matrix(diffusion(V, 1, 1));
  const Values x = irregular(V.dofmap().owned_size(), host_of(A));
  Values y = unset_like(x), expected = unset_like(x);
  StoredOperator(A, x.place()).multiply(x, y);
  A.multiply(x.read(), expected.array().overwrite());
  CHECK(distance(y, expected) < 1e-13);
}

TEST_CASE("Lanczos's method brackets the eigenvalues of a diagonal matrix") {
  Values inverses(1000, Place{});
  for (int k = 0; double& inverse : inverses.array().overwrite()) inverse = 1 / (1 + 9.0 * k++ / 999);
  const Spectrum spectrum =
      estimate_spectrum([&](In x, Out y) { set_quotient(y, x, 0.0, inverses); }, inverses, 12);
  CHECK((spectrum.smallest >= 1 && spectrum.smallest < 1.2));
  CHECK((spectrum.largest >= 10 && spectrum.largest < 11));
}
