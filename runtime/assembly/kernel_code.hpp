#pragma once

#include <optional>

#include <weakform/core/precision.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/device/executor.hpp>

namespace weakform {

/// An entry point in a loaded CUDA module, which also holds the kernels that all forms share.
struct DeviceLoop {
  device::Module module;
  std::string name;
};

/// A kernel in the loop of one strategy, for one back end.
using Loop = std::variant<kernel::HostLoop, DeviceLoop, const kernel::KokkosLoop*>;

/// Where the loop runs, which is then ready for it.
Executor executor_of(const Loop& loop);

class KernelCode;

/// A bilinear integral as two kernels. The first reads what the integral does, and stores `count` factors for
/// each item. The second applies those to its one coefficient.
struct StoredCode {
  std::shared_ptr<KernelCode> store, apply;
  int count;
};

/// The machine code of one integral, whether it was built with the application or is compiled on demand.
class KernelCode {
 public:
  virtual ~KernelCode() = default;
  /// Code that cannot be had is a BackendError.
  virtual Loop loop(Backend backend, Strategy strategy) = 0;
  /// Says what is about to be asked for, so that it can be compiled meanwhile.
  virtual void announce(Backend /*backend*/, Strategy /*strategy*/) {}
  /// Whether asking could succeed.
  [[nodiscard]] virtual bool offers(Backend backend, Strategy strategy) const = 0;
  /// Nothing for code that was compiled ahead of time.
  virtual std::optional<StoredCode> stored(Precision /*precision*/) { return std::nullopt; }

  /// What every rank of the job has; see `compile_once`.
  std::vector<std::pair<Backend, Strategy>> on_all_ranks;
};

/// Collective, and nothing on one process. Has the first rank compile these into the cache, then the first of
/// each node, which finds them there if the nodes share it, and then the others.
void compile_once(const Ranks& ranks, std::span<KernelCode* const> codes, Backend backend, Strategy strategy);

}  // namespace weakform
