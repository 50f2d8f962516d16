// Elements, expressions and forms, and compiling them ahead of time.
#include <pybind11/complex.h>

#include <algorithm>

#include <weakform/compiler/emit/form_file.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/names.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// A part may lie on a mesh of its own.
Domain domain_of_part(const Space& space, int i) {
  if (space.field_domains.empty()) return space.domain;
  std::size_t field = 0;
  for (int k = 0; k < i; ++k) field += space.element.part(k).fields().size();
  return space.field_domains.at(field);
}

void bind_elements(py::module_& m) {
  py::class_<Scheme>(m, "Scheme")
      .def(py::init<std::string_view>())
      .def(py::init<const std::vector<double>&, const std::vector<double>&>());
  m.def("cell_dimension", [](const std::string& cell) { return dimension_of(cell_named(cell)); });

  py::class_<Element>(m, "Element")
      .def(py::init([](const std::string& family, const std::string& cell, int degree, const Shape& shape,
                       bool symmetric, bool discontinuous, const std::string& lagrange,
                       const std::string& dpc, const Scheme& scheme) {
        return Element(family, cell_named(cell), degree, shape,
                       {symmetric, discontinuous, lagrange, dpc, scheme});
      }))
      .def_static("mixed", &Element::mixed)
      .def_static("enriched", &Element::enriched)
      .def("cell", [](const Element& element) { return name_of(element.cell()); })
      .def("complex", &Element::complex)
      .def("real", &Element::real)
      .def("is_complex", &Element::is_complex)
      .def("family", &Element::family)
      .def("signature", &Element::signature)
      .def("degree", &Element::degree)
      .def("value_shape", &Element::value_shape)
      .def("num_dofs", &Element::num_dofs)
      .def("num_parts", &Element::num_parts)
      .def("part", &Element::part)
      .def("name", &Element::name);

  py::class_<Domain>(m, "Domain")
      .def(py::init<const Element&>())
      .def("geometry", [](const Domain& domain) { return domain.geometry; })
      .def("gdim", &Domain::gdim)
      .def("submesh", &Domain::submesh)
      .def("parent", [](const Domain& d) { return d.parent ? std::optional(*d.parent) : std::nullopt; })
      .def("identity", [](const Domain& d) { return reinterpret_cast<std::uintptr_t>(d.mesh.identity); });

  py::class_<Space>(m, "Space")
      .def(py::init<Domain, Element>())
      .def_static("mixed", &Space::mixed)
      .def("domain", [](const Space& space) { return space.domain; })
      .def("element", [](const Space& space) { return space.element; })
      .def("domain_of_part", &domain_of_part)
      .def("equals", [](const Space& a, const Space& b) { return a == b; });
}

std::size_t hash_of(const Expr& e) {
  std::size_t hash = 0;
  for (const Scalar& scalar : e.scalars()) hash = 31 * hash + Scalar::Hash{}(scalar);
  return hash;
}

bool same_structure(const Expr& a, const Expr& b) {
  return a.shape() == b.shape() && a.free_indices() == b.free_indices() &&
         a.is_condition() == b.is_condition() && std::ranges::equal(a.scalars(), b.scalars());
}

/// The components of an expression that is made of numbers alone.
std::optional<std::vector<double>> numbers_of(const Expr& e) {
  if (e.is_condition() || !e.free_indices().empty()) return std::nullopt;
  std::vector<double> numbers;
  for (const Scalar& scalar : e.scalars()) {
    if (!scalar.is_number()) return std::nullopt;
    numbers.push_back(scalar.value());
  }
  return numbers;
}

/// Whether it is made of numbers and constants alone.
bool is_uniform(const Expr& e) {
  return std::ranges::all_of(symbols_in(e.scalars()),
                             [](const SymbolPtr& s) { return s->kind == Kind::constant; });
}

std::optional<Domain> domain_of(const Context& context) {
  return context.located ? context.located->domain : std::nullopt;
}

