#include <weakform/runtime/linalg/aggregation.hpp>

#include <deque>

#include <weakform/core/activity.hpp>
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
/// For matrices of blocks. The scaling bounds the eigenvalues of a scalar one by 1.
constexpr int lanczos_steps = 5;
/// A level with no more unknowns than the first is factorised. Up to the second, one that will not coarsen
/// is.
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

struct Coarsened {
  LevelMatrix A;
  Scaling scaling;
  NearNullSpace modes;
};

}  // namespace

/// All its vectors are in its scaled unknowns.
struct AggregationLevel {
  Layout layout;
  Floats b = layout.zeros(), x = layout.zeros(), spare = layout.zeros();
  bool is_last = true;
  /// The last level has either this or a matrix, and no transfer.
  std::unique_ptr<Preconditioner> solver = {};
  std::optional<levels::ScaledMatrix> matrix = {};
  Chebyshev smoother = {};
  levels::ScaledTransfer transfer = {};

  [[nodiscard]] Offset size() const { return layout.halo->total() * layout.block_size; }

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
  void build(const SquareMatrix& matrix) {
    levels.clear();
    const LevelMatrix A(matrix);
    const Scaling& scaling = finest_scaling.emplace(A, std::min(A.height, options.near_null_space.count));
    AggregationLevel& finest = add_level(A, scaling);
    if (finest.solver) return;
    // The finest matrix is stored last, in the memory that building the other levels has given back.
    const double largest = A.height == 1 ? 1 : scaled_spectrum(matrix, scaling, lanczos_steps).largest;
    finest.smoother = Chebyshev(aggregation_smoothing, largest);
    for (auto next = coarsen(A, scaling, largest, options.near_null_space); next;) {
      AggregationLevel& level = add_level(next->A, next->scaling);
      if (level.solver) break;
      level.matrix.emplace(next->A, next->scaling, executor);
      const double bound = next->A.height == 1 ? 1 : level.matrix->spectrum(lanczos_steps).largest;
      level.smoother = Chebyshev(aggregation_smoothing, bound);
      next = coarsen(next->A, next->scaling, bound, next->modes);
    }
    finest.matrix.emplace(A, scaling, executor);
  }

  /// Gives it a solver, or else aggregates, which are none if it is to be the last.
  AggregationLevel& add_level(const LevelMatrix& A, const Scaling& scaling) {
    activity::checkpoint();
    AggregationLevel& level = levels.emplace_back(AggregationLevel{{A.halo, A.height, executor}});
    if (level.size() > std::max(small_level, options.coarse_size)) {
      if (aggregates.size() < levels.size()) aggregates.push_back(aggregate(A, scaling));
      const double coarse_nodes = A.halo->ranks().sum(aggregates[levels.size() - 1].count);
      const bool has_stalled = coarse_nodes > stalled_coarsening * static_cast<double>(A.halo->total());
      level.is_last = has_stalled || coarse_nodes == 0;
      if (!has_stalled) return level;
    }
    if (options.coarse_solver && level.size() > small_level) {
      level.solver = options.coarse_solver(scaled_copy(A, scaling));
    } else if (level.size() <= largest_replicated) {
      // The rounding of P leaves a null vector some energy, as little as a regular matrix's softest mode may
      // have.
      level.solver = std::make_unique<ReplicatedLU>(scaled_copy(A, scaling), options.singular ? 1e-7 : 1e-14);
    }
    return level;
  }

  /// Gives the last level so far its transfer.
  std::optional<Coarsened> coarsen(const LevelMatrix& A, const Scaling& scaling, double largest,
                                   NearNullSpace& modes) {
    if (levels.back().is_last) return std::nullopt;
    levels::Prolongator P = make_prolongator(A, scaling, largest, aggregates[levels.size() - 1], modes);
    LevelMatrix coarse = galerkin_product(A, P);
    Scaling coarse_scaling(coarse, scaling.leading);
    levels.back().transfer = scale_transfer(P, scaling, coarse_scaling);
    return Coarsened{std::move(coarse), std::move(coarse_scaling), std::move(P.coarse_modes)};
  }

  /// It restricts only the residuals of smoothed, and so small, iterates, which is why single precision
  /// serves.
  void cycle(std::size_t depth) {
    AggregationLevel& level = levels[depth];
    if (level.solver) return level.solve_on_host();
    const Chebyshev::Step step = level.matrix->step();
    level.smoother.smooth_from_zero(step, level.layout, level.b, level.x, level.spare);
    if (level.is_last) return level.smoother.smooth(step, level.b, level.x, level.spare);
    AggregationLevel& next = levels[depth + 1];
    for (int pass = 0; pass < corrections_at(depth); ++pass) {
      step(level.x, Blend::residual(level.b), level.spare);
      level.layout.update_ghosts(level.spare);
      level.transfer.restriction.multiply(level.spare, {}, next.b, executor);
      cycle(depth + 1);
      next.layout.update_ghosts(next.x);
      level.transfer.prolongation.multiply(next.x, Blend::added(), level.x, executor);
      level.smoother.smooth(step, level.b, level.x, level.spare);
    }
  }

  /// Two keep the iterations from growing with the number of levels. They are taken where that costs little.
  [[nodiscard]] int corrections_at(std::size_t depth) const {
    const Offset size = levels[depth].size();
    return 10 * size <= levels[0].size() && 4 * levels[depth + 1].size() <= size ? 2 : 1;
  }
};

SmoothedAggregation::SmoothedAggregation(const SquareMatrix& A, const Place& place,
                                         AggregationOptions options)
    : state_(std::make_unique<State>(State{std::move(options), place.executor})) {
  NearNullSpace& modes = state_->options.near_null_space;
  if (modes.count == 0) modes = constants_of(A);
  if (std::ssize(modes.values) != Offset{A.owned_size()} * modes.count)
    internal_error(concat("near-null vectors of ", modes.values.size() / modes.count,
                          " values for a matrix of ", A.owned_size(), " rows"));
  state_->build(A);
}

SmoothedAggregation::~SmoothedAggregation() = default;

void SmoothedAggregation::refresh(const SquareMatrix& A) { state_->build(A); }

void SmoothedAggregation::refresh_finest(const SquareMatrix& A) {
  AggregationLevel& finest = state_->levels.front();
  if (finest.solver) return refresh(A);
  finest.matrix.emplace(LevelMatrix(A), *state_->finest_scaling, state_->executor);
  finest.smoother = Chebyshev(aggregation_smoothing, finest.matrix->spectrum(2 * lanczos_steps).largest);
}

void SmoothedAggregation::apply(In b, Out x) {
  AggregationLevel& finest = state_->levels.front();
  const double size = state_->finest_scaling->narrow(b, finest.b);
  state_->cycle(0);
  state_->finest_scaling->widen(size, finest.x, x);
}

std::vector<Offset> SmoothedAggregation::sizes() const {
  std::vector<Offset> sizes;
  for (const AggregationLevel& level : state_->levels) sizes.push_back(level.size());
  return sizes;
}

}  // namespace weakform::solver
