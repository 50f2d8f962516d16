// What one thread does with one item, with `real` = `scalar`. Plans are in their layout for devices.
#pragma once

#include <weakform/runtime/kernel/diagonal.hpp>

namespace weakform::kernel {

/// Collects one row of a tensor, or with `Rows` > 1 all of them, in the thread's own memory.
template <class T, int Rows, int Columns>
struct ThreadSink {
  static constexpr bool mirrors = false;
  T (&entries)[Rows][Columns];

  WEAKFORM_KERNEL void operator()(int i, int j, T value) const { entries[Rows > 1 ? i : 0][j] += value; }
};

/// One scalar row of the global tensor.
struct GlobalRow {
  /// Of its first value.
  Offset position;
  /// Of its row of blocks, in the pattern.
  Index start;
  int length;
};

template <class Kernel>
WEAKFORM_KERNEL GlobalRow global_row(const Tensor& tensor, Index block_row, int r) {
  using E = Extents<Kernel>;
  const Index start = E::rank == 2 ? load(tensor.row_starts + block_row) : block_row;
  const int length = E::rank == 2 ? load(tensor.row_starts + block_row + 1) - start : 1;
  return {(static_cast<Offset>(start) * E::R + r * length) * E::C, start, length};
}

/// An item as one thread sees it. A kernel gathers from it. `InPlace` says that it may write its operands.
template <class Kernel, bool InPlace = false>
struct Visit {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  using Factors = typename Kernel::template Factors<scalar>;
  const Arguments& arguments;
  const Items& items;
  Offset item;
  Index cells[2];

  WEAKFORM_KERNEL Visit(const Arguments& arguments, const Items& items, Offset item)
      : arguments(arguments),
        items(items),
        item(item),
        cells{cell_of<E::sides>(items, item, 0), cell_of<E::sides>(items, item, E::sides - 1)} {}
  WEAKFORM_KERNEL Visit(const Arguments& arguments, Offset item) : Visit(arguments, arguments.items, item) {}

  template <int K, int Copies, int N>
  WEAKFORM_KERNEL void gather(scalar (&dofs)[Copies][N], OperandNumber<K>, int start = 0,
                              int side = 0) const {
    constexpr Layout layout = Kernel::operands[K];
    const auto* const values = static_cast<const scalar*>(arguments.operand(K).values);
    const Restriction& from = arguments.operand(K).restriction;
    const Offset first_slot = from.first_slot(cells[side], layout.width);
    WEAKFORM_UNROLL for (int k = 0; k < N; ++k) {
      WEAKFORM_UNROLL for (int c = 0; c < Copies; ++c) {
        const Offset slot = first_slot + (start + k * Copies + c) / layout.block_size;
        const scalar* const value =
            values + Offset{from.block(slot)} * layout.block_size + c % layout.block_size;
        dofs[c][k] = InPlace && K > 0 ? *value : load(value);
        if (layout.signs) dofs[c][k] *= load(from.signs + slot);
      }
    }
  }

  /// The global number of the tensor's row of blocks i, and its sign.
  template <int Width = E::test_width>
  WEAKFORM_KERNEL Index row(int i) const {
    return arguments.tensor.test.block(arguments.tensor.test.template slot<Width>(cells, i));
  }
  template <int Width = E::test_width>
  WEAKFORM_KERNEL scalar row_sign(int i) const {
    return load(arguments.tensor.test.signs + arguments.tensor.test.template slot<Width>(cells, i));
  }

  WEAKFORM_KERNEL Stored<scalar> stored() const {
    const Offset place = items.places ? load(items.places + item) : item;
    return {static_cast<const scalar*>(arguments.stored) +
            place / slice_rows * slice_rows * Kernel::signature.stored + place % slice_rows};
  }

  WEAKFORM_KERNEL Position at(int pass) const { return {E::on_facets ? items.sides[item] : Sides{}, pass}; }

