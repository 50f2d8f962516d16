#pragma once

#include <petscksp.h>

#include <weakform/runtime/solve/method.hpp>
#include <weakform/runtime/solve/petsc/matrix.hpp>

namespace weakform::solver::petsc {

/// A KSP on a SystemMatrix. It is made and used inside a Database::Scope.
class Krylov {
 public:
  /// On the matrix's own arrays.
  Krylov(const AssembledMatrix& system, const OptionSet& options);
  /// On a shell matrix, with our preconditioner.
  Krylov(const SystemMatrix& system, const OptionSet& options, Precondition precondition);
  Krylov(const Krylov&) = delete;
  Krylov& operator=(const Krylov&) = delete;

  [[nodiscard]] Mat matrix() const { return *matrix_.matrix; }
  [[nodiscard]] KSP ksp() const { return ksp_; }
  /// Where PETSc has its matrix and vectors.
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] std::string name() const;

  /// Tells PETSc if the values have changed, so that it builds the preconditioner again.
  void refresh();
  LinearOutcome solve(In b, Out x, double reduction);
  /// Throws a LinearFailure if the last solve diverged.
  void require_convergence() const;

 private:
  PC create_ksp(const OptionSet& options);
  static PetscErrorCode apply_ours(PC pc, Vec b, Vec x);

  const SystemMatrix& system_;
  int assemblies_ = system_.assemblies();
  Memory memory_;
  /// Both are null if the preconditioner is PETSc's.
  Precondition precondition_;
  std::unique_ptr<Preconditioner> preconditioner_;
  AijMatrix matrix_;
  Owned<KSP, KSPDestroy> ksp_;
};

}  // namespace weakform::solver::petsc
