// What a solver adds to PETSc's global state: its options, and the meaning of an error.
#pragma once

#include <weakform/core/serial_blas.hpp>
#include <weakform/runtime/comm/petsc/library.hpp>
#include <weakform/runtime/solve/option_set.hpp>

namespace weakform::solver::petsc {

using weakform::petsc::guarded;
using weakform::petsc::lock;
using weakform::petsc::Owned;
using weakform::petsc::running;
using weakform::petsc::start;

/// Throws what a PETSc call reported: a LinearFailure if the numbers were to blame, otherwise a BackendError.
void check(PetscErrorCode code);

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
