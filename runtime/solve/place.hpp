#pragma once

#include <weakform/runtime/assembly/assemble.hpp>
#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// Where this form is assembled.
Place place_of(const CompiledForm& form, const AssemblyOptions& options);

}  // namespace weakform::solver
