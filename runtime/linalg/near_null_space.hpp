#pragma once

#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// The motions that cost a matrix little energy, before any dof is fixed. Coarse levels reproduce them.
struct NearNullSpace {
  /// How many there are. With none, each component has the constant.
  int count = 0;
  /// `count` values for each owned dof. Constants come first.
  Unset<double> values = {};

  /// Translations and rotations, for a Lagrange space with a component for each of 2 or 3 axes. Collective.
  static NearNullSpace rigid_motions(const FunctionSpace& space);
  /// The same for owned nodes with `dimension` coordinates each.
  static NearNullSpace rigid_motions(std::span<const double> points, int dimension, const Ranks& ranks);
  static NearNullSpace of(std::span<const Values> vectors);
};

}  // namespace weakform::solver
