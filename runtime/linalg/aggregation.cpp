#include <weakform/runtime/linalg/aggregation.hpp>

#include <deque>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/linalg/dense_inverse.hpp>
#include <weakform/runtime/linalg/gathered_levels.hpp>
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
/// A level with no more nodes than this on each rank is gathered if it will not coarsen.
constexpr Offset few_nodes = 8;
/// A pivot that cancels to this fraction of its entry is only rounding.
constexpr double free_pivot = 1e-14;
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
  LevelSpace space;
  Floats b = space.zeros(), x = space.zeros(), spare = space.zeros();
  bool is_last = true;
  /// Until the next level has been made from them.
  levels::Aggregates aggregates = {};
  /// The last level has either this or a matrix, and no transfer.
  std::unique_ptr<Preconditioner> solver = {};
  Values load = Values(), answer = Values();
  std::optional<levels::ScaledMatrix> matrix = {};
  Chebyshev smoother = {};
  levels::ScaledTransfer transfer = {};

  [[nodiscard]] Offset size() const { return space.halo->total() * space.block_size; }

  /// A device takes a small level of one process itself, which spares it a wait in each cycle.
  void set_solver(std::unique_ptr<Preconditioner> on_host) {
    const bool moves = space.executor.module() && !space.halo->ranks().distributed() && size() <= small_level;
    solver =
        moves ? std::make_unique<DenseInverse>(*on_host, static_cast<Index>(size())) : std::move(on_host);
    load = Values(space.owned_size(), {moves ? space.executor : Executor(), space.halo->ranks()});
    answer = unset_like(load);
  }

  void solve() {
    widen(1, b, load);
    solver->apply(load, answer);
    narrow(1, answer, x);
  }
};

struct SmoothedAggregation::State {
  Executor executor;
  std::optional<Scaling> finest_scaling = {};
  std::deque<AggregationLevel> levels = {};

  void build(const SquareMatrix& matrix, NearNullSpace modes) {
    const LevelMatrix A(matrix);
    const Scaling& scaling = finest_scaling.emplace(A, std::min(A.height, modes.count));
    AggregationLevel& finest = add_level(A, scaling, modes);
    if (finest.solver) return;
    const double largest = A.height == 1 ? 1 : scaled_spectrum(matrix, scaling, lanczos_steps).largest;
    finest.smoother = Chebyshev(aggregation_smoothing, largest);
    for (auto next = coarsen(A, scaling, largest, std::move(modes)); next;) {
      AggregationLevel& level = add_level(next->A, next->scaling, next->modes);
      if (level.solver) break;
      level.matrix.emplace(next->A, next->scaling, executor);
      const double bound = next->A.height == 1 ? 1 : level.matrix->spectrum(lanczos_steps).largest;
      level.smoother = Chebyshev(aggregation_smoothing, bound);
      next = coarsen(next->A, next->scaling, bound, std::move(next->modes));
    }
    // The finest matrix is stored last, in the memory that building the other levels has given back.
    finest.matrix.emplace(A, scaling, executor);
  }

  /// Gives it a solver, or else aggregates, or neither if it can only be smoothed.
  AggregationLevel& add_level(const LevelMatrix& A, const Scaling& scaling, const NearNullSpace& modes) {
    activity::checkpoint();
    AggregationLevel& level = levels.emplace_back(AggregationLevel{{A.halo, A.height, executor}});
    if (level.size() > small_level) {
      levels::Aggregates aggregates = aggregate(A, scaling);
      const double coarse_nodes = A.halo->ranks().sum(aggregates.count);
      const bool has_stalled = coarse_nodes > stalled_coarsening * static_cast<double>(A.halo->total());
      level.is_last = has_stalled || coarse_nodes == 0;
      if (!level.is_last) level.aggregates = std::move(aggregates);
      if (!has_stalled) return level;
    }
    if (level.size() <= largest_replicated) {
      level.set_solver(std::make_unique<ReplicatedLU>(scaled_copy(A, scaling), free_pivot));
    } else if (A.halo->total() <= few_nodes * A.halo->ranks().size() && A.halo->ranks().distributed()) {
      level.set_solver(std::make_unique<GatheredLevels>(scaled_copy(A, scaling), scaling.scaled(modes)));
    }
    return level;
  }

  /// Gives the last level so far its transfer.
  std::optional<Coarsened> coarsen(const LevelMatrix& A, const Scaling& scaling, double largest,
                                   NearNullSpace modes) {
    AggregationLevel& level = levels.back();
    if (level.is_last) return std::nullopt;
    levels::Prolongator P =
        make_prolongator(A, scaling, largest, std::exchange(level.aggregates, {}), std::move(modes));
    LevelMatrix coarse = galerkin_product(A, P);
    Scaling coarse_scaling(coarse, scaling.leading);
    level.transfer = scale_transfer(P, scaling, coarse_scaling);
    return Coarsened{std::move(coarse), std::move(coarse_scaling), std::move(P.coarse_modes)};
  }

  /// It restricts only the residuals of smoothed, and so small, iterates, which is why single precision
  /// serves.
  void cycle(std::size_t depth) {
    AggregationLevel& level = levels[depth];
    if (level.solver) return level.solve();
    const Chebyshev::Step step = level.matrix->step();
    level.smoother.smooth_from_zero(step, level.space, level.b, level.x, level.spare);
    if (level.is_last) return level.smoother.smooth(step, level.b, level.x, level.spare);
    AggregationLevel& next = levels[depth + 1];
    for (int pass = 0; pass < corrections_at(depth); ++pass) {
      step(level.x, Blend::residual(level.b), level.spare);
      level.space.update_ghosts(level.spare);
      level.transfer.restriction.multiply(level.spare, {}, next.b, executor);
      cycle(depth + 1);
      next.space.update_ghosts(next.x);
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

SmoothedAggregation::SmoothedAggregation(const SquareMatrix& A, const Place& place, NearNullSpace modes)
    : state_(std::make_unique<State>(State{place.executor})) {
  if (modes.count == 0) modes = constants_of(A);
  if (std::ssize(modes.values) != Offset{A.owned_size()} * modes.count)
    internal_error(concat("near-null vectors of ", modes.values.size() / modes.count,
                          " values for a matrix of ", A.owned_size(), " rows"));
  state_->build(A, std::move(modes));
}

SmoothedAggregation::~SmoothedAggregation() = default;

void SmoothedAggregation::apply(In b, Out x) {
  AggregationLevel& finest = state_->levels.front();
  const Number size = state_->finest_scaling->narrow(b, finest.b);
  state_->cycle(0);
  state_->finest_scaling->widen(size, finest.x, x);
}

std::vector<Offset> SmoothedAggregation::sizes() const {
  std::vector<Offset> sizes;
  for (const AggregationLevel& level : state_->levels) sizes.push_back(level.size());
  return sizes;
}

}  // namespace weakform::solver
