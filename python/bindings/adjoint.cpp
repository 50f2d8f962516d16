#include "bindings.hpp"

namespace weakform::python {

void bind_adjoint(py::module_&) {}

}  // namespace weakform::python
