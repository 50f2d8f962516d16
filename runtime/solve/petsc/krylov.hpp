#pragma once

#include <petscksp.h>

#include <weakform/runtime/solve/multigrid.hpp>
#include <weakform/runtime/solve/petsc/matrix.hpp>

namespace weakform::solver::petsc {

/// A KSP on a SystemMatrix. It is made and used inside a Database::Scope.
class Krylov {
 public:
  /// On the matrix's own arrays.
  Krylov(const AssembledMatrix& system, const OptionSet& options);
  /// On a shell matrix, with our preconditioner.
  Krylov(const MatrixFree& system, const OptionSet& options);
  Krylov(const Krylov&) = delete;
  Krylov& operator=(const Krylov&) = delete;

  [[nodiscard]] Mat matrix() const { return *matrix_.matrix; }
  [[nodiscard]] KSP ksp() const { return ksp_; }
  /// Where PETSc has its matrix and vectors.
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Stages stages() const;

  /// Tells PETSc if the values have changed, so that it builds the preconditioner again.
  void refresh();
  int solve(In b, Out x, double sufficient);
  /// Throws a LinearFailure if the last solve diverged.
  void require_convergence() const;

 private:
  PC create_ksp(const OptionSet& options);
  static PetscErrorCode precondition(PC pc, Vec b, Vec x);

  const SystemMatrix& system_;
  int assemblies_ = system_.assemblies();
  Memory memory_;
  /// Null for an assembled matrix.
  std::unique_ptr<MatrixFreePreconditioner> preconditioner_;
  AijMatrix matrix_;
  Owned<KSP, KSPDestroy> ksp_;
};

}  // namespace weakform::solver::petsc
