// `patch` on a CPU: the loop that takes a kernel through a run of patches. patch_contract.hpp has the idea.
#pragma once

#include <weakform/runtime/kernel/patch_slots.hpp>
#include <weakform/runtime/kernel/scatter.hpp>

namespace weakform::kernel {

/// Stores entries among the values of a batch's terms.
template <class Kernel>
struct PackedSink {
  using E = Extents<Kernel>;
  using Vector = typename InPatch<Kernel>::Vector;
  static constexpr bool mirrors = E::symmetric;
  static constexpr bool packed = E::rank == 2 && Terms<Kernel>::has_slots;
  Vector* tensor;
  bool later_pass;

  WEAKFORM_KERNEL static int place(int i, int j) {
    if constexpr (packed) {
      return Packed<Kernel>::packing.place[i][j];
    } else {
      return i * E::columns + j;
    }
  }

  WEAKFORM_KERNEL void operator()(int i, int j, Vector value) const {
    if (E::passes > 1 && later_pass) value += tensor[place(i, j)];
    tensor[place(i, j)] = value;
    if constexpr (mirrors && Terms<Kernel>::summing != Summing::pull) tensor[place(j, i)] = value;
  }
};

template <class Kernel>
class PatchLoop {
  using E = Extents<Kernel>;
  using P = InPatch<Kernel>;
  using T = Terms<Kernel>;
  using scalar = typename Kernel::scalar;
  using Vector = typename P::Vector;
  using Batch = PatchBatch<Kernel>;
  template <int N>
  using SlotsOf = Slots<scalar, P::terms.parts[N].rows, P::terms.parts[N].columns>;
  static constexpr int lanes = P::lanes;

 public:
  static void run(const Arguments& arguments, const Task& task) {
    PatchLoop loop(arguments, task);
    for (Offset p = task.begin; p < task.end; ++p) {
      const Patch& patch = task.patches[p];
      const Patch& next = task.patches[p + 1 < task.end ? p + 1 : p];
      fill_records<Kernel>(arguments, patch, loop.workspace_);
      if constexpr (T::summing == Summing::total) task.sums[p] = loop.total(patch, next);
      if constexpr (T::summing == Summing::pull) loop.pull(patch, next);
      if constexpr (T::summing == Summing::push) loop.push(patch, next);
      if constexpr (T::summing == Summing::direct) loop.scatter(patch, next);
      if constexpr (T::has_slots) loop.write_out(patch);
    }
  }

 private:
  PatchLoop(const Arguments& arguments, const Task& task)
      : arguments_(arguments),
        values_(static_cast<scalar*>(arguments.tensor.values)),
        workspace_(static_cast<scalar*>(task.workspace)),
        tensors_(static_cast<Vector*>(task.workspace) + 1),
        deferred_(static_cast<scalar*>(task.deferred)),
        overwrite_(task.overwrite) {}

  /// Computes the next batches' tensors. Entries that the kernel never gives stay zero.
  WEAKFORM_STAGE static void compute(Batch& from, int count, Vector* __restrict tensor) {
    Batch batch = from;
    const double* const constants = batch.arguments().constants;
    for (; count > 0; --count, tensor += T::values, batch.advance()) {
      typename Kernel::template Dofs<Vector> dofs;
      Kernel::gather(batch, dofs);
      for (int pass = 0; pass < E::passes; ++pass) {
        const Position at{E::on_facets ? batch.sides() : Sides{}, pass};
        typename Kernel::template Factors<Vector> D;
        Kernel::prepare(dofs, constants, at, D);
        Kernel::rows(D, at, {0, E::rows}, PackedSink<Kernel>{tensor, pass > 0});
      }
      if constexpr (E::test_signs || E::trial_signs) apply_signs(batch, tensor);
      if (T::summing == Summing::push && batch.count() < lanes) [[unlikely]]
        clear_spare_lanes(batch.count(), tensor);
    }
    __builtin_memcpy(static_cast<void*>(&from), &batch, sizeof batch);
  }

