#include <weakform/compiler/schedule/points.hpp>

#include <algorithm>

#include <weakform/compiler/passes/geometry.hpp>

namespace weakform {

PointSet::PointSet(Cell cell, Entity entity, std::vector<ReferencePoint> points, int passes)
    : cell_(cell), entity_(entity), points_(std::move(points)), passes_(passes) {}

PointSet PointSet::one_of(Cell cell, std::span<const ReferencePoint> points, int number) {
  PointSet one(cell, Entity::cell, {points[number]});
  one.first_ = number;
  return one;
}

Where PointSet::extents(Side a, Side b) const {
  const ReferenceCell& reference = reference_cell(cell_);
  const int facets = entity_ == Entity::cell ? 1 : static_cast<int>(reference.facets().size());
  const bool first = a != Side::minus || b != Side::minus;
  const bool second = a == Side::minus || b == Side::minus;
  return {first ? facets : 1, second ? facets : 1,
          second ? static_cast<int>(reference.facet_symmetries.size()) : 1, passes_, per_pass()};
}

PointSet::Key PointSet::key_of(const Terminal& terminal) {
  return {&basis_of(terminal), terminal.derivative, terminal.component, terminal.side, terminal.pin};
}

ReferencePoint PointSet::place_of(const Terminal& terminal, const ReferencePoint& point, int facet,
                                  int symmetry) const {
  const auto [place, on_facet] = terminal.pin.value_or(Pin{point, entity_ != Entity::cell});
  return on_facet && basis_of(terminal).cell == cell_ ? facet_point(cell_, facet, symmetry, place) : place;
}

std::span<const double> PointSet::basis_at(const Terminal& terminal, const Where& where, int point) {
  const Basis& basis = basis_of(terminal);
  const Where all = extents(terminal.side, terminal.side);
  std::vector<double>& values = values_[key_of(terminal)];
  if (values.empty()) {
    std::vector<ReferencePoint> in_cell;
    for (int view = 0; view < all.facet * all.other_facet * all.symmetry; ++view) {
      for (const ReferencePoint& p : points_)
        in_cell.push_back(place_of(terminal, p, view / all.symmetry, view % all.symmetry));
    }
    const Tabulation tabulation = basis.tabulate(in_cell, terminal.derivative);
    for (std::size_t p = 0; p < in_cell.size(); ++p) {
      for (int k = 0; k < basis.size; ++k) values.push_back(tabulation(p, k, terminal.component));
    }
  }
  const std::size_t view =
      terminal.side == Side::minus ? where.other_facet * all.symmetry + where.symmetry : where.facet;
  return std::span(values).subspan((view * size() + std::min(point, size() - 1)) * basis.size, basis.size);
}

TableView PointSet::basis_table(const Terminal& terminal, Tables& tables) {
  if (const auto found = tables_.find(key_of(terminal)); found != tables_.end()) return found->second;
  const Basis& basis = basis_of(terminal);
  const std::string component = basis.reference_shape.empty() ? "" : concat("_", terminal.component);
  std::string family = basis.name.size() < 16 ? basis.name : "basis";
  std::erase(family, ' ');
  const auto fill = [&](const Where& where, std::span<double> row) {
    std::ranges::copy(basis_at(terminal, where, index(where)), row.begin());
  };
  return tables_[key_of(terminal)] =
             tables.make(concat(family, component, derivative_suffix(terminal)),
                         concat(terminal.order() > 0 ? "A reference derivative of each" : "Each",
                                " basis function of ", basis.name),
                         extents(terminal.side, terminal.side), {basis.size}, fill);
}

Sampling sample_at_quadrature_points(const Quadrature& rule) {
  Sampling sampling{rule.points, {}};
  for (int q = 0; q < std::ssize(rule.weights); ++q) sampling.weights.push_back({{q, rule.weights[q]}});
  return sampling;
}

Sampling sample_polynomial(const Quadrature& rule, int dimension, int degree) {
  constexpr std::array simplices{Cell::interval, Cell::triangle, Cell::tetrahedron};
  const Element element("DG", simplices.at(std::max(dimension, 1) - 1), dimension == 0 ? 0 : degree);
  const Basis& nodal = *element.fields().front().basis;
  const Tabulation values = nodal.tabulate(rule.points);
  Sampling sampling{nodal.points, std::vector<Sampling::Weights>(nodal.size)};
  for (int m = 0; m < nodal.size; ++m) {
    for (int q = 0; q < std::ssize(rule.weights); ++q)
      sampling.weights[m].emplace_back(q, rule.weights[q] * values(q, m));
  }
  return sampling;
}

std::string derivative_suffix(const Terminal& terminal) {
  std::string suffix;
  for (int axis = 0; axis < 3; ++axis) {
    for (int n = 0; n < terminal.derivative[axis]; ++n) suffix += concat("_dX", axis);
  }
  return suffix;
}

}  // namespace weakform
