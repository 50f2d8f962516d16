// The plan of `patch` on the host. kernel/patch_contract.hpp says what a patch does with its tables.
#pragma once

#include <weakform/runtime/assembly/plan.hpp>
#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/kernel/patch_contract.hpp>

namespace weakform {

/// Memory for tables, handed out in order, so that they lie as they will be read.
class TableMemory {
 public:
  /// `expected` is roughly how many bytes will be asked for.
  explicit TableMemory(std::size_t expected = 0) : expected_(expected) {}

  template <class T>
  const T* keep(const std::vector<T>& values) {
    T* const kept = static_cast<T*>(take(values.size() * sizeof(T)));
    std::ranges::copy(values, kept);
    return kept;
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  void* take(std::size_t bytes);

  std::vector<Unset<std::byte>> blocks_;
  std::size_t expected_, used_ = 0, bytes_ = 0;
};

/// Some of what a patch adds to the rows that an earlier patch, their `owner`, was the first to reach.
struct ForeignRun {
  Index owner;
  /// Which additions, as 2 * part + transposed. A patch without slots has one list, of its visits to rows.
  int list;
  int first, count;
};

/// What `direct` adds to a row at one visit: so many blocks of `rows` by `columns`.
struct VisitShape {
  int blocks, rows, columns;
};

/// Patches run in their order, or else with the same result; see PatchShares. None depends on the number of
/// threads.
struct PatchPlan {
  /// In the order of the batches, with their spare lanes.
  ItemList items;
  std::vector<kernel::Patch> patches = {};
  /// For each patch, in the order in which it adds them.
  std::vector<std::vector<ForeignRun>> foreign = {};
  /// The values that no patch reaches.
  std::vector<kernel::Stretch> untouched = {};
  /// How many values a thread's workspace holds, and how many of the first must start as zeros.
  Offset workspace_values = 0, tensor_values = 0;
  VisitShape visit = {};
  std::vector<TableMemory> memory = {};
  Source source = {};

  [[nodiscard]] std::size_t table_bytes() const;
};

/// What a plan is made from. The coordinates are the first of the `operands`.
struct PatchProblem {
  const kernel::PatchShape& kernel;
  const Region& region;
  std::span<const Restriction* const> operands;
  TensorShape tensor;
};

/// Made once, and shared between kernels of one shape.
std::shared_ptr<const PatchPlan> patch_plan_for(const PatchProblem& problem);

}  // namespace weakform
