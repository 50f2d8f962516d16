// The loops that run a kernel on a CPU, one cell in each lane. The runtime's OpenMP threads call them.
#pragma once

#include <weakform/runtime/kernel/diagonal.hpp>
#include <weakform/runtime/kernel/host_patch.hpp>

namespace weakform::kernel {

/// Stores entries in a local tensor.
template <class Kernel, bool Mirrors>
struct LocalSink {
  static constexpr bool mirrors = Mirrors;
  LocalTensor<Kernel>& A;
  bool later_pass;

  WEAKFORM_KERNEL void operator()(int i, int j, Lanes value) const {
    if (Extents<Kernel>::passes > 1 && later_pass) value += A[i][j];
    A[i][j] = value;
    if constexpr (Mirrors) A[j][i] = value;
  }
};

/// Some batches on their way through a kernel. Each stage is run on all of them before the next: a small
/// kernel is one long chain of dependent operations, and the processor can overlap only those of batches that
/// lie close.
template <class Kernel, bool OneRow>
struct Group {
  using E = Extents<Kernel>;
  static constexpr int block_rows = OneRow ? 1 : E::block_rows;
  static constexpr Offset batch_bytes =
      sizeof(LocalTensor<Kernel>) + sizeof(typename Kernel::template Dofs<Lanes>);
  static constexpr int capacity = batch_bytes > 1024 * lanes ? 1 : batch_bytes > 512 * lanes ? 4 : 8;

  LocalTensor<Kernel> tensors[capacity];
  typename Kernel::template Dofs<Lanes> dofs[capacity];
  Destinations<Kernel, block_rows> destinations[capacity];
  Batch<Kernel> batches[capacity];
  int first_rows[capacity];

  int first_row(int b) const { return OneRow ? first_rows[b] : 0; }

  /// Computes the next batches from `item` on, moves that past them, and returns how many there were.
  WEAKFORM_STAGE int compute(const Arguments& arguments, Offset& item, Offset end) {
    int size = 0;
    for (; size < capacity && item < end; ++size) {
      Batch<Kernel>& batch = batches[size];
      start_batch<Kernel, OneRow>(batch, arguments, item, end);
      if constexpr (OneRow) first_rows[size] = arguments.items.local_rows[item];
      Kernel::gather(batch, dofs[size]);
      item += batch.count;
    }
    for (int b = 0; b < size; ++b) {
      const Range rows{first_row(b), first_row(b) + block_rows};
      for (int pass = 0; pass < E::passes; ++pass) {
        const Position at{batches[b].sides, pass};
        typename Kernel::template Factors<Lanes> D;
        Kernel::prepare(dofs[b], arguments.constants, at, D);
        Kernel::rows(D, at, {rows.first * E::R, rows.last * E::R}, LocalSink < Kernel,
                     E::symmetric && !OneRow > {tensors[b], pass > 0});
      }
      if constexpr (E::test_signs || E::trial_signs) apply_signs<Kernel>(batches[b], rows, tensors[b]);
    }
    return size;
  }

  template <bool Atomic>
  WEAKFORM_KERNEL void scatter(const Arguments& arguments, int size) {
    if constexpr (E::rank == 1) {
      // Neighbouring items add to the same entries, and each would wait for the last.
      const Tensor tensor = arguments.tensor;
      for (int l = 0; l < lanes; ++l) {
        for (int b = 0; b < size; ++b) {
          if (l < batches[b].count)
            scatter_vector<Kernel, Atomic, block_rows>(batches[b], first_row(b), tensor, tensors[b], l);
        }
      }
    } else {
      for (int b = 0; b < size; ++b) destinations[b].find(batches[b], first_row(b));
      for (int b = 0; b < size; ++b)
        scatter_matrix<Kernel, Atomic>(batches[b], first_row(b), destinations[b], tensors[b]);
    }
  }
};

/// `search` and `lookup`, which differ in their plans, or `rowwise`, which computes `OneRow` of blocks of
/// each item.
template <class Kernel, bool OneRow>
void run_assembly(const Arguments& arguments, const Task& task) {
  auto& group = *static_cast<Group<Kernel, OneRow>*>(task.workspace);
  for (Offset item = task.begin; item < task.end;) {
    const int size = group.compute(arguments, item, task.end);
    if (!OneRow && task.contended) {
      group.template scatter<!OneRow>(arguments, size);
    } else {
      group.template scatter<false>(arguments, size);
    }
  }
}

/// Stores the dofs that a kernel computes, where the plan wants them.
template <class Kernel>
void run_interpolation(const Arguments& arguments, const Task& task) {
  constexpr int count = Extents<Kernel>::rows;
  auto& group = *static_cast<Group<Kernel, false>*>(task.workspace);
  const signed char* signs = arguments.tensor.test.signs;
  auto* const values = static_cast<double*>(arguments.tensor.values);
  for (Offset item = task.begin, slot = item * count; item < task.end;) {
    const int size = group.compute(arguments, item, task.end);
    for (int b = 0; b < size; ++b) {
      for (int l = 0; l < group.batches[b].count; ++l) {
        for (int i = 0; i < count; ++i, ++slot) {
          const Index target = arguments.items.targets[slot];
          if (target >= 0) values[target] = (signs ? signs[slot] : 1) * group.tensors[b][i][0][l];
        }
      }
    }
  }
}

template <class Kernel, class T>
WEAKFORM_KERNEL void store_batch(const Arguments& arguments, const Batch<Kernel>& batch,
                                 const LocalTensor<Kernel>& factors) {
  constexpr int count = Extents<Kernel>::test_width;
  const Storing how = arguments.storing;
  T* const values = static_cast<T*>(arguments.tensor.values);
  if (batch.count == lanes && batch.first % how.tile + lanes <= how.tile) {
    T* to = values + how.first(batch.first, count);
    for (int i = 0; i < count; ++i, to += how.tile) {
      const auto rounded = __builtin_convertvector(how.scale * factors[i][0], VectorOf<T, lanes>);
      __builtin_memcpy(to, &rounded, sizeof rounded);
    }
    return;
  }
  for (int l = 0; l < batch.count; ++l) {
    T* const to = values + how.first(batch.first + l, count);
    for (int i = 0; i < count; ++i) to[i * how.tile] = static_cast<T>(how.scale * factors[i][0][l]);
  }
}

template <class Kernel>
void run_storing(const Arguments& arguments, const Task& task) {
  auto& group = *static_cast<Group<Kernel, false>*>(task.workspace);
  for (Offset item = task.begin; item < task.end;) {
    const int size = group.compute(arguments, item, task.end);
    for (int b = 0; b < size; ++b) {
      if (arguments.storing.single) {
        store_batch<Kernel, float>(arguments, group.batches[b], group.tensors[b]);
      } else {
        store_batch<Kernel, double>(arguments, group.batches[b], group.tensors[b]);
      }
    }
  }
}

template <class Kernel, Strategy How>
constexpr HostLoop host_loop() {
  if constexpr (How == Strategy::patch || Extents<Kernel>::rank == 0) {
    return {PatchLoop<Kernel>::run, 0, &InPatch<Kernel>::shape};
  } else {
    constexpr bool one_row = How == Strategy::rowwise;
    return {run_assembly<Kernel, one_row>, sizeof(Group<Kernel, one_row>)};
  }
}

template <class Kernel>
constexpr HostLoop host_interpolation() {
  if constexpr (Kernel::signature.stores) {
    return {run_storing<Kernel>, sizeof(Group<Kernel, false>)};
  } else {
    return {run_interpolation<Kernel>, sizeof(Group<Kernel, false>)};
  }
}

}  // namespace weakform::kernel
