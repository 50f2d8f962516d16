// The ranks of the job.
#include <weakform/runtime/comm/exit.hpp>
#include <weakform/runtime/comm/halo.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// Gets ahead of what mpi4py and petsc4py do at exit, which is collective.
void before_exit() {
  const py::dict modules = py::module_::import("sys").attr("modules");
  const bool has_petsc4py = modules.contains("petsc4py.PETSc");
  // It collects its garbage over all ranks, while Python is still running.
  if (const Ranks ranks = Ranks::joined(); ranks.distributed() && has_petsc4py) ranks.job().leave(true);
  // Under `python -m mpi4py` it knows the exit status, and must get to abort the job with that.
  if (modules.contains("mpi4py.run") && mpi_processes() > 1) return;
  // Each finalises what it started in a function that it gave to Py_AtExit, and the last one given runs
  // first.
  if ((has_petsc4py || modules.contains("mpi4py.MPI")) && program_started_mpi()) Py_AtExit(finish_job);
}

}  // namespace

void bind_parallel(py::module_& m) {
  m.def("before_exit", &before_exit);
  m.def("rank", [] { return Ranks::current().rank(); });
  m.def("num_ranks", [] { return Ranks::current().size(); });
  m.def("reduce_over_ranks", [](const Contiguous<double>& ours, bool largest) {
    std::vector values(span_of(ours).begin(), span_of(ours).end());
    Ranks::current().reduce(values, largest ? Reduction::max : Reduction::sum);
    return adopt(std::move(values));
  });
  m.def("abort_job", &abort_job);
  m.def("exchange", [] { return name_of(current_exchange()); });
  m.def("set_exchange", [](const std::string& name) { set_exchange(exchange_named(name)); });
  py::class_<Alone>(m, "Alone").def(py::init());
}

}  // namespace weakform::python
