// Adds the local tensors of a batch to the global one, on a CPU.
#pragma once

#include <weakform/runtime/kernel/batch.hpp>

namespace weakform::kernel {

template <class Kernel>
using LocalTensor = Lanes[Extents<Kernel>::rows][Extents<Kernel>::columns];

template <bool Atomic>
WEAKFORM_KERNEL void add_to(double& target, double value) {
  if constexpr (Atomic) {
    double seen;
    double sum;
    __atomic_load(&target, &seen, __ATOMIC_RELAXED);
    do sum = seen + value;
    while (!__atomic_compare_exchange(&target, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  } else {
    target += value;
  }
}

/// Turns the cells' own basis functions into the global ones.
template <class Kernel>
WEAKFORM_KERNEL void apply_signs(const Batch<Kernel>& batch, Range block_rows, LocalTensor<Kernel>& A) {
  using E = Extents<Kernel>;
  const Tensor& tensor = batch.arguments->tensor;
  Lanes of_column[E::block_columns];
  for (int j = 0; j < E::block_columns; ++j) {
    of_column[j] = each_lane([&](int l) {
      return E::trial_signs
                 ? tensor.trial.signs[tensor.trial.template slot<E::trial_width>(batch.cells[l], j)]
                 : 1;
    });
  }
  for (const int i : block_rows) {
    const Lanes of_row = E::test_signs ? batch.template row_sign<E::test_width>(i) : broadcast<Lanes>(1);
    for (int r = 0; r < E::R; ++r) {
      for (int j = 0; j < E::columns; ++j) A[i * E::R + r][j] *= of_row * of_column[j / E::C];
    }
  }
}

/// Where the rows of blocks of a batch's tensors start in the global one. A processor may hold a load back
/// until it knows the address of every earlier store, so these are all looked up before the first entry is
/// added.
template <class Kernel, int Count>
struct Destinations {
  using E = Extents<Kernel>;
  double* values[lanes][Count];
  /// In blocks.
  Index length[lanes][E::R > 1 ? Count : 1];

  WEAKFORM_KERNEL void find(const Batch<Kernel>& batch, int first_row) {
    const Tensor tensor = batch.arguments->tensor;
    WEAKFORM_UNROLL for (int l = 0; l < lanes; ++l) {
      _Pragma("GCC unroll 4") for (int i = 0; i < Count; ++i) {
        const Index row =
            tensor.test.block(tensor.test.template slot<E::test_width>(batch.cells[l], first_row + i));
        const Index start = tensor.row_starts[row];
        values[l][i] = static_cast<double*>(tensor.values) + static_cast<Offset>(start) * E::R * E::C;
        if constexpr (E::R > 1) length[l][i] = tensor.row_starts[row + 1] - start;
      }
    }
  }
};

/// Adds one lane's C neighbouring entries.
template <int C, bool Atomic>
WEAKFORM_KERNEL void add_run(double* to, const Lanes* from, int l) {
  constexpr int paired = Atomic ? 0 : C / 2 * 2;
  WEAKFORM_UNROLL for (int c = 0; c < paired; c += 2) * reinterpret_cast<Pair*>(to + c) +=
      Pair{from[c][l], from[c + 1][l]};
  WEAKFORM_UNROLL for (int c = paired; c < C; ++c) add_to<Atomic>(to[c], from[c][l]);
}

/// Adds one lane's block (i, j), `offset` blocks into a row of `length`.
template <class Kernel, bool Atomic>
WEAKFORM_KERNEL void add_block(double* row, Offset length, Offset offset, const LocalTensor<Kernel>& A, int i,
                               int j, int l) {
  using E = Extents<Kernel>;
  _Pragma("GCC unroll 3") for (int r = 0; r < E::R; ++r) {
    add_run<E::C, Atomic>(row + (r * length + offset) * E::C, &A[i * E::R + r][j * E::C], l);
  }
}

/// Adds one lane's row of blocks i. Its offsets are read many to a word, for the reason given above.
template <class Kernel, bool Atomic, class Entry>
WEAKFORM_KERNEL void add_block_row(double* row, Offset length, const Entry* offsets,
                                   const LocalTensor<Kernel>& A, int i, int l) {
  using E = Extents<Kernel>;
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  constexpr int per_word = 8 / sizeof(Entry);
  constexpr int words = (E::block_columns + per_word - 1) / per_word;
  if constexpr (E::consecutive_columns) {
    constexpr int run = E::trial_width * E::C;
    const Offset offset[2] = {offsets[0], offsets[E::block_columns - E::trial_width]};
    WEAKFORM_UNROLL for (int side = 0; side < E::sides; ++side) {
      for (int r = 0; r < E::R; ++r)
        add_run<run, Atomic>(row + (r * length + offset[side]) * E::C, &A[i * E::R + r][side * run], l);
    }
  } else if constexpr (Atomic || sizeof(Entry) > 2 || E::block_columns * E::R * E::C > 40) {
    Offset next = offsets[0];
    for (int j = 0; j < E::block_columns; ++j) {
      const Offset offset = next;
      next = offsets[j + 1];
      add_block<Kernel, Atomic>(row, length, offset, A, i, j, l);
    }
  } else {
    unsigned long long packed[words];
    WEAKFORM_UNROLL for (int w = 0; w < words; ++w) __builtin_memcpy(&packed[w], offsets + w * per_word, 8);
    _Pragma("GCC unroll 40") for (int j = 0; j < E::block_columns; ++j) {
      const auto offset = static_cast<Entry>(packed[j / per_word] >> j % per_word * 8 * sizeof(Entry));
      add_block<Kernel, Atomic>(row, length, offset, A, i, j, l);
    }
  }
}

template <class Kernel, bool Atomic, class Entry, int Count>
WEAKFORM_KERNEL void scatter_by_table(const Batch<Kernel>& batch, int first_row,
                                      const Destinations<Kernel, Count>& to, const LocalTensor<Kernel>& A) {
  using E = Extents<Kernel>;
  const auto* const offsets =
      static_cast<const Entry*>(batch.arguments->items.offsets) + batch.first * Count * E::block_columns;
  const auto add = [&](int l, int i) __attribute__((always_inline)) {
    add_block_row<Kernel, Atomic>(to.values[l][i], E::R > 1 ? to.length[l][i] : 0,
                                  offsets + (l * Count + i) * E::block_columns, A, first_row + i, l);
  };
  const int count = batch.count;
  if constexpr (!Atomic && E::rows * E::columns <= 36) {
    for (int l = 0; l < count; ++l) {
      WEAKFORM_UNROLL for (int i = 0; i < Count; ++i) add(l, i);
    }
  } else {
    // A row of a large tensor is used by all lanes while it is in the cache.
    for (int i = 0; i < Count; ++i) {
      for (int l = 0; l < count; ++l) add(l, i);
    }
  }
}

template <class Kernel, bool Atomic, int Count>
void scatter_by_search(const Batch<Kernel>& batch, int first_row, const LocalTensor<Kernel>& A) {
  using E = Extents<Kernel>;
  const Tensor tensor = batch.arguments->tensor;
  for (int l = 0; l < batch.count; ++l) {
    for (int i = first_row; i < first_row + Count; ++i) {
      const Index row = tensor.test.block(tensor.test.template slot<E::test_width>(batch.cells[l], i));
      const Offset start = tensor.row_starts[row];
      const int length = tensor.row_starts[row + 1] - tensor.row_starts[row];
      for (int j = 0; j < E::block_columns; ++j) {
        const Index column =
            tensor.trial.block(tensor.trial.template slot<E::trial_width>(batch.cells[l], j));
        add_block<Kernel, Atomic>(static_cast<double*>(tensor.values) + start * E::R * E::C, length,
                                  search(tensor.columns + start, length, column), A, i, j, l);
      }
    }
  }
}

/// Adds one lane's `Count` blocks of a vector.
template <class Kernel, bool Atomic, int Count>
WEAKFORM_KERNEL void scatter_vector(const Batch<Kernel>& batch, int first_row, const Tensor& tensor,
                                    const LocalTensor<Kernel>& b, int l) {
  using E = Extents<Kernel>;
  constexpr int at_once = Count <= 10 ? Count : Count % 10 == 0 ? 10 : Count % 9 == 0 ? 9 : 8;
  for (int first = first_row; first < first_row + Count; first += at_once) {
    const auto exists = [&](int i) { return Count % at_once == 0 || first + i < first_row + Count; };
    Offset rows[at_once];
    WEAKFORM_UNROLL for (int i = 0; i < at_once; ++i) {
      rows[i] = exists(i)
                    ? tensor.test.block(tensor.test.template slot<E::test_width>(batch.cells[l], first + i))
                    : 0;
    }
    WEAKFORM_UNROLL for (int i = 0; i < at_once; ++i) {
      if (exists(i))
        add_run<E::R, Atomic>(static_cast<double*>(tensor.values) + rows[i] * E::R, &b[(first + i) * E::R][0],
                              l);
    }
  }
}

/// Adds `Count` rows of blocks, which are all of them or else the one that each item stands for.
template <class Kernel, bool Atomic, int Count>
WEAKFORM_KERNEL void scatter_matrix(const Batch<Kernel>& batch, int first_row,
                                    const Destinations<Kernel, Count>& to, const LocalTensor<Kernel>& A) {
  if (batch.arguments->items.offset_bytes == 1) {
    scatter_by_table<Kernel, Atomic, unsigned char>(batch, first_row, to, A);
  } else if (batch.arguments->items.offset_bytes == 2) {
    scatter_by_table<Kernel, Atomic, unsigned short>(batch, first_row, to, A);
  } else {
    scatter_by_search<Kernel, Atomic, Count>(batch, first_row, A);
  }
}

}  // namespace weakform::kernel
