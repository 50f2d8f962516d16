#include "bindings.hpp"

namespace weakform::python {

void bind_modes(py::module_&) {}

}  // namespace weakform::python
