// Solving. These keep the GIL, as assembly does.
#include <weakform/bridge/equations.hpp>
#include <weakform/runtime/solve/python_errors.hpp>
#include <weakform/runtime/solve/solve.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

py::tuple as_tuple(const SolveReport& report) {
  return py::make_tuple(report.iterations, report.residual, report.method, report.assemblies, report.stages,
                        report.error);
}

template <class Solver>
py::class_<Solver> bind_solver(py::module_& m, const char* name) {
  return py::class_<Solver>(m, name)
      .def("solve", [](Solver& solver) { return as_tuple(solver.solve()); })
      .def("solve_transposed",
           [](Solver& solver, const Vector& load, const Function& out) {
             return as_tuple(solver.solve_transposed(load, out));
           })
      .def("explain", &Solver::explain)
      .def("ksp", [](Solver& solver) { return reinterpret_cast<std::uintptr_t>(solver.ksp()); });
}

/// The facets of a predicate, which is called at once.
PointPredicate choosing(const py::function& where) {
  return [where](const Points& x, std::span<std::uint8_t> chosen) {
    if (x.size() == 0) return;
    const py::array_t<double> points({static_cast<std::size_t>(x.gdim), x.size()}, x.coordinates.data());
    std::ranges::copy(span_of(Contiguous<std::uint8_t>(where(points))).first(chosen.size()), chosen.begin());
  };
}

}  // namespace

void bind_solving(py::module_& m) {
  solver::raise_pending_python_error() = [] {
    if (PyGILState_Check() != 0 && PyErr_Occurred()) throw py::error_already_set();
  };

  using Bound = std::optional<Interpolant>;
  py::class_<SolverOptions>(m, "SolverOptions")
      .def(
          py::init<PetscOptions, AssemblyOptions, std::vector<Function>, bool, std::optional<double>, bool>())
      .def("set_preconditioner", [](SolverOptions& options, const Form& p) { options.preconditioner = p; })
      .def("add_bounds", [](SolverOptions& options, const FunctionSpace& part, const Bound& lower,
                            const Bound& upper) { options.bounds.push_back({lower, upper, part}); });

  const auto with_vector = [](const auto& left, const Vector& b, const Function& u, const Conditions& bcs,
                              const SolverOptions& options) {
    return LinearSolver(compile_linear(left, b), u, bcs, options);
  };
  bind_solver<LinearSolver>(m, "LinearSolver")
      .def(py::init(
          [](const Form& a, const Form& L, const Function& u, const Conditions& bcs,
             const SolverOptions& options) { return LinearSolver(compile_linear({a, L}), u, bcs, options); }))
      .def(py::init([=](const Form& a, const Vector& b, const Function& u, const Conditions& bcs,
                        const SolverOptions& options) { return with_vector(a, b, u, bcs, options); }))
      .def(py::init([=](const Matrix& A, const Vector& b, const Function& u, const Conditions& bcs,
                        const SolverOptions& options) { return with_vector(A, b, u, bcs, options); }));

  bind_solver<NonlinearSolver>(m, "NonlinearSolver")
      .def(py::init([](const Form& F, const Form& L, const std::optional<Form>& J, const Function& u,
                       const Conditions& bcs, const SolverOptions& options) {
        return NonlinearSolver(compile_nonlinear({F, L}, u, J), u, bcs, options);
      }))
      .def("snes", [](NonlinearSolver& solver) { return reinterpret_cast<std::uintptr_t>(solver.snes()); });

  m.def("slip_condition",
        [](const FunctionSpace& space, const std::vector<Tag>& where, const Interpolant& value,
           double angle) -> DirichletBC { return SlipBC(space, where, value, angle); });
  m.def("slip_condition",
        [](const FunctionSpace& space, const py::function& where, const Interpolant& value,
           double angle) -> DirichletBC { return SlipBC(space, choosing(where), value, angle); });
}

}  // namespace weakform::python
