// Living with PETSc's global state: its start and end, its lock and its errors.
#pragma once

#include <petscsys.h>

#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include <weakform/runtime/kernel/types.hpp>

namespace weakform::petsc {

static_assert(std::is_same_v<PetscScalar, double> && std::is_same_v<PetscInt, Index>,
              "PETSc borrows our arrays, so it must be real, in double precision and with 32-bit indices. "
              "Configure with -DWEAKFORM_PETSC=OFF to do without it.");

/// Throws what a PETSc call reported, as a BackendError.
void check(PetscErrorCode code);
/// A sentence on why a call failed. If memory ran out or a callback threw, it throws that instead.
std::string explain(PetscErrorCode code);
/// An error handler that prints nothing, and keeps the message for `explain`.
PetscErrorCode record_error(MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                            const char* message, void*);

/// Keeps the exception that is being handled for `check`, and reports it to PETSc as an error.
PetscErrorCode defer_exception() noexcept;

/// Runs the body of a callback. An exception cannot cross PETSc's frames, so it waits until they return.
template <class Body>
PetscErrorCode guarded(Body body) noexcept {
  try {
    body();
    return PETSC_SUCCESS;
  } catch (...) {
    return defer_exception();
  }
}

/// Held while calling PETSc, which is not safe for threads.
std::unique_lock<std::recursive_mutex> lock();
/// Does nothing if the program or petsc4py has started it.
void start();
bool running();
/// Whether `start` also had to start MPI.
bool started_mpi();

/// Owns a PETSc object, and may outlive PETSc.
template <class Object, PetscErrorCode (*Destroy)(Object*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Owned() {
    const auto held = lock();
    if (object_ && running()) static_cast<void>(Destroy(&object_));
  }

  operator Object() const { return object_; }
  [[nodiscard]] PetscObject base() const { return reinterpret_cast<PetscObject>(object_); }
  /// For the call that creates it.
  Object* out() { return &object_; }

 private:
  Object object_ = nullptr;
};

}  // namespace weakform::petsc
