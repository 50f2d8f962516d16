#include <Eigen/IterativeLinearSolvers>
#include <unsupported/Eigen/IterativeSolvers>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/solve/eigen/preconditioner.hpp>
#include <weakform/runtime/solve/library_level.hpp>
#include <weakform/runtime/solve/own_krylov.hpp>

namespace weakform::solver {
namespace eigen {
namespace {

/// What Eigen's Krylov methods take for a preconditioner, so that each is compiled once for all of ours.
struct Adapter {
  const Inverse* apply = nullptr;

  template <class AnyMatrix>
  Adapter& compute(const AnyMatrix&) {
    return *this;
  }
  [[nodiscard]] Vec solve(const Vec& b) const {
    activity::iteration();
    return (*apply)(b);
  }
  [[nodiscard]] static Eigen::ComputationInfo info() { return Eigen::Success; }
};

Eigen::Map<const Vec> map_of(In x) { return {x.array().read().data(), std::ssize(x)}; }

class EigenMethod : public Method {
 public:
  EigenMethod(const AssembledMatrix& system, const OptionSet& options)
      : system_(system),
        options_(options),
        ksp_type_(options.text("ksp_type", "gmres")),
        pc_type_(options.text("pc_type", system.symmetric() ? "icc" : "ilu")),
        iterate_(krylov_named(ksp_type_)),
        make_preconditioner_(preconditioner_named(pc_type_)),
        rtol_(options.number("ksp_rtol", 0)),
        atol_(options.number("ksp_atol", 0)),
        max_iterations_(options.count("ksp_max_it", 10'000)),
        use_guess_(options.flag("ksp_initial_guess_nonzero")) {}

  [[nodiscard]] std::string name() const override {
    return concat(ksp_type_ == "preonly" ? "" : ksp_type_ + " with ", pc_type_, " (Eigen)");
  }

  [[nodiscard]] Memory memory() const override { return Memory::host; }

  LinearOutcome solve(In b, Out x, const Goal& goal) override {
    follow_matrix();
    const Activity timed("linear solver");
    Vec solution = use_guess_ ? Vec(map_of(x)) : Vec::Zero(std::ssize(x));
    const double reduction = std::max(rtol_, goal.reduction);
    const int iterations = (this->*iterate_)(map_of(b), solution, reduction);
    std::ranges::copy(solution, x.array().overwrite().begin());
    return {iterations, ksp_type_ == "preonly" ? 0 : reduction};
  }

  LinearOutcome solve_transposed(In b, Out x) override {
    follow_matrix();
    if (!preconditioner_.transposed) return Method::solve_transposed(b, x);
    const Activity timed("linear solver");
    std::ranges::copy(preconditioner_.transposed(map_of(b)), x.array().overwrite().begin());
    return {};
  }

 private:
  void follow_matrix() {
    if (assemblies_ == system_.assemblies()) return;
    const Activity timed("factorise or precondition");
    preconditioner_ = {};  // so that two are never held at once
    preconditioner_ = make_preconditioner_(system_);
    assemblies_ = system_.assemblies();
  }

  using Iterate = int (EigenMethod::*)(const Vec& b, Vec& x, double rtol) const;

  static Iterate krylov_named(const std::string& type) {
    constexpr int whole = Eigen::Lower | Eigen::Upper;
    if (type == "preonly") return &EigenMethod::precondition;
    if (type == "cg") return &EigenMethod::iterate<Eigen::ConjugateGradient<RowMatrix, whole, Adapter>>;
    if (type == "minres") return &EigenMethod::iterate<Eigen::MINRES<RowMatrix, whole, Adapter>>;
    if (type == "bcgs") return &EigenMethod::iterate<Eigen::BiCGSTAB<RowMatrix, Adapter>>;
    if (type == "gmres") return &EigenMethod::iterate<Eigen::GMRES<RowMatrix, Adapter>>;
    throw BackendError("ksp_type `", type, "` needs PETSc. Eigen has preonly, cg, minres, bcgs and gmres.");
  }

  int precondition(const Vec& b, Vec& x, double /*rtol*/) const {
    x = preconditioner_(b);
    return 1;
  }

  template <class Krylov>
  int iterate(const Vec& b, Vec& x, double rtol) const {
    const auto matrix = borrow(system_.matrix());
    Krylov krylov(matrix);
    krylov.preconditioner().apply = &preconditioner_;
    krylov.setTolerance(std::max(rtol, atol_ / b.norm()));
    krylov.setMaxIterations(max_iterations_);
    if constexpr (requires { krylov.set_restart(1); })
      krylov.set_restart(std::max(options_.count("ksp_gmres_restart", 30), 1));
    x = krylov.solveWithGuess(b, x);
    if (krylov.info() != Eigen::Success)
      throw LinearFailure(name(), " stopped after ", krylov.iterations(),
                          " iterations at a relative residual of ", krylov.error(),
                          ". Choose a stronger preconditioner, or give no options.");
    return static_cast<int>(krylov.iterations());
  }

  const AssembledMatrix& system_;
  OptionSet options_;
  std::string ksp_type_, pc_type_;
  Iterate iterate_;
  MakeInverse make_preconditioner_;
  double rtol_, atol_;
  int max_iterations_;
  bool use_guess_;
  Inverse preconditioner_;
  int assemblies_ = 0;
};

std::unique_ptr<Method> make_assembled(const AssembledMatrix& system, const OptionSet& options) {
  if (auto ours = keep_on_device(system, options)) return ours;
  const auto make_real = [&system, options] { return std::make_unique<EigenMethod>(system, options); };
  auto real = make_real();  // which checks the options
  if (system.space().element().is_complex() && options.text("ksp_type") == "preonly" &&
      options.text("pc_type") == "lu")
    return make_complex_direct(system, complex_lu(system), make_real);
  return real;
}

std::unique_ptr<Method> make_beside(const SystemMatrix& system, const OptionSet& options) {
  const OptionSet outer = options.over({{"ksp_type", "gmres"}});
  auto inverse = std::make_unique<EigenMethod>(*system.stand_in(), options.with({{"ksp_type", "preonly"}}));
  if (outer.text("ksp_type") == "preonly") return inverse;
  return make_own_krylov(system, outer, [shared = std::shared_ptr<Method>(std::move(inverse))] {
    return std::make_unique<LibraryLevel>(shared);
  });
}

std::vector<PetscOptions> direct_methods(bool) { return {{{"ksp_type", "preonly"}, {"pc_type", "lu"}}}; }

}  // namespace
}  // namespace eigen

const Library& eigen_library() {
  static const Library library{
      .description = concat("Eigen ", WEAKFORM_EIGEN_VERSION,
                            ": direct solves by sparse LU, and a few of PETSc's options"),
      .advice_on_options =
          "Without PETSc the options are ksp_type, pc_type, ksp_rtol, ksp_atol, ksp_max_it, "
          "ksp_gmres_restart and ksp_initial_guess_nonzero, and for F == 0 also snes_rtol, snes_atol, "
          "snes_stol, snes_max_it, snes_linesearch_type and snes_monitor.",
      .direct = eigen::direct_methods,
      .make = eigen::make_assembled,
      .make_over = make_own_krylov,
      .make_beside = eigen::make_beside,
      .make_viewed = nullptr};
  return library;
}

}  // namespace weakform::solver
