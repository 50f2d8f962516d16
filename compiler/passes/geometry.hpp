#pragma once

#include <weakform/compiler/language/expr.hpp>

namespace weakform {

/// The map from the reference cell, and what follows from it, as expressions in pulled-back terminals.
class Geometry {
 public:
  /// Of the cell on this side of a facet.
  Geometry(const Domain& domain, Side side);

  Expr J;
  /// The inverse of J, or on a manifold its left inverse.
  Expr K;
  /// Signed, except on a manifold.
  Expr determinant;

  /// The measure of the cell, or of its facet, over that of the reference one.
  [[nodiscard]] Expr cell_scale() const;
  [[nodiscard]] Expr facet_scale() const;

  /// The map from the facet's own reference cell.
  [[nodiscard]] Expr facet_jacobian() const;

  /// The value of a geometric symbol other than the coordinates.
  [[nodiscard]] Expr quantity(Kind kind) const;

 private:
  Geometry(Domain domain, Side side, const Expr& jacobian);
  [[nodiscard]] Geometry at(const ReferencePoint& point) const;
  [[nodiscard]] Expr vector_of(Kind kind, int first, int count) const;
  [[nodiscard]] Expr node(int k) const;
  [[nodiscard]] Expr facet_scale(const Expr& reference_normal) const;
  [[nodiscard]] Expr volume() const;
  [[nodiscard]] Expr facet_area() const;
  [[nodiscard]] Expr circumradius() const;
  [[nodiscard]] Expr cell_normal() const;
  /// The rule's value for whichever facet a kernel is on, from that facet's vertices.
  [[nodiscard]] Expr of_facet(const std::function<Expr(const std::vector<int>&)>& rule) const;
  /// Over the pairs of these vertices that `pairs` lists.
  [[nodiscard]] Expr extreme_distance(Op which, const std::vector<int>& vertices,
                                      const std::vector<std::vector<int>>& pairs) const;

  Domain domain_;
  Side side_;
};

/// The outward normal of a reference cell's facet, whose length is the facet's measure over that of its own
/// reference cell.
ReferencePoint scaled_normal(Cell cell, int facet);

/// Where a point of the facet's reference cell lies in the cell, for the cell that sees the facet under
/// `symmetry`.
ReferencePoint facet_point(Cell cell, int facet, int symmetry, const ReferencePoint& point);

/// The pulled-back terminal for a derivative of a coordinate.
Scalar reference_coordinate(const Domain& domain, int axis, Derivative derivative, Side side);

}  // namespace weakform
