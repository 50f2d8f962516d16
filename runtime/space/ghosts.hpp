// Ghosts are updated each time that they are about to be read, and by all ranks. No rank's belief that its
// own values have not changed could tell it the same of its neighbours'.
#pragma once

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/device/executor.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Updates the ghosts of some arrays, while the caller works on what needs none. On one process it does
/// nothing.
class GhostUpdate {
 public:
  /// On a device, an array that is there stays there, and only the values that others want come back.
  explicit GhostUpdate(const Executor& executor = {}) : executor_(executor.for_any_step()) {}

  /// Collective. An array that has been started before is left alone.
  void start(const Halo& halo, int width, const Array<double>& values);
  void start(const DofMap& dofmap, const Array<double>& values) {
    start(*dofmap.halo, dofmap.block_size, values);
  }
  void start(const Function& function) { start(function.space().dofmap(), function.values()); }
  void finish();

 private:
  Executor executor_;
  std::vector<std::pair<Array<double>, Halo::Transfer>> under_way_;
};

/// Collective. Starts and finishes at once.
void update_ghosts(const Halo& halo, int width, const Array<double>& values, const Executor& executor = {});
void update_ghosts(const Halo& halo, int width, Array<float>& values, const Executor& executor = {});
inline void update_ghosts(const DofMap& dofmap, const Array<double>& values, const Executor& executor = {}) {
  update_ghosts(*dofmap.halo, dofmap.block_size, values, executor);
}
inline void update_ghosts(const Function& function) {
  update_ghosts(function.space().dofmap(), function.values());
}

}  // namespace weakform
