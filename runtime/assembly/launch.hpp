// A kernel with its plan, ready to run. Each back end implements this in a file of its own.
#pragma once

#include <weakform/runtime/assembly/kernel_code.hpp>
#include <weakform/runtime/assembly/plan.hpp>

namespace weakform {

class Launch {
 public:
  virtual ~Launch() = default;

  /// Completes the arguments from the plan, and runs. Returns the value of a functional.
  virtual double run(kernel::Arguments& arguments, bool overwrite) = 0;
  /// Whether a run can `overwrite` the whole tensor, which then need not be zeroed first.
  [[nodiscard]] virtual bool can_overwrite() const { return false; }
  /// In the order of their places among stored factors.
  [[nodiscard]] virtual const ItemList& items() const = 0;
  /// How much of its plan a run reads.
  [[nodiscard]] virtual std::size_t table_bytes() const = 0;
};

/// What a kernel is to do: sum over a region into a tensor, or else interpolate by a plan.
struct Work {
  /// The coordinates come first.
  std::vector<const Restriction*> operands = {};
  const Region* region = nullptr;
  TensorShape tensor = {};
  Strategy strategy = Strategy::rowwise;
  std::shared_ptr<const Plan> interpolation = {};

  [[nodiscard]] std::shared_ptr<const Plan> plan(bool for_threads) const {
    return interpolation ? interpolation : plan_for(*region, tensor, for_threads, strategy);
  }
};

std::unique_ptr<Launch> prepare_launch(const kernel::HostLoop& loop, const Work& work);
std::unique_ptr<Launch> prepare_launch(const DeviceLoop& loop, const Work& work);
std::unique_ptr<Launch> prepare_launch(const kernel::KokkosLoop* loop, const Work& work);

inline std::unique_ptr<Launch> prepare_launch(const Loop& loop, const Work& work) {
  return std::visit([&](const auto& held) { return prepare_launch(held, work); }, loop);
}

/// A launch whose plan is a Plan.
class PlannedLaunch : public Launch {
 public:
  explicit PlannedLaunch(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {}

  [[nodiscard]] const ItemList& items() const override { return plan_->items; }
  [[nodiscard]] std::size_t table_bytes() const override { return plan_->table_bytes(); }

 protected:
  [[nodiscard]] const Plan& plan() const { return *plan_; }

 private:
  std::shared_ptr<const Plan> plan_;
};

}  // namespace weakform
