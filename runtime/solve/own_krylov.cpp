#include <weakform/runtime/solve/own_krylov.hpp>

#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/solve/eigen/newton.hpp>
#include <weakform/runtime/solve/multigrid.hpp>

namespace weakform::solver {
namespace {

/// The least-squares problem of GMRES, which Givens rotations keep triangular as its columns arrive.
class Hessenberg {
 public:
  explicit Hessenberg(double residual) : target_{residual} {}

  [[nodiscard]] double residual() const { return std::abs(target_.back()); }

  void append(std::vector<double> column) {
    const std::size_t k = columns_.size();
    for (std::size_t i = 0; i < k; ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double length = std::hypot(column[k], column[k + 1]);
    const Rotation& last = rotations_.emplace_back(Rotation{column[k] / length, column[k + 1] / length});
    column[k] = length;
    target_.push_back(0);
    last.apply(target_[k], target_[k + 1]);
    columns_.push_back(std::move(column));
  }

  [[nodiscard]] std::vector<double> solution() const {
    std::vector<double> y(target_.begin(), target_.end() - 1);
    for (std::size_t k = y.size(); k-- > 0;) {
      y[k] /= columns_[k][k];
      for (std::size_t i = 0; i < k; ++i) y[i] -= columns_[k][i] * y[k];
    }
    return y;
  }

 private:
  struct Rotation {
    double cosine, sine;

    void apply(double& a, double& b) const {
      const double first = cosine * a + sine * b;
      b = cosine * b - sine * a;
      a = first;
    }
  };
  std::vector<Rotation> rotations_;
  std::vector<std::vector<double>> columns_;
  std::vector<double> target_;
};

/// Jacobi's preconditioner for a matrix that is stored. A zero on the diagonal counts as one, as in PETSc.
class StoredDiagonal : public MatrixFreePreconditioner {
 public:
  explicit StoredDiagonal(const AssembledMatrix& system)
      : system_(system), positions_(system.row_sizes().size()) {
    const auto starts = system.matrix().scalar_pattern().row_starts.read();
    const auto columns = system.matrix().scalar_pattern().columns.read();
    for (Index i = 0; Index& position : positions_.overwrite()) {
      position = static_cast<Index>(
          std::lower_bound(columns.begin() + starts[i], columns.begin() + starts[i + 1], i) -
          columns.begin());
      ++i;
    }
  }

  [[nodiscard]] std::string name() const override { return "jacobi"; }

  void apply(In b, Out x) override {
    if (std::exchange(assemblies_, system_.assemblies()) != system_.assemblies()) {
      diagonal_ = gather(Values(system_.matrix().values(), system_.place()), positions_);
      replace_zeros(diagonal_, 1.0);
    }
    set_quotient(x, b, 0.0, diagonal_);
  }

