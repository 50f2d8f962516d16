// The plans of `patch` on a GPU. kernel/device_patch_contract.hpp says what a block does with its tables.
#pragma once

#include <weakform/runtime/assembly/plan.hpp>
#include <weakform/runtime/kernel/device_patch_contract.hpp>

namespace weakform {

struct DevicePatchPlan {
  Array<kernel::DevicePatch> patches;
  /// Those of one patch after another.
  ItemList members;
  Array<unsigned char> tables;
  /// The most that any patch needs.
  std::size_t shared_bytes;
  /// Whether every row is in a patch.
  bool covers_rows;

  [[nodiscard]] std::size_t table_bytes() const;
};

/// For a matrix. A patch takes up to `shared_bytes`, or more if one visit needs that.
std::shared_ptr<const DevicePatchPlan> device_patch_plan_for(const Region& region, const TensorShape& shape,
                                                             const kernel::DevicePatchShape& kernel,
                                                             std::size_t shared_bytes);

/// For a vector; see kernel::SumVisits.
struct RowSumPlan {
  Array<Index> starts, visits;
};

std::shared_ptr<const RowSumPlan> row_sum_plan_for(const Region& region, const Restriction& test);

}  // namespace weakform
