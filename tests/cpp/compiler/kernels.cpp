// Kernels on one cell or facet, with no mesh, against others that must give the same.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <weakform/compiler/emit/print_kernel.hpp>
#include <weakform/compiler/emit/target.hpp>
#include <weakform/compiler/jit/jit.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/compiler/lower.hpp>

namespace weakform {
namespace {

/// Runs kernels on a distorted reference cell, whose nodes are in `nodes`.
constexpr const char* one_item = R"(
double wave(int n) { return sin(1.0 + 0.7 * n * n); }

template <class K>
struct Item {
  using E = Extents<K>;
  using real = typename K::scalar;
  static constexpr bool mirrors = false;
  real (*A)[E::columns] = new real[E::rows][E::columns]{};
  const real* factors = nullptr;

  template <int N, int Copies, int Size>
  void gather(real (&dofs)[Copies][Size], OperandNumber<N>, int start = 0, int side = 0) const {
    for (int c = 0; c < Copies; ++c) {
      for (int k = 0; k < Size; ++k) {
        const double value = wave(side * K::operands[N].width * K::operands[N].block_size + start + k * Copies + c);
        dofs[c][k] = N == 0 ? nodes[k][c] + 0.05 * value : 0.01 * value;
      }
    }
  }
  Stored<real> stored() const { return {factors}; }
  void operator()(int i, int j, real value) const { A[i][j] += value; }

  void run() const {
    const double constants[] = {2, 3};
    typename K::template Dofs<real> cell;
    K::gather(*this, cell);
    for (int pass = 0; pass < E::passes; ++pass) {
      Position at{};
      at.facet[0] = 1;
      at.pass = pass;
      typename K::template Factors<real> D;
      K::prepare(cell, constants, at, D);
      K::rows(D, at, {0, E::rows}, *this);
    }
  }
};

/// The largest difference between two tensors, over their largest entry.
template <class Found, class Expected>
double relative_error(int count, Found found, Expected expected) {
  double error = 0, size = 0;
  for (int n = 0; n < count; ++n) {
    error = max(error, abs(static_cast<double>(found(n)) - expected(n)));
    size = max(size, abs(expected(n)));
  }
  return error / size;
}
)";

constexpr const char* product_against_matrix = R"(
  const Item<matrix::Kernel> matrix;
  const Item<store::Kernel> store;
  Item<apply::Kernel> apply;
  matrix.run();
  store.run();
  constexpr int count = apply::Kernel::signature.stored;
  static apply::Kernel::scalar factors[count * slice_rows];
  for (int n = 0; n < count; ++n) factors[n * slice_rows] = store.A[n][0];
  apply.factors = factors;
  apply.run();
  using E = Extents<matrix::Kernel>;
  return relative_error(E::rows, [&](int i) { return apply.A[i][0]; }, [&](int i) {
    double sum = 0;
    for (int j = 0; j < E::columns; ++j) sum += matrix.A[i][j] * 0.01 * wave(j);
    return sum;
  });
)";

constexpr const char* fast_against_plain = R"(
  const Item<fast::Kernel> fast;
  const Item<plain::Kernel> plain;
  fast.run();
  plain.run();
  using E = Extents<plain::Kernel>;
  return relative_error(E::rows * E::columns, [&](int n) { return fast.A[n / E::columns][n % E::columns]; },
                        [&](int n) { return plain.A[n / E::columns][n % E::columns]; });
)";

/// What `body` returns.
double run_on_one_item(const Domain& domain, const std::string& kernels, const char* body) {
  std::vector<std::string> nodes;
  for (const ReferencePoint& node : domain.geometry.fields()[0].basis->points)
    nodes.push_back(concat("{", join(node), "}"));
  const std::string source =
      concat("#include <weakform/runtime/kernel/element.hpp>\nnamespace weakform::kernel {\n", kernels,
             "const double nodes[][3] = {", join(nodes), "};\n", one_item, "extern \"C\" double run() {",
             body, "}\n}\n");
  return reinterpret_cast<double (*)()>(const_cast<void*>(jit::load_host_symbol(source, "run")))();
}

std::string kernel_text(const ReferenceIntegrand& integrand, const Budget& budget, const std::string& name) {
  return print_kernel(schedule_loops(integrand, budget), name);
}

struct OnOneItem {
  OnOneItem(Cell cell, const char* family, int degree, const Shape& shape = {})
      : mesh(Element::geometry(cell, 1, dimension_of(cell))), V(mesh, {family, cell, degree, shape}) {}

  Domain mesh;
  Space V;
  Expr u = TrialFunction(V), v = TestFunction(V), w = Coefficient(V);
  Expr mu = AbstractConstant(mesh), lambda = AbstractConstant(mesh), n = FacetNormal(mesh);

