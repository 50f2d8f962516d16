#include <weakform/runtime/space/ghosts.hpp>

#include <weakform/runtime/kernel/algebra.hpp>
#include <weakform/runtime/kernel/levels.hpp>

namespace weakform {
namespace {

/// Runs the step that `pack` makes for a place on the device, and fetches what it has put there.
template <class Pack>
void fetch_packed(const Executor& executor, std::span<double> outgoing, Pack pack) {
  if (outgoing.empty()) return;
  const auto [host, device] = device::staging(outgoing.size_bytes());
  executor.for_each(pack(static_cast<double*>(device.data())));
  device.download(host, outgoing.size_bytes());
  std::copy_n(static_cast<const double*>(host), outgoing.size(), outgoing.begin());
}

/// Those for a device go through pinned memory.
template <class T>
void set_ghosts(Array<T>& values, std::span<const double> incoming, const Executor& executor) {
  thread_local std::vector<T> for_host;
  if (!executor.module()) for_host.resize(incoming.size());
  T* const tail =
      executor.module() ? static_cast<T*>(device::staging(incoming.size_bytes()).host) : for_host.data();
  std::ranges::copy(incoming, tail);
  values.set_tail({tail, incoming.size()});
}

}  // namespace

void GhostUpdate::start(const Halo& halo, int width, const Array<double>& values) {
  const auto is_it = [&](const auto& started) { return started.first.shares_with(values); };
  if (!halo.ranks().distributed() || std::ranges::any_of(under_way_, is_it)) return;
  const auto pack = [&](std::span<double> outgoing) {
    const double* const from = values.read(Memory::device).data();
    const Index* const places = halo.shared_values(width).read(Memory::device).data();
    fetch_packed(executor_, outgoing, [&](double* to) {
      return kernel::CopyEntries{std::ssize(outgoing), {1, from}, places, nullptr, to, nullptr};
    });
  };
  under_way_.emplace_back(values, executor_.module() && values.is_current_on_device()
                                      ? halo.start(width, pack)
                                      : halo.start(values.read(), width));
}

void GhostUpdate::finish() {
  for (auto& [values, transfer] : under_way_) set_ghosts(values, transfer.finish(), executor_);
  under_way_.clear();
}

void update_ghosts(const Halo& halo, int width, const Array<double>& values, const Executor& executor) {
  GhostUpdate update(executor);
  update.start(halo, width, values);
  update.finish();
}

// They travel as doubles. Messages this short cost their latency, and not their length.
void update_ghosts(const Halo& halo, int width, Array<float>& values, const Executor& executor) {
  if (!halo.ranks().distributed()) return;
  const Executor packer = values.is_current_on_device() ? executor.for_any_step() : Executor();
  const Memory where = packer.memory();
  Halo::Transfer transfer = halo.start(width, [&](std::span<double> outgoing) {
    const auto pack = [&](double* to) {
      return kernel::ConvertEntries{std::ssize(outgoing),
                                    1,
                                    nullptr,
                                    nullptr,
                                    values.read(where).data(),
                                    to,
                                    halo.shared_values(width).read(where).data()};
    };
    packer.module() ? fetch_packed(packer, outgoing, pack) : packer.for_each(pack(outgoing.data()));
  });
  set_ghosts(values, transfer.finish(), packer);
}

}  // namespace weakform
