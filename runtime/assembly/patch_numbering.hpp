// From the numbers of the whole mesh to those of one patch.
#pragma once

#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/space/first_touch.hpp>

namespace weakform {

/// A number for each of many things, all zero at first. Only the pages that are used take memory. A copy
/// starts afresh.
class SparseNumbers {
 public:
  explicit SparseNumbers(std::size_t count)
      : count_(count), numbers_(static_cast<int*>(std::calloc(count + 1, sizeof(int))), std::free) {
    if (!numbers_) throw std::bad_alloc();
  }
  SparseNumbers(const SparseNumbers& other) : SparseNumbers(other.count_) {}
  SparseNumbers(SparseNumbers&&) = default;
  SparseNumbers& operator=(const SparseNumbers&) = delete;

  int& operator[](Index i) const { return numbers_.get()[i]; }

 private:
  std::size_t count_;
  std::unique_ptr<int, void (*)(void*)> numbers_;
};

/// The first patch to reach each row of blocks. A small region costs little, however many rows there are.
class RowOwners {
 public:
  explicit RowOwners(std::size_t rows) : shifted_(rows) {}

  /// From any threads, in any order.
  void reach(Index row, Index patch) { touch(shifted_[row], patch + shift); }
  Index operator[](Index row) const {
    return std::atomic_ref(shifted_[row]).load(std::memory_order_relaxed) - shift;
  }

 private:
  /// So that zero is later than any patch.
  static constexpr Index shift = -std::numeric_limits<Index>::max();
  SparseNumbers shifted_;
};

/// 0, `step`, and so on below `end`.
std::vector<int> every(int step, int end);

/// Some of the blocks of each of a patch's items.
struct PatchBlocks {
  /// For each item in turn.
  Unset<Index> global;
  /// The same, numbered in the order in which they first appear.
  Unset<int> local;
  /// For each of those numbers.
  std::vector<Index> distinct;

  void gather(const ItemBlocks& blocks, Offset first_item, int items, std::span<const int> which);
  /// Sets the other two from `global`. The marks are zero before and after.
  void number(const SparseNumbers& marks);
};

/// The positions of some numbers, in the order of those.
std::vector<int> ascending_order(std::span<const Index> numbers);

/// The positions of these rows in the order of their owners, and then of their numbers.
std::vector<int> order_of_rows(std::span<const Index> rows, const RowOwners& owners);

}  // namespace weakform
