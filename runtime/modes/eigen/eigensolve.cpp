// Where to shift. The target is best, unless it is an eigenvalue or nearly, as zero is for a free body. The
// shift then stands below it by an offset that suits the eigenvalues around, which at first can only be
// guessed.
#include <weakform/core/activity.hpp>
#include <weakform/core/stop_together.hpp>
#include <weakform/runtime/modes/eigen/chosen_modes.hpp>

namespace weakform {
namespace modes {
namespace {

constexpr int most_shifts = 6;

/// The typical width of a cell over that of the mesh.
double fineness(const Mesh& mesh) {
  const auto points = mesh.points().read();
  const auto cells = mesh.cells().read();
  const Offset gdim = mesh.gdim(), width = mesh.nodes_per_cell();
  // The greatest coordinates, and the negatives of the least.
  std::vector<double> bounds(2 * gdim, -solver::infinity);
  double logarithms = 0;
  for (Offset cell = 0; cell < mesh.layers().owned; ++cell) {
    double extent = 0;
    for (Offset k = 0; k < width; ++k)
      for (Offset axis = 0; axis < gdim; ++axis) {
        const double x = points[cells[cell * width + k] * gdim + axis];
        extent = std::max(extent, std::abs(x - points[cells[cell * width] * gdim + axis]));
        bounds[axis] = std::max(bounds[axis], x);
        bounds[gdim + axis] = std::max(bounds[gdim + axis], -x);
      }
    logarithms += std::log(extent);
  }
  mesh.ranks().reduce(bounds, Reduction::max);
  double whole = 0;
  for (Offset axis = 0; axis < gdim; ++axis) whole = std::max(whole, bounds[axis] + bounds[gdim + axis]);
  return std::exp(mesh.ranks().sum(logarithms) / static_cast<double>(mesh.num_input_cells())) / whole;
}

/// Well below the lowest eigenvalues of a compact body, and near those of a slender one. Iterations, which
/// are less accurate, need more room.
double guessed_offset(const Pencil& pencil, bool iterates) {
  const double step = fineness(pencil.space().mesh()) / std::max(pencil.space().element().degree(), 1);
  return std::max((iterates ? 1e-1 : 1e-3) * step * step, 1e-12) * pencil.scale();
}

[[noreturn]] void refuse_count(int n, std::string_view bound, Offset count) {
  throw FormError(
      "eigensolve was asked for ", n, n == 1 ? " mode" : " modes", ", and this problem has ", bound, count,
      ". Dofs that are fixed, that a constraint determines or that have no part in `m` give none. Lower ",
      "`n`, or refine the mesh.");
}

void check_request(const Pencil& pencil, const EigenOptions& options) {
  if (options.n < 1) throw FormError("eigensolve finds at least one mode, and `n` is ", options.n, ".");
  if (!std::isfinite(std::abs(options.target))) throw FormError("the target of eigensolve must be finite.");
  const auto with_mass = std::ranges::count_if(pencil.masses(), [](double mass) { return mass > 0; });
  const Offset most =
      std::llround(pencil.ranks().sum(static_cast<double>(with_mass))) / Columns(pencil).parts();
  if (options.n > most) refuse_count(options.n, "at most ", most);
}

class ShiftedSearches {
 public:
  ShiftedSearches(const Pencil& pencil, const EigenOptions& options, SearchOptions settings)
      : pencil_(pencil),
        n_(options.n),
        target_(options.target),
        settings_(std::move(settings)),
        iterates_(prefers_iteration(pencil, target_, settings_.linear)),
        guess_(std::max(guessed_offset(pencil, iterates_), 1e-6 * std::abs(target_))),
        offset_(target_ == 0.0 && !pencil.has_conditions() ? guess_ : 0) {
    settings_.linear.nullspace = free_levels(pencil);
  }

