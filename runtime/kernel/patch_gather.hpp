// How a patch on the host reads its operands: once each into records, and from there a quad at a time.
#pragma once

#include <weakform/runtime/kernel/patch_shape.hpp>
#include <weakform/runtime/kernel/quads.hpp>

namespace weakform::kernel {

/// A plan's tables lie in the order in which they are read, so whatever is this far ahead comes next.
WEAKFORM_KERNEL void fetch_tables_after(const void* at) {
  __builtin_prefetch(static_cast<const char*>(at) + 2048);
}

/// Fetches the items of a list into the second-level cache, a few at each of so many calls.
template <class Number>
class Fetcher {
 public:
  Fetcher() = default;
  WEAKFORM_KERNEL Fetcher(const void* base, Offset stride, const Number* list, int count, Offset calls)
      : base_(static_cast<const char*>(base)),
        stride_(stride),
        next_(list),
        end_(list + count),
        rate_(count / calls + 1) {}

  WEAKFORM_KERNEL void operator()() {
    const Number* const last = end_ - next_ < rate_ ? end_ : next_ + rate_;
    fetch_tables_after(next_);
    for (; next_ < last; ++next_) __builtin_prefetch(base_ + stride_ * *next_, 0, 2);
  }

 private:
  const char* base_;
  Offset stride_;
  const Number *next_, *end_;
  Offset rate_;
};

/// Fetches the operands of a patch, a few at each of so many calls.
template <class Kernel>
class OperandFetcher {
  using P = InPatch<Kernel>;

 public:
  WEAKFORM_KERNEL OperandFetcher(const Arguments& arguments, const Patch& patch, Offset calls) {
    each_below<P::records.num_operands>([&]<int K>() WEAKFORM_INLINED {
      if constexpr (P::records.shares[K].kind >= 0)
        of_operand_[K] = {arguments.operand(K).values,
                          Kernel::operands[K].block_size * sizeof(typename Kernel::scalar),
                          patch.lists[K].blocks, patch.lists[K].count, calls};
    });
  }

  WEAKFORM_KERNEL void operator()() {
    each_below<P::records.num_operands>([&]<int K>() WEAKFORM_INLINED {
      if constexpr (P::records.shares[K].kind >= 0) of_operand_[K]();
    });
  }

 private:
  Fetcher<Index> of_operand_[P::records.num_operands] = {};
};

/// Copies a patch's operands into its records.
template <class Kernel>
WEAKFORM_KERNEL void fill_records(const Arguments& arguments, const Patch& patch,
                                  typename Kernel::scalar* workspace) {
  using P = InPatch<Kernel>;
  using scalar = typename Kernel::scalar;
  each_below<P::records.num_operands>([&]<int K>() WEAKFORM_INLINED {
    constexpr RecordShare share = P::records.shares[K];
    if constexpr (share.kind >= 0) {
      const RecordList list = patch.lists[K];
      const auto* const values = static_cast<const scalar*>(arguments.operand(K).values);
      scalar* to = workspace + list.buffer + share.offset;
      _Pragma("GCC unroll 2") for (int n = 0; n < list.count; ++n, to += P::records.kinds[share.kind].size)
          __builtin_memcpy(to, values + Offset{list.blocks[n]} * Kernel::operands[K].block_size,
                           share.values * sizeof(scalar));
    }
  });
}

/// Steps through the batches of a patch. A kernel gathers from it.
template <class Kernel>
class PatchBatch {
  using E = Extents<Kernel>;
  using P = InPatch<Kernel>;
  using scalar = typename Kernel::scalar;
  using Vector = typename P::Vector;
  static constexpr int num_operands = P::records.num_operands;

 public:
  WEAKFORM_KERNEL PatchBatch(const Arguments& arguments, const Patch& patch, const scalar* workspace)
      : arguments_(arguments), head_(patch.batches), tables_(patch.records), first_(patch.first) {
    each_below<num_operands>([&]<int K>() WEAKFORM_INLINED {
      constexpr int kind = P::records.shares[K].kind;
      if constexpr (kind >= 0) records_[kind] = workspace + patch.lists[K].buffer;
    });
  }

