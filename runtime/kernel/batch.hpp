#pragma once

#include <weakform/runtime/kernel/element.hpp>
#include <weakform/runtime/kernel/lanes.hpp>

namespace weakform::kernel {

/// As many items as there are lanes, which all use the same tables. A kernel on a CPU gathers from it.
template <class Kernel>
struct Batch {
  const Arguments* arguments;
  Offset first;
  /// Spare lanes repeat the first item, and their results are dropped.
  int count;
  Index cells[lanes][2];
  Sides sides;

  /// The global number of the tensors' row of blocks i, and its sign.
  template <int Width>
  WEAKFORM_KERNEL Lanes row(int i) const {
    const Restriction& test = arguments->tensor.test;
    return each_lane([&](int l) { return test.block(test.slot<Width>(cells[l], i)); });
  }
  template <int Width>
  WEAKFORM_KERNEL Lanes row_sign(int i) const {
    const Restriction& test = arguments->tensor.test;
    return each_lane([&](int l) { return test.signs[test.slot<Width>(cells[l], i)]; });
  }

  /// Sets dofs[c][k] to copy c of basis function k, of the field that starts at the cell's dof `start`.
  template <int K, int Copies, int N>
  WEAKFORM_KERNEL void gather(Lanes (&dofs)[Copies][N], OperandNumber<K>, int start = 0, int side = 0) const {
    constexpr Layout layout = Kernel::operands[K];
    constexpr int run = layout.block_size;
    const auto* const values = static_cast<const double*>(arguments->operand(K).values);
    const Restriction from = arguments->operand(K).restriction;
    Offset first_slot[lanes];
    WEAKFORM_UNROLL for (int l = 0; l < lanes; ++l) first_slot[l] =
        from.first_slot(cells[l][side], layout.width);
    const auto gather_node = [&](int k) __attribute__((always_inline)) {
      WEAKFORM_UNROLL for (int c = 0; c < Copies; c += run) {
        const int slot = (start + k * Copies + c) / run;
        const double* block[lanes];
        WEAKFORM_UNROLL for (int l = 0; l < lanes; ++l) block[l] =
            values + static_cast<Offset>(from.block(first_slot[l] + slot)) * run;
        WEAKFORM_UNROLL for (int r = 0; r + 1 < run; r += 2)
            load_pairs(block, r, dofs[c + r][k], dofs[c + r + 1][k]);
        if (run % 2 == 1)
          dofs[c + run - 1][k] = load_singles<double>([&](int l) { return block[l] + run - 1; });
        if (!layout.signs) continue;
        const Lanes sign = each_lane([&](int l) { return from.signs[first_slot[l] + slot]; });
        WEAKFORM_UNROLL for (int r = 0; r < run; ++r) dofs[c + r][k] *= sign;
      }
    };
    if constexpr (N <= 4 || N * Copies <= 20) {
      WEAKFORM_UNROLL for (int k = 0; k < N; ++k) gather_node(k);
    } else {
      for (int k = 0; k < N; ++k) gather_node(k);
    }
  }
};

/// Sets the batch that starts at item `first`. With `OneRow`, its items also compute the same row.
template <class Kernel, bool OneRow>
WEAKFORM_KERNEL void start_batch(Batch<Kernel>& batch, const Arguments& arguments, Offset first, Offset end) {
  using E = Extents<Kernel>;
  const Items& items = arguments.items;
  int count = end - first < lanes ? static_cast<int>(end - first) : lanes;
  for (int l = 1; (E::on_facets || OneRow) && l < count; ++l) {
    if (E::on_facets && items.sides[first + l] != items.sides[first]) count = l;
    if (OneRow && items.local_rows[first + l] != items.local_rows[first]) count = l;
  }
  batch.arguments = &arguments;
  batch.first = first;
  batch.count = count;
  if constexpr (E::on_facets) batch.sides = items.sides[first];
  WEAKFORM_UNROLL for (int l = 0; l < lanes; ++l) {
    const Offset item = first + (count == lanes || l < count ? l : 0);
    for (int side = 0; side < E::sides; ++side) batch.cells[l][side] = cell_of<E::sides>(items, item, side);
  }
}

}  // namespace weakform::kernel
