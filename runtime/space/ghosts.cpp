#include <weakform/runtime/space/ghosts.hpp>

#include <weakform/runtime/kernel/algebra.hpp>
#include <weakform/runtime/kernel/levels.hpp>

namespace weakform {
namespace {

void pack_on_device(const Executor& executor, const Array<double>& values, const Array<Index>& places,
                    std::span<double> outgoing) {
  if (outgoing.empty()) return;
  Array<double> packed(outgoing, Memory::host);
  const kernel::CopyEntries copy{std::ssize(outgoing),
                                 {1, values.read(Memory::device).data()},
                                 places.read(Memory::device).data(),
                                 nullptr,
                                 packed.overwrite(Memory::device).data(),
                                 nullptr};
  executor.for_each(copy);
  static_cast<void>(packed.read());
}

}  // namespace

void GhostUpdate::start(const Halo& halo, int width, const Array<double>& values) {
  const auto is_it = [&](const auto& started) { return started.first.shares_with(values); };
  if (!halo.ranks().distributed() || std::ranges::any_of(under_way_, is_it)) return;
  const auto pack = [&](std::span<double> outgoing) {
    pack_on_device(executor_, values, halo.shared_values(width), outgoing);
  };
  under_way_.emplace_back(values, executor_.module() && values.is_current_on_device()
                                      ? halo.start(width, pack)
                                      : halo.start(values.read(), width));
}

void GhostUpdate::finish() {
  for (auto& [values, transfer] : under_way_) values.set_tail(transfer.finish());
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
    if (outgoing.empty()) return;
    Array<double> packed(outgoing, Memory::host);
    packer.for_each(kernel::ConvertEntries{std::ssize(outgoing), 1, nullptr, nullptr,
                                           values.read(where).data(), packed.overwrite(where).data(),
                                           halo.shared_values(width).read(where).data()});
    static_cast<void>(packed.read());
  });
  const auto incoming = transfer.finish();
  values.set_tail(std::vector<float>(incoming.begin(), incoming.end()));
}

}  // namespace weakform
