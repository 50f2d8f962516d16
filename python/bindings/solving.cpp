// Solving. These keep the GIL, as assembly does.
#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/solve/solve.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

template <class Solver>
py::tuple solve_with(Solver& solver) {
  const SolveReport report = solver.solve();
  return py::make_tuple(report.iterations, report.residual, report.method, report.assemblies, report.stages,
                        report.error);
}

}  // namespace

void bind_solving(py::module_& m) {
  py::class_<SolverOptions>(m, "SolverOptions")
      .def(py::init<PetscOptions, AssemblyOptions, std::vector<Function>, bool, std::optional<double>,
                    bool>());

  py::class_<LinearSolver>(m, "LinearSolver")
      .def(py::init(
          [](const Form& a, const Form& L, const Function& u, const Conditions& bcs,
             const SolverOptions& options) { return LinearSolver(compile_linear({a, L}), u, bcs, options); }))
      .def("solve", &solve_with<LinearSolver>)
      .def("explain", &LinearSolver::explain);

  py::class_<NonlinearSolver>(m, "NonlinearSolver")
      .def(py::init([](const Form& F, const Form& L, const std::optional<Form>& J, const Function& u,
                       const Conditions& bcs, const SolverOptions& options) {
        return NonlinearSolver(compile_nonlinear({F, L}, u, J), u, bcs, options);
      }))
      .def("solve", &solve_with<NonlinearSolver>)
      .def("explain", &NonlinearSolver::explain);
}

}  // namespace weakform::python
