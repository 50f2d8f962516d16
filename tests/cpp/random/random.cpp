// Random forms against the interpreter. docs/language.md says how to run more of them.
#include <fstream>
#include <iostream>
#include <set>

#include <weakform/bridge/jit_code.hpp>
#include <weakform/bridge/weakform.hpp>
#include <weakform/compiler/emit/target.hpp>
#include <weakform/compiler/language/check.hpp>

#include "../space/support.hpp"
#include "interpreter.hpp"
#include "random_form.hpp"

namespace weakform {
namespace {

constexpr double tolerance = 1e-12;
/// A form with more nodes than this, once it is lowered, takes seconds to compile.
constexpr std::size_t largest_compiled = 1500;

const char* const seeds_asked_for = std::getenv("WEAKFORM_RANDOM_SEEDS");

/// So many, unless the environment says "FIRST COUNT".
std::vector<unsigned> seeds(unsigned count) {
  unsigned first = 0;
  if (seeds_asked_for) REQUIRE(std::istringstream(seeds_asked_for) >> first >> count);
  std::vector<unsigned> seeds(count);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

/// A large one has the same kind of cells, and enough of them for many patches.
Mesh random_mesh(unsigned seed, bool large) {
  std::mt19937 random(~seed);
  const Cell cell = std::array{Cell::interval,    Cell::triangle,    Cell::triangle,  Cell::quadrilateral,
                               Cell::tetrahedron, Cell::tetrahedron, Cell::hexahedron}[random() % 7];
  const int tdim = dimension_of(cell);
  const int gdim = random() % 3 == 0 ? std::min(tdim + 1 + static_cast<int>(random() % 2), 3) : tdim;
  const auto bend = [gdim](const Point& x) {
    const Point y{1.3 * x[0] + 0.2 * x[1] + 0.1 * std::sin(2 * x[0] + x[1] - 2 * x[2]),
                  x[1] - 0.3 * x[2] + 0.15 * std::cos(3 * x[0] + x[1] + x[2]),
                  x[2] + 0.2 * x[0] * x[0] + 0.2 * x[0] * x[1]};
    return Point{y[0], gdim > 1 ? y[1] : 0, gdim > 2 ? y[2] : 0};
  };
  const int degree = random() % 3 == 0 ? 2 : 1;
  const int few =
      cell == Cell::tetrahedron ? 1 + static_cast<int>(random() % 4 == 0) : std::array{5, 3, 2}[tdim - 1];
  const int many = std::array{3000, 40, cell == Cell::tetrahedron ? 7 : 11}[tdim - 1];
  Mesh mesh = shuffled_mesh(cell, {bend, gdim, degree}, large ? many : few, seed);
  for (const int tag : {1, 2}) {
    const auto where = points_where([tag](const Point& x) { return tag == 1 ? x[0] < 1.45 : x[0] > 0.5; });
    mesh.mark_facets(tag, where);
    mesh.mark_cells(tag, std::vector<std::int64_t>{0, tag, tag + 2});
  }
  return mesh;
}

std::string script_of(const Mesh& mesh) {
  std::vector<std::string> points(mesh.num_nodes());
  for (std::size_t n = 0; n < points.size(); ++n) {
    std::ostringstream text;
    text.precision(17);
    for (const double x : mesh.points().read().subspan(n * mesh.gdim(), mesh.gdim())) text << x << ", ";
    points[mesh.input_node_index()[n]] = "[" + text.str() + "]";
  }
  std::vector<std::int64_t> cells;
  for (const Index node : mesh.cells().read()) cells.push_back(mesh.input_node_index()[node]);
  std::string script =
      concat("import numpy as np\nfrom weakform import *\n\ncells = np.reshape([", join(cells), "], (",
             mesh.num_cells(), ", -1))\nmesh = Mesh([", join(points), "], cells, '", name_of(mesh.cell()),
             "')\nmesh.mark_facets(1, lambda x: x[0] < 1.45)\nmesh.mark_facets(2, lambda x: x[0] > 0.5)\n");
  for (const int tag : {1, 2})
    script += concat("mesh.mark_cells(", tag, ", [", join(mesh.tagged_cells(std::array{Tag(tag)})), "])\n");
  return script;
}

/// A tensor is judged by what it makes of random functions, which any wrong entry changes.
struct Case : RandomForm {
  explicit Case(unsigned seed, bool large = false)
      : RandomForm(random_form(random_mesh(seed, large), seed)), mesh(coefficient.space().mesh()) {
    check_form(form);
    for (const SymbolPtr& argument : form.arguments())
      probes.push_back(
          random_function(function_space_of(argument->space()), seed + 1000 * (probes.size() + 1)));
    if (const char* folder = std::getenv("WEAKFORM_RANDOM_SCRIPTS"))
      std::ofstream(concat(folder, "/form_", seed, ".py")) << script_of(mesh) << script;
  }

  [[nodiscard]] double assemble(const CompiledForm& compiled, const AssemblyOptions& options) const {
    if (probes.empty()) return assemble_scalar(compiled, options);
    const std::span<const double> v = probes[0].values().read();
    std::vector<double> b(v.size());
    if (probes.size() == 1) std::ranges::copy(assemble_vector(compiled, options).values().read(), b.begin());
    if (probes.size() == 2) assemble_matrix(compiled, {}, options).multiply(probes[1].values().read(), b);
    return std::inner_product(v.begin(), v.end(), b.begin(), 0.0);
  }

  Mesh mesh;
  std::vector<Function> probes;
};

void check_close(double found, const Estimate& expected) {
  CAPTURE(found, expected.value);
  CHECK(std::abs(found - expected.value) <= tolerance * (expected.magnitude + 1));
}

struct Variant {
  Backend backend;
  Strategy strategy;
  Budget budget;
  int lanes;
};

Variant variant_for(unsigned seed) {
  // The default on the host comes most often.
  const Backend backend = seed % 11 < 7 ? Backend::openmp : Backend::cuda;
  const auto strategy = static_cast<Strategy>(seed % 11 < 7 ? std::min(seed % 11, 3U) : seed % 11 - 7);
  Variant variant{backend, strategy, target_for(backend).budget, std::array{2, 4, 8, 4, 8}[seed % 5]};
  if (seed % 3 == 1) variant.budget.unrolled_products = 0;
  if (seed % 3 == 2) variant.budget.factors = 12;
  return variant;
}

/// While it lives, host kernels are compiled with so many lanes, whatever suits the processor.
class WithLanes {
 public:
  explicit WithLanes(int lanes) {
    setenv(flags, concat(before_, " -Wno-psabi -DWEAKFORM_LANES=", lanes).c_str(), 1);
  }
  WithLanes(const WithLanes&) = delete;
  WithLanes& operator=(const WithLanes&) = delete;
  ~WithLanes() { setenv(flags, before_.c_str(), 1); }

 private:
  static constexpr const char* flags = "WEAKFORM_CXXFLAGS";
  std::string before_ = std::getenv(flags) ? std::getenv(flags) : "";
};

CompiledForm compile_within(const Case& c, const std::vector<LoweredIntegral>& integrals,
                            const Budget& budget) {
  CompiledForm compiled{c.mesh, {}, {}, is_symmetric(integrals)};
  for (const Function& probe : c.probes) compiled.spaces.push_back(probe.space());
  for (const auto& [tags, sources, integrand, imaginary, site] : integrals) {
    BoundKernel kernel{integrand.monomials.empty() ? nullptr : compile_on_demand(integrand, budget), {}, {}};
    for (const SymbolPtr& symbol : integrand.coefficients)
      kernel.coefficients.push_back(function_of(*symbol));
    for (const SymbolPtr& symbol : integrand.constants) kernel.constants.push_back(constant_of(*symbol));
    compiled.integrals.push_back({integrand.entity, tags, kernel, joined_fields(integrand)});
  }
  return compiled;
}

std::size_t count_nodes(const std::vector<LoweredIntegral>& integrals) {
  std::vector<Scalar> factors;
  for (const LoweredIntegral& integral : integrals)
    std::ranges::transform(integral.integrand.monomials, std::back_inserter(factors), &Monomial::factor);
  return post_order(factors).size();
}

/// A small mesh may have no facet of a tag for a measure, which assembly refuses.
bool covers_nothing(const std::vector<LoweredIntegral>& integrals, const Mesh& mesh) {
  return std::ranges::any_of(integrals, [&](const LoweredIntegral& integral) {
    const Entity entity = integral.integrand.entity;
    const auto suits = [&](Index f) {
      return mesh.facets()[f].exterior() == (entity == Entity::exterior_facet);
    };
    const auto is_empty = [&](const Tag& tag) {
      return std::ranges::none_of(mesh.tagged_facets({&tag, 1}), suits);
    };
    return entity != Entity::cell && std::ranges::any_of(integral.tags, is_empty);
  });
}

/// Entry by entry, on a mesh that is too large for the interpreter.
void check_patches_against_search(unsigned seed, const Budget& budget) {
  const Case c(seed, true);
  const CompiledForm compiled = compile_within(c, lower(c.form), budget);
  const auto values_by = [&](Strategy strategy) {
    const AssemblyOptions options{Backend::openmp, strategy};
    return c.probes.size() == 1 ? assemble_vector(compiled, options).values()
                                : assemble_matrix(compiled, {}, options).values();
  };
  const Array<double> plain = values_by(Strategy::search);
  const double largest = distance(plain.read(), std::vector<double>(plain.size()));
  CHECK(distance(values_by(Strategy::patch).read(), plain.read()) <= tolerance * largest);
}

/// Each field by its family and shape, as in "Serendipity vector with signs".
std::set<std::string> kinds_in(const Element& element, int gdim) {
  std::set<std::string> kinds;
  for (int i = 0; element.is_mixed() && i < element.num_parts(); ++i)
    kinds.merge(kinds_in(element.part(i), gdim));
  if (element.is_mixed()) return kinds;
  const Field& field = element.fields().front();
  return {concat(element.family(), std::array{"", " vector", " tensor"}.at(field.shape.size()),
                 field.basis->needs_signs(gdim) ? " with signs" : "")};
}

/// As a kernel's summary words them.
constexpr std::array schedules{"pre-integrated",          "summed over",           "nodes of a polynomial",
                               "with a reference tensor", "each argument in turn", "passes"};

/// What assembling these integrals would exercise.
std::set<std::string> features_of(const std::vector<LoweredIntegral>& integrals, const Variant& variant) {
  std::set<std::string> features;
  const std::string backend = concat(name_of(variant.backend), ": ");
  for (const auto& [tags, sources, integrand, imaginary, site] : integrals) {
    if (integrand.monomials.empty()) continue;
    const Domain& domain = integrand.domain;
    const std::size_t rank = integrand.elements.size();
    const char* measure = std::array{"dx", "ds", "dS"}[static_cast<int>(integrand.entity)];
    features.insert(
        {concat(name_of(domain.cell()), ": ", measure),
         concat(backend, measure, tags.empty() ? "" : " with tags"),
         concat(backend, "rank ", rank, rank > 0 ? concat(" by ", name_of(variant.strategy)) : "")});
    if (domain.degree() > 1) features.insert("curved");
    if (domain.gdim() > domain.tdim()) features.insert("manifold");
    if (integrand.symmetric) features.insert(backend + "symmetric");
    const bool on_host = variant.backend == Backend::openmp;
    if (on_host) features.insert(concat(variant.lanes, " lanes: rank ", rank, " over ", measure));
    if (on_host && rank > 0 && variant.strategy == Strategy::patch)
      features.insert(concat("many patches: rank ", rank, " over ", measure,
                             integrand.elements[0].block_size() > 1 ? " in blocks" : "",
                             integrand.symmetric ? ", symmetric" : ""));
    if (rank == 2 && !integrand.symmetric && integrand.elements[0] == integrand.elements[1])
      features.insert(concat(backend, "square and not symmetric, by ", name_of(variant.strategy)));
    const auto note = [&](std::string_view role, const Element& element) {
      for (const std::string& kind : kinds_in(element, domain.gdim()))
        if (on_host) features.insert(concat(role, ": ", kind));
      if (element.needs_signs(domain.gdim()))
        features.insert(concat(backend, role, " with signs", element.block_size() > 1 ? " in blocks" : ""));
    };
    for (const Element& element : integrand.elements) note("argument", element);
    for (const SymbolPtr& coefficient : integrand.coefficients)
      note("coefficient", coefficient->element.value());
    const ir::Kernel kernel = schedule_loops(integrand, variant.budget);
    for (const char* words : schedules) {
      if (kernel.summary.find(words) != std::string::npos) features.insert(backend + words);
    }
    if (kernel.summary.find("sum factorisation") != std::string::npos) {
      const std::string way = backend + "sum factorisation";
      features.insert({way, concat(way, " of rank ", rank, " on a ", name_of(domain.cell())),
                       concat(way, integrand.symmetric ? ", symmetric" : "",
                              variant.strategy == Strategy::rowwise ? ", by rows" : "")});
    }
    const auto is_loop = [](const ir::Statement& s) { return std::holds_alternative<ir::For>(s); };
    if (rank == 2)
      features.insert(backend + (std::ranges::any_of(kernel.rows, is_loop) ? "looped" : "unrolled"));
  }
  return features;
}

}  // namespace

TEST_CASE("The passes keep the value of random forms") {
  for (const unsigned seed : seeds(150)) {
    const Case c(seed);
    INFO("seed " << seed << "\n" << c.script);
    const Estimate expected = interpret(c.form, c.probes);
    const std::vector<LoweredIntegral> integrals = lower(c.form);
    check_close(interpret(integrals, c.probes).value, expected);
    if (is_symmetric(integrals))
      check_close(interpret(c.form, std::array{c.probes[1], c.probes[0]}).value, expected);
  }
}

TEST_CASE("Derivatives of random forms agree with finite differences") {
  for (const unsigned seed : seeds(150)) {
    const Case c(seed);
    if (c.form.rank() == 2) continue;
    INFO("seed " << seed << "\n" << c.script);
    std::vector<Function> probes = c.probes;
    probes.push_back(random_function(c.coefficient.space(), ~seed));
    const Estimate slope = interpret(derivative(c.form, c.coefficient), probes);

    // A step this small seldom carries a quadrature point across a kink.
    constexpr double step = 1e-7;
    const auto after_moving = [&](double by) {
      const std::span<double> w = c.coefficient.values().modify();
      for (std::size_t k = 0; k < w.size(); ++k) w[k] += by * probes.back().values().read()[k];
      return interpret(c.form, c.probes);
    };
    const Estimate ahead = after_moving(step);
    const double difference = (ahead.value - after_moving(-2 * step).value) / (2 * step);
    CAPTURE(difference, slope.value);
    CHECK(std::abs(difference - slope.value) <= 1e-7 * (ahead.magnitude + slope.magnitude));
  }
}

// Unless seeds are asked for, only a form that exercises something new is compiled.
TEST_CASE("Kernels of random forms agree with the interpreter") {
  std::map<std::string, int> exercised;
  for (const unsigned seed : seeds(1500)) {
    const Case c(seed);
    INFO("seed " << seed << "\n" << c.script);
    const std::vector<LoweredIntegral> integrals = lower(c.form);
    if (count_nodes(integrals) > largest_compiled || covers_nothing(integrals, c.mesh)) continue;
    const auto known = [&](const std::string& feature) { return exercised.contains(feature); };
    Variant variant = variant_for(seed);
    std::set<std::string> features = features_of(integrals, variant);
    // Such forms are too rare to wait for one that the device draws.
    if (const std::string rare = "coefficient with signs in blocks";
        features.contains("openmp: " + rare) && known("openmp: " + rare) && !known("cuda: " + rare)) {
      variant = {Backend::cuda, variant.strategy, target_for(Backend::cuda).budget, variant.lanes};
      features = features_of(integrals, variant);
    }
    if (!seeds_asked_for && std::ranges::all_of(features, known)) continue;

    const WithLanes lanes(variant.lanes);
    // With the back end's own budget, it takes the way that a user's form does.
    const CompiledForm compiled =
        seed % 3 == 0 ? compile(c.form) : compile_within(c, integrals, variant.budget);
    const Estimate expected = interpret(c.form, c.probes);
    check_close(c.assemble(compiled, {variant.backend, variant.strategy}), expected);
    if (c.probes.size() == 2 && c.probes[0].space() == c.probes[1].space() && !compiled.symmetric) {
      const double transposed = interpret(c.form, std::array{c.probes[1], c.probes[0]}).value;
      if (std::abs(transposed - expected.value) > 1e-6 * (expected.magnitude + 1))
        ++exercised[concat(name_of(variant.backend), ": would have seen a transpose")];
    }
    if (variant.backend == Backend::openmp && variant.strategy == Strategy::patch && !c.probes.empty() &&
        (seeds_asked_for || std::ranges::any_of(features, [&](const std::string& feature) {
           return feature.starts_with("many patches") && !known(feature);
         })))
      check_patches_against_search(seed, variant.budget);
    for (const std::string& feature : features) ++exercised[feature];
    ++exercised["all forms"];
  }

  for (const auto& [feature, count] : exercised) std::cout << count << '\t' << feature << '\n';
  if (seeds_asked_for) return;
  CHECK(exercised.contains("openmp: sum factorisation"));
  for (const std::string backend : {"openmp: ", "cuda: "}) {
    for (const char* words : schedules) CHECK(exercised.contains(backend + words));
    for (const char* words :
         {"looped", "unrolled", "symmetric", "rank 2 by rowwise", "would have seen a transpose",
          "argument with signs in blocks", "coefficient with signs in blocks"})
      CHECK(exercised.contains(backend + words));
  }
  for (const int lanes : {2, 4, 8}) CHECK(exercised.contains(concat(lanes, " lanes: rank 2 over dx")));
}

}  // namespace weakform
