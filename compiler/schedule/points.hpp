#pragma once

#include <map>

#include <weakform/compiler/schedule/tables.hpp>

namespace weakform {

/// Points of a cell, or of whichever facet a kernel is on, with the values of basis functions there.
class PointSet {
 public:
  /// For facets, the points are those of the facet's own reference cell.
  PointSet(Cell cell, Entity entity, std::vector<ReferencePoint> points, int passes = 1);
  /// Point `number` of a cell's points, alone.
  static PointSet one_of(Cell cell, std::span<const ReferencePoint> points, int number);

  [[nodiscard]] int size() const { return static_cast<int>(points_.size()); }
  [[nodiscard]] const std::vector<ReferencePoint>& points() const { return points_; }
  /// The number of its first point, among those that it was taken from.
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int passes() const { return passes_; }
  [[nodiscard]] int per_pass() const { return (size() + passes_ - 1) / passes_; }
  /// Which point is meant. The last pass may run beyond size(), and then repeats the last point.
  [[nodiscard]] int index(const Where& where) const { return where.pass * per_pass() + where.point; }

  /// The facets, passes and points that values on these sides depend on.
  [[nodiscard]] Where extents(Side a, Side b) const;

  /// The value of each of a terminal's basis functions at a point, on the facets that `where` names.
  std::span<const double> basis_at(const Terminal& terminal, const Where& where, int point);
  /// The same for every place, as a table with a row of them for its block.
  TableView basis_table(const Terminal& terminal, Tables& tables);

 private:
  using Key = std::tuple<const Basis*, Derivative, int, Side, std::optional<Pin>>;
  static Key key_of(const Terminal& terminal);
  /// Where a terminal's basis is read for one of the points, when its cell sees them in this way.
  [[nodiscard]] ReferencePoint place_of(const Terminal& terminal, const ReferencePoint& point, int facet,
                                        int symmetry) const;

  Cell cell_;
  Entity entity_;
  std::vector<ReferencePoint> points_;
  int passes_;
  int first_ = 0;
  std::map<Key, std::vector<double>> values_;
  std::map<Key, TableView> tables_;
};

/// A way to integrate the product of a factor and some basis functions: the factor is sampled at `points`,
/// and sample m is multiplied by the integral of the basis functions against weights[m].
struct Sampling {
  /// Pairs of a quadrature point and its weight.
  using Weights = std::vector<std::pair<int, double>>;

  std::vector<ReferencePoint> points;
  std::vector<Weights> weights;
};

/// For any factor.
Sampling sample_at_quadrature_points(const Quadrature& rule);

/// For a polynomial on a simplex: at the nodes of the Lagrange element of its degree. Gives what the rule
/// does.
Sampling sample_polynomial(const Quadrature& rule, int dimension, int degree);

/// "_dX0_dX2"
std::string derivative_suffix(const Terminal& terminal);

}  // namespace weakform
