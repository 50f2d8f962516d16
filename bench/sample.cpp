#include <weakform/bench/sample.hpp>

#include <cmath>

#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/distribute.hpp>

namespace weakform::bench {
namespace {

Mesh linear_box(Cell cell, std::int64_t cells, Ordering ordering) {
  const int tdim = dimension_of(cell);
  const double boxes = static_cast<double>(cells) / (cell == Cell::tetrahedron ? 6
                                                     : cell == Cell::triangle  ? 2
                                                                               : 1);
  const std::int64_t n = std::max(1LL, std::llround(std::pow(boxes, 1.0 / tdim)));
  if (cell == Cell::tetrahedron) return unstructured_cube(n, ordering);
  return tdim == 1   ? UnitIntervalMesh(n)
         : tdim == 2 ? UnitSquareMesh(n, n, cell)
                     : UnitCubeMesh(n, n, n, cell);
}

/// The same cells with the nodes of another degree, in a space of as many dimensions or more.
Mesh with_geometry(const Mesh& linear, const Domain& domain, Ordering ordering) {
  const FunctionSpace nodes(linear, Element::geometry(linear.cell(), domain.degree(), linear.gdim()));
  const std::vector<double> x = nodes.dof_coordinates();
  std::vector<double> points(x.size() / linear.gdim() * domain.gdim());
  for (std::size_t i = 0; i < x.size(); ++i)
    points[i / linear.gdim() * domain.gdim() + i % linear.gdim()] = x[i];
  const auto blocks = nodes.dofmap().blocks.read();
  return {points,
          domain.gdim(),
          std::vector<std::int64_t>(blocks.begin(), blocks.end()),
          nodes.dofmap().width,
          linear.cell(),
          ordering};
}

/// Makes a matrix's diagonal dominant.
double weight(const Shape& shape, int component) {
  return shape.size() == 2 && component / shape[1] != component % shape[1] ? 0.1 : 1;
}

/// Symbols that differ in `serial` differ in value, so that their difference can be divided by.
Expr sample_of(const Symbol& symbol, const Mesh& mesh, int serial) {
  const double level = 0.3 + 0.01 * (serial % 16);
  if (symbol.kind == Kind::constant) {
    std::vector<double> values(size_of(symbol.shape));
    for (int c = 0; c < std::ssize(values); ++c) values[c] = level * weight(symbol.shape, c);
    for (std::size_t c = symbol.is_complex() ? values.size() : 0; c > 0; --c)
      values.insert(values.begin() + static_cast<Offset>(c), 0.1);
    return Constant(mesh, values, symbol.shape, symbol.is_complex());
  }
  const PointFunction wave = [&](const Points& x, std::span<double> values) {
    for (int c = 0; c < size_of(symbol.shape); ++c)
      for (std::size_t i = c * x.size(); const double position : x[c % x.gdim])
        values[i++] = weight(symbol.shape, c) * (level + 0.05 * std::sin(position));
  };
  return Function(FunctionSpace(mesh, symbol.element.value())).interpolate(wave);
}

std::string describe_cells(const Domain& domain) {
  return concat(name_of(domain.cell()), " cells of degree ", domain.degree(), " in ", domain.gdim(), "D");
}

}  // namespace

Mesh sample_mesh(const Form& form, std::int64_t cells, Ordering ordering) {
  const Domain& domain = form.domain();
  const auto whole = [&] {
    const Mesh linear = linear_box(domain.cell(), cells, ordering);
    const bool is_final = domain.cell() == Cell::tetrahedron && domain.degree() == 1;
    return is_final ? linear : with_geometry(linear, domain, ordering);
  };
  Mesh mesh = distribute(whole, ordering);

  const PointPredicate everywhere = [](const Points&, std::span<std::uint8_t> chosen) {
    std::ranges::fill(chosen, 1);
  };
  for (const Integral& integral : form.integrals())
    for (const Tag& tag : integral.measure.tags)
      integral.measure.entity == Entity::cell ? mesh.mark_cells(tag, everywhere)
                                              : mesh.mark_facets(tag, everywhere);
  return mesh;
}

Form with_sample_data(const Form& form, const Mesh& mesh) {
  const Domain domain = as_domain(mesh);
  if (describe_cells(domain) != describe_cells(form.domain()))
    throw MeshError("the form is for ", describe_cells(form.domain()), ", but the mesh has ",
                    describe_cells(domain), ". Give a mesh of the form's kind, or none.");

  std::map<SymbolPtr, SymbolPtr> samples;
  const auto on_mesh = [&](const SymbolPtr& symbol) {
    SymbolPtr& sample = samples[symbol];
    if (sample) return sample;
    if (symbol->is_argument())
      return sample = argument_symbol({domain, symbol->element.value()},
                                      symbol->kind == Kind::test_function ? 0 : 1);
    if (symbol->kind != Kind::coefficient && symbol->kind != Kind::constant)
      return sample = geometry_symbol(symbol->kind, domain);
    return sample = sample_of(*symbol, mesh, static_cast<int>(samples.size())).symbol();
  };
  Rewriter rewrite = rewrite_terminals([&](Terminal terminal) {
    terminal.symbol = on_mesh(terminal.symbol);
    return Scalar(terminal);
  });

  if (form.context().spans_meshes || std::ranges::any_of(form.integrals(), [](const Integral& integral) {
        return integral.measure.points != nullptr;
      }))
    throw FormError("a benchmark makes its own mesh, so it cannot time a form with submeshes or dP.");
  std::vector<Integral> integrals;
  for (Integral integral : form.integrals()) {
    integral.integrand = rewrite(integral.integrand);
    integral.measure.domain.reset();
    integrals.push_back(std::move(integral));
  }
  Context context{geometry_symbol(Kind::coordinate, domain), {}};
  for (const SymbolPtr& argument : form.arguments()) context.merge(Expr(on_mesh(argument)).context());
  return {std::move(integrals), std::move(context)};
}

}  // namespace weakform::bench
