// Products from stored factors, against those with the assembled matrix.
#include <omp.h>

#include <catch2/catch_template_test_macros.hpp>

#include <weakform/bridge/weakform.hpp>
#include <weakform/runtime/assembly/stored_product.hpp>

#include "../space/support.hpp"

namespace weakform {
namespace {

Mesh warped(Cell cell, int n) {
  const int tdim = dimension_of(cell);
  const auto warp = [](Point x) {
    x[0] += 0.2 * x[0] * x[1];
    return x;
  };
  return shuffled_mesh(cell, {warp, tdim, 1}, n);
}

template <class T>
Array<T> product_of(StoredProduct<T>& A, const Function& x, std::size_t rows) {
  Array<T> in(x.values().size()), out(rows);
  std::ranges::copy(x.values().read(), in.overwrite().begin());
  A.multiply(in, out);
  return out;
}

template <class T>
void check_against_matrix(StoredProduct<T>& A, const Form& a, double scale) {
  const Matrix matrix = assemble_matrix(a);
  const Function x = random_function(matrix.trial_space());
  std::vector<double> expected(matrix.shape()[0]), found;
  matrix.multiply(x.values().read(), expected);
  const Array<T> product = product_of(A, x, expected.size());
  for (const T value : product.read()) found.push_back(value / scale);
  const double size = distance(expected, std::vector<double>(expected.size()));
  CHECK(distance(found, expected) < 200 * std::numeric_limits<T>::epsilon() * size);
}

/// It is not symmetric, has all three measures, and has factors that vary within a cell.
Form upwind_form(const FunctionSpace& V, const Function& k) {
  const Expr u = TrialFunction(V), v = TestFunction(V);
  return (exp(k) * inner(grad(u), grad(v)) + u.dx(0) * v) * dx + k * u * v * ds +
         avg(k) * u("+") * jump(v) * dS;
}

}  // namespace

TEMPLATE_TEST_CASE("A stored product is that of the matrix at its last update", "", float, double) {
  const Mesh mesh = warped(Cell::triangle, 30);
  const Function k = random_function(FunctionSpace(mesh, "Lagrange", 1));
  const Form a = upwind_form(FunctionSpace(mesh, "DG", 1), k);
  for (const Backend backend : {Backend::openmp, Backend::cuda}) {
    StoredProduct<TestType> A(compile(a), backend);
    A.update(1024);
    check_against_matrix(A, a, 1024);
    for (double& value : k.values().modify()) value = 1 - value;
    A.update();
    check_against_matrix(A, a, 1);
  }
}

TEST_CASE("A stored product takes signs, blocks and rectangular forms") {
  const Mesh mesh = warped(Cell::quadrilateral, 9);
  const Expr u = TrialFunction(FunctionSpace(mesh, "N1curl", 2));
  const Expr v = TestFunction(FunctionSpace(mesh, "Lagrange", 3, {2}));
  const Form a = (inner(u, v) + curl(u) * div(v)) * dx;
  StoredProduct<float> A(compile(a), Backend::openmp);
  A.update();
  check_against_matrix(A, a, 1);
}

TEST_CASE("No bit of a stored product depends on the number of threads") {
  const Mesh mesh = warped(Cell::triangle, 60);
  const FunctionSpace V(mesh, "DG", 1);
  StoredProduct<float> A(compile(upwind_form(V, random_function(FunctionSpace(mesh, "Lagrange", 1)))),
                         Backend::openmp);
  const Function x = random_function(V);
  const int before = omp_get_max_threads();
  std::vector<Array<float>> products;
  for (const int threads : {1, 5}) {
    omp_set_num_threads(threads);
    A.update();
    products.push_back(product_of(A, x, V.dim()));
  }
  omp_set_num_threads(before);
  CHECK(std::ranges::equal(products[0].read(), products[1].read()));
}

}  // namespace weakform
