#pragma once

#include <weakform/runtime/solve/petsc/matrix.hpp>
#include <weakform/runtime/solve/petsc/view.hpp>

namespace weakform::solver::petsc {

/// A KSP on a SystemMatrix. It is made and used inside a Database::Scope.
class Krylov {
 public:
  struct Setup {
    /// Null if the preconditioner is PETSc's.
    Precondition precondition = {};
    /// Whether the user will see the KSP, and may so give it a preconditioner that needs the matrix.
    bool viewed = false;
    /// Objects to take over, and whether their settings are to stay.
    std::shared_ptr<View> view = {};
    bool keep_settings = false;
  };

  /// PETSc's preconditioners work on the matrix's own arrays. Ours need only a shell matrix.
  Krylov(const SystemMatrix& system, const OptionSet& options, Setup setup);
  Krylov(const Krylov&) = delete;
  Krylov& operator=(const Krylov&) = delete;
  ~Krylov();

  [[nodiscard]] Mat matrix() const { return *matrix_.matrix; }
  /// That from which the preconditioner is built.
  [[nodiscard]] Mat stand_in() const { return stand_in_ ? *stand_in_->matrix : matrix(); }
  [[nodiscard]] KSP ksp() const { return view_->ksp(); }
  [[nodiscard]] const std::shared_ptr<View>& view() const { return view_; }
  [[nodiscard]] const Place& place() const { return system_.place(); }
  /// Where PETSc has its matrix and vectors.
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] std::string name() const;

  /// Tells PETSc if the values have changed, so that it builds the preconditioner again.
  void refresh();
  LinearOutcome solve(In b, Out x, double reduction, bool transposed = false);
  /// Throws a LinearFailure if the last solve diverged.
  void require_convergence() const;

 private:
  [[nodiscard]] PC pc() const;
  [[nodiscard]] AijMatrix shell_matrix() const;
  void read_options(const OptionSet& options);
  /// Gives a preconditioner of a new type what it needs to know of the space.
  void prepare_preconditioner();
  [[nodiscard]] bool applies_ours() const;
  static PetscErrorCode apply_ours(PC pc, Vec b, Vec x);

  const SystemMatrix& system_;
  int assemblies_ = system_.assemblies(), preconditioned_assemblies_ = system_.preconditioned().assemblies();
  Memory memory_;
  bool detects_saddle_point_;
  /// Both are null if the preconditioner is PETSc's.
  Precondition precondition_;
  std::unique_ptr<Preconditioner> preconditioner_;
  std::shared_ptr<View> view_;
  /// The shell matrix multiplies only while this lives.
  std::shared_ptr<const SystemMatrix*> alive_ = std::make_shared<const SystemMatrix*>(&system_);
  AijMatrix matrix_;
  std::optional<AijMatrix> stand_in_;
  std::string prepared_type_;
};

}  // namespace weakform::solver::petsc
