// The order in which an incomplete factorisation takes its unknowns.
#pragma once

#include <span>
#include <vector>

#include <weakform/runtime/kernel/types.hpp>

namespace weakform::solver::ilu {

/// The entries of a matrix that join a run of nodes, with rows and columns counted from its start.
class DiagonalPart {
 public:
  DiagonalPart(std::span<const Index> starts, const Index* columns, const double* values, int block_size,
               Index first, Index last)
      : starts_(starts.subspan(first, last - first + 1)),
        columns_(columns),
        values_(values),
        block_size_(block_size),
        first_(first) {}

  [[nodiscard]] int block_size() const { return block_size_; }
  [[nodiscard]] Index num_nodes() const { return static_cast<Index>(starts_.size()) - 1; }
  [[nodiscard]] Index size() const { return num_nodes() * block_size_; }
  /// There are at most so many.
  [[nodiscard]] Offset entries() const {
    return Offset{starts_.back() - starts_.front()} * block_size_ * block_size_;
  }

  /// Calls `use(column, value)`.
  template <class Use>
  void in_row(Index row, Use use) const {
    const Index node = block_size_ == 1 ? row : row / block_size_, start = starts_[node],
                end = starts_[node + 1];
    const double* entry =
        values_ +
        (Offset{start} * block_size_ + Offset{row - node * block_size_} * (end - start)) * block_size_;
    for (Index k = start; k < end; ++k, entry += block_size_)
      if (const Index other = columns_[k] - first_; other >= 0 && other < num_nodes())
        for (int c = 0; c < block_size_; ++c) use(other * block_size_ + c, entry[c]);
  }

 private:
  std::span<const Index> starts_;
  const Index* columns_;
  const double* values_;
  int block_size_;
  Index first_;
};

/// An order of elimination in fronts, within which no unknown meets another.
struct Fronts {
  std::vector<Index> starts, dofs;
};

Fronts order_in_fronts(const DiagonalPart& A);

}  // namespace weakform::solver::ilu
