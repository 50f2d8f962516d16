#pragma once

#include <weakform/core/basis.hpp>

namespace weakform {

/// Where the dofs of a basis that lie on a facet read a function. Values elsewhere in the cell need not
/// exist.
class FacetDofs {
 public:
  explicit FacetDofs(const Basis& basis);

  /// On the facet's own reference cell, and the same for all facets.
  [[nodiscard]] const std::vector<ReferencePoint>& points() const { return points_; }
  /// What one component of the value at a point adds to a dof. Zero for a dof that is not on the facet.
  [[nodiscard]] double weight(int facet, int point, int dof, int component) const;
  /// If each point of each facet is a node: their dofs, facet by facet. Otherwise none.
  [[nodiscard]] std::vector<int> nodes() const;

 private:
  const Basis& basis_;
  std::vector<ReferencePoint> points_;
  /// For each facet: its dofs, and which of the basis's points each of `points_` is there, or -1.
  std::vector<std::vector<int>> dofs_, in_basis_;
};

}  // namespace weakform
