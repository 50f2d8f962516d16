#include <weakform/runtime/linalg/aggregation.hpp>

#include <deque>

#include <weakform/core/error.hpp>
#include <weakform/runtime/linalg/levels/galerkin.hpp>
#include <weakform/runtime/linalg/levels/scaled_matrix.hpp>
#include <weakform/runtime/linalg/levels/scaled_transfer.hpp>
#include <weakform/runtime/linalg/replicated_lu.hpp>

namespace weakform::solver {
namespace {

using levels::LevelMatrix;
using levels::Scaling;

constexpr Smoothing aggregation_smoothing{.degree = 2, .range = 8};
/// A level with no more unknowns than the first is factorised. Up to the second, one that will not coarsen is.
constexpr Offset small_level = 600, largest_replicated = 2000;
/// Coarsening has stalled if it keeps more than this fraction of the nodes.
constexpr double stalled_coarsening = 0.7;

NearNullSpace constants_of(const SquareMatrix& A) {
  const int n = A.block_size();
  NearNullSpace modes{n, filled(Offset{A.owned_size()} * n, 0.0)};
  for_each_index(A.halo->owned(), [&](Offset node) {
    for (int c = 0; c < n; ++c) modes.values[(node * n + c) * n + c] = 1;
  });
  return modes;
}

}  // namespace

/// All its vectors are in its scaled unknowns.
struct AggregationLevel {
  Layout layout;
  Floats b = layout.zeros(), x = layout.zeros(), spare = layout.zeros();
  /// The last level has either this or a matrix, and no transfer.
  std::unique_ptr<Preconditioner> solver = {};
  std::optional<levels::ScaledMatrix> matrix = {};
  Chebyshev smoother = {};
  levels::ScaledTransfer transfer = {};

  /// Gives a bound on the eigenvalues. Gershgorin's serves for a scalar matrix with its own scaling.
  double store(const LevelMatrix& A, const Scaling& scaling, bool is_own_scaling) {
    matrix.emplace(A, scaling, layout.executor);
    const double largest = !is_own_scaling ? matrix->spectrum(8).largest
                           : A.height == 1 ? 1
                                           : matrix->spectrum(5).largest;
    smoother = Chebyshev(aggregation_smoothing, largest);
    return largest;
  }

  void solve_on_host() {
    Values load(layout.owned_size(), {Executor(), layout.halo->ranks()}), answer = unset_like(load);
    widen(1, b, load);
    solver->apply(load, answer);
    narrow(1, answer, x);
  }
};

struct SmoothedAggregation::State {
  AggregationOptions options;
  Executor executor;
  std::vector<levels::Aggregates> aggregates = {};
  std::optional<Scaling> finest_scaling = {};
  std::deque<AggregationLevel> levels = {};

  /// Reuses the aggregates that there are.
  void build(const SquareMatrix& finest) {
    levels.clear();
    LevelMatrix A(finest);
    const int leading = std::min(A.height, options.near_null_space.count);
    const Scaling* scaling = &finest_scaling.emplace(A, leading);
    std::optional<Scaling> coarse_scaling;
    NearNullSpace coarse_modes;
    for (std::size_t depth = 0;; ++depth) {
      AggregationLevel& level = levels.emplace_back(AggregationLevel{{A.halo, A.height, executor}});
      const Offset nodes = A.halo->total();
      level.solver = solver_by_size(A, *scaling);
      if (level.solver) return;

      if (depth == aggregates.size()) aggregates.push_back(aggregate(A, *scaling));
      const double coarse_nodes = A.halo->ranks().sum(aggregates[depth].count);
      const bool has_stalled = coarse_nodes > stalled_coarsening * static_cast<double>(nodes);
      if (has_stalled) level.solver = last_resort(A, *scaling);
      if (level.solver) return;
      const double largest = level.store(A, *scaling, true);
      if (has_stalled || coarse_nodes == 0) return;

      levels::Prolongator P = make_prolongator(A, *scaling, largest, aggregates[depth],
                                               depth == 0 ? options.near_null_space : coarse_modes);
      A = galerkin_product(A, P);
      Scaling next(A, leading);
      level.transfer = scale_transfer(P, *scaling, next);
      scaling = &coarse_scaling.emplace(std::move(next));
      coarse_modes = std::move(P.coarse_modes);
    }
  }

