#pragma once

#include <weakform/runtime/assembly/device_patch_plan.hpp>
#include <weakform/runtime/assembly/launch.hpp>

namespace weakform {

/// `patch` for a matrix on a GPU. WEAKFORM_PATCH_KB and WEAKFORM_PATCH_THREADS set the size of a block.
class DevicePatchLaunch : public Launch {
 public:
  DevicePatchLaunch(DeviceLoop loop, const Work& work);

  double run(kernel::Arguments& arguments, bool overwrite) override;
  [[nodiscard]] bool can_overwrite() const override { return plan_->covers_rows; }
  [[nodiscard]] const ItemList& items() const override { return plan_->members; }
  [[nodiscard]] std::size_t table_bytes() const override { return plan_->table_bytes(); }

  [[nodiscard]] const kernel::DevicePatchShape& shape() const { return shape_; }
  [[nodiscard]] const DevicePatchPlan& plan() const { return *plan_; }
  [[nodiscard]] const device::Grid& grid() const { return grid_; }

 private:
  DeviceLoop loop_;
  kernel::DevicePatchShape shape_;
  std::shared_ptr<const DevicePatchPlan> plan_;
  device::Grid grid_;
};

}  // namespace weakform
