#pragma once

#include <memory>
#include <span>
#include <string>

#include <weakform/core/cell.hpp>

namespace weakform {

/// A family of quadrature rules, or one rule that is given point by point. What does not exist is a
/// FormError.
class Scheme {
 public:
  /// Basix's default.
  Scheme() = default;
  /// "default", "vertex", "GLL", "Gauss-Jacobi" or "Xiao-Gimbutas".
  explicit Scheme(std::string_view name);
  /// The coordinates of each point on the reference cell, or on a facet's own, and their weights.
  Scheme(const std::vector<double>& points, const std::vector<double>& weights);

  [[nodiscard]] bool is_default() const { return name_.empty(); }
  /// Whether it has one rule, whatever the degree.
  [[nodiscard]] bool is_fixed() const { return given_ || name_ == "vertex"; }
  /// Empty for the default.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The C++ expression that builds it.
  [[nodiscard]] std::string signature() const;

  [[nodiscard]] Quadrature on_cell(Cell cell, int degree) const;
  [[nodiscard]] Quadrature on_facet(Cell cell, int degree) const;

 private:
  struct Given;
  std::string name_;
  std::shared_ptr<const Given> given_;
};

struct Rule {
  int degree;
  Scheme scheme = {};

  /// "a rule of degree 2", "the vertex rule".
  [[nodiscard]] std::string name() const;
};

/// Expects a cell of two or three dimensions.
constexpr Cell facet_of(Cell cell) {
  return dimension_of(cell) == 2 ? Cell::interval : is_simplex(cell) ? Cell::triangle : Cell::quadrilateral;
}

/// Where `point` is among `points`, up to rounding, or -1.
int place_among(std::span<const ReferencePoint> points, const ReferencePoint& point);

}  // namespace weakform
