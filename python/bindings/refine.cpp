#include "bindings.hpp"

namespace weakform::python {

void bind_refine(py::module_&) {}

}  // namespace weakform::python
