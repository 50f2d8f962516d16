// Living with PETSc's global state: its start and end, its options and its error handler.
#pragma once

#include <petscsys.h>

#include <mutex>
#include <type_traits>
#include <utility>

#include <weakform/core/serial_blas.hpp>
#include <weakform/runtime/solve/option_set.hpp>

namespace weakform::solver::petsc {

static_assert(std::is_same_v<PetscScalar, double> && std::is_same_v<PetscInt, Index>,
              "PETSc borrows our arrays, so it must be real, in double precision and with 32-bit indices. "
              "Configure with -DWEAKFORM_PETSC=OFF to do without it.");

/// Throws what a PETSc call reported: a LinearFailure if the numbers were to blame, otherwise a BackendError.
void check(PetscErrorCode code);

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

/// The options of one solver. Making the first starts PETSc.
class Database {
 public:
  explicit Database(OptionSet options);

  [[nodiscard]] const OptionSet& options() const { return options_; }

  /// While one lives, PETSc reads these options in place of the program's, even in solvers that it nests, and
  /// reports errors to `check` without printing them.
  class Scope {
   public:
    explicit Scope(const Database& database);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::unique_lock<std::recursive_mutex> held_ = lock();
    SerialBlas serial_blas_;
    const Database& database_;
  };

 private:
  OptionSet options_;
  Owned<::PetscOptions, PetscOptionsDestroy> database_;
};

}  // namespace weakform::solver::petsc
