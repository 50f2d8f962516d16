#include <weakform/runtime/assembly/cuda_launch.hpp>

#include <charconv>
#include <cstring>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// Enough to fill any device. It is fixed, so that a functional is summed in the same order on all of them.
constexpr std::size_t functional_blocks = 1024;

kernel::DevicePatchShape ask_for_shape(const DeviceLoop& loop) {
  thread_local Array<kernel::DevicePatchShape> answer(1);
  loop.module.launch(loop.name + "_shape", {1, 1}, answer.overwrite(Memory::device).data());
  return answer.read()[0];
}

std::optional<int> whole_setting(const char* name, int multiple) {
  const char* const text = std::getenv(name);
  if (!text || !*text) return std::nullopt;
  int value = 0;
  const auto [end, problem] = std::from_chars(text, text + std::strlen(text), value);
  if (problem == std::errc() && !*end && value > 0 && value % multiple == 0) return value;
  throw BackendError(name, " is `", text, "`. Set it to a positive multiple of ", multiple,
                     ", or leave it unset.");
}

/// Two blocks share a multiprocessor, so that one can compute while the other waits for memory.
std::size_t shared_bytes_of_patch() {
  constexpr std::size_t kept_by_driver = 1024;
  const std::size_t most = device::properties().shared_bytes_per_block;
  const std::optional<int> kilobytes = whole_setting("WEAKFORM_PATCH_KB", 1);
  return kilobytes ? std::min<std::size_t>(*kilobytes * std::size_t{1024}, most)
                   : (most - kept_by_driver) / 2;
}

/// `patch` for a vector, in two steps: each item computes its own, and then each entry sums its share of
/// those.
class DeviceVectorLaunch : public Launch {
 public:
  DeviceVectorLaunch(DeviceLoop loop, const Work& work)
      : loop_(std::move(loop)),
        items_(work.region->items),
        plan_(row_sum_plan_for(*work.region, *work.tensor.test)),
        block_size_(work.tensor.test->block_size),
        scalar_bytes_(ask_for_shape(loop_).scalar_bytes) {}

  [[nodiscard]] bool can_overwrite() const override { return true; }
  [[nodiscard]] const ItemList& items() const override { return items_; }
  [[nodiscard]] std::size_t table_bytes() const override {
    return items_.bytes() + (plan_->starts.size() + plan_->visits.size()) * sizeof(Index) +
           2 * bytes_of_items();
  }

  double run(kernel::Arguments& arguments, bool overwrite) override {
    constexpr Memory where = Memory::device;
    // Launches run in order, so all can use the same room.
    thread_local Array<std::byte> of_items;
    if (of_items.size() < bytes_of_items()) of_items = Array<std::byte>(bytes_of_items());
    void* const values = std::exchange(arguments.tensor.values, of_items.overwrite(where).data());
    arguments.items = items_.view(where);
    loop_.module.launch(loop_.name, grid_for(items_.count), arguments);
    Executor(loop_.module)
        .for_each(kernel::SumVisits{(std::ssize(plan_->starts) - 1) * block_size_, block_size_,
                                    scalar_bytes_ == sizeof(float), overwrite,
                                    plan_->starts.read(where).data(), plan_->visits.read(where).data(),
                                    arguments.tensor.values, values});
    return 0;
  }

 private:
  [[nodiscard]] std::size_t bytes_of_items() const {
    return plan_->visits.size() * block_size_ * scalar_bytes_;
  }

  DeviceLoop loop_;
  ItemList items_;
  std::shared_ptr<const RowSumPlan> plan_;
  int block_size_, scalar_bytes_;
};

/// Every strategy but `patch`; and functionals and interpolation.
class CudaLaunch : public PlannedLaunch {
 public:
  CudaLaunch(DeviceLoop loop, const Work& work)
      : PlannedLaunch(work.plan(true)),
        loop_(std::move(loop)),
        is_functional_(work.region && !work.tensor.test),
        grid_(grid_for(plan().threads.value_or(plan().items.count))) {
    if (is_functional_) grid_.blocks = std::min(grid_.blocks, functional_blocks);
  }

  double run(kernel::Arguments& arguments, bool /*overwrite*/) override {
    arguments.items = plan().view(Memory::device);
    if (is_functional_) return sum(arguments);
    loop_.module.launch(loop_.name, grid_, arguments);
    return 0;
  }

 private:
  double sum(kernel::Arguments& arguments) const {
    thread_local Array<double> shares(functional_blocks), total(1);
    double* const of_blocks = shares.overwrite(Memory::device).data();
    arguments.tensor.values = of_blocks;
    loop_.module.launch(loop_.name, grid_, arguments);
    loop_.module.launch(
        "weakform_total", grid_for(1),
        kernel::Total{static_cast<Offset>(grid_.blocks), of_blocks, total.overwrite(Memory::device).data()});
    return total.read()[0];
  }

  DeviceLoop loop_;
  bool is_functional_;
  device::Grid grid_;
};

}  // namespace

DevicePatchLaunch::DevicePatchLaunch(DeviceLoop loop, const Work& work)
    : loop_(std::move(loop)),
      shape_(ask_for_shape(loop_)),
      plan_(device_patch_plan_for(*work.region, work.tensor, shape_, shared_bytes_of_patch())),
      grid_{
          plan_->patches.size(),
          std::min(whole_setting("WEAKFORM_PATCH_THREADS", kernel::slice_rows).value_or(shape_.most_threads),
                   shape_.most_threads),
          plan_->shared_bytes} {}

double DevicePatchLaunch::run(kernel::Arguments& arguments, bool overwrite) {
  constexpr Memory where = Memory::device;
  arguments.items = plan_->members.view(where);
  arguments.patches = {plan_->patches.read(where).data(), plan_->tables.read(where).data(), overwrite};
  loop_.module.launch(loop_.name, grid_, arguments);
  return 0;
}

std::unique_ptr<Launch> prepare_launch(const DeviceLoop& loop, const Work& work) {
  if (work.strategy != Strategy::patch || !work.tensor.test) return std::make_unique<CudaLaunch>(loop, work);
  if (work.tensor.sparsity) return std::make_unique<DevicePatchLaunch>(loop, work);
  return std::make_unique<DeviceVectorLaunch>(loop, work);
}

}  // namespace weakform