  WEAKFORM_KERNEL void prepare(int pass, Factors& D) const {
    typename Kernel::template Dofs<scalar> cell;
    Kernel::gather(*this, cell);
    Kernel::prepare(cell, arguments.constants, at(pass), D);
  }

  template <class Sink>
  WEAKFORM_KERNEL void compute(Range rows, Sink sink, Range passes = {0, E::passes}) const {
    // Gathering again for each pass is cheap, and frees the registers while the rows are computed.
    WEAKFORM_ROLLED for (int pass = passes.first; pass < passes.last; ++pass) {
      Factors D;
      prepare(pass, D);
      Kernel::rows(D, at(pass), rows, sink);
    }
  }

  /// Turns an entry for the cell's own basis functions into that for the global ones.
  WEAKFORM_KERNEL scalar with_signs(int i, int j, scalar value) const {
    const Restriction& trial = arguments.tensor.trial;
    if constexpr (E::test_signs) value *= row_sign(i / E::R);
    if constexpr (E::trial_signs)
      value *= load(trial.signs + trial.template slot<E::trial_width>(cells, j / E::C));
    return value;
  }

  /// Calls `use` with a function from an entry's column to its place in its global row. `table_row` is the
  /// row of blocks that it has in the item's table, which holds each offset of all items together, so that a
  /// warp reads it in one piece.
  template <class Use>
  WEAKFORM_KERNEL void with_places(const GlobalRow& row, int table_row, Use use) const {
    const auto from = [&](const auto* table) {
      const auto* const own = table + table_row * E::block_columns * items.count + item;
      use([&](int j) { return load(own + j / E::C * items.count) * E::C + j % E::C; });
    };
    if constexpr (E::rank < 2) {
      use([](int) { return 0; });
    } else if (items.offset_bytes == 1) {
      from(static_cast<const unsigned char*>(items.offsets));
    } else if (items.offset_bytes == 2) {
      from(static_cast<const unsigned short*>(items.offsets));
    } else {
      const Tensor& tensor = arguments.tensor;
      use([&](int j) {
        const Index column = tensor.trial.block(tensor.trial.template slot<E::trial_width>(cells, j / E::C));
        return search(tensor.columns + row.start, row.length, column) * E::C + j % E::C;
      });
    }
  }

  /// Calls `add(place in the global row, value)` for each entry of scalar row i.
  template <class Add>
  WEAKFORM_KERNEL void place_row(int i, const scalar (&entries)[E::columns], const GlobalRow& row,
                                 int table_row, Add add) const {
    with_places(row, table_row, [&](auto place) {
      if constexpr (E::columns <= longest_row_in_registers) {
        WEAKFORM_UNROLL for (int j = 0; j < E::columns; ++j) add(place(j), with_signs(i, j, entries[j]));
      } else {
        WEAKFORM_ROLLED for (int j = 0; j < E::columns; ++j) add(place(j), with_signs(i, j, entries[j]));
      }
    });
  }