  Modes run() {
    for (int shifts = 1;; ++shifts) {
      try {
        if (std::optional<Modes> modes = try_offset(shifts < most_shifts && !is_settled_))
          return *std::move(modes);
      } catch (const solver::LinearFailure& failure) {
        if (failure.cause() == solver::LinearFailure::Cause::memory) throw ConvergenceError(failure.what());
        if (++failures_ == 3 || shifts == most_shifts)
          throw ConvergenceError(
              "eigensolve found no modes at any of ", shifts, " shifts. At the last, ", failure.what(),
              settings_.linear.petsc.empty()
                  ? " Check that every unknown appears in `a` or `m`, that no function makes "
                    "both vanish, and that mixed elements are stable."
                  : " Check the options, or give none.");
        offset_ = std::max(guess_, 37 * offset_);
      }
    }
  }

 private:
  /// Gives the modes, or else sets a better offset.
  std::optional<Modes> try_offset(bool may_move) {
    // An iteration that fails on the target has most likely met an eigenvalue, which no factorisation cures.
    const Solving solving = !iterates_     ? Solving::factorise
                            : offset_ == 0 ? Solving::only_iterate
                                           : Solving::iterate;
    ShiftedInverse T(pencil_, target_ - offset_, settings_.linear, solving);
    Search search(T, settings_, n_, target_);
    const Search::Outcome outcome = search.run(may_move);
    const std::optional<double> better = may_move ? better_offset(search, outcome) : std::nullopt;
    if (better) {
      solves_ += T.solves();
      offset_ = *better;
      return std::nullopt;
    }
    if (outcome == Search::Outcome::too_few) refuse_count(n_, "only ", std::ssize(search.pairs().values));
    if (outcome != Search::Outcome::complete)
      throw ConvergenceError(
          "the search for eigenvalues stalled after ", T.solves(), " solves, with ",
          search.pairs().values.size(),
          " found. Those that are wanted may lie close together for their distance from the "
          "target. Move the target nearer to them, or raise eps_ncv or eps_max_it.");
    Modes modes = chosen_modes(search, n_);
    modes.method = T.method();
    modes.stages = T.stages();
    modes.solves = solves_ + T.solves();
    return modes;
  }

  std::optional<double> better_offset(const Search& search, Search::Outcome outcome) {
    const auto nearest = search.nearest();
    const double reach = nearest.empty() ? 0 : std::abs(nearest.back().centre - target_);
    const auto raised = [&](double offset) { return floor_ = offset; };
    switch (outcome) {
      case Search::Outcome::singular:
        if (nearest.empty()) return guess_;
        return raised(std::max((iterates_ ? 1e-1 : 1e-3) * reach, 3 * offset_));
      case Search::Outcome::too_few:
        // Beside a very near eigenvalue, the others look infinite.
        if (nearest.empty() || std::exchange(has_stood_back_, true)) return std::nullopt;
        return raised(std::max({guess_, 1e3 * search.clearance(), reach}));
      case Search::Outcome::stuck:
        if (offset_ == 0) return std::nullopt;
        if (1e-3 * offset_ > std::max(floor_, 1e-15 * pencil_.scale())) return 1e-3 * offset_;
        is_settled_ = true;
        return offset_;
      default: break;
    }
    // From afar, the eigenvalues are too alike for their modes to be told well apart.
    const bool is_far = search.accuracy() * offset_ > 1e-6 * reach && offset_ > 10 * reach;
    const bool all_on_target = reach <= 10 * nearest.back().blur;
    return is_far && !all_on_target && reach > floor_ ? std::optional(reach) : std::nullopt;
  }

  const Pencil& pencil_;
  int n_;
  Complex target_;
  SearchOptions settings_;
  bool iterates_;
  double guess_, offset_;
  /// The offset does not return below one to which it had to be raised.
  double floor_ = 0;
  bool has_stood_back_ = false, is_settled_ = false;
  int failures_ = 0, solves_ = 0;
};

}  // namespace
}  // namespace modes

Modes eigensolve(const EigenProblem& problem, const Conditions& bcs, const EigenOptions& options) {
  const Activity timed("eigensolve");
  const Ranks ranks = problem.a.mesh.ranks();
  const StopTogether stop(!ranks.distributed(), [&](bool here) { return ranks.any(here); });
  modes::SearchOptions settings(options, ranks);
  const modes::Pencil pencil(problem, bcs, options);
  modes::check_request(pencil, options);
  return modes::ShiftedSearches(pencil, options, std::move(settings)).run();
}

}  // namespace weakform
