#include <weakform/runtime/assembly/launch.hpp>

namespace weakform {
namespace {

/// Enough to fill any device. It is fixed, so that a functional is summed in the same order on all of them.
constexpr std::size_t functional_blocks = 1024;

kernel::Patches view_of(const DevicePatches& patches, bool overwrite) {
  constexpr Memory where = Memory::device;
  return {.row_starts = patches.row_starts.read(where).data(),
          .member_starts = patches.member_starts.read(where).data(),
          .members = Plan{patches.members}.view(where),
          .rows = patches.rows.read(where).data(),
          .member_of = patches.member_of.read(where).data(),
          .shared_values = patches.shared_values,
          .overwrite = overwrite};
}

class CudaLaunch : public PlannedLaunch {
 public:
  CudaLaunch(DeviceLoop loop, const Work& work)
      : PlannedLaunch(work.plan(true)),
        loop_(std::move(loop)),
        is_functional_(work.region && !work.tensor.test),
        grid_(grid_for(plan().threads.value_or(plan().items.count))) {
    if (const auto& patches = plan().patches)
      grid_ = {patches->row_starts.size() - 1, kernel::block_threads,
               patches->shared_values * sizeof(double)};
    if (is_functional_) grid_.blocks = std::min(grid_.blocks, functional_blocks);
  }

  [[nodiscard]] bool can_overwrite() const override { return plan().patches.has_value(); }

  double run(kernel::Arguments& arguments, bool overwrite) override {
    arguments.items = plan().view(Memory::device);
    if (plan().patches) arguments.patches = view_of(*plan().patches, overwrite);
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

std::unique_ptr<Launch> prepare_launch(const DeviceLoop& loop, const Work& work) {
  return std::make_unique<CudaLaunch>(loop, work);
}

}  // namespace weakform
