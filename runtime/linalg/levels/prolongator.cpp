#include <weakform/runtime/linalg/levels/prolongator.hpp>

#include <weakform/runtime/linalg/levels/blocks.hpp>

namespace weakform::solver::levels {
namespace {

/// Of the smoothing step, over the largest eigenvalue.
constexpr double prolongator_damping = 1.5;
/// A block that is smaller than this fraction of the largest in its row is added to that one.
constexpr double prolongator_truncation = 0.1;

/// On a small aggregate the near-null vectors are all but parallel. Its unknowns are their combinations by a
/// unit upper triangular matrix, which makes them orthogonal there: translations, and rotations about its
/// middle.
struct LocalBases {
  /// That matrix for each aggregate, with a column of zeros for a vector that adds nothing.
  Unset<double> combinations;
  /// Their inverses.
  NearNullSpace coarse_modes;
};

/// Gram and Schmidt's, on `n` vectors whose entries are interleaved.
void orthogonalise(std::span<double> vectors, int n, double* combination, double* inverse) {
  // Subtracting a huge multiple of a tiny vector would magnify the rounding of P.
  constexpr double largest_multiple = 1e3, dependent = 1e-22;
  const auto dot = [&](int a, int b) {
    double sum = 0;
    for (std::size_t k = 0; k < vectors.size(); k += n) sum += vectors[k + a] * vectors[k + b];
    return sum;
  };
  std::vector<double> squares(n);
  for (int c = 0; c < n; ++c) {
    const double before = dot(c, c);
    for (int r = 0; r < n; ++r) combination[r * n + c] = inverse[r * n + c] = r == c ? 1 : 0;
    for (int j = 0; j < c; ++j) {
      const double along = dot(j, c);
      if (!(std::abs(along) < largest_multiple * squares[j])) continue;
      const double multiple = inverse[j * n + c] = along / squares[j];
      for (std::size_t k = 0; k < vectors.size(); k += n) vectors[k + c] -= multiple * vectors[k + j];
      for (int r = 0; r <= j; ++r) combination[r * n + c] -= multiple * combination[r * n + j];
    }
    squares[c] = dot(c, c);
    if (squares[c] > dependent * before) continue;
    squares[c] = 0;
    for (int r = 0; r <= c; ++r) combination[r * n + c] = 0;
  }
}

LocalBases local_bases(const Aggregates& aggregates, const NearNullSpace& modes, const Scaling& scaling,
                       const Halo& coarse) {
  const int n = modes.count, entries = n * n, height = scaling.block_size;
  const Offset local = coarse.owned() + std::ssize(coarse.ghosts());
  LocalBases bases{filled(local * entries, 1.0), {n, filled(Offset{coarse.owned()} * entries, 1.0)}};
  if (n == 1) return bases;
  const Groups members = group_items(static_cast<Index>(aggregates.of_node.size()), 1, aggregates.count + 1,
                                     [&](Index i, int) { return aggregates.of_node[i] + 1; });
#pragma omp parallel for schedule(static) if (aggregates.count > 100)
  for (Index a = 0; a < aggregates.count; ++a) {
    std::vector<double> vectors;
    vectors.reserve(members[a + 1].size() * height * n);
    for (const Offset i : members[a + 1])
      for (Offset dof = i * height; dof < (i + 1) * height; ++dof)
        if (const double* const row = &modes.values[dof * n]; !scaling.isolated[dof])
          vectors.insert(vectors.end(), row, row + n);
    orthogonalise(vectors, n, &bases.combinations[Offset{a} * entries],
                  &bases.coarse_modes.values[Offset{a} * entries]);
  }
  coarse.update(bases.combinations, entries);
  return bases;
}

/// The aggregate of each node and ghost, as a number among `nodes`.
Unset<Index> aggregates_with_ghosts(const Aggregates& aggregates, const Halo& fine, CoarseNodes& nodes) {
  Unset<Index> of_node = aggregates.of_node;
  if (!fine.ranks().distributed()) return of_node;
  const std::vector<double> own(of_node.begin(), of_node.end());
  Halo::Transfer transfer = fine.start(own, 1);
  for (auto ghost = fine.ghosts().begin(); const double theirs : transfer.finish()) {
    of_node.push_back(theirs < 0 ? -1 : nodes.local({ghost->rank, static_cast<Index>(theirs)}));
    ++ghost;
  }
  return of_node;
}

struct SmoothingInputs {
  const LevelMatrix& A;
  const Scaling& scaling;
  const double* factors;
  const signed char* signs;
  double step;
  const Index* aggregate_of;
  const double *modes, *combinations;
};

/// Makes rows of P. Until their last step, blocks multiply the near-null vectors themselves and no local
/// basis, so one can be added to another without changing what the row reproduces.
template <int B, int C>
class SmoothedRows {
 public:
  SmoothedRows(Size<B> b, Size<C> c, const SmoothingInputs& in, Index num_columns)
      : b_(b), c_(c), in_(in), sums_(num_columns, b * c) {}

