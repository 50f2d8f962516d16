// The ranks of the job.
#include <weakform/runtime/parallel/exit.hpp>
#include <weakform/runtime/parallel/halo.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// mpi4py and petsc4py finalise what they started in functions that they gave to Py_AtExit, and the last one
/// given runs first. So this is called when the script has ended, and neither can still be imported.
void finish_before_others() {
  const py::dict modules = py::module_::import("sys").attr("modules");
  if (!modules.contains("mpi4py.MPI") && !modules.contains("petsc4py.PETSc")) return;
  // Under `python -m mpi4py` it knows the exit status, and must get to abort the job with that.
  if (modules.contains("mpi4py.run") && mpi_processes() > 1) return;
  if (program_started_mpi()) Py_AtExit(finish_job);
}

}  // namespace

void bind_parallel(py::module_& m) {
  py::module_::import("atexit").attr("register")(py::cpp_function(finish_before_others));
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
