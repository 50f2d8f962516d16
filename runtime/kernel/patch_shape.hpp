// How a kernel runs in a patch on the host. All of it follows from the kernel's signature, at compile time.
#pragma once

#include <weakform/runtime/kernel/element.hpp>
#include <weakform/runtime/kernel/lanes.hpp>
#include <weakform/runtime/kernel/patch_contract.hpp>

namespace weakform::kernel {

/// Beyond these, a cell shares too few of its entries with its patch to repay the tables of their slots.
inline constexpr int most_pulled_terms = 150;
inline constexpr int most_pushed_values = 1200;

/// All of a cell's dofs as nodes. A cell that has its dofs to itself is one node.
constexpr Nodes nodes_of(Layout layout) {
  return layout.consecutive ? Nodes{0, 1, layout.width * layout.block_size}
                            : Nodes{0, layout.width, layout.block_size};
}

constexpr bool on_same_entities(Layout a, Layout b) {
  return a.width == b.width && a.entities == b.entities && a.consecutive == b.consecutive;
}

/// Where the operands lie in a patch's records.
template <class Kernel>
struct Records {
  static constexpr int num_operands = sizeof(Kernel::operands) / sizeof(Layout);

  RecordShare shares[num_operands] = {};
  RecordKind kinds[num_operands] = {};
  int num_kinds = 0;
  /// Where each kind's table starts among those of a batch, and where the last ends, in vectors.
  int table_starts[num_operands + 1] = {};
  int slots_like = -1;

  constexpr Records() {
    for (int k = 0; k < num_operands; ++k) {
      const Layout layout = Kernel::operands[k];
      shares[k].kind = -1;
      if (layout.width == 0) continue;
      int alike = 0;
      while (!on_same_entities(Kernel::operands[alike], layout)) ++alike;
      const int kind = alike < k ? shares[alike].kind : num_kinds++;
      shares[k] = {kind, kinds[kind].size, nodes_of(layout).size};
      kinds[kind] = {nodes_of(layout).count, kinds[kind].size + shares[k].values};
      if (Kernel::signature.rank == 1 && on_same_entities(layout, Kernel::signature.test)) slots_like = kind;
    }
    for (int kind = 0; kind < num_kinds; ++kind) {
      if (kinds[kind].size > 1) kinds[kind].size = (kinds[kind].size + 3) / 4 * 4;
      table_starts[kind + 1] = table_starts[kind] + Extents<Kernel>::sides * kinds[kind].per_cell;
    }
  }
};

/// The blocks of the local tensor that can be other than zero, and of a mirrored pair only one.
template <class Kernel>
struct Terms {
  using E = Extents<Kernel>;

  /// Calls `visit` with each pair of fields that has terms of its own.
  template <class Visit>
  static constexpr void each_pair(Visit visit) {
    if constexpr (E::rank == 2 && requires { Kernel::pairs; }) {
      for (const FieldPair& pair : Kernel::pairs)
        if (!E::symmetric || pair.test.first <= pair.trial.first) visit(pair);
    } else {
      visit(FieldPair{nodes_of(Kernel::signature.test), nodes_of(Kernel::signature.trial)});
    }
  }

  static constexpr int columns_of(const FieldPair& pair) {
    return (E::rank == 2 ? E::sides : 1) * pair.trial.count;
  }
  static constexpr bool is_triangle(const FieldPair& pair) {
    return E::symmetric && pair.test.first == pair.trial.first;
  }
  static constexpr int terms_of(const FieldPair& pair) {
    const int rows = E::sides * pair.test.count;
    return is_triangle(pair) ? rows * (rows + 1) / 2 : rows * columns_of(pair);
  }

  struct Totals {
    int pairs = 0;
    Offset terms = 0, values = 0;
  };
  static constexpr Totals totals = [] {
    Totals sums;
    each_pair([&](const FieldPair& pair) {
      ++sums.pairs;
      sums.terms += terms_of(pair);
      sums.values += Offset{terms_of(pair)} * pair.test.size * pair.trial.size;
    });
    return sums;
  }();
  static constexpr bool scalar_blocks = totals.terms == totals.values;

