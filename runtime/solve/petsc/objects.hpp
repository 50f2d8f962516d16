// PETSc's vectors and matrices on our arrays, and ours on its, in the host's memory or in a device's.
#pragma once

#include <petscmat.h>

#include <functional>

#include <weakform/runtime/solve/petsc/scope.hpp>
#include <weakform/runtime/solve/place.hpp>

namespace weakform::solver::petsc {

using OwnedVec = Owned<Vec, VecDestroy>;
using OwnedMat = Owned<Mat, MatDestroy>;

inline MPI_Comm communicator_of(const Ranks& ranks) {
  return ranks.distributed() ? PETSC_COMM_WORLD : PETSC_COMM_SELF;
}

/// Where PETSc can work on data that is at this place: there, if it was built for it and is on one process,
/// or else on the host.
Memory reachable_memory(const Place& place);

/// A vector on values that must outlive it, for PETSc to read.
OwnedVec lend(In values, Memory where);
/// Calls `use` with such a vector, for PETSc to change.
void lend(Out values, Memory where, const std::function<void(Vec)>& use);

/// Calls `use` on the values of PETSc's vector, wherever it keeps them, to work on them at `place`.
void read(Vec vector, const Place& place, const std::function<void(In)>& use);
void overwrite(Vec vector, const Place& place, const std::function<void(Out)>& use);

/// The type that PETSc takes for any callback differs between its versions.
template <class Any, class Callback>
void set_operation(PetscErrorCode (*setter)(Mat, MatOperation, Any), Mat matrix, MatOperation operation,
                   Callback* callback) {
  check(setter(matrix, operation, reinterpret_cast<Any>(reinterpret_cast<void (*)()>(callback))));
}

/// Keeps something alive for as long as a PETSc object, which the user may hold for longer than we do.
void keep_with(PetscObject object, std::shared_ptr<const void> kept);

/// A matrix that is known by what it does.
struct Shell {
  std::array<Index, 2> owned_shape;
  Place place;
  std::function<void(In x, Out y)> multiply;
  std::function<void(Out diagonal)> diagonal = {};
};
OwnedMat make_shell(Shell shell, Memory where);

}  // namespace weakform::solver::petsc
