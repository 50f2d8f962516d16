#include <weakform/runtime/linalg/incomplete_lu.hpp>

#include <bit>
#include <exception>

#include <weakform/runtime/linalg/fronts.hpp>
#include <weakform/runtime/linalg/runs.hpp>
#include <weakform/runtime/linalg/slice_sums.hpp>
#include <weakform/runtime/linalg/sliced.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {
namespace ilu {

/// Parts of this many nodes cost hardly an iteration. Their number follows from the size and not from the
/// threads, and so do the results.
constexpr Index least_part = 1 << 15, most_parts = 64;

/// The entries of one factor that are off its diagonal.
struct Triangle {
  struct Entry {
    Index column;
    float value;
  };
  std::vector<Offset> starts{0};
  Unset<Entry> entries = {};

  std::span<const Entry> operator[](Index i) const {
    return {entries.data() + starts[i], entries.data() + starts[i + 1]};
  }
};

/// Solves with a triangle whose diagonal is ones, eight rows of a front at a time.
class Substitution {
 public:
  Substitution() = default;
  Substitution(const Triangle& triangle, std::span<const Index> fronts, bool backwards) {
    const Index spare = fronts.back();
    std::vector<Index> lengths(spare);
    for (Index i = 0; i < spare; ++i) lengths[i] = static_cast<Index>(triangle[i].size());
    for (Offset count = std::ssize(fronts) - 1, n = 0; n < count; ++n) {
      const Offset front = backwards ? count - 1 - n : n, first = std::ssize(rows_);
      rows_.resize(first + fronts[front + 1] - fronts[front]);
      order_by_length(std::span(lengths).subspan(fronts[front], rows_.size() - first), fronts[front],
                      &rows_[first]);
      rows_.resize((rows_.size() + abreast - 1) / abreast * abreast, spare);
    }
    for (std::size_t lane = 0; lane < rows_.size(); lane += abreast)
      starts_.push_back(starts_.back() + lengths[rows_[lane]]);
    columns_.assign(starts_.back() * abreast, spare);
    values_.assign(columns_.size(), 0);
    for (std::size_t lane = 0; lane < rows_.size(); ++lane) {
      if (rows_[lane] == spare) continue;
      for (Offset to = starts_[lane / abreast] * abreast + lane % abreast;
           const auto [column, value] : triangle[rows_[lane]]) {
        columns_[to] = column;
        values_[to] = value;
        to += abreast;
      }
    }
  }

  /// After its unknowns, x has a zero for the lanes that are idle.
  void solve(float* x) const {
    vectorised([&] {
      for (std::size_t slice = 0; slice + 1 < starts_.size(); ++slice) {
        const Offset first = starts_[slice] * abreast;
        SliceSums<float, 1> sums;
        sums.add(columns_.data() + first, values_.data() + first, starts_[slice + 1] - starts_[slice], 1, 1,
                 x);
#pragma GCC unroll 8
        for (int lane = 0; lane < abreast; ++lane) x[rows_[slice * abreast + lane]] -= sums(0, lane);
      }
    });
  }

 private:
  static constexpr int abreast = kernel::rows_abreast;
  std::vector<Offset> starts_{0};
  std::vector<Index> rows_;
  Unset<Index> columns_;
  Unset<float> values_;
};

}  // namespace ilu

using ilu::DiagonalPart;
using ilu::Substitution;
using ilu::Triangle;

/// The factors L D U of a part whose diagonal has been scaled to magnitudes of one, so that no units matter.
class IncompleteLU::Part {
 public:
  explicit Part(const DiagonalPart& A) : roots_(A.size()), places_(A.size()), work_(A.size() + 1) {
    for (Index i = 0; i < A.size(); ++i) {
      double diagonal = 0, most = 0;
      A.in_row(i, [&](Index j, double value) {
        diagonal = j == i ? std::abs(value) : diagonal;
        most = std::max(most, std::abs(value));
      });
      roots_[i] = std::sqrt(diagonal > 0 ? diagonal : most > 0 ? most : 1);
    }
    const ilu::Fronts fronts = order_in_fronts(A);
    for (Index place = 0; place < A.size(); ++place) places_[fronts.dofs[place]] = place;
    const auto [lower, upper] = factorise(A, fronts.dofs);
    forward_ = Substitution(lower, fronts.starts, false);
    backward_ = Substitution(upper, fronts.starts, true);
  }

