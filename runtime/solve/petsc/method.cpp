#include <petscsnes.h>

#include <weakform/runtime/solve/own_krylov.hpp>
#include <weakform/runtime/solve/petsc/cuda.hpp>
#include <weakform/runtime/solve/petsc/krylov.hpp>

namespace weakform::solver {
namespace petsc {
namespace {

bool needs_snes(const OptionSet& options) {
  return std::ranges::any_of(options.all(), [](const auto& option) {
    const auto& [name, value] = option;
    if (name == "snes_monitor") return !value.empty();
    const bool ours =
        name == "snes_rtol" || name == "snes_atol" || name == "snes_stol" || name == "snes_max_it";
    return (name.starts_with("snes_") || name.starts_with("npc_")) && !ours;
  });
}

bool needs_ksp(const OptionSet& options) {
  return std::ranges::any_of(options.all(), [&](const auto& option) {
    const auto& name = option.first;
    return name.starts_with("ksp_") && (name == "ksp_type" ? options.is_given(name) : !is_understood(option));
  });
}

class PetscMethod : public Method {
 public:
  template <class System, class... More>
  PetscMethod(const System& system, const OptionSet& options, More... more)
      : place_(system.place()), database_(options) {
    const Database::Scope scope(database_);
    krylov_.emplace(system, options, std::move(more)...);
  }

  [[nodiscard]] std::string name() const override {
    const Database::Scope scope(database_);
    return krylov_->name();
  }

  [[nodiscard]] Memory memory() const override { return krylov_->memory(); }

  LinearOutcome solve(In b, Out x, const Goal& goal) override {
    const Database::Scope scope(database_);
    return krylov_->solve(b, x, goal.reduction);
  }

  std::optional<NewtonOutcome> newton(NonlinearSystem& system, Out x, const NewtonPlan& plan,
                                      const NewtonTest& test) override {
    if (!needs_snes(database_.options())) return std::nullopt;
    const Database::Scope scope(database_);
    system_ = &system;
    test_ = &test;
    if (!snes_) create_snes(plan.full_steps);
    check(SNESSetTolerances(snes_, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, plan.max_iterations,
                            PETSC_CURRENT));
    krylov_->refresh();
    lend(x, krylov_->memory(), [&](Vec solution) { check(SNESSolve(snes_, nullptr, solution)); });
    NewtonOutcome result = outcome();
    // SNES may have put finite differences in the matrix's place, which last no longer than its run.
    check(KSPSetOperators(krylov_->ksp(), krylov_->matrix(), krylov_->matrix()));
    return result;
  }

 private:
  void create_snes(bool full_steps) {
    check(SNESCreate(communicator_of(place_.ranks), snes_.out()));
    check(SNESSetKSP(snes_, krylov_->ksp()));
    check(SNESSetFunction(snes_, nullptr, residual, this));
    check(SNESSetJacobian(snes_, krylov_->matrix(), krylov_->matrix(), jacobian, this));
    check(SNESSetConvergenceTest(snes_, converged, this, nullptr));
    // Our test alone says when the step is small enough.
    check(SNESSetTolerances(snes_, PETSC_CURRENT, PETSC_CURRENT, 0, PETSC_CURRENT, PETSC_UNLIMITED));
    if (full_steps) {
      SNESLineSearch search = nullptr;
      check(SNESGetLineSearch(snes_, &search));
      check(SNESLineSearchSetType(search, SNESLINESEARCHBASIC));
    }
    check(SNESSetFromOptions(snes_));
  }

  [[nodiscard]] NewtonOutcome outcome() const {
    NewtonOutcome outcome;
    SNESConvergedReason reason = SNES_CONVERGED_ITERATING;
    check(SNESGetIterationNumber(snes_, &outcome.iterations));
    check(SNESGetConvergedReason(snes_, &reason));
    if (reason > 0) return outcome;
    if (reason == SNES_DIVERGED_LINEAR_SOLVE) krylov_->require_convergence();
    if (reason == SNES_DIVERGED_LINE_SEARCH || reason == SNES_DIVERGED_LOCAL_MIN) {
      outcome.failure = no_descent;
    } else {
      outcome.failure = reason == SNES_DIVERGED_MAX_IT
                            ? out_of_steps
                            : concat("PETSc reports ", SNESConvergedReasons[reason]);
    }
    return outcome;
  }

  template <class Body>
  static PetscErrorCode guarded(void* context, Body body) {
    return petsc::guarded([&] { body(*static_cast<PetscMethod*>(context)); });
  }

