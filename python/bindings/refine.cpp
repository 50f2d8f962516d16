// Finer meshes.
#include <weakform/runtime/refine/refine.hpp>

#include "bindings.hpp"

namespace weakform::python {

void bind_refine(py::module_& m) {
  const py::call_guard<py::gil_scoped_release> unlocked;
  m.def("refine_all", py::overload_cast<const Mesh&>(&refine), unlocked);
  m.def("refine_marked", py::overload_cast<const Mesh&, const Function&>(&refine), unlocked);
  m.def("refine_fraction", py::overload_cast<const Mesh&, const Function&, double>(&refine), unlocked);
  m.def(
      "refine_tagged",
      [](const Mesh& mesh, const Tag& tag) { return refine(mesh, mesh.tagged_cells(std::span(&tag, 1))); },
      unlocked);
}

}  // namespace weakform::python