  [[nodiscard]] Form laplacian() const { return inner(grad(u), grad(v)) * dx; }
  [[nodiscard]] Form diffusion() const { return (exp(w) * inner(grad(u), grad(v)) + u.dx(0) * v) * dx; }
  [[nodiscard]] Form elasticity() const {
    return (2 * mu * inner(sym(grad(u)), sym(grad(v))) + lambda * div(u) * div(v)) * dx;
  }
  [[nodiscard]] Form neo_hooke() const {
    const Expr F = Identity(mesh.gdim()) + grad(w);
    const Expr energy = mu / 2 * (tr(F.T() * F) - 2 * ln(det(F))) + lambda / 2 * pow(ln(det(F)), 2);
    return derivative(derivative(energy * dx.degree(2), w, v), w, u);
  }
};

int stored_count(const Form& form) { return lower_stored(lower(form)[0].integrand, Precision::full).count; }

}  // namespace

TEST_CASE("Each distinct factor is stored once, and once for a cell where that will do") {
  CHECK(stored_count(OnOneItem(Cell::tetrahedron, "Lagrange", 3).laplacian()) == 6);
  CHECK(stored_count(OnOneItem(Cell::tetrahedron, "Lagrange", 2, {3}).elasticity()) == 45);
  CHECK(stored_count(OnOneItem(Cell::tetrahedron, "Lagrange", 2, {3}).neo_hooke()) == 4 * 45);
  CHECK(stored_count(OnOneItem(Cell::triangle, "Lagrange", 1).diffusion()) == 3 + 2);
}

TEST_CASE("A product from stored factors is that of the matrix") {
  const OnOneItem dg(Cell::triangle, "DG", 2), edges(Cell::triangle, "N1curl", 1);
  const std::vector<std::pair<Form, Precision>> cases{
      {OnOneItem(Cell::tetrahedron, "Lagrange", 2).laplacian(), Precision::single},
      {OnOneItem(Cell::triangle, "Lagrange", 1).diffusion(), Precision::full},
      {OnOneItem(Cell::triangle, "Lagrange", 2).diffusion(), Precision::full},
      {OnOneItem(Cell::triangle, "Lagrange", 2, {2}).neo_hooke(), Precision::full},
      {OnOneItem(Cell::hexahedron, "Lagrange", 2).diffusion(), Precision::single},
      {exp(edges.w[0]) * inner(edges.u, edges.v) * ds, Precision::full},
      {(exp(avg(dg.w)) * jump(dg.u) * jump(dg.v) - dot(avg(grad(dg.u)), jump(dg.v, dg.n))) * dS,
       Precision::single}};
  const auto& [form, precision] = cases[GENERATE_COPY(range<std::size_t>(0, cases.size()))];
  const Budget budget = GENERATE(openmp_target.budget, device_budget);
  INFO(to_string(form) << (budget.row_in_registers ? " on a device" : ""));

  const ReferenceIntegrand bilinear = lower(form)[0].integrand;
  const StoredIntegrands stored = lower_stored(bilinear, precision);
  const std::string kernels = kernel_text(bilinear, device_budget, "matrix") +
                              kernel_text(stored.store, budget, "store") +
                              kernel_text(stored.apply, budget, "apply");
  CHECK(run_on_one_item(form.domain(), kernels, product_against_matrix) <
        (precision == Precision::single ? 1e-5 : 1e-13));
}

TEST_CASE("Sweeps over a grid give what sums over its points do") {
  const auto [cell, degree, points] = GENERATE(table<Cell, int, int>({{Cell::hexahedron, 2, 3},
                                                                      {Cell::hexahedron, 3, 3},
                                                                      {Cell::hexahedron, 3, 5},
                                                                      {Cell::quadrilateral, 7, 8}}));
  CAPTURE(name_of(cell), degree, points);
  const OnOneItem on(cell, "Lagrange", degree);
  const Form form = (inner(grad(on.w), grad(on.v)) + div(grad(on.w)) * on.v) * dx.degree(2 * points - 1);
  const ReferenceIntegrand integrand = lower(form)[0].integrand;
  const std::string kernels =
      kernel_text(integrand, openmp_target.budget, "fast") + kernel_text(integrand, device_budget, "plain");
  CHECK(run_on_one_item(on.mesh, kernels, fast_against_plain) < 1e-12);
}

TEST_CASE("A gradient on a grid takes six sweeps, and so does its transpose") {
  constexpr int points = 6;
  const OnOneItem on(Cell::hexahedron, "Lagrange", points - 1);
  const auto flops = [&](const Expr& integrand) {
    const Form form = integrand * dx.degree(2 * points - 1);
    return ir::count_flops(schedule_loops(lower(form)[0].integrand, openmp_target.budget));
  };
  // Each direction has three more sweeps than it has for values.
  const double sweep = 2 * points * points * points * points;
  // Six more cofactors, the inverse Jacobian, two products with it, and the scale.
  const double at_points = (18 + 10 + 2 * 15 + 3) * points * points * points;
  CHECK(flops(inner(grad(on.w), grad(on.v))) - flops(on.w * on.v) < 6 * sweep + at_points);
}

}  // namespace weakform
