#pragma once

#include <weakform/runtime/solve/complex_direct.hpp>

namespace weakform::solver::petsc {

/// The complex version of the MUMPS that PETSc uses. Null if that is not installed, or if the options ask for
/// anything but a direct solve by MUMPS. Collective.
std::unique_ptr<ComplexFactors> complex_mumps(const AssembledMatrix& system, const OptionSet& options);

}  // namespace weakform::solver::petsc
