// How a patch on the host sums its terms into slots, and writes those to the global tensor.
#pragma once

#include <weakform/runtime/kernel/patch_gather.hpp>

namespace weakform::kernel {

/// A patch's sums for blocks of R by C.
template <class T, int R, int C>
class Slots {
  static constexpr int size = R * C, head = head_of(size);
  static constexpr int lanes = lanes_of<T>;

 public:
  WEAKFORM_KERNEL Slots(const SlotTables& tables, T* workspace)
      : tables_(tables), heads_(workspace + tables.buffer), tails_(heads_ + Offset{tables.count} * head) {
    // Otherwise GCC adds their start in the workspace again for each slot.
    __asm__("" : "+r"(heads_), "+r"(tails_));
  }

  WEAKFORM_KERNEL void clear() const {
    __builtin_memset(heads_, 0, sizeof(T) * tables_.count * (head + has_tail(size)));
  }

  /// Adds each lane's block to its slot.
  WEAKFORM_KERNEL void push(const LanesOf<T>* block, const Local* table) const {
    Offset slot[lanes];
    WEAKFORM_UNROLL for (int l = 0; l < lanes; ++l) slot[l] = table[l];
    constexpr int at_once = lanes == 8 && head % 8 == 0 ? 8 : 4;
    _Pragma("GCC unroll 4") for (int first = 0; first < head; first += at_once) {
      const auto to = [&](int l) WEAKFORM_INLINED { return heads_ + slot[l] * head + first; };
      if constexpr (at_once == 8) {
        Quads<T>::add_two(block + first, to);
      } else {
        Quads<T>::add(block + first, to);
      }
    }
    if constexpr (has_tail(size)) {
      const T* const last = reinterpret_cast<const T*>(block + size - 1);
      WEAKFORM_UNROLL for (int l = 0; l < lanes; ++l) tails_[slot[l]] += last[l];
    }
  }

  /// Sums each slot's list of terms in a register. Padding in the lists points to a zero.
  WEAKFORM_KERNEL void pull(const T* terms, Fetcher<unsigned> lines) const {
    const Local* at = tables_.sums;
    T* to = tails_;
    *to++ = 0;
    for (const PullGroup* group = tables_.groups; group < tables_.groups + tables_.num_groups; ++group) {
      const auto [length, count] = *group;
      for (int k = 0; k < count; ++k, to += slots_abreast) {
        lines();
        fetch_tables_after(at);
        T sums[slots_abreast];
        WEAKFORM_UNROLL for (T& sum : sums) sum = terms[*at++];
        for (int t = 1; t < length; ++t) {
          fetch_tables_after(at);
          WEAKFORM_UNROLL for (T& sum : sums) sum += terms[*at++];
        }
        WEAKFORM_UNROLL for (int l = 0; l < slots_abreast; ++l) to[l] = sums[l];
      }
    }
  }

  /// Stores or adds every block of the patch's fresh rows.
  template <bool Add, bool Mirrored>
  WEAKFORM_KERNEL void write_fresh(const Patch& patch, T* values) const {
    constexpr bool flagged = Mirrored && size > 1;
    const Local* source = patch.sources;
    for (const Stretch* stretch = patch.fresh; stretch < patch.fresh + patch.num_fresh; ++stretch) {
      const Offset count = stretch->count;
      T* const row = values + stretch->position;
      Offset k = 0;
      for (; size == 1 && k + 8 <= count; k += 8, source += 8) {
        fetch_tables_after(source);
        WEAKFORM_UNROLL for (int l = 0; l < 8; l += 2)
            put<Add>(row + k + l, tails_[source[l]], tails_[source[l + 1]]);
      }
      for (fetch_tables_after(source); k < count; ++k, ++source)
        write<Add, R, C>(row + k * C, count * C, flagged ? *source / 2 : *source, flagged ? *source % 2 : 0);
    }
  }

  /// Adds the blocks of other rows, or appends them to `deferred`.
  template <bool Transposed>
  WEAKFORM_KERNEL void write_additions(T* values, T*& deferred) const {
    constexpr int rows = Transposed ? C : R, columns = Transposed ? R : C;
    const Additions list = tables_.additions[Transposed ? 1 : 0];
    for (int k = 0; k < list.deferred; ++k, deferred += size)
      write<false, rows, columns>(deferred, columns, static_cast<Local>(list.entries[k]), Transposed);
    _Pragma("GCC unroll 2") for (int k = list.deferred; k < list.count; ++k) {
      fetch_tables_after(list.entries + k);
      const unsigned long long entry = list.entries[k];
      write<true, rows, columns>(values + (entry >> 16), rows > 1 ? list.strides[k] : 0,
                                 static_cast<Local>(entry), Transposed);
    }
  }

 private:
  /// Two at once, since stores are scarcer than loads.
  template <bool Add>
  WEAKFORM_KERNEL static void put(T* to, T first, T second) {
    using Two [[gnu::vector_size(2 * sizeof(T)), gnu::aligned(sizeof(T))]] = T;
    Two& pair = *reinterpret_cast<Two*>(to);
    pair = Add ? pair + Two{first, second} : Two{first, second};
  }

  template <bool Add, int Rows, int Columns>
  WEAKFORM_KERNEL void write(T* to, Offset stride, Offset slot, int transposed) const {
    const T* const block = heads_ + slot * head;
    const auto entry = [&](int r, int c) WEAKFORM_INLINED {
      // Transposing leaves the last value where it is.
      if (has_tail(size) && r == Rows - 1 && c == Columns - 1) return tails_[slot];
      return block[r * Columns + c + transposed * (c * Rows + r - r * Columns - c)];
    };
    _Pragma("GCC unroll 4") for (int r = 0; r < Rows; ++r, to += stride) {
      _Pragma("GCC unroll 4") for (int c = 0; c + 1 < Columns; c += 2)
          put<Add>(to + c, entry(r, c), entry(r, c + 1));
      if constexpr (Columns % 2 == 1)
        to[Columns - 1] = Add ? to[Columns - 1] + entry(r, Columns - 1) : entry(r, Columns - 1);
    }
  }

  const SlotTables& tables_;
  T* heads_;
  T* tails_;
};

}  // namespace weakform::kernel