  SparseRow<float> operator()(Index i, RowStore& store) {
    smooth(i);
    const Index kept = truncate();
    auto* const columns = store.take<Index>(kept);
    auto* const values = store.take<float>(Offset{kept} * b_ * c_);
    for (Index k = 0; k < kept; ++k) {
      columns[k] = sums_.column(kept_[k]);
      auto block = zero_block(b_, c_);
      add_product(b_, c_, c_, block.data(), entries_of(sums_.block(kept_[k]), c_),
                  in_.combinations + Offset{columns[k]} * c_ * c_, c_);
      for (int r = 0; r < b_; ++r)
        for (int c = 0; c < c_; ++c) values[(r * kept + k) * c_ + c] = static_cast<float>(block[r * c_ + c]);
    }
    sums_.clear();
    return {columns, values, kept};
  }

 private:
  [[nodiscard]] const double* modes_at(Offset node) const { return in_.modes + node * b_ * c_; }

  void smooth(Offset i) {
    const SparseRow<double> row = in_.A[static_cast<Index>(i)];
    sums_.make_room(row.size);
    for (Offset k = 0; k < row.size; ++k)
      if (const Index j = row.columns[k]; in_.aggregate_of[j] >= 0)
        add_product(b_, b_, c_, sums_.template at<B * C>(in_.aggregate_of[j]),
                    entries_of(row.values + k * b_, Offset{row.size} * b_), modes_at(j), c_);

    const double* const W = in_.factors + i * b_ * b_;
    auto jacobi = zero_block(b_, b_);
    add_product(
        b_, b_, b_, jacobi.data(),
        [&](int r, int k) { return -in_.step * in_.signs[i * b_ + k] * W[k * b_ + r]; }, W, b_);
    for (Index slot = 0; slot < sums_.size(); ++slot) {
      auto block = zero_block(b_, c_);
      add_product(b_, b_, c_, block.data(), entries_of(jacobi.data(), b_), sums_.block(slot), c_);
      const double own = sums_.column(slot) == in_.aggregate_of[i] ? 1 : 0;
      for (int r = 0; r < b_; ++r) {
        const double is_free = in_.scaling.isolated[i * b_ + r] ? 0 : 1;
        for (int e = r * c_; e < (r + 1) * c_; ++e)
          sums_.block(slot)[e] = is_free * (block[e] + own * modes_at(i)[e]);
      }
    }
  }

