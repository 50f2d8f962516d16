#pragma once

#include <variant>

#include <weakform/runtime/device/device.hpp>
#include <weakform/runtime/kernel/kokkos_contract.hpp>

namespace weakform {

/// Enough blocks for a thread each.
inline device::Grid grid_for(Offset threads) {
  return {static_cast<std::size_t>((threads + kernel::block_threads - 1) / kernel::block_threads),
          kernel::block_threads};
}

/// Where the small steps around a form's kernels run, such as fixing dofs or adding vectors. By default that
/// is on the host's threads.
class Executor {
 public:
  Executor() = default;
  /// On the device. Every module holds the entry points of all steps.
  explicit Executor(device::Module module) : where_(std::move(module)) {}
  explicit Executor(const kernel::KokkosLoop& loop) : where_(&loop) {}

  /// Whose copy of an array the steps work on.
  [[nodiscard]] Memory memory() const {
    const auto* const loop = std::get_if<const kernel::KokkosLoop*>(&where_);
    return loop ? (*loop)->memory : module() ? Memory::device : Memory::host;
  }
  /// Null unless it launches CUDA kernels.
  [[nodiscard]] const device::Module* module() const { return std::get_if<device::Module>(&where_); }
  /// Itself if it can run every step, and otherwise the host.
  [[nodiscard]] Executor for_any_step() const { return module() ? *this : Executor(); }

  /// Calls `step(k)` for each k below `step.count`, in any order. A device does so in the background.
  template <class Step>
  void for_each(const Step& step) const {
    constexpr Offset worth_threads = 1 << 14;
    if (module()) return module()->launch(Step::entry_point, grid_for(step.count), step);
    if constexpr (requires(const kernel::KokkosLoop& loop) { loop.for_each(step); }) {
      if (const auto* const loop = std::get_if<const kernel::KokkosLoop*>(&where_))
        return (*loop)->for_each(step);
    }
#pragma omp parallel for schedule(static) firstprivate(step) if (step.count > worth_threads)
    for (Offset k = 0; k < step.count; ++k) step(k);
  }

 private:
  std::variant<std::monostate, device::Module, const kernel::KokkosLoop*> where_;
};

}  // namespace weakform
