// Assembling. These keep the GIL: they call back into Python for conditions' values, and the
// plans, device copies and PETSc objects that they touch are shared without locks.
#include <pybind11/complex.h>

#include <weakform/bridge/norms.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/solve/operator.hpp>
#include <weakform/runtime/solve/solve.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

using How = const AssemblyOptions&;

void bind_tensors(py::module_& m) {
  py::class_<Vector>(m, "Vector")
      .def("is_complex", [](const Vector& vector) { return vector.space().element().is_complex(); })
      .def("array", [](Vector& vector) {
        const View<double> view = vector.array();
        return borrow<double>(view, view);
      });

  py::class_<Matrix>(m, "Matrix")
      .def("shape", &Matrix::shape)
      .def("is_complex", [](const Matrix& A) { return A.test_space().element().is_complex(); })
      .def("owned_shape", &Matrix::owned_shape)
      .def("distributed", [](const Matrix& A) { return A.test_space().mesh().ranks().distributed(); })
      .def("global_columns", [](const Matrix& A) { return py::array(py::cast(A.global_columns())); })
      .def("row_starts",
           [](const Matrix& A) {
             return borrow(A.scalar_pattern().row_starts.read().first(A.owned_shape()[0] + 1), A);
           })
      .def(
          "columns",
          [](const Matrix& A) { return borrow(A.scalar_pattern().columns.read().first(A.num_entries()), A); })
      .def("num_entries", &Matrix::num_entries)
      .def("block_sizes",
           [](const Matrix& A) {
             return std::pair(A.test_space().dofmap().block_size, A.trial_space().dofmap().block_size);
           })
      .def("values",
           [](const Matrix& A) {
             const View<double> view = A.values().view(A.num_entries());
             return borrow<double>(view, view);
           })
      .def("multiply",
           [](const Matrix& A, const Contiguous<double>& x) {
             std::vector<double> y(A.owned_shape()[0]);
             A.multiply(span_of(x), y);
             return adopt(std::move(y));
           })
      .def("multiply_add",
           [](const Matrix& A, double alpha, const Contiguous<double>& x, py::array_t<double>& y) {
             A.multiply_add(alpha, span_of(x), {y.mutable_data(), static_cast<std::size_t>(y.size())});
           });
}

void bind_assemble(py::module_& m) {
  py::class_<AssemblyOptions>(m, "AssemblyOptions")
      .def(py::init([](const std::string& backend, const std::optional<std::string>& strategy) {
        return AssemblyOptions{backend_named(backend),
                               strategy ? std::optional(strategy_named(*strategy)) : std::nullopt};
      }));
  m.def("supports", [](const std::string& backend, const std::string& strategy) {
    return supports(backend_named(backend), strategy_named(strategy));
  });

  py::class_<CompiledForm>(m, "CompiledForm")
      .def("rank", &CompiledForm::rank)
      .def("has_imaginary_part", &CompiledForm::has_imaginary_part);
  m.def("compile", &compile);
  m.def("assemble_scalar", &assemble_scalar);
  m.def("assemble_complex", py::overload_cast<const CompiledForm&, How>(&assemble_complex));
  m.def("assemble_vector", &assemble_vector);
  m.def("assemble_matrix", &assemble_matrix);
  m.def("reassemble_vector", py::overload_cast<const CompiledForm&, Vector&, How>(&assemble));
  m.def("reassemble_matrix",
        py::overload_cast<const CompiledForm&, Matrix&, const Conditions&, How>(&assemble));
  m.def("assemble_system", [](const Form& a, const Form& L, const Conditions& bcs, How how) {
    const LinearProblem problem = compile_linear({a, L});
    LinearSystem system = assemble_system(problem.a, problem.L, bcs, how);
    return std::pair(std::move(system.A), std::move(system.b));
  });
}

/// Those of a whole Function or of a Vector.
Array<double> values_of(const py::handle& holder) {
  if (py::isinstance<Vector>(holder)) return holder.cast<Vector&>().values();
  const auto& function = holder.cast<const Function&>();
  // A part has none, and asking for its array says so.
  if (!function.space().path().empty()) static_cast<void>(function.array());
  return function.values();
}

void bind_operator(py::module_& m) {
  py::class_<Operator>(m, "Operator")
      .def(py::init([](const Form& a, const Conditions& bcs, How how) {
        return Operator(compile_operator(a), bcs, how);
      }))
      .def("shape", &Operator::shape)
      .def("is_complex", [](const Operator& A) { return A.forms().action.spaces[0].element().is_complex(); })
      .def("owned_shape", &Operator::owned_shape)
      .def("distributed", [](const Operator& A) { return A.forms().action.mesh.ranks().distributed(); })
      .def("diagonal", py::overload_cast<>(&Operator::diagonal, py::const_))
      .def("new_product", [](const Operator& A) { return Vector(A.forms().action.spaces[0]); })
      .def("apply",
           [](const Operator& A, const py::handle& x, const py::handle& y) {
             Array<double> out = values_of(y);
             A.multiply(values_of(x), out);
           })
      .def("multiply", [](const Operator& A, const Contiguous<double>& x, py::array_t<double>& y) {
        A.multiply(span_of(x), {y.mutable_data(), static_cast<std::size_t>(y.size())});
      });
}

Quantity quantity_of(const py::handle& value) {
  if (py::isinstance<Function>(value)) return value.cast<const Function&>();
  if (py::isinstance<Interpolant>(value)) return value.cast<const Interpolant&>();
  return value.cast<const Expr&>();
}

void bind_norms(py::module_& m) {
  m.def("norm", &norm);
  m.def("errornorm", [](const py::handle& exact, const py::handle& uh, const std::string& type, int rise,
                        How how) { return errornorm(quantity_of(exact), quantity_of(uh), type, rise, how); });
  m.def("project", [](const py::handle& value, const FunctionSpace& space, const Conditions& bcs,
                      const SolverOptions& options, const std::string& name) {
    return project(quantity_of(value), space, bcs, options, name);
  });
}

}  // namespace

void bind_assembly(py::module_& m) {
  bind_tensors(m);
  bind_assemble(m);
  bind_operator(m);
  bind_norms(m);
}

}  // namespace weakform::python
