#pragma once

#include <petscsnes.h>

#include <weakform/runtime/solve/method.hpp>
#include <weakform/runtime/solve/petsc/objects.hpp>

namespace weakform::solver::petsc {

class Krylov;

/// What PETSc's callbacks lead to. The user may hold its objects for longer than the solver lives, so they
/// keep this, and find it empty.
struct Callbacks {
  Krylov* krylov = nullptr;
  /// Only while a nonlinear solve runs.
  NonlinearSystem* system = nullptr;
  const NewtonTest* test = nullptr;
};

/// A solver's KSP, and its SNES once it has one.
class View : public LibraryView {
 public:
  [[nodiscard]] KSP ksp() const override { return krylov; }
  SNES snes() override {
    takes_newton_steps = true;
    return newton;
  }
  PetscOptions changes() override;
  /// What the objects now have is not a change.
  void accept_settings() { settings_ = present_settings(); }

  std::shared_ptr<Callbacks> callbacks = std::make_shared<Callbacks>();
  Owned<KSP, KSPDestroy> krylov;
  Owned<SNES, SNESDestroy> newton;
  bool takes_newton_steps = false;

 private:
  [[nodiscard]] PetscOptions present_settings() const;
  PetscOptions settings_;
};

}  // namespace weakform::solver::petsc