void bind_expressions(py::module_& m) {
  py::class_<FreeIndex>(m, "Index").def(py::init<>());
  py::class_<Slice>(m, "Slice").def(py::init<std::optional<int>, std::optional<int>, int>());
  py::class_<Ellipsis>(m, "Ellipsis").def(py::init<>());

  py::class_<Expr>(m, "Expr")
      .def(py::init<double>())
      .def_static("complex", [](std::complex<double> number) { return Expr(number); })
      .def("is_complex", &Expr::is_complex)
      .def("space", [](const Expr& e) { return e.symbol()->space(); })
      .def("shape", &Expr::shape)
      .def("is_condition", &Expr::is_condition)
      .def("element", [](const Expr& e) { return e.element(); })
      .def("domain", [](const Expr& e) { return domain_of(e.context()); })
      .def("numbers", &numbers_of)
      .def("is_uniform", &is_uniform)
      .def("hash", &hash_of)
      .def("equals", &same_structure)
      .def("text", [](const Expr& e) { return to_string(e); })
      .def("sub", &Expr::sub)
      .def("at", &Expr::at)
      .def("dx", &Expr::dx)
      .def("restrict", [](const Expr& e, const std::string& side) { return e(side); })
      .def("offer_name", [](const Expr& e, const std::string& name) {
        const SymbolPtr symbol = e.symbol();
        if (symbol && symbol->name.empty()) symbol->name = name;
      });
}

/// Binds functions of one type, which costs the compiler no more than one of them would.
template <class Function>
void define(py::module_& m, std::initializer_list<std::pair<const char*, Function*>> functions) {
  for (const auto& [name, function] : functions) m.def(name, function);
}

void bind_operators(py::module_& m) {
  using E = const Expr&;
  // clang-format off
  define<Expr(const Space&)>(m, {
      {"TestFunction", TestFunction}, {"TrialFunction", TrialFunction}, {"Coefficient", Coefficient}});
  define<Expr(const Domain&)>(m, {
      {"SpatialCoordinate", SpatialCoordinate}, {"FacetNormal", FacetNormal}, {"CellDiameter", CellDiameter},
      {"CellVolume", CellVolume}, {"Circumradius", Circumradius}, {"FacetArea", FacetArea},
      {"MinCellEdgeLength", MinCellEdgeLength}, {"MaxCellEdgeLength", MaxCellEdgeLength},
      {"MinFacetEdgeLength", MinFacetEdgeLength}, {"MaxFacetEdgeLength", MaxFacetEdgeLength},
      {"CellNormal", CellNormal}, {"Jacobian", CellJacobian}, {"JacobianInverse", JacobianInverse},
      {"JacobianDeterminant", JacobianDeterminant}, {"FacetJacobian", FacetJacobian},
      {"FacetJacobianInverse", FacetJacobianInverse}, {"FacetJacobianDeterminant", FacetJacobianDeterminant},
      {"CellVertices", CellVertices}, {"CellEdgeVectors", CellEdgeVectors},
      {"FacetEdgeVectors", FacetEdgeVectors}});
  define<Expr(E)>(m, {
      {"negate", [](E a) { return -a; }}, {"abs", abs}, {"sign", sign}, {"sqrt", sqrt}, {"exp", exp},
      {"ln", ln}, {"erf", erf}, {"sin", sin}, {"cos", cos}, {"tan", tan}, {"asin", asin}, {"acos", acos},
      {"atan", atan}, {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh}, {"Not", Not}, {"perp", perp},
      {"transpose", transpose}, {"sym", sym}, {"skew", skew}, {"dev", dev}, {"tr", tr}, {"det", det},
      {"cofac", cofac}, {"inv", inv}, {"diag", diag}, {"diag_vector", diag_vector}, {"grad", grad},
      {"nabla_grad", nabla_grad}, {"div", div}, {"nabla_div", nabla_div}, {"curl", curl}, {"Dn", Dn},
      {"variable", variable}, {"jump", jump}, {"avg", avg}, {"real", real}, {"imag", imag}, {"conj", conj},
      {"cell_avg", cell_avg}, {"facet_avg", facet_avg}});
  define<Expr(E, E)>(m, {
      {"add", [](E a, E b) { return a + b; }}, {"subtract", [](E a, E b) { return a - b; }},
      {"multiply", [](E a, E b) { return a * b; }}, {"divide", [](E a, E b) { return a / b; }},
      {"elem_mult", elem_mult}, {"elem_div", elem_div}, {"elem_pow", elem_pow},
      {"product", [](E a, E b) { return apply(Op::multiply, a, b); }},
      {"power", pow}, {"atan2", atan2}, {"min_value", min_value}, {"max_value", max_value},
      {"lt", lt}, {"le", le}, {"gt", gt}, {"ge", ge}, {"eq", eq}, {"ne", ne}, {"And", And}, {"Or", Or},
      {"inner", inner}, {"dot", dot}, {"outer", outer}, {"cross", cross}, {"diff", diff},
      {"normal_jump", jump}, {"bessel_J", bessel_J}, {"bessel_Y", bessel_Y}, {"bessel_I", bessel_I},
      {"bessel_K", bessel_K}});
  // clang-format on
  m.def("AbstractConstant", &AbstractConstant);
  m.def("Identity", &Identity);
  m.def("zero", &zero);
  m.def("split", [](E function) { return split(function); });
  m.def("conditional", &conditional);
  m.def("stack", py::overload_cast<const std::vector<Expr>&>(&as_tensor));
  m.def("as_tensor", py::overload_cast<E, const std::vector<FreeIndex>&>(&as_tensor));
}

