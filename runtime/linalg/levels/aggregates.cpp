#include <weakform/runtime/linalg/levels/aggregates.hpp>

namespace weakform::solver::levels {
namespace {

/// A tie is strong if -a_ij is more than this times sqrt(a_ii a_jj). So aggregates do not cross a jump.
constexpr double strong_tie = 0.02;
/// A thread founds aggregates within a run of this many nodes. The seams between runs are left for one
/// thread.
constexpr Index founding_run = 1 << 15;

/// While they grow, aggregates are named for the nodes that founded them.
class Aggregator {
 public:
  Aggregator(const LevelMatrix& A, const Scaling& scaling)
      : A_(A), scaling_(scaling), founders_(filled<Index>(A.owned(), -1)) {}

  void found_all() {
    std::vector<std::vector<Index>> seams((A_.owned() + founding_run - 1) / founding_run);
#pragma omp parallel for schedule(dynamic) if (seams.size() > 1)
    for (Index first = 0; first < A_.owned(); first += founding_run) {
      const Index last = std::min(A_.owned(), first + founding_run);
      for (Index i = first; i < last; ++i)
        if (!try_to_found(i, first, last)) seams[first / founding_run].push_back(i);
    }
    for (const std::vector<Index>& seam : seams)
      for (const Index i : seam) try_to_found(i, 0, A_.owned());
  }

  /// Each node that is left joins the aggregate that pulls hardest on it in total.
  void join() {
    const Unset<Index> before = founders_;
#pragma omp parallel if (A_.owned() > worth_threads)
    {
      RowSums pulls(A_.owned() + 1, 1);  // The first column is for the nodes that are in none.
#pragma omp for schedule(static)
      for (Index i = 0; i < A_.owned(); ++i) {
        if (before[i] >= 0) continue;
        const SparseRow<double> row = A_[i];
        pulls.make_room(row.size);
        for (Index k = 0; k < row.size; ++k)
          if (row.columns[k] < A_.owned()) *pulls.at<1>(before[row.columns[k]] + 1) += tie(i, row, k);
        double hardest = 0;
        for (Index slot = 0; slot < pulls.size(); ++slot)
          if (pulls.column(slot) > 0 && *pulls.block(slot) > hardest) {
            hardest = *pulls.block(slot);
            founders_[i] = pulls.column(slot) - 1;
          }
        pulls.clear();
      }
    }
  }

  /// In the order of their founders, which keeps neighbours near each other.
  [[nodiscard]] Aggregates numbered() const {
    const RunningSum founded(A_.owned(), [&](Offset i) { return founders_[i] == i ? 1 : 0; });
    Unset<Index> numbers(A_.owned()), of_node(A_.owned());
    founded.for_each([&](Offset i, Offset before) { numbers[i] = static_cast<Index>(before); });
    for_each_index(A_.owned(), [&](Offset i) { of_node[i] = founders_[i] < 0 ? -1 : numbers[founders_[i]]; });
    return {static_cast<Index>(founded.total()), std::move(of_node)};
  }

 private:
  /// That of a node with itself is negative.
  [[nodiscard]] double tie(Index i, const SparseRow<double>& row, Index k) const {
    return -A_.trace(row, k, scaling_.leading) * scaling_.weights[i] *
           std::abs(scaling_.weights[row.columns[k]]);
  }

  /// A stretched quadrilateral or hexahedron pulls across its length and pushes along it. It ties opposite
  /// corners by the product of the two, which only cancels the push, and must count as weak.
  [[nodiscard]] double least_strong(Index i, const SparseRow<double>& row) const {
    constexpr double margin = 2.2, most = 0.45;
    double pull = 0, push = 0;
    for (Index k = 0; k < row.size; ++k) {
      const double strength = row.columns[k] == i ? 0 : tie(i, row, k);
      pull = std::max(pull, strength);
      push = std::max(push, -strength);
    }
    return std::max(strong_tie, std::min(margin * push, most) * pull);
  }

  /// A node whose strong neighbours on this rank are all free founds an aggregate with them. It says whether
  /// it could decide that from the nodes between `first` and `last`.
  bool try_to_found(Index i, Index first, Index last) {
    if (founders_[i] >= 0) return true;
    const SparseRow<double> row = A_[i];
    const double strong = least_strong(i, row);
    bool is_tied = false;
    for (Index k = 0; k < row.size; ++k) {
      if (!(tie(i, row, k) > strong)) continue;
      is_tied = true;
      const Index j = row.columns[k];
      if (j >= A_.owned()) continue;
      if (j < first || j >= last) return false;
      if (founders_[j] >= 0) return true;
    }
    if (!is_tied) return true;
    founders_[i] = i;
    for (Index k = 0; k < row.size; ++k)
      if (row.columns[k] < A_.owned() && tie(i, row, k) > strong) founders_[row.columns[k]] = i;
    return true;
  }

  const LevelMatrix& A_;
  const Scaling& scaling_;
  Unset<Index> founders_;
};

}  // namespace

Aggregates aggregate(const LevelMatrix& A, const Scaling& scaling) {
  Aggregator aggregator(A, scaling);
  aggregator.found_all();
  aggregator.join();
  aggregator.join();
  return aggregator.numbered();
}

}  // namespace weakform::solver::levels
