#include <weakform/runtime/modes/shifted_inverse.hpp>

#include <weakform/core/stop_together.hpp>
#include <weakform/runtime/modes/irregular.hpp>
#include <weakform/runtime/solve/fields.hpp>

namespace weakform::modes {
namespace {

using namespace solver;

bool names_method(const PetscOptions& options) {
  return options.contains("ksp_type") || options.contains("pc_type") ||
         options.contains("pc_factor_mat_solver_type");
}

bool maps_to_zero(const Pencil& pencil, const Matrix& B, std::span<const double> x) {
  std::vector<double> product(x.size());
  pencil.free_product(B, x, product);
  const Place place{.ranks = pencil.ranks()};
  return largest(Values(Array<double>(product), place)) <=
         1e-12 * largest(Values(Array<double>(pencil.gross_product(B, x)), place));
}

}  // namespace

bool prefers_iteration(const Pencil& pencil, Complex target, const SolverOptions& options) {
  // Eigen's factorisation is far the slower. Only a shift below the eigenvalues leaves the matrix definite.
  const Offset large = options.library == SolverLibrary::eigen ? 10'000 : 40'000;
  const FunctionSpace& space = pencil.space();
  return space.mesh().tdim() == 3 && space.dim() > large && target.imag() == 0 && target.real() <= 0 &&
         !names_method(options.petsc);
}

ShiftedInverse::ShiftedInverse(const Pencil& pencil, Complex shift, SolverOptions options, Solving solving)
    : pencil_(pencil), shift_(shift), options_(std::move(options)), solving_(solving), attempts_(1) {
  if (solving != Solving::factorise || names_method(options_.petsc)) {
    start_next();
    // Multigrid is slow on a thin or a nearly incompressible body, and a search takes about 70 solves.
    const double tolerable = std::max(60.0, static_cast<double>(pencil.space().dim()) / 3000);
    if (solving == Solving::factorise || iterations_ <= tolerable) return;
  }
  const auto direct = library_of(options_.library).direct(pencil.symmetric() && shift.imag() == 0);
  attempts_.assign(1, {});
  attempts_.insert(attempts_.end(), direct.rbegin(), direct.rend());
  start_next();
}

void ShiftedInverse::start_next() {
  while (true) {
    SolverOptions options = options_;
    const bool factorises = !attempts_.back().empty();
    options.petsc.merge(attempts_.back());
    attempts_.pop_back();
    methods_.reset();
    pencil_.ranks().release_unused();
    const bool may_iterate = !factorises && !names_method(options.petsc);
    const auto [problem, bcs] = pencil_.shifted(shift_, may_iterate);
    methods_.emplace(problem, Function(pencil_.space()), bcs, options, 1e-14);
    try {
      methods_->system().update();
      try_out();
      return methods_->require_options_read();
    } catch (const LinearFailure& failure) {
      // Only a lack of room is a reason to iterate.
      if (!factorises || (attempts_.size() == 1 && failure.cause() != LinearFailure::Cause::memory)) throw;
      if (failure.cause() == LinearFailure::Cause::memory) attempts_.resize(1);
    }
  }
}

// A factorisation may pass over a zero pivot, and so hide the very mode that is nearest.
void ShiftedInverse::try_out() {
  const std::vector<double> irregular = irregular_values(pencil_.space(), 0);
  std::vector<double> load(irregular.size());
  pencil_.free_product(pencil_.M(), irregular, load);
  const Values b = at_place(load);
  Values x = methods_->system().scratch().unset(), r = methods_->system().scratch().unset();
  const auto backward_error = [&] {
    solve(b, x);
    const SystemMatrix& system = methods_->system();
    system.residual(b, x, r);
    const double size = largest(x);
    return size == 0 ? 0 : system.scaled_norm(r) / size;
  };
  refines_ = false;
  if (backward_error() <= 1e-13 || !is_direct()) return;
  refines_ = true;
  if (!(backward_error() <= 1e-10)) throw LinearFailure(method(), " did not solve the shifted system.");
}

Values ShiftedInverse::at_place(std::span<const double> x) const {
  Values values = methods_->system().scratch().unset();
  std::ranges::copy(x, values.array().overwrite().begin());
  return values;
}

void ShiftedInverse::multiply(std::span<const double> x, std::span<double> y) {
  StopTogether::checkpoint();
  pencil_.free_product(pencil_.M(), x, y);
  Values solution = methods_->system().scratch().unset();
  solve(at_place(y), solution);
  levels_.normalise(methods_->system(), solution);
  if (largest(solution) == infinity) throw LinearFailure(method(), " gave NaN or infinity.");
  std::ranges::copy(solution.read(), y.begin());
  pencil_.clear_fixed(y);
}

void ShiftedInverse::solve(In b, Out x) {
  ++solves_;
  solve_once(b, x);
  if (!refines_) return;
  Values r = methods_->system().scratch().unset(), correction = methods_->system().scratch().unset();
  methods_->system().residual(b, x, r);
  solve_once(r, correction);
  add(1, correction, x);
}

void ShiftedInverse::solve_once(In b, Out x) {
  while (true) {
    try {
      set(x, 0.0);
      if (largest(b) == 0) return;
      Method& method = methods_->current();
      const double reduction = is_direct() ? 0 : std::min(reduction_, methods_->gauge().depth());
      iterations_ = method.solve(b, x, {.reduction = reduction}).iterations;
      return;
    } catch (const LinearFailure& failure) {
      if (!methods_->advance(failure) || (solving_ == Solving::only_iterate && is_direct())) throw;
      methods_->system().update();
    }
  }
}

std::vector<Function> free_levels(const Pencil& pencil) {
  const FunctionSpace& space = pencil.space();
  if (!space.element().is_mixed()) return {};
  std::vector<Function> levels;
  for (const FunctionSpace& field : field_spaces(space)) {
    if (!field.value_shape().empty()) continue;
    const Function level(space);
    Function part = level;
    for (const int i : field.path()) part = part.sub(i);
    part.interpolate(1.0);
    const auto values = level.values().read().first(space.dofmap().owned_size());
    std::vector<double> free(values.begin(), values.end());
    pencil.clear_fixed(free);
    if (pencil.ranks().any(!std::ranges::equal(free, values)) || !maps_to_zero(pencil, pencil.M(), values) ||
        !maps_to_zero(pencil, pencil.A(), values))
      continue;
    levels.push_back(level);
  }
  return levels;
}

}  // namespace weakform::modes
