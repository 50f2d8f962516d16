#include <weakform/runtime/linalg/replicated_lu.hpp>

#include <weakform/runtime/linalg/runs.hpp>

namespace weakform::solver {
namespace {

/// Calls `use(row, column, value)`, with the numbers that they have on all ranks together.
template <class Use>
void for_each_global_entry(const SquareMatrix& A, Use use) {
  const auto starts = A.rows.starts.read();
  const auto columns = A.rows.columns.read();
  const double* entry = A.rows.values.read().data();
  const int size = A.block_size();
  for (Index i = 0; i < A.halo->owned(); ++i)
    for (int r = 0; r < size; ++r)
      for (Index k = starts[i]; k < starts[i + 1]; ++k)
        for (int c = 0; c < size; ++c)
          use(A.halo->global(i) * size + r, A.halo->global(columns[k]) * size + c, *entry++);
}

}  // namespace

ReplicatedLU::ReplicatedLU(const SquareMatrix& A, double cancellation)
    : ranks_(A.halo->ranks()), first_owned_(A.halo->owned() > 0 ? A.halo->global(0) * A.block_size() : 0) {
  gather(A);
  factorise(cancellation);
}

void ReplicatedLU::gather(const SquareMatrix& A) {
  const Offset n = A.halo->total() * A.block_size();
  std::vector<double> widths(n);
  for_each_global_entry(A, [&](Offset i, Offset j, double value) {
    double& width = widths[std::max(i, j)];
    if (value != 0) width = std::max(width, static_cast<double>(std::abs(i - j)));
  });
  ranks_.reduce(widths, Reduction::max);
  Offset stored = 0;
  for (Offset i = 0; i < n; ++i) {
    first_.push_back(i - static_cast<Offset>(widths[i]));
    origins_.push_back(stored - first_[i]);
    stored += i - first_[i];
  }
  lower_.resize(stored);
  upper_.resize(stored);
  inverse_pivots_.resize(n);
  for_each_global_entry(A, [&](Offset i, Offset j, double value) {
    if (value != 0)
      (i == j ? inverse_pivots_[i] : i > j ? lower_[origins_[i] + j] : upper_[origins_[j] + i]) = value;
  });
  for (std::vector<double>* part : {&lower_, &upper_, &inverse_pivots_}) ranks_.reduce(*part, Reduction::sum);
}

void ReplicatedLU::factorise(double cancellation) {
  // Row i of L times column j of U, before entry `end`.
  const auto eliminated = [&](Offset i, Offset j, Offset end) {
    const Offset from = std::max(first_[i], first_[j]);
    return dot_run(lower_.data() + (origins_[i] + from), upper_.data() + (origins_[j] + from), end - from);
  };
  for (Offset i = 0; i < std::ssize(first_); ++i) {
    for (Offset j = first_[i]; j < i; ++j) {
      upper_[origins_[i] + j] -= eliminated(j, i, j);
      lower_[origins_[i] + j] = (lower_[origins_[i] + j] - eliminated(i, j, j)) * inverse_pivots_[j];
    }
    const double entry = inverse_pivots_[i], pivot = entry - eliminated(i, i, i);
    inverse_pivots_[i] = std::abs(pivot) <= cancellation * std::abs(entry) ? 0 : 1 / pivot;
  }
}

void ReplicatedLU::apply(In b, Out x) {
  std::vector<double> y(first_.size());
  std::ranges::copy(b.read(), y.begin() + first_owned_);
  ranks_.reduce(y, Reduction::sum);
  for (Offset i = 0; i < std::ssize(y); ++i)
    y[i] -= dot_run(lower_.data() + (origins_[i] + first_[i]), &y[first_[i]], i - first_[i]);
  for (Offset i = std::ssize(y) - 1; i >= 0; --i) {
    y[i] *= inverse_pivots_[i];
    add_run(-y[i], upper_.data() + (origins_[i] + first_[i]), &y[first_[i]], i - first_[i]);
  }
  std::copy_n(y.begin() + first_owned_, x.size(), x.array().overwrite().begin());
  x.array().publish();
}

}  // namespace weakform::solver
