// A stored matrix entry by entry, for set-up on the host.
#pragma once

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform::solver {

/// Where each entry is among a matrix's values. For use at once.
class Entries {
 public:
  explicit Entries(const Matrix& A)
      : starts_(A.sparsity().row_starts.read()),
        blocks_(A.sparsity().columns.read()),
        height_(A.test_space().dofmap().block_size),
        width_(A.trial_space().dofmap().block_size) {}

  [[nodiscard]] Offset first_of(Index row) const {
    return (Offset{starts_[row / height_]} * height_ + row % height_ * std::ssize(blocks_of(row))) * width_;
  }
  /// Calls `use(column, position)`, with ascending columns.
  template <class Use>
  void for_each_in(Index row, Use use) const {
    for (Offset position = first_of(row); const Index block : blocks_of(row))
      for (int c = 0; c < width_; ++c) use(block * width_ + c, position++);
  }
  /// It is -1 for an entry that is not stored.
  [[nodiscard]] Offset find(Index row, Index column) const {
    const auto blocks = blocks_of(row);
    const auto found = std::ranges::lower_bound(blocks, column / width_);
    if (found == blocks.end() || *found != column / width_) return -1;
    return first_of(row) + (found - blocks.begin()) * width_ + column % width_;
  }

 private:
  [[nodiscard]] std::span<const Index> blocks_of(Index row) const {
    return blocks_.subspan(starts_[row / height_], starts_[row / height_ + 1] - starts_[row / height_]);
  }

  std::span<const Index> starts_, blocks_;
  int height_, width_;
};

/// Finds a ghost by the number that its owner has for it.
class GhostNumbers {
 public:
  explicit GhostNumbers(const DofMap& dofmap);

  /// Of a dof. It is -1 if this rank has no such ghost.
  [[nodiscard]] Index local(Remote dof) const;

 private:
  std::map<std::pair<int, Index>, Index> blocks_;
  int block_size_;
};

/// Refuses a matrix with more values than an Index can count. Collective.
void require_indexable(const Matrix& A);

/// Whether a square matrix equals its transpose, up to the rounding of each row. With `as_complex`, the
/// same for the complex matrix that it stands for. Collective.
bool is_symmetric(const Matrix& A, bool as_complex = false);

/// The transpose of a matrix, which can follow its values.
class Transpose {
 public:
  /// Makes the pattern. Collective.
  explicit Transpose(const Matrix& A);

  [[nodiscard]] const Matrix& matrix() const { return *matrix_; }
  /// Takes the present values, on the host. Collective.
  void update();

 private:
  Matrix original_;
  std::optional<Matrix> matrix_;
  /// For each block of the transpose, the original block. From the number of those on, it is one that was
  /// received.
  std::vector<Index> origins_;
  /// The blocks that go to each rank, as (row, number).
  std::vector<std::vector<std::pair<Index, Index>>> sent_;
};

}  // namespace weakform::solver
