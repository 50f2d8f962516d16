// Expressions and forms, and compiling them ahead of time.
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
  bind_expressions(m);
  bind_forms(m);
  m.def("emit", &emit_files);
  m.def("explain",
        [](const std::string& name, const Form& form, bool passes) { return explain({name, form}, passes); });
}

}  // namespace weakform::python