  static PetscErrorCode residual(SNES, Vec x, Vec f, void* context) {
    return guarded(context, [&](PetscMethod& self) {
      read(x, self.place_, [&](In values) {
        check(VecCopy(lend(self.system_->residual(values), self.krylov_->memory()), f));
      });
    });
  }

  static PetscErrorCode jacobian(SNES, Vec x, Mat applied, Mat assembled, void* context) {
    return guarded(context, [&](PetscMethod& self) {
      read(x, self.place_, [&](In values) { self.system_->linearise(values); });
      self.krylov_->refresh();
      if (applied == assembled) return;
      // With snes_mf_operator, this moves the finite differences to the new point.
      check(MatAssemblyBegin(applied, MAT_FINAL_ASSEMBLY));
      check(MatAssemblyEnd(applied, MAT_FINAL_ASSEMBLY));
    });
  }

  static PetscErrorCode converged(SNES snes, PetscInt iteration, double, double step, double,
                                  SNESConvergedReason* reason, void* context) {
    return guarded(context, [&](PetscMethod& self) {
      Vec x = nullptr;
      check(SNESGetSolution(snes, &x));
      read(x, self.place_, [&](In values) {
        const bool done = (*self.test_)(values, iteration > 0 ? std::optional(step) : std::nullopt);
        *reason = done ? SNES_CONVERGED_FNORM_RELATIVE : SNES_CONVERGED_ITERATING;
      });
    });
  }

  Place place_;
  Database database_;
  std::optional<Krylov> krylov_;
  Owned<SNES, SNESDestroy> snes_;
  NonlinearSystem* system_ = nullptr;
  const NewtonTest* test_ = nullptr;
};

std::unique_ptr<Method> make_assembled(const AssembledMatrix& system, const OptionSet& options) {
  const bool reaches_device = cuda::built && !system.place().ranks.distributed();
  if (auto ours = reaches_device ? nullptr : keep_on_device(system, options)) return ours;
  return std::make_unique<PetscMethod>(system, options);
}

/// Starting PETSc takes longer than many a solve, so it drives our preconditioners only for options that need
/// it.
std::unique_ptr<Method> make_over(const SystemMatrix& system, const OptionSet& options,
                                  Precondition precondition) {
  if (needs_snes(options) || needs_ksp(options))
    return std::make_unique<PetscMethod>(system, options, std::move(precondition));
  auto ours = make_own_krylov(system, options, std::move(precondition));
  options.excuse_idle(ours->name());
  return ours;
}

// PETSc's own factorisation does not pivot, and so fails on a saddle point.
#if defined(PETSC_HAVE_MUMPS)
constexpr std::string_view direct_package = MATSOLVERMUMPS;
#elif defined(PETSC_HAVE_SUITESPARSE)
constexpr std::string_view direct_package = MATSOLVERUMFPACK;
#elif defined(PETSC_HAVE_SUPERLU)
constexpr std::string_view direct_package = MATSOLVERSUPERLU;
#else
constexpr std::string_view direct_package = MATSOLVERPETSC;
#endif

std::vector<PetscOptions> direct_methods(bool symmetric) {
  PetscOptions first{
      {"ksp_type", "preonly"}, {"pc_type", "lu"}, {"pc_factor_mat_solver_type", std::string(direct_package)}};
  if (direct_package != MATSOLVERMUMPS) return {first};
  // MUMPS's "cholesky" is LDLT with pivoting, at half the cost of LU. Its parameter 14 is the percentage of
  // workspace to add for pivots that it has to delay, and 24 lets it pass pivots that are zero.
  if (symmetric) first["pc_type"] = "cholesky";
  first["mat_mumps_icntl_14"] = "60";
  PetscOptions second = first;
  second["mat_mumps_icntl_14"] = "600";
  second["mat_mumps_icntl_24"] = "1";
  return {first, second};
}

}  // namespace
}  // namespace petsc

const Library& petsc_library() {
  static const Library library{
      .description = concat("PETSc ", PETSC_VERSION_MAJOR, '.', PETSC_VERSION_MINOR, '.',
                            PETSC_VERSION_SUBMINOR, petsc::cuda::built ? " with CUDA" : "",
                            ": direct solves by ", petsc::direct_package, ", and any PETSc option"),
      .advice_on_options =
          "Check the spelling, and that ksp_type and pc_type choose the method that it is for. "
          "An option for all of PETSc, such as log_view, goes in PETSC_OPTIONS.",
      .direct = petsc::direct_methods,
      .make = petsc::make_assembled,
      .make_over = petsc::make_over};
  return library;
}

}  // namespace weakform::solver
