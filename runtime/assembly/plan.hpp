// The plans of all strategies but `patch`, which has patch_plan.hpp and device_patch_plan.hpp.
#pragma once

#include <optional>

#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {

/// The tensor that a plan fills. What a functional or a vector lacks is null.
struct TensorShape {
  const Restriction* test = nullptr;
  const Restriction* trial = nullptr;
  const Sparsity* sparsity = nullptr;

  [[nodiscard]] int block_values() const {
    return (test ? test->block_size : 1) * (trial ? trial->block_size : 1);
  }
  /// Where the values of a row of blocks start.
  [[nodiscard]] Offset start_of(Index row) const {
    return Offset{sparsity ? sparsity->row_starts.read()[row] : row} * block_values();
  }
  /// What the tensor's plans are derived from. A functional has nothing of its own.
  [[nodiscard]] const Source& source_or(const Source& otherwise) const {
    return sparsity ? sparsity->source : test ? test->numbering : otherwise;
  }
};

/// Longer rows are searched, whatever the strategy.
inline constexpr Index longest_row_in_table = 1 << 16;

/// A run of items that one thread of the host takes from the queue.
struct ItemRun {
  Offset begin, end;
};

/// The order in which a strategy visits a region, with its tables; see kernel::Items. It depends on no
/// coordinate or coefficient.
struct Plan {
  ItemList items;
  Array<unsigned short> local_rows = Array<unsigned short>();
  Array<Offset> slices = Array<Offset>();
  Array<unsigned char> offsets = Array<unsigned char>();
  int offset_bytes = 0;
  Array<Index> targets = Array<Index>();

  /// On the host. They do not depend on the number of threads.
  std::vector<ItemRun> runs = {};
  /// Whether runs may add to the same entry.
  bool contended = false;
  /// On a device, if that is not one for each item.
  std::optional<Offset> threads = {};

  [[nodiscard]] kernel::Items view(Memory where) const;
  [[nodiscard]] std::size_t table_bytes() const;
};

/// Made once, and shared between forms. A plan `for_threads` gives each item or row to a thread of its own,
/// as a device wants, and any other gives runs of them to the lanes of the host.
std::shared_ptr<const Plan> plan_for(const Region& region, const TensorShape& shape, bool for_threads,
                                     Strategy strategy);

/// Cuts `count` items into runs of `size`.
std::vector<ItemRun> even_runs(Offset count, Offset size);

/// For each row of blocks, its visits to the items, each numbered item * blocks of an item + local row.
Groups visits_of_rows(const ItemList& items, const Restriction& test);

Plan plan_rows_on_host(const ItemList& items, const Restriction& test);
Plan plan_rows_on_device(const ItemList& items, const Restriction& test);

}  // namespace weakform