  static constexpr Summing summing =
      E::rank == 0    ? Summing::total
      : E::rank == 1  ? Summing::push
      : scalar_blocks ? (totals.terms <= most_pulled_terms ? Summing::pull : Summing::direct)
      : totals.values <= most_pushed_values ? Summing::push
                                            : Summing::direct;
  static constexpr bool has_slots = summing == Summing::pull || summing == Summing::push;
  static constexpr bool by_fields =
      has_slots && !scalar_blocks && E::rank == 2 && requires { Kernel::pairs; };
  static constexpr int num_parts = !has_slots ? 0 : scalar_blocks ? 1 : totals.pairs;
  /// Without slots, the tensor is not packed.
  static constexpr int values = has_slots ? static_cast<int>(totals.values) : E::rows * E::columns;

  Part parts[num_parts + 1] = {};
  Term terms[has_slots ? totals.terms : 1] = {};

  constexpr Terms() {
    int part = 0, term = 0, value = 0;
    const auto add = [&](const FieldPair& pair) {
      const auto dof = [](const Nodes& nodes, int k, int per_side) {
        return k / nodes.count * per_side + nodes.first + k % nodes.count * nodes.size;
      };
      // The block of a vector lies in a row.
      if (parts[part].terms == 0)
        parts[part] = {E::rank == 2 ? pair.test.size : 1, E::rank == 2 ? pair.trial.size : pair.test.size,
                       term, 0, value};
      for (int i = 0; i < E::sides * pair.test.count; ++i)
        for (int j = is_triangle(pair) ? i : 0; j < columns_of(pair); ++j)
          terms[term++] = {dof(pair.test, i, E::rows / E::sides), dof(pair.trial, j, E::columns / E::sides)};
      parts[part].terms += terms_of(pair);
      value += terms_of(pair) * parts[part].block_values();
      if (!scalar_blocks) ++part;
    };
    if (has_slots) each_pair(add);
  }
};

/// Where each entry of a matrix's local tensor is among the values of its terms.
template <class Kernel>
struct Packing {
  using E = Extents<Kernel>;
  Local place[E::rows][E::columns] = {};

  constexpr explicit Packing(const Terms<Kernel>& all) {
    // Transposes first, so that a block on the diagonal keeps its own places.
    for (int transposed = E::symmetric ? 1 : 0; transposed >= 0; --transposed) {
      for (const Part& part : all.parts) {
        for (int v = 0; v < part.terms * part.block_values(); ++v) {
          const Term term = all.terms[part.first_term + v / part.block_values()];
          const int i = term.row + v / part.columns % part.rows, j = term.column + v % part.columns;
          (transposed == 1 ? place[j][i] : place[i][j]) = static_cast<Local>(part.first_value + v);
        }
      }
    }
  }
};

template <class Kernel>
struct Packed {
  static constexpr Packing<Kernel> packing{Terms<Kernel>()};
};

template <class Kernel>
struct InPatch {
  using scalar = typename Kernel::scalar;
  using Vector = LanesOf<scalar>;
  using T = Terms<Kernel>;
  static constexpr int lanes = lanes_of<scalar>;
  static constexpr Records<Kernel> records{};
  static constexpr T terms{};
  /// A small kernel is one long chain of dependent operations, and the processor overlaps only those of
  /// batches that follow each other closely.
  static constexpr int batches_at_once = T::values * sizeof(Vector) > 4096   ? 1
                                         : T::values * sizeof(Vector) > 1024 ? 2
                                                                             : 8;

  static constexpr PatchShape shape{.lanes = lanes,
                                    .scalar_bytes = sizeof(scalar),
                                    .summing = T::summing,
                                    .mirrored = Extents<Kernel>::symmetric,
                                    .by_fields = T::by_fields,
                                    .batch_values = T::values * lanes,
                                    .batches_at_once = batches_at_once,
                                    .num_kinds = records.num_kinds,
                                    .kinds = records.kinds,
                                    .shares = records.shares,
                                    .slots_like = records.slots_like,
                                    .num_parts = T::num_parts,
                                    .parts = terms.parts,
                                    .terms = terms.terms};
};

}  // namespace weakform::kernel
