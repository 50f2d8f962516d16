#include <weakform/runtime/assembly/kernel_code.hpp>

#include <algorithm>
#include <mutex>

namespace weakform {

Executor executor_of(const Loop& loop) {
  if (const auto* const on_device = std::get_if<DeviceLoop>(&loop)) return Executor(on_device->module);
  const auto* const in_kokkos = std::get_if<const kernel::KokkosLoop*>(&loop);
  if (!in_kokkos) return {};
  static std::once_flag started;
  std::call_once(started, (*in_kokkos)->start);
  return Executor(**in_kokkos);
}

void compile_once(const Ranks& ranks, std::span<KernelCode* const> codes, Backend backend,
                  Strategy strategy) {
  const std::pair wanted(backend, strategy);
  const auto all_have = [&](const KernelCode* code) {
    return std::ranges::count(code->on_all_ranks, wanted) > 0;
  };
  if (!ranks.distributed() || std::ranges::all_of(codes, all_have)) return;
  for (const bool our_turn : {ranks.rank() == 0, ranks.first_on_node(), true})
    ranks.together([&] {
      if (!our_turn) return;
      for (KernelCode* code : codes) code->announce(backend, strategy);
      for (KernelCode* code : codes) code->loop(backend, strategy);
    });
  for (KernelCode* code : codes)
    if (!all_have(code)) code->on_all_ranks.push_back(wanted);
}

}  // namespace weakform
