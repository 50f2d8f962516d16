#include <weakform/runtime/space/ghosts.hpp>

#include <weakform/runtime/kernel/algebra.hpp>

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

void GhostUpdate::start(const DofMap& dofmap, const Array<double>& values) {
  const Halo& halo = *dofmap.halo;
  const auto is_it = [&](const auto& started) { return started.first.shares_with(values); };
  if (!halo.ranks().distributed() || std::ranges::any_of(under_way_, is_it)) return;
  const int width = dofmap.block_size;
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

void update_ghosts(const DofMap& dofmap, const Array<double>& values, const Executor& executor) {
  GhostUpdate update(executor);
  update.start(dofmap, values);
  update.finish();
}

}  // namespace weakform
