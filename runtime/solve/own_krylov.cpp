#include <weakform/runtime/solve/own_krylov.hpp>

#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/solve/gauge.hpp>
#include <weakform/runtime/solve/krylov.hpp>

namespace weakform::solver {
namespace {

/// A preconditioner is kept while no row has changed its size by more than this factor,
constexpr double tolerated_change = 3;
/// and until it has cost about as many more iterations as making a new one takes.
constexpr double cost_of_set_up = 8;

class Jacobi : public Preconditioner {
 public:
  explicit Jacobi(Values diagonal) : diagonal_(std::move(diagonal)) {}
  [[nodiscard]] std::string name() const override { return "jacobi"; }
  void apply(In b, Out x) override { set_quotient(x, b, 0.0, diagonal_); }

 private:
  Values diagonal_;
};

/// The system as a Krylov method sees it. It keeps out of the null space, and then has no need of the
/// springs, which would only add small eigenvalues. Its equations may be weighted, for a method that
/// minimises a norm.
class IteratedSystem : public LinearOperator, public Preconditioner {
 public:
  IteratedSystem(const SystemMatrix& A, Preconditioner& M) : A_(A), M_(M), null_space_(A.null_space()) {}

  /// From now on each equation is divided by its scale.
  void weigh(Values scales) {
    inverses_ = A_.scratch().unset();
    set_quotient(*inverses_, 1.0, 0.0, scales);
    scales_ = std::move(scales);
  }
  void weighted(Out r) const {
    if (scales_) set_quotient(r, r, 0.0, *scales_);
  }

  void multiply(In x, Out y) const override {
    A_.multiply(x, y);
    if (null_space_.two_sided()) null_space_.release(x, y);
    null_space_.drop_leak(y);
    weighted(y);
  }

  [[nodiscard]] std::string name() const override { return M_.name(); }

  void apply(In b, Out x) override {
    if (!scales_ && !null_space_.two_sided()) return M_.apply(b, x);
    if (!load_) load_ = A_.scratch().unset();
    scales_ ? set_quotient(*load_, b, 0.0, *inverses_) : set(*load_, b);
    const auto directions = null_space_.two_sided() ? null_space_.basis() : std::span<const Values>();
    project_out(directions, *load_);
    M_.apply(*load_, x);
    project_out(directions, x);
  }