  void solve(const double* b, double* x) {
    const Offset n = std::ssize(places_);
    double size = std::numeric_limits<double>::min();
    const kernel::Reduce largest{
        n, kernel::Reduce::Formula::largest_ratio, {1, b}, {1, roots_.data()}, nullptr};
    for (Offset first = 0; first < n; first += run_length) size = std::max(size, take_run(largest, first));
    const double inverse = 1 / size;
    for (Offset i = 0; i < n; ++i) work_[places_[i]] = static_cast<float>(inverse * (b[i] / roots_[i]));
    work_[n] = 0;
    forward_.solve(work_.data());
#pragma omp simd
    for (Offset i = 0; i < n; ++i) work_[i] *= inverse_pivots_[i];
    backward_.solve(work_.data());
    for (Offset i = 0; i < n; ++i) x[i] = size * (work_[places_[i]] / roots_[i]);
  }

 private:
  std::array<Triangle, 2> factorise(const DiagonalPart& A, std::span<const Index> dofs) {
    constexpr double least_pivot = 1e-4;
    Triangle lower, upper;
    lower.entries.reserve(A.entries() / 2);
    upper.entries.reserve(A.entries() / 2);
    // Fill lands in `row` too, where nothing reads it before a later row sets it.
    std::vector<double> row(A.size());
    std::vector<Index> pattern;
    for (Index i = 0; i < A.size(); ++i) {
      pattern.clear();
      row[i] = 0;
      A.in_row(dofs[i], [&](Index j, double value) {
        row[places_[j]] = value / (roots_[dofs[i]] * roots_[j]);
        pattern.push_back(places_[j]);
      });
      const auto later = std::partition(pattern.begin(), pattern.end(), [i](Index j) { return j < i; });
      std::sort(pattern.begin(), later);
      for (const Index k : std::span(pattern.begin(), later)) {
        const double entry = row[k];
        if (entry == 0) continue;
        lower.entries.push_back({k, static_cast<float>(entry * inverse_pivots_[k])});
        for (const auto [j, value] : upper[k]) row[j] -= entry * value;
      }
      const double inverse = 1 / std::copysign(std::max(std::abs(row[i]), least_pivot), row[i]);
      inverse_pivots_.push_back(static_cast<float>(inverse));
      for (const Index j : std::span(later, pattern.end()))
        if (j != i && row[j] != 0) upper.entries.push_back({j, static_cast<float>(inverse * row[j])});
      lower.starts.push_back(std::ssize(lower.entries));
      upper.starts.push_back(std::ssize(upper.entries));
    }
    return {std::move(lower), std::move(upper)};
  }

  /// Of the diagonal.
  std::vector<double> roots_;
  /// Of each unknown, in the order of elimination.
  std::vector<Index> places_;
  std::vector<float> inverse_pivots_, work_;
  Substitution forward_, backward_;
};

IncompleteLU::IncompleteLU(const SquareMatrix& A)
    : parts_(std::bit_floor<unsigned>(std::clamp(A.halo->owned() / ilu::least_part, 1, ilu::most_parts))) {
  const auto starts = A.rows.starts.read();
  const Index* const columns = A.rows.columns.read().data();
  const double* const values = A.rows.values.read().data();
  const Offset count = std::ssize(parts_);
  const auto first_node = [&](Offset part) { return static_cast<Index>(part * A.halo->owned() / count); };
  for (Offset part = 0; part < count; ++part) firsts_.push_back(first_node(part) * A.block_size());
  std::exception_ptr failure;
#pragma omp parallel for schedule(static) if (count > 1)
  for (Offset part = 0; part < count; ++part) {
    try {
      parts_[part] = std::make_unique<Part>(
          DiagonalPart(starts, columns, values, A.block_size(), first_node(part), first_node(part + 1)));
    } catch (const std::bad_alloc&) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

IncompleteLU::~IncompleteLU() = default;

void IncompleteLU::apply(In b, Out x) {
  const double* const from = b.read().data();
  double* const to = x.array().overwrite().data();
#pragma omp parallel for schedule(static) if (parts_.size() > 1)
  for (std::size_t part = 0; part < parts_.size(); ++part)
    parts_[part]->solve(from + firsts_[part], to + firsts_[part]);
  x.array().publish();
}

}  // namespace weakform::solver