  /// Turns the cells' own basis functions into the global ones.
  static void apply_signs(const Batch& batch, Vector* tensor) {
    const Tensor& global = batch.arguments().tensor;
    Vector of_row[E::block_rows], of_column[E::block_columns];
    for (int i = 0; i < E::block_rows; ++i)
      of_row[i] =
          E::test_signs ? batch.template signs_of<E::test_width>(global.test, i) : broadcast<Vector>(1);
    for (int j = 0; j < E::block_columns; ++j)
      of_column[j] =
          E::trial_signs ? batch.template signs_of<E::trial_width>(global.trial, j) : broadcast<Vector>(1);
    if constexpr (PackedSink<Kernel>::packed) {
      for (const Part& part : P::terms.parts) {
        for (int v = 0; v < part.terms * part.block_values(); ++v) {
          const Term term = P::terms.terms[part.first_term + v / part.block_values()];
          tensor[part.first_value + v] *= of_row[(term.row + v / part.columns % part.rows) / E::R] *
                                          of_column[(term.column + v % part.columns) / E::C];
        }
      }
    } else {
      for (int v = 0; v < T::values; ++v)
        tensor[v] *= of_row[v / E::columns / E::R] * of_column[v % E::columns / E::C];
    }
  }

  WEAKFORM_APART static void clear_spare_lanes(int count, Vector* tensor) {
    const auto used = each_lane<scalar>([&](int l) { return l < count ? 1 : 0; }) > 0;
    WEAKFORM_ROLLED for (int v = 0; v < T::values; ++v) tensor[v] = used ? tensor[v] : Vector{};
  }

  static constexpr int groups_in(const Patch& patch) {
    return (patch.num_batches + P::batches_at_once - 1) / P::batches_at_once;
  }

  /// Computes the batches a few at a time, and calls `use(first, count)` for each such group. Their tensors
  /// start at `tensors_`, unless all are kept to be pulled. Meanwhile it fetches the next patch's operands.
  template <class Use>
  WEAKFORM_KERNEL void each_group(const Patch& patch, const Patch& next, Use use) const {
    Batch batch(arguments_, patch, workspace_);
    OperandFetcher<Kernel> coming(arguments_, next, groups_in(patch));
    for (int first = 0; first < patch.num_batches; first += P::batches_at_once) {
      const int left = patch.num_batches - first,
                count = left < P::batches_at_once ? left : P::batches_at_once;
      coming();
      compute(batch, count, tensors_ + (T::summing == Summing::pull ? first * T::values : 0));
      use(first, count);
    }
  }

  /// Calls `use(batch number, its tensor)` for each batch.
  template <class Use>
  WEAKFORM_KERNEL void each_tensor(const Patch& patch, const Patch& next, Use use) const {
    each_group(patch, next, [&](int first, int count) WEAKFORM_INLINED {
      for (int b = 0; b < count; ++b) use(first + b, tensors_ + b * T::values);
    });
  }

  [[nodiscard]] WEAKFORM_KERNEL Fetcher<unsigned> lines_of(const Patch& patch, Offset calls) const {
    return {values_, 64, patch.lines, patch.num_lines, calls};
  }

  double total(const Patch& patch, const Patch& next) const {
    double sum = 0;
    each_tensor(patch, next, [&](int b, const Vector* tensor) WEAKFORM_INLINED {
      for (int l = 0; l < patch.batches[b].count; ++l) sum += (*tensor)[l];
    });
    return sum;
  }

  WEAKFORM_APART void pull(const Patch& patch, const Patch& next) const {
    each_group(patch, next, [](int, int) {});
    SlotsOf<0>(*patch.slots, workspace_)
        .pull(workspace_, lines_of(patch, patch.slots->count / slots_abreast + 1));
  }

