#pragma once

#include <weakform/runtime/solve/petsc/objects.hpp>

namespace weakform::solver::petsc {

/// An assembled matrix as PETSc sees it.
struct AijMatrix {
  std::shared_ptr<OwnedMat> matrix;
  /// Tells PETSc that ours has new values.
  std::function<void()> values_changed;
};

/// On one process it has the same memory for its values as `A` has at `where`. On a device that memory is
/// PETSc's, and `A` is moved into it. Under MPI, PETSc wants the ghosts' columns apart, and gets a copy.
AijMatrix as_aij(const Matrix& A, Memory where);

}  // namespace weakform::solver::petsc
