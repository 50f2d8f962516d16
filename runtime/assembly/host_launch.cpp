// The threads are the runtime's, and generated code is compiled without OpenMP. So a process holds one OpenMP
// runtime, whichever compiler made its kernels.
#include <omp.h>

#include <cstring>
#include <numeric>

#include <weakform/runtime/assembly/launch.hpp>
#include <weakform/runtime/assembly/patch_shares.hpp>

namespace weakform {
namespace {

/// The calling thread's own, which all launches share. So many of its first bytes are zeroed.
void* thread_workspace(std::size_t bytes, std::size_t zeroed) {
  thread_local Unset<std::byte> memory;
  if (memory.size() < bytes) memory = Unset<std::byte>(bytes);
  std::memset(memory.data(), 0, zeroed);
  return memory.data();
}

/// Every strategy but `patch`, and interpolation.
class LaunchOfRuns : public PlannedLaunch {
 public:
  LaunchOfRuns(const kernel::HostLoop& loop, const Work& work)
      : PlannedLaunch(work.plan(false)), loop_(loop) {}

  double run(kernel::Arguments& arguments, bool /*overwrite*/) override {
    arguments.items = plan().view(Memory::host);
    const std::vector<ItemRun>& runs = plan().runs;
#pragma omp parallel if (runs.size() > 1)
    {
      kernel::Task task{};
      task.workspace = thread_workspace(loop_.workspace_bytes, loop_.workspace_bytes);
      task.contended = plan().contended && omp_get_num_threads() > 1;
#pragma omp for schedule(dynamic)
      for (const ItemRun& items : runs) {
        task.begin = items.begin;
        task.end = items.end;
        loop_.run(arguments, task);
      }
    }
    return 0;
  }

 private:
  kernel::HostLoop loop_;
};

class LaunchOfPatches : public Launch {
 public:
  LaunchOfPatches(const kernel::HostLoop& loop, const Work& work)
      : loop_(loop),
        plan_(patch_plan_for({*loop.patches, *work.region, work.operands, work.tensor})),
        sums_(work.tensor.test ? 0 : plan_->patches.size()) {}

  [[nodiscard]] bool can_overwrite() const override { return true; }
  [[nodiscard]] const ItemList& items() const override { return plan_->items; }
  [[nodiscard]] std::size_t table_bytes() const override { return plan_->table_bytes(); }

  double run(kernel::Arguments& arguments, bool overwrite) override {
    arguments.items.cells = plan_->items.cells.read().data();
    share_among(omp_get_max_threads());
    const PatchShares& shares = *shares_;
    const std::size_t scalar = loop_.patches->scalar_bytes;
    auto* const values = static_cast<std::byte*>(arguments.tensor.values);
    const auto untouched = overwrite ? std::span(plan_->untouched) : std::span<const kernel::Stretch>();
#pragma omp parallel if (shares.size() > 1 || untouched.size() > 16)
    {
#pragma omp for schedule(static) nowait
      for (const kernel::Stretch& stretch : untouched)
        std::memset(values + stretch.position * scalar, 0, stretch.count * scalar);
      void* workspace = nullptr;
#pragma omp for schedule(dynamic)
      for (int share = 0; share < shares.size(); ++share) {
        if (!workspace)
          workspace = thread_workspace(plan_->workspace_values * scalar, plan_->tensor_values * scalar);
        kernel::Task task = shares.task(share, deferred_.data(), overwrite);
        task.workspace = workspace;
        task.sums = sums_.data();
        loop_.run(arguments, task);
      }
#pragma omp for schedule(dynamic) nowait
      for (int share = 0; share < shares.size() - 1; ++share)
        shares.take_in_deferred(share, deferred_.data(), values);
    }
    return std::accumulate(sums_.begin(), sums_.end(), 0.0);
  }

 private:
  /// Three shares for each thread even out their speeds. More would defer more.
  void share_among(int threads) {
    const auto count =
        static_cast<int>(std::min<std::size_t>(threads == 1 ? 1 : 3 * threads, plan_->patches.size()));
    if (shares_ && shares_->size() == count) return;
    shares_ = plan_->source.derived<PatchShares>(std::monostate(),
                                                 [&] { return PatchShares(*plan_, *loop_.patches, count); },
                                                 {{}, static_cast<std::uint64_t>(count)});
    deferred_ = Unset<std::byte>(shares_->deferred_bytes());
  }

  kernel::HostLoop loop_;
  std::shared_ptr<const PatchPlan> plan_;
  std::shared_ptr<const PatchShares> shares_;
  Unset<std::byte> deferred_;
  std::vector<double> sums_;
};

}  // namespace

std::unique_ptr<Launch> prepare_launch(const kernel::HostLoop& loop, const Work& work) {
  if (loop.patches) return std::make_unique<LaunchOfPatches>(loop, work);
  return std::make_unique<LaunchOfRuns>(loop, work);
}

}  // namespace weakform