  /// The rounding of P leaves a null vector some energy, which a regular matrix's softest mode may also have.
  [[nodiscard]] std::unique_ptr<Preconditioner> factorise(const LevelMatrix& A, const Scaling& scaling) const {
    return std::make_unique<ReplicatedLU>(scaled_copy(A, scaling), options.singular ? 1e-7 : 1e-14);
  }

  [[nodiscard]] std::unique_ptr<Preconditioner> solver_by_size(const LevelMatrix& A, const Scaling& scaling) const {
    const Offset size = A.halo->total() * A.height;
    if (size <= small_level) return factorise(A, scaling);
    return size <= options.coarse_size ? options.coarse_solver(scaled_copy(A, scaling)) : nullptr;
  }

  [[nodiscard]] std::unique_ptr<Preconditioner> last_resort(const LevelMatrix& A, const Scaling& scaling) const {
    if (A.halo->total() * A.height <= largest_replicated) return factorise(A, scaling);
    return options.coarse_solver ? options.coarse_solver(scaled_copy(A, scaling)) : nullptr;
  }

  /// It restricts only the residuals of smoothed, and so small, iterates, which is why single precision serves.
  void cycle(std::size_t depth) {
    AggregationLevel& level = levels[depth];
    if (level.solver) return level.solve_on_host();
    const Chebyshev::Step step = level.matrix->step();
    level.smoother.smooth_from_zero(step, level.layout, level.b, level.x, level.spare);
    if (depth + 1 < levels.size()) {
      AggregationLevel& next = levels[depth + 1];
      step(level.x, Blend::residual(level.b), level.spare);
      level.layout.update_ghosts(level.spare);
      level.transfer.restriction.multiply(level.spare, {}, next.b, executor);
      cycle(depth + 1);
      next.layout.update_ghosts(next.x);
      level.transfer.prolongation.multiply(next.x, Blend::added(), level.x, executor);
    }
    level.smoother.smooth(step, level.b, level.x, level.spare);
  }
};

SmoothedAggregation::SmoothedAggregation(const SquareMatrix& A, const Place& place, AggregationOptions options)
    : state_(std::make_unique<State>(State{std::move(options), place.executor})) {
  NearNullSpace& modes = state_->options.near_null_space;
  if (modes.count == 0) modes = constants_of(A);
  if (std::ssize(modes.values) != Offset{A.owned_size()} * modes.count)
    internal_error(concat("near-null vectors of ", modes.values.size() / modes.count, " values for a matrix of ",
                          A.owned_size(), " rows"));
  state_->build(A);
}

SmoothedAggregation::~SmoothedAggregation() = default;

void SmoothedAggregation::refresh(const SquareMatrix& A) { state_->build(A); }

void SmoothedAggregation::refresh_finest(const SquareMatrix& A) {
  AggregationLevel& finest = state_->levels.front();
  if (finest.solver) return refresh(A);
  finest.store(LevelMatrix(A), *state_->finest_scaling, false);
}

void SmoothedAggregation::apply(In b, Out x) {
  AggregationLevel& finest = state_->levels.front();
  const double size = state_->finest_scaling->narrow(b, finest.b);
  state_->cycle(0);
  state_->finest_scaling->widen(size, finest.x, x);
}

std::vector<Offset> SmoothedAggregation::sizes() const {
  std::vector<Offset> sizes;
  for (const AggregationLevel& level : state_->levels)
    sizes.push_back(level.layout.halo->total() * level.layout.block_size);
  return sizes;
}

}  // namespace weakform::solver