  WEAKFORM_APART void push(const Patch& patch, const Patch& next) const {
    each_below<T::num_parts>([&]<int N>()
                                 WEAKFORM_INLINED { SlotsOf<N>(patch.slots[N], workspace_).clear(); });
    // A vector has too few lines to fetch some with each term.
    Fetcher<unsigned> lines =
        lines_of(patch, E::rank == 2 ? patch.num_batches * T::totals.terms : groups_in(patch));
    each_tensor(patch, next, [&](int b, const Vector* tensor) WEAKFORM_INLINED {
      if (E::rank == 1 && b % P::batches_at_once == 0) lines();
      each_below<T::num_parts>([&]<int N>() WEAKFORM_INLINED {
        constexpr Part part = P::terms.parts[N];
        constexpr int like = P::records.slots_like;
        const SlotsOf<N> slots(patch.slots[N], workspace_);
        const Local* table = patch.slots[N].sums + Offset{b} * part.terms * lanes;
        if constexpr (like >= 0) {
          constexpr int per_batch = P::records.table_starts[P::records.num_kinds];
          table = patch.records + (Offset{b} * per_batch + P::records.table_starts[like]) * lanes;
        }
        for (int t = 0; t < part.terms; ++t, table += lanes) {
          if constexpr (like < 0) fetch_tables_after(table);
          if constexpr (E::rank == 2) lines();
          slots.push(tensor + part.first_value + t * part.block_values(), table);
        }
      });
    });
  }

  WEAKFORM_KERNEL void clear_fresh(const Patch& patch) const {
    for (int k = 0; overwrite_ && k < patch.num_fresh; ++k)
      __builtin_memset(values_ + patch.fresh[k].position, 0, patch.fresh[k].count * sizeof(scalar));
  }

  WEAKFORM_APART void write_out(const Patch& patch) {
    if constexpr (T::by_fields) {
      clear_fresh(patch);
    } else if (const SlotsOf<0> slots(*patch.slots, workspace_); overwrite_) {
      slots.template write_fresh<false, E::symmetric>(patch, values_);
    } else {
      slots.template write_fresh<true, E::symmetric>(patch, values_);
    }
    each_below<T::num_parts>([&]<int N>() WEAKFORM_INLINED {
      const SlotsOf<N> slots(patch.slots[N], workspace_);
      slots.template write_additions<false>(values_, deferred_);
      if constexpr (E::symmetric && P::terms.parts[N].block_values() > 1)
        slots.template write_additions<true>(values_, deferred_);
    });
  }

  /// A row of a large tensor is used by all lanes while it is in the cache.
  template <class Entry>
  WEAKFORM_KERNEL void scatter_batch(const Patch& patch, int b, const LocalTensor<Kernel>& A,
                                     Fetcher<unsigned>& lines) {
    const RowVisits visits = patch.visits;
    const int count = patch.batches[b].count;
    for (int i = 0; i < E::block_rows; ++i) {
      Offset visit = (Offset{b} * E::block_rows + i) * lanes;
      for (int l = 0; l < count; ++l, ++visit) {
        lines();
        const Entry* const offsets = static_cast<const Entry*>(visits.offsets) + visit * E::block_columns;
        fetch_tables_after(offsets);
        if (const Offset start = visits.starts[visit]; start >= 0) [[likely]] {
          add_block_row<Kernel, false>(values_ + start * E::R * E::C, E::R > 1 ? visits.lengths[visit] : 0,
                                       offsets, A, i, l);
        } else {
          WEAKFORM_ROLLED for (int v = 0; v < E::R * E::columns; ++v)* deferred_++ =
              A[i * E::R + v / E::columns][v % E::columns][l];
        }
      }
    }
  }

  WEAKFORM_APART void scatter(const Patch& patch, const Patch& next) {
    clear_fresh(patch);
    Fetcher<unsigned> lines = lines_of(next, Offset{patch.num_batches} * E::block_rows * lanes);
    each_tensor(patch, next, [&](int b, const Vector* tensor) WEAKFORM_INLINED {
      const auto& A = *reinterpret_cast<const LocalTensor<Kernel>*>(tensor);
      if (patch.visits.offset_bytes == 1) return scatter_batch<unsigned char>(patch, b, A, lines);
      if (patch.visits.offset_bytes == 2) return scatter_batch<unsigned short>(patch, b, A, lines);
      scatter_batch<unsigned>(patch, b, A, lines);
    });
  }

  const Arguments& arguments_;
  scalar* values_;
  scalar* workspace_;
  /// After one vector of zeros.
  Vector* tensors_;
  scalar* deferred_;
  bool overwrite_;
};

}  // namespace weakform::kernel