 private:
  const SystemMatrix& A_;
  Preconditioner& M_;
  const NullSpace& null_space_;
  std::optional<Values> scales_, inverses_, load_;
};

class OwnKrylov : public Method {
 public:
  OwnKrylov(const SystemMatrix& system, const OptionSet& options, Precondition precondition)
      : system_(system),
        source_(system.preconditioned()),
        ksp_type_(options.text("ksp_type")),
        rtol_(options.number("ksp_rtol", 0)),
        atol_(options.number("ksp_atol", 0)),
        max_iterations_(options.count("ksp_max_it", 10'000)),
        restart_(std::max(options.count("ksp_gmres_restart", 30), 1)),
        use_guess_(options.flag("ksp_initial_guess_nonzero")),
        impatient_(options.has("ksp_max_it") && !options.is_given("ksp_max_it")),
        precondition_(std::move(precondition)) {
    if (ksp_type_ != "cg" && ksp_type_ != "minres" && ksp_type_ != "bcgs" && ksp_type_ != "gmres")
      throw BackendError("ksp_type `", ksp_type_, "` needs PETSc ",
                         system.stored() ? "here" : "in a matrix-free solve",
                         ". Without it there are cg, minres, bcgs and gmres.");
    set_up();
  }

  [[nodiscard]] std::string name() const override {
    return concat(system_.stored() ? "" : "matrix-free ", ksp_type_, " with ", preconditioner_name_,
                  " (weakform)");
  }

  [[nodiscard]] Memory memory() const override { return system_.place().memory(); }
  [[nodiscard]] bool keeps_out_of_null_space() const override { return true; }

  LinearOutcome solve(In b, Out x, const Goal& goal) override {
    system_.prepare_to_iterate();
    if (is_stale() && !is_worth_keeping()) set_up();
    if (is_stale()) {
      try {
        const double expected = 12 * iterations_per_digit();
        return run(b, x, goal, static_cast<int>(std::min<double>(2 * expected + 10, max_iterations_)));
      } catch (const LinearFailure&) {
        set_up();
      }
    }
    return run(b, x, goal, max_iterations_);
  }

 private:
  [[nodiscard]] bool is_stale() const { return !preconditioner_ || made_for_ != source_.assemblies(); }
  [[nodiscard]] double iterations_per_digit() const {
    return fresh_iterations_ / std::max(fresh_digits_, 1.0);
  }

  [[nodiscard]] bool is_worth_keeping() const {
    return preconditioner_ && impatient_ && fresh_iterations_ > 0 && iterations_lost_ < cost_of_set_up &&
           largest(source_.row_sizes(), old_rows_) < tolerated_change &&
           largest(old_rows_, source_.row_sizes()) < tolerated_change;
  }

  void set_up() {
    const Activity timed("factorise or precondition");
    preconditioner_.reset();  // so that two are never held at once
    preconditioner_ = precondition_();
    preconditioner_name_ = preconditioner_->name();
    made_for_ = source_.assemblies();
    old_rows_ = copy_of(source_.row_sizes());
    fresh_iterations_ = fresh_digits_ = iterations_lost_ = 0;
  }

  LinearOutcome run(In b, Out x, const Goal& goal, int max_iterations) {
    const Activity timed("linear solver");
    Values r = system_.scratch().of(b), step = system_.scratch().of(0.0);
    const bool from_guess = use_guess_ && !goal.excess;
    if (from_guess) system_.residual(b, x, r);
    // No units may overflow a sum of squares.
    const double scale = largest(r);
    if (scale == 0) return {0, 0, 0.0};
    set(r, {1 / scale, r});
    const double enough = goal.excess ? 0 : std::max(std::max(rtol_, goal.reduction) * norm(b), atol_);
    Convergence test(name(), goal, {enough / scale, max_iterations, impatient_}, scale, system_.scratch());
    iterate(r, step, test);
    set(x, {scale, step}, from_guess ? Term(x) : Term(0.0));

    const LinearOutcome outcome = test.outcome();
    const double digits = -std::log10(std::max(outcome.reduction, 1e-16));
    if (is_stale()) {
      iterations_lost_ += std::max(outcome.iterations - digits * iterations_per_digit(), 0.0);
    } else {
      fresh_iterations_ += outcome.iterations;
      fresh_digits_ += digits;
    }
    return outcome;
  }

  void iterate(Out r, Out x, Convergence& test) {
    IteratedSystem system(system_, *preconditioner_);
    if (ksp_type_ == "cg") return conjugate_gradients(system, system, r, x, test, system_.scratch());
    if (ksp_type_ == "minres") return minres(system, system, r, x, test, system_.scratch());
    if (test.estimates_error()) {
      system.weigh(equation_scales(r));
      system.weighted(r);
    }
    if (ksp_type_ == "bcgs") return bicgstab(system, system, r, x, test, system_.scratch());
    gmres(system, system, r, x, test, system_.scratch(), restart_);
  }

  /// The sizes that the terms of each equation will have, as far as the preconditioner shows them.
  Values equation_scales(In load) {
    Values scales = system_.scratch().of(system_.row_sizes());
    if (!system_.space().element().is_mixed()) {
      set(scales, {system_.scaled_norm(load), scales});
      return scales;
    }
    if (!gauge_) gauge_.emplace(system_.space()).follow(system_);
    Values rough = system_.scratch().unset();
    preconditioner_->apply(load, rough);
    Sizes inverses = gauge_->scaled(gauge_->terms(rough));
    const double most = std::ranges::max(inverses);
    for (double& size : inverses) size = 1 / (size > 0 ? size : most);
    set_quotient(scales, scales, 0.0, gauge_->spread(inverses));
    return scales;
  }

  const SystemMatrix &system_, &source_;
  std::string ksp_type_;
  double rtol_, atol_;
  int max_iterations_, restart_;
  bool use_guess_, impatient_;
  Precondition precondition_;
  std::optional<Gauge> gauge_;

  std::unique_ptr<Preconditioner> preconditioner_;
  std::string preconditioner_name_;
  /// The assemblies of the matrix for which it was made, and the sizes of its rows.
  int made_for_ = 0;
  Values old_rows_;
  /// How the preconditioner fared on its own matrix, and how much worse it has since.
  double fresh_iterations_ = 0, fresh_digits_ = 0, iterations_lost_ = 0;
};

}  // namespace

bool is_understood(const PetscOptions::value_type& option) {
  static const std::set<std::string> known{
      "ksp_type",  "pc_type",   "ksp_rtol",  "ksp_atol",    "ksp_max_it",   "ksp_gmres_restart",
      "snes_rtol", "snes_atol", "snes_stol", "snes_max_it", "snes_monitor", "ksp_initial_guess_nonzero"};
  const auto& [name, value] = option;
  return known.contains(name) || (name == "snes_linesearch_type" && (value == "bt" || value == "basic"));
}

std::unique_ptr<Method> make_own_krylov(const SystemMatrix& system, const OptionSet& options,
                                        Precondition precondition) {
  return std::make_unique<OwnKrylov>(system, options, std::move(precondition));
}

std::unique_ptr<Method> keep_on_device(const AssembledMatrix& system, const OptionSet& options) {
  const std::string type = options.text("ksp_type");
  const bool suits = system.assembly().backend == Backend::cuda &&
                     system.matrix().test_space() == system.space() && (type == "cg" || type == "gmres") &&
                     options.text("pc_type") == "jacobi" && std::ranges::all_of(options.all(), is_understood);
  return suits ? make_own_krylov(system, options, [&system] { return make_jacobi(system.diagonal()); })
               : nullptr;
}

std::unique_ptr<Preconditioner> make_jacobi(Values diagonal) {
  return std::make_unique<Jacobi>(std::move(diagonal));
}

}  // namespace weakform::solver
