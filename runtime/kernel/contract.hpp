// What the runtime hands to generated code, on the host and on a device alike.
#pragma once

#include <weakform/runtime/kernel/types.hpp>

#ifdef __CUDACC__
#define WEAKFORM_KERNEL __device__ __forceinline__
#define WEAKFORM_CONSTEXPR __device__ constexpr
#define WEAKFORM_TABLE __device__ const
#else
#define WEAKFORM_KERNEL __attribute__((always_inline)) inline
#define WEAKFORM_CONSTEXPR constexpr
#define WEAKFORM_TABLE constexpr
#endif

namespace weakform::kernel {

/// On a device: the threads of a block, and the rows that a warp works on together.
inline constexpr int block_threads = 128;
inline constexpr int slice_rows = 32;
/// A thread keeps a row of up to this many entries in registers.
inline constexpr int longest_row_in_registers = 64;
/// The shared memory in which a block keeps the factors of its cells.
inline constexpr int shared_factor_bytes = 32 << 10;

/// Reads what no kernel writes. A device may then keep the value across writes to the tensor.
template <class T>
WEAKFORM_KERNEL T load(const T* address) {
#ifdef __CUDA_ARCH__
  return __ldg(address);
#else
  return *address;
#endif
}

/// Takes a cell to the blocks of its dofs; see weakform::Restriction.
struct Restriction {
  /// The row of the table for each cell. Null if that is the cell's own number.
  const Index* rows;
  /// Null if each row has the next blocks to itself.
  const Index* blocks;
  /// Plus or minus one for each entry of the table, where the element needs it.
  const signed char* signs;

  /// Where the table has the first block of a cell.
  [[nodiscard]] WEAKFORM_KERNEL Offset first_slot(Index cell, int width) const {
    return static_cast<Offset>(rows ? load(rows + cell) : cell) * width;
  }
  /// Where it has block k of an item's one or two cells.
  template <int Width>
  [[nodiscard]] WEAKFORM_KERNEL Offset slot(const Index* cells, int k) const {
    return first_slot(k < Width ? cells[0] : cells[1], Width) + (k < Width ? k : k - Width);
  }
  [[nodiscard]] WEAKFORM_KERNEL Index block(Offset slot) const {
    return blocks ? load(blocks + slot) : static_cast<Index>(slot);
  }
};

/// What a kernel gathers from. Like those of its tensor, the values are of the kernel's type `scalar`.
struct Operand {
  const void* values;
  Restriction restriction;
};

/// Which facet of each of its cells an item is, and how the second cell sees it turned.
struct Sides {
  unsigned char facet[2];
  unsigned char symmetry;

  bool operator==(const Sides&) const = default;
};

/// The cells or facets to visit, in order. In `rowwise`, an item is one row's visit to one of them.
struct Items {
  Offset count;
  /// One cell for each item, or two for interior facets. Null means that item i is cell i.
  const Index* cells;
  /// Null for cells.
  const Sides* sides;
  /// For visits: which block of rows of the local tensor each item computes.
  const unsigned short* local_rows;
  /// For visits on a device: where the items of each slice of rows start.
  const Offset* slices;
  /// Where in its row each block of the local tensor goes, in `offset_bytes` bytes. With 0, search the row.
  const void* offsets;
  int offset_bytes;
  /// In interpolation: where each dof of each cell is stored, or -1 for nowhere.
  const Index* targets;
  /// For visits with stored factors: the place of each among those. Null means that item i has place i.
  const Index* places;
};

/// The global tensor. A matrix has its pattern by blocks and its values as scalar CSR.
struct Tensor {
  void* values;
  Restriction test, trial;
  Index num_block_rows;
  const Index* row_starts;
  const Index* columns;
};

struct DevicePatch;

/// For a matrix in `patch` on a device, whose items are the members of its patches.
struct Patches {
  const DevicePatch* patches;
  const unsigned char* tables;
  /// Whether to store the sums, and not add them.
  bool overwrite;
};

/// How a kernel that stores factors writes them to its tensor, to be read as Arguments::stored.
struct Storing {
  double scale;
  /// How many items a tile has.
  int tile;
  bool single;

  /// Where an item has the first of its factors.
  [[nodiscard]] WEAKFORM_KERNEL Offset first(Offset item, int factors) const {
    return item / tile * tile * factors + item % tile;
  }
};

struct Arguments {
  /// So many coefficients travel with a launch, so that a product with another vector uploads nothing.
  static constexpr int carried = 4;

  Operand coordinates;
  Operand coefficients[carried];
  const Operand* more_coefficients;
  const double* constants;
  /// The factors of a matrix-free product, as [tile][factor][item of the tile]. The tiles are a plan's
  /// batches on the host, and runs of `slice_rows` items on a device.
  const void* stored;
  Storing storing;
  Items items;
  Tensor tensor;
  Patches patches;

  [[nodiscard]] WEAKFORM_KERNEL const Operand& operand(int k) const {
    return k == 0 ? coordinates : k <= carried ? coefficients[k - 1] : more_coefficients[k - 1 - carried];
  }
};

struct Patch;

/// A run of items, or of patches, that one thread of the host works through.
struct Task {
  Offset begin, end;
  /// Aligned for any vector. What it has room for tensors in is zeroed before the thread's first task.
  void* workspace;
  /// Whether other threads may be adding to the same entries.
  bool contended;

  const Patch* patches;
  /// Whether the first patch to reach a row replaces what is there.
  bool overwrite;
  /// Receives, in the order of the patches' tables, what they would add to the rows of other tasks.
  void* deferred;
  /// For a functional: receives each patch's share.
  double* sums;
};

}  // namespace weakform::kernel