  WEAKFORM_KERNEL void advance() {
    constexpr int step = P::records.table_starts[P::records.num_kinds] * P::lanes;
    WEAKFORM_UNROLL for (int k = 0; k < step; k += 64 / sizeof(Local)) fetch_tables_after(tables_ + k);
    tables_ += step;
    first_ += P::lanes;
    ++head_;
  }

  [[nodiscard]] WEAKFORM_KERNEL int count() const { return head_->count; }
  [[nodiscard]] WEAKFORM_KERNEL Sides sides() const { return head_->sides; }
  [[nodiscard]] WEAKFORM_KERNEL const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] WEAKFORM_KERNEL const Index* cells(int lane) const {
    return arguments_.items.cells + (first_ + lane) * E::sides;
  }

  [[nodiscard]] WEAKFORM_KERNEL Stored<Vector> stored() const {
    return {static_cast<const Vector*>(arguments_.stored) + first_ / P::lanes * Kernel::signature.stored};
  }

  /// The global number of the tensors' row of blocks i, and its sign.
  template <int Width>
  WEAKFORM_KERNEL Vector row(int i) const {
    const Restriction& test = arguments_.tensor.test;
    return each_lane<scalar>([&](int l) { return test.block(test.slot<Width>(cells(l), i)); });
  }
  template <int Width>
  WEAKFORM_KERNEL Vector row_sign(int i) const {
    return signs_of<Width>(arguments_.tensor.test, i);
  }
  template <int Width>
  WEAKFORM_KERNEL Vector signs_of(const Restriction& restriction, int i) const {
    return each_lane<scalar>([&](int l) { return restriction.signs[restriction.slot<Width>(cells(l), i)]; });
  }

  /// Sets dofs[c][k] to copy c of basis function k, of the field that starts at the cell's dof `start`.
  template <int K, int Copies, int N>
  WEAKFORM_KERNEL void gather(Vector (&dofs)[Copies][N], OperandNumber<K>, int start = 0,
                              int side = 0) const {
    constexpr Layout layout = Kernel::operands[K];
    constexpr RecordShare share = P::records.shares[K];
    constexpr RecordKind kind = P::records.kinds[share.kind];
    const auto take = [&](int dof, Vector value) WEAKFORM_INLINED {
      if (const unsigned n = dof - start; n < N * Copies) dofs[n % Copies][n / Copies] = value;
    };
    const auto read_record = [&](int j) WEAKFORM_INLINED {
      const Local* const table =
          tables_ + (P::records.table_starts[share.kind] + side * kind.per_cell + j) * P::lanes;
      const auto record = [&](int l) WEAKFORM_INLINED {
        return records_[share.kind] + Offset{table[l]} * kind.size;
      };
      if constexpr (kind.size == 1) {
        take(j, load_singles<scalar>(record));
      } else {
        WEAKFORM_UNROLL for (int first = share.offset / 4 * 4; first < share.offset + share.values;
                             first += 4) {
          Vector quad[4];
          Quads<scalar>::load(quad, [&](int l) WEAKFORM_INLINED { return record(l) + first; });
          WEAKFORM_UNROLL for (int c = 0; c < 4; ++c) {
            if (const int r = first + c - share.offset; r >= 0 && r < share.values)
              take(j * share.values + r, quad[c]);
          }
        }
      }
    };
    const int first = start / share.values, last = (start + N * Copies + share.values - 1) / share.values;
    if constexpr (N <= 10) {
      WEAKFORM_UNROLL for (int j = first; j < last; ++j) read_record(j);
    } else {
      for (int j = first; j < last; ++j) read_record(j);
    }
    for (int n = 0; layout.signs && n < N * Copies; ++n) {
      dofs[n % Copies][n / Copies] *= signs_of<layout.width>(
          arguments_.operand(K).restriction, side * layout.width + (start + n) / layout.block_size);
    }
  }

 private:
  const Arguments& arguments_;
  const BatchHead* head_;
  const Local* tables_;
  Offset first_;
  const scalar* records_[num_operands] = {};
};

}  // namespace weakform::kernel
