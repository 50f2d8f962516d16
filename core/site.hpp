// What the compiler tells the runtime of an integral that is over points, or that involves several meshes.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// A field of an element that a kernel uses, and on which sides of a facet.
struct FieldUse {
  int field;
  bool first = true, second = true;

  auto operator<=>(const FieldUse&) const = default;
};

using FieldUses = std::vector<FieldUse>;

/// Which of some submeshes a cell or a facet lies in: bit 2 m + s says that mesh m has its side s. A mesh of
/// facets has both sides of a facet, or neither.
using Presence = unsigned;

/// The items that a kernel visits, and what it sees of each space there. `M` is a mesh, or what a form knows
/// of one.
template <class M>
struct SiteOn {
  /// The measure: the mesh that has its tags, and whether it is dx, ds or dS there.
  M over;
  Entity measured;
  /// The mesh whose cells the kernel reads, and which of its entities are looked at.
  M cells;
  Entity candidates;
  /// Of those, it visits the ones whose presence in these submeshes is `accepted`.
  std::vector<M> meshes = {};
  std::vector<Presence> accepted = {0};
  /// Where something that was not restricted has two values, which is an error.
  std::vector<Presence> ambiguous = {};
  /// If all that it reads of an interior facet is on one side, it runs as on an exterior facet of that cell.
  std::optional<int> only_side = {};
  /// Kernels that share out one integral have the same number.
  int integral = 0;
  /// For the test and the trial function, and for each of the kernel's coefficients.
  std::vector<FieldUses> arguments = {}, coefficients = {};
  /// For a sum over points: the degree of the DG basis whose values there are the kernel's last operand, and
  /// the points, or nothing for the mesh's vertices.
  std::optional<int> point_degree = {};
  std::optional<std::vector<double>> points = {};
};

}  // namespace weakform