  /// Lists the slots that stay in `kept_`, and gives their number.
  Index truncate() {
    const int leading = B == 1 ? 1 : in_.scaling.leading;
    if (std::ssize(kept_) < sums_.size()) grow();
    Index top = 0, kept = 0;
    for (Index slot = 0; slot < sums_.size(); ++slot) {
      const double* const block = sums_.block(slot);
      double squares = 0;
      for (int r = 0; r < leading; ++r)
        for (int c = 0; c < leading; ++c) squares += block[r * c_ + c] * block[r * c_ + c];
      squares_[slot] = squares;
      top = squares > squares_[top] ? slot : top;
    }
    if (sums_.size() == 0) return 0;
    double* const largest = sums_.block(top);
    const double least = prolongator_truncation * prolongator_truncation * squares_[top];
    auto dropped = zero_block(b_, c_);
    for (Index slot = 0; slot < sums_.size(); ++slot) {
      const bool stays = squares_[slot] > least || slot == top;
      kept_[kept] = slot;
      kept += stays ? 1 : 0;
      for (int e = 0; e < b_ * c_; ++e) dropped[e] += static_cast<int>(!stays) * sums_.block(slot)[e];
    }
    for (int e = 0; e < b_ * c_; ++e) largest[e] += dropped[e];
    return std::all_of(largest, largest + b_ * c_, [](double entry) { return entry == 0; }) ? 0 : kept;
  }

  [[gnu::noinline]] void grow() {
    kept_.resize(sums_.size());
    squares_.resize(sums_.size());
  }

  Size<B> b_;
  Size<C> c_;
  SmoothingInputs in_;
  RowSums sums_;
  std::vector<Index> kept_;
  std::vector<double> squares_;
};

void fetch_ghost_rows(Prolongator& P, const Halo& fine) {
  struct Request {
    Index theirs, ours;
  };
  const Ranks& ranks = fine.ranks();
  std::vector<std::vector<Request>> requests(ranks.size());
  for (Index ghost = fine.owned(); const auto& [rank, index] : fine.ghosts())
    requests[rank].push_back({index, ghost++});
  requests = ranks.deliver(std::move(requests));
  CoarseNodes::Parcels parcels(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank)
    for (const auto [row, label] : requests[rank])
      P.nodes.pack(label, P[row], P.height * P.width, parcels[rank]);
  P.nodes.deliver<float>(std::move(parcels), P.height * P.width, P.stores.emplace_back(),
                         [&](Index ghost, const SparseRow<float>& row) { P.rows[ghost] = row; });
}

void list_by_column(Prolongator& P) {
  std::vector<Offset>& starts = P.column_starts;
  starts.assign(P.nodes.size() + 2, 0);
  for (const SparseRow<float>& row : P.rows)
    for (Index k = 0; k < row.size; ++k) ++starts[row.columns[k] + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  P.by_column.resize(starts.back());
  for (Index i = 0; i < std::ssize(P.rows); ++i)
    for (Index k = 0; k < P[i].size; ++k) P.by_column[starts[P[i].columns[k] + 1]++] = {i, k};
}

}  // namespace

Prolongator make_prolongator(const LevelMatrix& A, const Scaling& scaling, double largest,
                             const Aggregates& aggregates, NearNullSpace modes) {
  Prolongator P{{A.height, modes.count, Unset<SparseRow<float>>(A.local())},
                CoarseNodes(A.halo->ranks(), aggregates.count)};
  modes.values.resize(Offset{A.local()} * A.height * modes.count);
  A.halo->update(modes.values, A.height * modes.count);
  const Unset<Index> aggregate_of = aggregates_with_ghosts(aggregates, *A.halo, P.nodes);
  LocalBases bases = local_bases(aggregates, modes, scaling, *P.nodes.halo());

  const SmoothingInputs inputs{A,
                               scaling,
                               scaling.factors.read().data(),
                               scaling.signs.read().data(),
                               prolongator_damping / largest,
                               aggregate_of.data(),
                               modes.values.data(),
                               bases.combinations.data()};
  with_sizes(P.height, P.width, [&](auto b, auto c) {
    P.make(0, A.owned(), 512, [&] { return SmoothedRows(b, c, inputs, P.nodes.size()); });
  });
  P.coarse_modes = std::move(bases.coarse_modes);
  fetch_ghost_rows(P, *A.halo);
  list_by_column(P);
  return P;
}

}  // namespace weakform::solver::levels
