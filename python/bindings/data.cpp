// Spaces, functions, constants and conditions. Arrays cross flat, and Python gives them their shapes.
#include <weakform/bridge/bridge.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/dirichlet.hpp>
#include <weakform/runtime/space/displace.hpp>

#include "callbacks.hpp"

namespace weakform::python {
namespace {

/// From a callback that gives all the real parts and then all the imaginary ones. It is called once for both.
Interpolant calling_for_complex(const py::function& callback) {
  const auto both = std::make_shared<std::vector<double>>();
  const auto real = [both, call = calling<double>(callback)](const Points& x, std::span<double> out) {
    both->resize(2 * out.size());
    call(x, *both);
    std::copy_n(both->begin(), out.size(), out.begin());
  };
  const auto imaginary = [both](const Points&, std::span<double> out) {
    const std::vector<double> values = std::exchange(*both, {});
    std::ranges::copy(std::span(values).last(out.size()), out.begin());
  };
  return Interpolant::complex(real, imaginary);
}

std::vector<Index> dofs_of_cells(const FunctionSpace& space) {
  const CellDofs dofs(space);
  std::vector<Index> rows;
  for (Index cell = 0; cell < space.mesh().num_cells(); ++cell)
    for (int k = 0; k < dofs.size(); ++k) rows.push_back(dofs.dof(cell, k));
  return rows;
}

void bind_functions(py::module_& m) {
  py::class_<FunctionSpace>(m, "FunctionSpace")
      .def_static("mixed", &FunctionSpace::mixed)
      .def("cell_dofs", [](const FunctionSpace& space) { return copy_of(dofs_of_cells(space)); })
      .def("collapse_map", [](const FunctionSpace& space) { return copy_of(space.collapse_map()); })
      .def("dim", &FunctionSpace::dim)
      .def("sub", &FunctionSpace::sub)
      .def("dof_coordinates", [](const FunctionSpace& space) { return adopt(space.dof_coordinates()); });

  const py::class_<Interpolant> opaque(m, "Interpolant", py::dynamic_attr());
  py::enum_<Outside>(m, "Outside")
      .value("raise", Outside::raise)
      .value("nan", Outside::nan)
      .value("nearest", Outside::nearest);

  py::class_<Function>(m, "Function")
      .def(py::init<const FunctionSpace&, std::string>())
      .def("name", &Function::name)
      .def("sub", &Function::sub)
      .def("array",
           [](const Function& function) {
             const View<double> view = function.array();
             return borrow<double>(view, view);
           })
      .def("interpolate", [](Function& function, const Interpolant& value) { function.interpolate(value); })
      .def("interpolate_on", [](Function& function, const Interpolant& value,
                                const std::vector<Tag>& cells) { function.interpolate(value, cells); })
      .def("assign", [](Function& function, const Function& other) { function.assign(other); })
      .def("at", [](const Function& f, const Contiguous<double>& x, Outside outside) {
        return adopt(f.at(span_of(x), outside));
      });

  m.def("displace", &displace);

  py::class_<Constant>(m, "Constant")
      .def(py::init<const std::optional<Mesh>&, const std::vector<double>&, const Shape&, bool>())
      .def("values", [](const Constant& constant) { return borrow(constant.values(), constant); });

  m.def("of_number", [](double value) { return Interpolant(value); });
  m.def("of_components", [](const std::vector<double>& values) { return Interpolant(values); });
  m.def("of_parts", &Interpolant::complex);
  m.def("of_constant", [](const Constant& constant) { return Interpolant(constant); });
  m.def("of_function", [](const Function& function) { return Interpolant(function); });
  m.def("of_callable", [](const py::function& callback, bool complex) {
    py::object interpolant =
        py::cast(complex ? calling_for_complex(callback) : Interpolant(calling<double>(callback)));
    interpolant.attr("callback") = callback;  // whoever keeps a copy in C++ must keep this object too
    return interpolant;
  });
  m.def("of_expression",
        [](const Expr& e, const std::string& backend) { return as_interpolant(e, backend_named(backend)); });

  py::class_<DirichletBC>(m, "DirichletBC", py::dynamic_attr())
      .def(py::init<const FunctionSpace&, Interpolant, const std::vector<Tag>&>())
      .def(py::init(
          [](const FunctionSpace& space, const Interpolant& value, const py::function& where,
             bool pointwise) { return DirichletBC(space, value, calling<std::uint8_t>(where), pointwise); }))
      .def("dofs",
           [](const DirichletBC& bc) { return py::array_t<Index>(std::ssize(bc.dofs()), bc.dofs().data()); })
      .def("values", [](const DirichletBC& bc) { return adopt(bc.values()); });
}

/// The data behind a domain or a symbol, or nothing for a form file's.
template <class Find>
auto if_present(Find find) -> std::optional<decltype(find())> {
  try {
    return find();
  } catch (const FormError&) {
    return std::nullopt;
  }
}

void bind_bridge(py::module_& m) {
  m.def("as_domain", &as_domain);
  m.def("function_as_expr", py::overload_cast<const Function&>(&as_expr));
  m.def("constant_as_expr", py::overload_cast<const Constant&>(&as_expr));
  m.def("as_space", &as_space);
  m.def("mesh_of", &mesh_of);
  m.def("function_space_of", &function_space_of);
  m.def("is_abstract", [](const Domain& domain) { return !if_present([&] { return mesh_of(domain); }); });
  m.def("function_of", [](const Expr& e) { return if_present([&] { return function_of(*e.symbol()); }); });
  m.def("constant_of", [](const Expr& e) { return if_present([&] { return constant_of(*e.symbol()); }); });
}

}  // namespace

void bind_data(py::module_& m) {
  bind_functions(m);
  bind_bridge(m);
}

}  // namespace weakform::python
