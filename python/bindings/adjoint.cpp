// What a tape is built on.
#include <weakform/bridge/adjoint/form_adjoint.hpp>
#include <weakform/bridge/adjoint/interpolation_adjoint.hpp>
#include <weakform/bridge/norms.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

template <class Subject>
Tracked track(const Subject& subject) {
  return Tracked(subject);
}

void bind_tracked(py::module_& m) {
  const py::class_<Snapshot> opaque(m, "Snapshot");
  py::class_<Tracked>(m, "Tracked")
      .def(py::init(&track<Function>))
      .def(py::init(&track<Constant>))
      .def(py::init(&track<Mesh>))
      .def(py::init(&track<Vector>))
      .def("identity", [](const Tracked& t) { return reinterpret_cast<std::uintptr_t>(t.identity()); })
      .def("is_mesh", [](const Tracked& t) { return std::holds_alternative<Mesh>(t.subject()); })
      .def("has_mesh", &Tracked::has_mesh)
      .def("tags_version", [](const Tracked& t) { return t.mesh().tags_version(); })
      .def("bytes", &Tracked::bytes)
      .def("save", &Tracked::save)
      .def("restore", &Tracked::restore)
      .def("stamp", &Tracked::stamp)
      .def("differs", &Tracked::differs)
      .def("is_lent", &Tracked::is_lent)
      .def("refuse_together", [](const Tracked& t, const std::optional<std::string>& message) {
        (t.has_mesh() ? t.mesh().ranks() : Ranks()).together([&] {
          if (message) throw FormError(*message);
        });
      });
  m.def("inputs_of", py::overload_cast<const Form&>(&inputs_of));
  m.def("inputs_of", py::overload_cast<const Expr&>(&inputs_of));

  py::class_<Sensitivity>(m, "Sensitivity")
      .def(py::init<const std::vector<double>&>())
      .def(py::init([](const Function& values) { return Sensitivity(values.space(), values.values()); }))
      .def_static("zero", &Sensitivity::zero)
      .def("copy", &Sensitivity::copy)
      .def("add", &Sensitivity::add)
      .def("numbers",
           [](const Sensitivity& s) { return adopt({s.values().read().begin(), s.values().read().end()}); })
      .def("as_vector", [](const Sensitivity& s, const Tracked& by) { return s.as_vector(by.space()); });
}

void bind_step_adjoints(py::module_& m) {
  py::class_<FormAdjoint>(m, "FormAdjoint")
      .def(py::init<const Form&, const AssemblyOptions&>())
      .def("seed", &FormAdjoint::seed)
      .def("by", &FormAdjoint::by);

  py::class_<EquationAdjoint>(m, "EquationAdjoint")
      .def(py::init([](const Form& left, const Form& right, const Function& u,
                       std::vector<Function> nullspace, const AssemblyOptions& options) {
        return EquationAdjoint({left, right}, u, std::move(nullspace), options);
      }))
      .def("solution", &EquationAdjoint::solution)
      .def("multiplier", &EquationAdjoint::multiplier)
      .def("by", &EquationAdjoint::by)
      .def("by_load", &EquationAdjoint::by_load)
      .def("by_fixed_values", &EquationAdjoint::by_fixed_values);

  py::class_<InterpolationAdjoint>(m, "InterpolationAdjoint")
      .def(py::init([](const Expr& e, const FunctionSpace& space, const AssemblyOptions& options,
                       std::optional<std::vector<Tag>> cells) {
        return InterpolationAdjoint(e, space, options.backend, std::move(cells));
      }))
      .def(py::init<const Expr&, const DirichletBC&>())
      .def("by", &InterpolationAdjoint::by)
      .def("clear", &InterpolationAdjoint::clear);

  // Of an expression in numbers and in a variable that holds one.
  m.def("slope", [](const Expr& f, const Expr& x) { return settler()(diff(f, x).scalars()[0]).value(); });
  m.def("squared_norm", &squared_norm);
  m.def("squared_error", [](const Function& f, const Expr& other, const std::string& type, int rise) {
    return squared_error(other, f, type, rise);
  });
  m.def("squared_error", [](const Function& f, const Function& other, const std::string& type, int rise) {
    return squared_error(other, f, type, rise);
  });
}

}  // namespace

void bind_adjoint(py::module_& m) {
  bind_tracked(m);
  bind_step_adjoints(m);
}

}  // namespace weakform::python