  /// Adds scalar row i to the global tensor, with `AtomicAdd{}(address, value)`.
  template <class AtomicAdd>
  WEAKFORM_KERNEL void add_atomically(int i, const scalar (&entries)[E::columns]) const {
    const GlobalRow global = global_row<Kernel>(arguments.tensor, row(i / E::R), i % E::R);
    scalar* const values = static_cast<scalar*>(arguments.tensor.values) + global.position;
    place_row(i, entries, global, i / E::R, [&](int k, scalar entry) {
      if (entry != 0) AtomicAdd{}(values + k, entry);
    });
  }
};

/// A thread keeps a tensor of up to this many entries in registers.
inline constexpr int largest_tensor_in_registers = 36;

/// `search` and `lookup`, for one item. A larger tensor lies in the thread's own memory.
template <class Kernel, class AtomicAdd>
WEAKFORM_KERNEL void add_item(const Arguments& arguments, Offset item) {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  constexpr int at_once = E::rows * E::columns <= 1024 ? E::rows : 1;
  const Visit<Kernel> visit(arguments, item);
  WEAKFORM_ROLLED for (int first = 0; first < E::rows; first += at_once) {
    scalar entries[at_once][E::columns] = {};
    visit.compute({first, first + at_once}, ThreadSink<scalar, at_once, E::columns>{entries});
    if constexpr (E::rows * E::columns <= largest_tensor_in_registers) {
      WEAKFORM_UNROLL for (int i = 0; i < at_once; ++i)
          visit.template add_atomically<AtomicAdd>(i, entries[i]);
    } else {
      WEAKFORM_ROLLED for (int i = 0; i < at_once; ++i)
          visit.template add_atomically<AtomicAdd>(first + i, entries[i]);
    }
  }
}

/// `rowwise`, for scalar row r of a row of blocks, which nothing else writes. The items of a slice of rows
/// are interleaved, and the shorter rows are padded with cell -1.
template <class Kernel>
WEAKFORM_KERNEL void add_row(const Arguments& arguments, Index block_row, int r) {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  const Items& items = arguments.items;
  const GlobalRow row = global_row<Kernel>(arguments.tensor, block_row, r);
  scalar* const values = static_cast<scalar*>(arguments.tensor.values) + row.position;
  const Offset end = load(items.slices + block_row / slice_rows + 1);
  for (Offset item = load(items.slices + block_row / slice_rows) + block_row % slice_rows; item < end;
       item += slice_rows) {
    const Visit<Kernel> visit(arguments, item);
    if (visit.cells[0] < 0) break;
    const int i = load(items.local_rows + item) * E::R + r;
    // Where the registers cannot hold the row while many factors are prepared, it is added after each pass.
    constexpr int at_once =
        sizeof(typename Visit<Kernel>::Factors) / sizeof(double) + E::columns > 64 ? 1 : E::passes;
    WEAKFORM_ROLLED for (int pass = 0; pass < E::passes; pass += at_once) {
      scalar entries[1][E::columns] = {};
      visit.compute({i, i + 1}, ThreadSink<scalar, 1, E::columns>{entries}, {pass, pass + at_once});
      visit.place_row(i, entries[0], row, 0, [&](int k, scalar entry) { values[k] += entry; });
    }
  }
}

/// An item's share of a functional.
template <class Kernel>
WEAKFORM_KERNEL double integral_over(const Arguments& arguments, Offset item) {
  double sum[1][1] = {};
  Visit<Kernel>(arguments, item).compute({0, 1}, ThreadSink<double, 1, 1>{sum});
  return sum[0][0];
}

template <class T, int Count>
WEAKFORM_KERNEL void store_factors(const Arguments& arguments, Offset item,
                                   const double (&factors)[Count][1]) {
  const Storing& how = arguments.storing;
  T* const to = static_cast<T*>(arguments.tensor.values) + how.first(item, Count);
  for (int i = 0; i < Count; ++i) to[i * how.tile] = static_cast<T>(how.scale * factors[i][0]);
}

/// Stores the dofs that a kernel computes on one cell where the plan wants them, or else its factors.
template <class Kernel>
WEAKFORM_KERNEL void interpolate_on(const Arguments& arguments, Offset item) {
  constexpr int count = Kernel::signature.stores ? Extents<Kernel>::test_width : Extents<Kernel>::rows;
  double dofs[count][1] = {};
  Visit<Kernel, !Kernel::signature.stores>(arguments, item)
      .compute({0, count}, ThreadSink<double, count, 1>{dofs});
  if constexpr (Kernel::signature.stores) {
    arguments.storing.single ? store_factors<float>(arguments, item, dofs)
                             : store_factors<double>(arguments, item, dofs);
  } else {
    const signed char* signs = arguments.tensor.test.signs;
    for (int i = 0; i < count; ++i) {
      const Index target = load(arguments.items.targets + item * count + i);
      if (target >= 0)
        static_cast<double*>(arguments.tensor.values)[target] =
            signs ? signs[item * count + i] * dofs[i][0] : dofs[i][0];
    }
  }
}

}  // namespace weakform::kernel
