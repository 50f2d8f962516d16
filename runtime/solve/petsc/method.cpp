#include <weakform/runtime/solve/own_krylov.hpp>
#include <weakform/runtime/solve/petsc/complex_mumps.hpp>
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
  PetscMethod(const SystemMatrix& system, const OptionSet& options, Krylov::Setup setup = {})
      : database_(options) {
    const Database::Scope scope(database_);
    krylov_.emplace(system, options, std::move(setup));
    if (snes()) check(SNESSetJacobian(snes(), krylov_->matrix(), krylov_->stand_in(), nullptr, nullptr));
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

  LinearOutcome solve_transposed(In b, Out x) override {
    const Database::Scope scope(database_);
    return krylov_->solve(b, x, 0, true);
  }

  std::shared_ptr<LibraryView> view(bool nonlinear) override {
    const Database::Scope scope(database_);
    if (nonlinear && !snes()) create_snes(false);
    return krylov_->view();
  }

  std::optional<NewtonOutcome> newton(NonlinearSystem& system, Out x, const NewtonPlan& plan,
                                      const NewtonTest& test) override {
    View& view = *krylov_->view();
    if (!needs_snes(database_.options()) && !view.takes_newton_steps) return std::nullopt;
    const Database::Scope scope(database_);
    if (!snes()) create_snes(plan.full_steps);
    krylov_->refresh();
    const auto allow = [&](PetscInt steps) {
      check(SNESSetTolerances(snes(), PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, steps, PETSC_CURRENT));
    };
    PetscInt usual_steps = 0;
    check(SNESGetTolerances(snes(), nullptr, nullptr, nullptr, &usual_steps, nullptr));
    lend(x, krylov_->memory(), [&](Vec solution) {
      allow(plan.max_iterations);
      *view.callbacks = {&*krylov_, &system, &test};
      const PetscErrorCode code = SNESSolve(snes(), nullptr, solution);
      *view.callbacks = {&*krylov_};
      allow(usual_steps);
      check(code);
    });
    NewtonOutcome result = outcome();
    // SNES may have put finite differences in the matrix's place, which last no longer than its run.
    check(KSPSetOperators(krylov_->ksp(), krylov_->matrix(), krylov_->stand_in()));
    // It may also have chosen the tolerance of each step.
    view.accept_settings();
    return result;
  }

 private:
  [[nodiscard]] SNES snes() const { return krylov_->view()->newton; }

  void create_snes(bool full_steps) {
    View& view = *krylov_->view();
    Callbacks* const callbacks = view.callbacks.get();
    check(SNESCreate(communicator_of(krylov_->place().ranks), view.newton.out()));
    keep_with(view.newton.base(), view.callbacks);
    check(SNESSetKSP(snes(), krylov_->ksp()));
    check(SNESSetFunction(snes(), nullptr, residual, callbacks));
    check(SNESSetJacobian(snes(), krylov_->matrix(), krylov_->stand_in(), jacobian, callbacks));
    check(SNESSetConvergenceTest(snes(), converged, callbacks, nullptr));
    // Our test alone says when to stop. These are its defaults, so that any others show as the user's.
    check(SNESSetTolerances(snes(), 0, 0, 0, 100, PETSC_UNLIMITED));
    if (full_steps) {
      SNESLineSearch search = nullptr;
      check(SNESGetLineSearch(snes(), &search));
      check(SNESLineSearchSetType(search, SNESLINESEARCHBASIC));
    }
    check(SNESSetFromOptions(snes()));
    view.accept_settings();
  }

  [[nodiscard]] NewtonOutcome outcome() const {
    NewtonOutcome outcome;
    SNESConvergedReason reason = SNES_CONVERGED_ITERATING;
    check(SNESGetIterationNumber(snes(), &outcome.iterations));
    check(SNESGetConvergedReason(snes(), &reason));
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
    return petsc::guarded([&] {
      const Callbacks& to = *static_cast<Callbacks*>(context);
      if (!to.system) throw BackendError("this SNES runs only within its solver's solve().");
      body(*to.krylov, *to.system, *to.test);
    });
  }

  static PetscErrorCode residual(SNES, Vec x, Vec f, void* context) {
    return guarded(context, [&](const Krylov& krylov, NonlinearSystem& system, const NewtonTest&) {
      read(x, krylov.place(),
           [&](In values) { check(VecCopy(lend(system.residual(values), krylov.memory()), f)); });
    });
  }

  static PetscErrorCode jacobian(SNES, Vec x, Mat applied, Mat, void* context) {
    return guarded(context, [&](Krylov& krylov, NonlinearSystem& system, const NewtonTest&) {
      read(x, krylov.place(), [&](In values) { system.linearise(values); });
      krylov.refresh();
      if (applied == krylov.matrix()) return;
      // With snes_mf_operator, this moves the finite differences to the new point.
      check(MatAssemblyBegin(applied, MAT_FINAL_ASSEMBLY));
      check(MatAssemblyEnd(applied, MAT_FINAL_ASSEMBLY));
    });
  }

  static PetscErrorCode converged(SNES snes, PetscInt iteration, double, double step, double,
                                  SNESConvergedReason* reason, void* context) {
    return guarded(context, [&](const Krylov& krylov, NonlinearSystem&, const NewtonTest& test) {
      Vec x = nullptr;
      check(SNESGetSolution(snes, &x));
      read(x, krylov.place(), [&](In values) {
        const bool done = test(values, iteration > 0 ? std::optional(step) : std::nullopt);
        *reason = done ? SNES_CONVERGED_FNORM_RELATIVE : SNES_CONVERGED_ITERATING;
      });
    });
  }

  Database database_;
  std::optional<Krylov> krylov_;
};

std::unique_ptr<Method> make_assembled(const AssembledMatrix& system, const OptionSet& options) {
  const bool reaches_device = cuda::built && !system.place().ranks.distributed();
  if (auto ours = reaches_device ? nullptr : keep_on_device(system, options)) return ours;
  const auto make_real = [&system, options] { return std::make_unique<PetscMethod>(system, options); };
  if (auto factors = system.space().element().is_complex() && !needs_snes(options)
                         ? complex_mumps(system, options)
                         : nullptr)
    return make_complex_direct(system, std::move(factors), make_real);
  return make_real();
}

std::unique_ptr<Method> make_beside(const SystemMatrix& system, const OptionSet& options) {
  return std::make_unique<PetscMethod>(system, options);
}

std::unique_ptr<Method> make_viewed(const SystemMatrix& system, const OptionSet& options,
                                    Precondition precondition, std::shared_ptr<LibraryView> view,
                                    bool keep_settings) {
  return std::make_unique<PetscMethod>(
      system, options,
      Krylov::Setup{std::move(precondition), true, std::static_pointer_cast<View>(std::move(view)),
                    keep_settings});
}

/// Starting PETSc takes longer than many a solve, so it drives our preconditioners only for options that need
/// it.
std::unique_ptr<Method> make_over(const SystemMatrix& system, const OptionSet& options,
                                  Precondition precondition) {
  if (needs_snes(options) || needs_ksp(options))
    return std::make_unique<PetscMethod>(system, options, Krylov::Setup{std::move(precondition)});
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
      .make_over = petsc::make_over,
      .make_beside = petsc::make_beside,
      .make_viewed = petsc::make_viewed};
  return library;
}

}  // namespace weakform::solver
