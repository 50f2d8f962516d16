// What a generated kernel is, and the words that it is written in.
//
// A kernel is a struct with a Signature, the Layouts of its `operands` and three stages. Those work on a type
// `real` that holds a `scalar` for one cell or for several:
//   gather(from, cell)               reads the cell's coordinates and coefficients;
//   prepare(cell, constants, at, D)  takes those to the factors D of its tensor;
//   rows(D, at, range, add)          calls add(i, j, value) for each entry of those rows that is not always
//   zero.
// Rows and columns are numbered as the element's dofs, those of an interior facet's second cell after those
// of its first. The entries of all passes add up.
#pragma once

#include <weakform/runtime/kernel/bessel.hpp>

namespace weakform::kernel {

/// The shape of a dof map.
struct Layout {
  /// Zero for an operand that is not read.
  int width = 1;
  int block_size = 1;
  /// Bit d says that entities of dimension d have dofs.
  int entities = 0;
  bool signs = false;
  /// Whether a cell has its blocks to itself, numbered one after another.
  bool consecutive = false;
};

/// Some of a cell's dofs: `count` runs of `size`, one after another.
struct Nodes {
  int first, count, size;
};

/// Two fields of mixed spaces that a kernel joins. It lists them as `pairs`, and all other entries are zero.
struct FieldPair {
  Nodes test, trial;
};

/// The stored factors of one item, or of a batch.
template <class real>
struct Stored {
  const real* first;

  WEAKFORM_KERNEL real operator[](int factor) const {
    // A vector holds a whole tile.
    return first[sizeof(real) > sizeof(double) ? factor : factor * slice_rows];
  }
};

/// Names one of a kernel's `operands`: 0 is the coordinates, and the coefficients follow.
template <int K>
struct OperandNumber {};
template <int K>
WEAKFORM_CONSTEXPR OperandNumber<K> operand() {
  return {};
}

struct Signature {
  int rank;
  Entity entity = Entity::cell;
  Layout test = {}, trial = {};
  /// A long quadrature rule is taken in several passes, so that D stays small.
  int passes = 1;
  /// If so, a sink that `mirrors` gets only one of each pair of entries.
  bool symmetric = false;
  /// How many stored factors of each item it reads; see Arguments::stored.
  int stored = 0;
  /// Whether its vector is such factors; see Arguments::storing.
  bool stores = false;
};

/// The sizes of a kernel's tensor, in a form that device code can use.
template <class Kernel>
struct Extents {
  static constexpr int rank = Kernel::signature.rank;
  static constexpr int passes = Kernel::signature.passes;
  static constexpr bool symmetric = Kernel::signature.symmetric;
  static constexpr bool on_facets = Kernel::signature.entity != Entity::cell;
  static constexpr int sides = Kernel::signature.entity == Entity::interior_facet ? 2 : 1;

  static constexpr int test_width = Kernel::signature.test.width;
  static constexpr int trial_width = Kernel::signature.trial.width;
  static constexpr bool test_signs = Kernel::signature.test.signs;
  static constexpr bool trial_signs = Kernel::signature.trial.signs;
  static constexpr bool consecutive_columns = Kernel::signature.trial.consecutive;
  /// Blocks are R by C.
  static constexpr int R = Kernel::signature.test.block_size;
  static constexpr int C = Kernel::signature.trial.block_size;
  static constexpr int block_rows = rank > 0 ? sides* test_width : 1;
  static constexpr int block_columns = rank > 1 ? sides* trial_width : 1;
  static constexpr int rows = block_rows * R;
  static constexpr int columns = block_columns * C;
};

/// Which of a kernel's tables apply.
struct Position : Sides {
  int pass;
};

/// The whole numbers from `first` up to, and without, `last`.
struct Range {
  int first, last;

  WEAKFORM_KERNEL bool contains(int i) const { return first <= i && i < last; }

  /// The k below `count` for which start + stride * k lies in this range.
  WEAKFORM_KERNEL Range of(int start, int stride, int count) const {
    const int low = first <= start ? 0 : (first - start + stride - 1) / stride;
    const int high = last <= start ? 0 : (last - start + stride - 1) / stride;
    return {low, high < count ? high : count};
  }

  struct Iterator {
    int value;
    WEAKFORM_KERNEL int operator*() const { return value; }
    WEAKFORM_KERNEL void operator++() { ++value; }
    WEAKFORM_KERNEL bool operator!=(Iterator end) const { return value < end.value; }
  };
  WEAKFORM_KERNEL Iterator begin() const { return {first}; }
  WEAKFORM_KERNEL Iterator end() const { return {last}; }
};

/// The places along one axis of those functions of a tensor-product basis, which are none, one or all.
template <int N, int Dimension>
WEAKFORM_KERNEL Range along(int axis, int extent, Range functions, const int (&places)[N][Dimension]) {
  if (functions.last - functions.first == N) return {0, extent};
  if (functions.last <= functions.first) return {0, 0};
  return {places[functions.first][axis], places[functions.first][axis] + 1};
}

template <int SidesPerItem>
WEAKFORM_KERNEL Index cell_of(const Items& items, Offset item, int side) {
  return items.cells ? load(items.cells + item * SidesPerItem + side) : static_cast<Index>(item);
}

/// Where `column` stands among `length` ascending columns.
WEAKFORM_KERNEL int search(const Index* columns, int length, Index column) {
  int found = 0;
  while (length > 1) {
    const int half = length / 2;
    found +=
        half & -static_cast<int>(load(columns + found + half) <= column);  // a branch would be unpredictable
    length -= half;
  }
  return found;
}

}  // namespace weakform::kernel