std::vector<Expr> as_expressions(const std::vector<SymbolPtr>& symbols) {
  std::vector<Expr> expressions;
  for (const SymbolPtr& symbol : symbols) expressions.emplace_back(symbol);
  return expressions;
}

bool same_integrals(const Form& a, const Form& b) {
  return std::ranges::equal(a.integrals(), b.integrals(), [](const Integral& x, const Integral& y) {
    return x.integrand == y.integrand && x.measure.key() == y.measure.key() &&
           x.measure.quadrature_degree == y.measure.quadrature_degree &&
           x.measure.highest_degree == y.measure.highest_degree;
  });
}

Measure make_measure(Measure measure, const std::optional<std::vector<Tag>>& tags, std::optional<int> degree,
                     const std::optional<Domain>& domain, const Scheme& scheme,
                     std::optional<int> highest_degree) {
  measure.domain = domain;
  measure.rules = scheme;
  measure.highest_degree = highest_degree;
  if (tags) measure = measure(*tags);
  return degree ? measure.degree(*degree) : measure;
}

void bind_forms(py::module_& m) {
  using F = const Form&;
  using E = const Expr&;
  py::class_<Measure>(m, "Measure")
      .def(py::init([](int entity) { return Measure{static_cast<Entity>(entity)}; }))
      .def("changed", &make_measure);
  m.def("dP", [](const std::optional<Contiguous<double>>& x) {
    return x ? dP({x->data(), x->data() + x->size()}) : dP();
  });

  py::class_<Form>(m, "Form")
      .def(py::init<>())
      .def("num_integrals", [](F form) { return form.integrals().size(); })
      .def("domain", [](F form) { return form.domain(); })
      .def("rank", &Form::rank)
      .def("arguments", [](F form) { return as_expressions(form.arguments()); })
      .def("coefficients", [](F form) { return as_expressions(form.symbols(Kind::coefficient)); })
      .def("constants", [](F form) { return as_expressions(form.symbols(Kind::constant)); })
      .def("equals", &same_integrals)
      .def("text", [](F form) { return to_string(form); })
      .def("add", [](F a, F b) { return a + b; })
      .def("scale", [](F form, E factor) { return factor * form; });

  m.def("integrate",
        [](E integrand, const Measure& measure, const std::string& file, int line, const std::string& text) {
          return integrate(integrand, measure, {file, line, text});
        });
  m.def("is_trial_function", [](E argument) { return argument.symbol()->kind == Kind::trial_function; });
  define<Form(F)>(m, {{"adjoint", adjoint}, {"lhs", lhs}, {"rhs", rhs}});
  m.def("action", &action);
  m.def("replace", py::overload_cast<E, const Replacements&>(&replace));
  m.def("replace", py::overload_cast<F, const Replacements&>(&replace));
  m.def("derivative", py::overload_cast<E, E, const std::optional<Expr>&>(&derivative));
  m.def("derivative", py::overload_cast<F, E, const std::optional<Expr>&>(&derivative));
}

py::dict emit_files(const std::string& stem, const std::vector<std::pair<std::string, Form>>& forms,
                    const std::string& target, const std::optional<std::string>& strategy) {
  FormFile file{stem, {}};
  for (const auto& [name, form] : forms) file.forms.push_back({name, form});
  const auto only = strategy ? std::optional(strategy_named(*strategy)) : std::nullopt;
  py::dict files;
  for (const auto& [name, text] : emit(file, backend_named(target), only))
    files[py::bytes(name)] = py::bytes(text);
  return files;
}

}  // namespace

void bind_language(py::module_& m) {
  bind_elements(m);
  bind_expressions(m);
  bind_operators(m);
  bind_forms(m);
  m.def("emit", &emit_files);
  m.def("explain",
        [](const std::string& name, const Form& form, bool passes) { return explain({name, form}, passes); });
}

}  // namespace weakform::python
