// Which eigenvalues count as equal, and in what order they come, so that rounding decides neither.
#pragma once

#include <weakform/runtime/modes/eigen/ritz.hpp>

namespace weakform::modes {

/// One eigenvalue, with all its copies.
struct Cluster {
  Complex centre;
  /// Within this, a number cannot be told from it.
  double blur;
  /// Among the Ritz pairs, ascending by their values.
  std::vector<Index> members;
};

/// The nearest to the target first. Of two that are equally near, that is the greater. `accuracy` is that of
/// the search, relative to a value's distance from the shift.
std::vector<Cluster> clusters_by_distance(const RitzPairs& pairs, Complex target, Complex shift,
                                          double accuracy);

/// The first, up to that which has member number `n`.
std::span<const Cluster> holding(std::span<const Cluster> clusters, int n);

/// By their real parts, and where those are equal, by their imaginary ones.
void sort_ascending(std::vector<Cluster>& clusters);

}  // namespace weakform::modes
