// The module, its errors, and what it can tell of this machine.
#include <omp.h>

#include <weakform/compiler/jit/jit.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/device/device.hpp>
#include <weakform/runtime/solve/solve.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// The classes are Python's own, so that the package raises the same ones.
void raise(const char* kind, const Error& error) {
  const py::object type = py::module_::import("weakform._errors").attr(kind);
  // A message may quote a damaged file.
  py::set_error(type, type(py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace")));
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's type
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const FormError& error) {
    raise("FormError", error);
  } catch (const MeshError& error) {
    raise("MeshError", error);
  } catch (const ConvergenceError& error) {
    raise("ConvergenceError", error);
  } catch (const BackendError& error) {
    raise("BackendError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

void bind_machine(py::module_& m) {
  m.attr("version") = WEAKFORM_VERSION;
  m.def("threads", [] { return omp_get_max_threads(); });
  m.def("host_compiler", &jit::host_compiler);
  m.def("nvrtc_version", &jit::nvrtc_version);
  m.def("describe_kokkos", &jit::describe_kokkos);
  m.def("cache_folder", [] { return py::bytes(jit::cache_folder().string()); });
  m.def("compilations", [] { return jit::counts().compilations; });
  m.def("cache_hits", [] { return jit::counts().cache_hits; });
  m.def("solver_libraries", &describe_solver_libraries);

  m.def("synchronize", &device::synchronize);
  m.def("describe_device", [] {
    const device::Properties& gpu = device::properties();
    return concat(gpu.name, ", sm_", gpu.architecture, ", ", gpu.multiprocessors, " multiprocessors, ",
                  gpu.memory_bytes >> 20, " MiB, driver for CUDA ", gpu.driver_version / 1000, ".",
                  gpu.driver_version % 1000 / 10);
  });
}

}  // namespace
}  // namespace weakform::python

PYBIND11_MODULE(_core, m) {
  using namespace weakform::python;
  py::register_local_exception_translator(translate);
  bind_machine(m);
  bind_elements(m);
  bind_language(m);
  bind_operators(m);
  bind_mesh(m);
  bind_data(m);
  bind_files(m);
  bind_assembly(m);
  bind_solving(m);
  bind_modes(m);
  bind_refine(m);
  bind_adjoint(m);
  bind_activity(m);
  bind_dlpack(m);
  bind_picture(m);
  bind_bench(m);
  bind_partition(m);
  bind_exchanges(m);
  bind_parallel(m);
  bind_element_tensors(m);
}