 private:
  const AssembledMatrix& system_;
  Positions positions_;
  Values diagonal_;
  int assemblies_ = 0;
};

/// Both methods are flexible, since the preconditioner's coarse solver may itself iterate.
class OwnKrylov : public Method {
 public:
  OwnKrylov(const SystemMatrix& system, const OptionSet& options,
            std::unique_ptr<MatrixFreePreconditioner> preconditioner)
      : system_(system),
        options_(options),
        ksp_type_(options.text("ksp_type")),
        rtol_(options.number("ksp_rtol", 0)),
        atol_(options.number("ksp_atol", 0)),
        max_iterations_(options.count("ksp_max_it", 10'000)),
        restart_(std::max(options.count("ksp_gmres_restart", 30), 1)),
        use_guess_(options.flag("ksp_initial_guess_nonzero")),
        stored_(dynamic_cast<const AssembledMatrix*>(&system) != nullptr),
        preconditioner_(std::move(preconditioner)) {}

  [[nodiscard]] std::string name() const override {
    return concat(stored_ ? "" : "matrix-free ", ksp_type_, " with ", preconditioner_->name(),
                  stored_ ? " (weakform)" : " (Eigen)");
  }

  [[nodiscard]] Stages stages() const override {
    Stages stages{{linear_stage, side_of(system_.place().memory())}};
    preconditioner_->add_stages(stages);
    return stages;
  }

  int solve(In b, Out x, double sufficient) override {
    const Activity timed("linear solver");
    iterations_ = 0;
    load_ = norm(b);
    goal_ = std::max(std::max(rtol_, sufficient) * load_, atol_);
    if (!use_guess_) set(x, 0.0);
    if (ksp_type_ == "cg") {
      conjugate_gradients(b, x);
    } else {
      while (!gmres_cycle(b, x)) continue;
    }
    return iterations_;
  }

  NewtonOutcome newton(NonlinearSystem& system, Out x, const NewtonPlan& plan) override {
    return eigen::damped_newton(system, *this, x, plan, options_);
  }

 private:
  [[noreturn]] void fail(std::string_view reason) const {
    throw LinearFailure(name(), " stopped after ", iterations_, " iterations ", reason,
                        ". Choose a stronger preconditioner, or ",
                        stored_ ? "give no options for a direct solve." : "assemble the matrix.");
  }

  [[nodiscard]] bool converged(double residual) const {
    activity::iteration(residual, 0, goal_);
    if (residual <= goal_) return true;
    if (iterations_ < max_iterations_ && residual < infinity) return false;
    fail(concat("at a relative residual of ", residual / load_));
  }

  [[nodiscard]] Values residual(In b, In x) const {
    if (iterations_ == 0 && !use_guess_) return copy_of(b);
    Values r = unset_like(b);
    system_.multiply(x, r);
    set(r, b, {-1, r});
    return r;
  }

  void conjugate_gradients(In b, Out x) {
    Values r = residual(b, x), z = unset_like(b), direction = zeros_like(b), product = zeros_like(b);
    for (double curvature = 0; !converged(norm(r)); ++iterations_) {
      preconditioner_->apply(r, z);
      set(direction, z, {iterations_ == 0 ? 0 : -dot(z, product) / curvature, direction});
      system_.multiply(direction, product);
      const double before = std::exchange(curvature, dot(direction, product));
      if (curvature == 0 || (iterations_ > 0 && (before < 0) != (curvature < 0)))
        fail("because the matrix is not definite");
      const double length = dot(direction, r) / curvature;
      add(length, direction, x);
      add(-length, product, r);
    }
  }

  /// Iterates up to a restart, and says whether that was enough.
  bool gmres_cycle(In b, Out x) {
    Values next = residual(b, x);
    double length = norm(next);
    Hessenberg problem(length);
    std::vector<Values> basis, directions;
    while (!converged(problem.residual()) && std::ssize(basis) < restart_) {
      set(next, {1 / length, next});
      basis.push_back(std::exchange(next, unset_like(b)));
      preconditioner_->apply(basis.back(), directions.emplace_back(unset_like(b)));
      system_.multiply(directions.back(), next);
      std::vector<double> column;
      for (In earlier : basis) add(-column.emplace_back(dot(earlier, next)), earlier, next);
      column.push_back(length = norm(next));
      problem.append(std::move(column));
      ++iterations_;
    }
    const std::vector<double> weights = problem.solution();
    for (std::size_t k = 0; k < weights.size(); ++k) add(weights[k], directions[k], x);
    return problem.residual() <= goal_;
  }

  const SystemMatrix& system_;
  OptionSet options_;
  std::string ksp_type_;
  double rtol_, atol_;
  int max_iterations_, restart_;
  bool use_guess_, stored_;
  std::unique_ptr<MatrixFreePreconditioner> preconditioner_;

  // The state of one solve.
  int iterations_ = 0;
  double load_ = 0, goal_ = 0;
};

bool is_understood(const PetscOptions::value_type& option) {
  constexpr std::array<std::string_view, 13> known{"ksp_type",
                                                   "pc_type",
                                                   "ksp_rtol",
                                                   "ksp_atol",
                                                   "ksp_max_it",
                                                   "ksp_gmres_restart",
                                                   "ksp_initial_guess_nonzero",
                                                   "snes_rtol",
                                                   "snes_atol",
                                                   "snes_stol",
                                                   "snes_max_it",
                                                   "snes_monitor",
                                                   "snes_linesearch_type"};
  const auto& [name, value] = option;
  if (name == "snes_linesearch_type" && value != "bt" && value != "basic") return false;
  return std::ranges::count(known, name) > 0;
}

}  // namespace

std::unique_ptr<Method> make_own_krylov(const MatrixFree& system, const OptionSet& options) {
  if (const std::string type = options.text("ksp_type"); type != "cg" && type != "gmres")
    throw BackendError("ksp_type `", type,
                       "` needs PETSc in a matrix-free solve. Without it there are cg and gmres.");
  return std::make_unique<OwnKrylov>(system, options, make_preconditioner(system, options, eigen_library()));
}

std::unique_ptr<Method> keep_on_device(const AssembledMatrix& system, const OptionSet& options) {
  const std::string type = options.text("ksp_type");
  const bool suits = system.assembly().backend == Backend::cuda &&
                     system.matrix().test_space() == system.space() && (type == "cg" || type == "gmres") &&
                     options.text("pc_type") == "jacobi" && std::ranges::all_of(options.all(), is_understood);
  return suits ? std::make_unique<OwnKrylov>(system, options, std::make_unique<StoredDiagonal>(system))
               : nullptr;
}

}  // namespace weakform::solver
