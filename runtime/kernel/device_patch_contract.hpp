// What `patch` on a GPU needs from its plan, and what the plan needs to know of the kernel.
//
// For a matrix, a block of threads owns a run of rows. Its members are the items that add to those. It puts
// their terms in shared memory, sums each row there in a fixed order, and writes the rows out together. A
// visit is what one member adds to one row of blocks.
#pragma once

#include <weakform/runtime/kernel/contract.hpp>

namespace weakform::kernel {

/// A kernel's entry point NAME_shape writes this where its argument points.
struct DevicePatchShape {
  int scalar_bytes;
  int most_threads;
  /// Whether a thread computes a member's whole tensor. If not, it computes one scalar row of one visit.
  bool whole;
  /// Whether a whole tensor is stored as a triangle.
  bool triangle;
  /// How many terms are stored for each member, or else for each visit.
  int terms;
  /// How many values each member then needs for its factors.
  int factors;
};

/// A row is summed by so many lanes, one for each column that a cell has.
WEAKFORM_CONSTEXPR int lanes_for_row(int columns) { return columns < slice_rows ? columns : slice_rows; }

/// Pads the shorter rows of a slice.
inline constexpr unsigned short no_visit = 0xffff;

/// Where a row of blocks starts among those of its patch, and how many it has.
struct alignas(4) RowPlace {
  unsigned short first, length;
};

/// Its rows are sorted by their numbers of visits, and cut into slices that fill a warp.
struct alignas(16) DevicePatch {
  Offset first_value;
  /// Where its tables start, in bytes. The first has the step at which each slice starts, and one more.
  Offset tables;
  Index values;
  Index first_member;
  int members, visits, slices;
  /// These count from `tables`. For each [slice][row], a RowPlace.
  int rows_at;
  /// For each [step][row], in 16 bits: its visit's number, or for whole tensors member * rows + local row.
  int words_at;
  /// For each [step][row][block], its place in the row.
  int offsets_at;
  /// Unless tensors are whole: member * rows + local row of each visit, in 16 bits.
  int visits_at;
  /// 1 or 2; or 4 for a piece of a row that does not fit in shared memory, and is summed where it lies.
  int offset_bytes;
  /// The block of a row's first piece takes the others too, one after another.
  bool first_piece, last_piece;
};

/// For a vector, each item first stores its own, as [block][item][component]. This then sums each entry's.
struct SumVisits {
  static constexpr const char* entry_point = "weakform_sum_visits";
  Offset count;
  int block_size;
  bool single, overwrite;
  /// For each row of blocks, its blocks among the items'.
  const Index *starts, *visits;
  const void* of_items;
  void* values;

  template <class T>
  WEAKFORM_KERNEL void sum(Offset k) const {
    const auto row = static_cast<Index>(k) / block_size, r = static_cast<Index>(k) % block_size;
    const Index first = load(starts + row), last = load(starts + row + 1);
    if (first == last && !overwrite) return;
    T total = overwrite ? 0 : static_cast<T*>(values)[k];
    for (Index v = first; v < last; ++v)
      total += load(static_cast<const T*>(of_items) + Offset{load(visits + v)} * block_size + r);
    static_cast<T*>(values)[k] = total;
  }
  WEAKFORM_KERNEL void operator()(Offset k) const { single ? sum<float>(k) : sum<double>(k); }
};

}  // namespace weakform::kernel
