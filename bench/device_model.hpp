#pragma once

#include <weakform/bridge/bridge.hpp>

namespace weakform::bench {

/// What a replay of the plan shows of one launch of `patch` on a GPU. It needs a device, which may be
/// emulated.
struct LaunchReplay {
  int threads = 0;
  std::size_t shared_bytes = 0, table_bytes = 0;
  /// How many patches compute a cell, on average.
  double redundancy = 0;
  /// While summing: the steps that warps take, and the share of their lanes that then add a term.
  double warp_steps = 0, lanes_busy = 0;
  /// The same share if warps that have finished count as idle until their block has.
  double block_busy = 0;
  /// The cycles that shared memory takes for those steps, with its conflicts of banks.
  double shared_cycles = 0;
};

/// For the first integral of a bilinear form.
LaunchReplay replay_launch(const Form& form);

}  // namespace weakform::bench
