#pragma once

#include <weakform/runtime/linalg/levels/scaling.hpp>

namespace weakform::solver::levels {

/// Disjoint groups of a rank's nodes, each of which becomes one node of the next level.
struct Aggregates {
  Index count = 0;
  /// For each owned node. It is -1 for one that is fixed, or that its diagonal dominates.
  Unset<Index> of_node = {};
};

/// Groups nodes with those to which they are strongly tied.
Aggregates aggregate(const LevelMatrix& A, const Scaling& scaling);

}  // namespace weakform::solver::levels
