// The vectors of preconditioners, in single precision, and the work on them that needs no matrix.
#pragma once

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/kernel/levels.hpp>
#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// Owned entries, and then ghosts.
using Floats = Array<float>;

/// How the vectors of one level are spread over the ranks, and where they are worked on.
struct LevelSpace {
  /// Of the nodes.
  std::shared_ptr<const Halo> halo;
  int block_size = 1;
  Executor executor = {};

  [[nodiscard]] Offset owned_size() const { return Offset{halo->owned()} * block_size; }
  [[nodiscard]] Offset size() const { return owned_size() + std::ssize(halo->ghosts()) * block_size; }
  [[nodiscard]] Place place() const { return {executor, halo->ranks()}; }
  [[nodiscard]] Floats zeros() const;
  /// Collective.
  void update_ghosts(Floats& x) const;
};

/// What becomes of a product A x: out = keep out + carry x + gain weights (b - A x). With no b or no weights,
/// they are zeros and ones. The default gives the product itself.
struct Blend {
  float keep = 0, carry = 0, gain = -1;
  const Floats* b = nullptr;
  const Floats* weights = nullptr;

  static Blend residual(const Floats& b) { return {.gain = 1, .b = &b}; }
  static Blend added() { return {.keep = 1}; }

  /// For the first `count` entries. With no product, it is zero.
  [[nodiscard]] kernel::BlendEntries step(Offset count, const Floats* x, const Floats* product, Floats& out,
                                          Memory where) const;
};

/// Blends a product that has been taken already into the owned entries of `out`.
void blend(const LevelSpace& space, const Blend& how, const Floats* x, const Floats* product, Floats& out);
/// On the host, for `count` entries from `first`. `product` starts at that entry.
void blend_run(const kernel::BlendEntries& step, Offset first, Offset count, const float* product);

/// to = factor from, for the owned entries.
void narrow(Number factor, In from, Floats& to);
void widen(Number factor, const Floats& from, Out to);
/// Runs the step, in loops that are compiled for its usual cases. It takes this factor for its own.
void convert(kernel::ConvertEntries step, Number by, const Executor& executor);

}  // namespace weakform::solver
