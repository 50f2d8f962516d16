#include "interpreter.hpp"

#include <weakform/bridge/bridge.hpp>
#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>

#include "cell_point.hpp"

namespace weakform {
namespace {

/// A quadrature point, as the cell on each side sees it.
using Site = std::vector<CellPoint>;

Estimate operate(Op op, const Estimate& a, const Estimate& b, const Estimate& c) {
  if (op == Op::select) return a.value != 0 ? b : c;
  const double value = evaluate(op, a.value, b.value);
  if (is_condition(op) || op == Op::sign) return {value, 0};
  constexpr double nudge = 1e-13;
  const double by_a = evaluate(op, a.value + nudge * a.magnitude, b.value) - value;
  const double by_b = evaluate(op, a.value, b.value + nudge * b.magnitude) - value;
  return {value, std::abs(value) + (std::abs(by_a) + std::abs(by_b)) / nudge};
}

class Program {
 public:
  Program(const Scalar& root, std::span<const Function> arguments)
      : nodes_(post_order(root)), arguments_(arguments) {
    ScalarMap<std::size_t> position;
    for (const Scalar& node : nodes_) {
      position.emplace(node, position.size());
      auto& operands = operands_.emplace_back();
      std::ranges::transform(node.operands(), operands.begin(),
                             [&](const Scalar& s) { return position.at(s); });
    }
  }

  Estimate operator()(const Site& site) const {
    std::vector<Estimate> values;
    for (const Scalar& node : nodes_) {
      const auto [a, b, c] = operands_[values.size()];
      if (node.is_number()) {
        values.push_back({node.value(), 0});
      } else if (const Terminal* terminal = node.terminal()) {
        const double value = read(*terminal, site.at(terminal->side == Side::minus ? 1 : 0));
        values.push_back({value, std::abs(value) + 1});
      } else {
        values.push_back(operate(node.op(), values[a], values[b], values[c]));
      }
    }
    return values.back();
  }

 private:
  [[nodiscard]] double read(const Terminal& terminal, const CellPoint& point) const {
    const Symbol& symbol = *terminal.symbol;
    switch (symbol.kind) {
      case Kind::test_function: return point.value(terminal, arguments_[0]);
      case Kind::trial_function: return point.value(terminal, arguments_[1]);
      case Kind::coefficient: return point.value(terminal, function_of(symbol));
      case Kind::constant: return terminal.order() > 0 ? 0 : constant_of(symbol).values()[terminal.component];
      default: return point.value(terminal);
    }
  }

  std::vector<Scalar> nodes_;
  std::vector<std::array<std::size_t, 3>> operands_;
  std::span<const Function> arguments_;
};

/// Cells come as facets with no local number.
std::vector<Facet> region(const Mesh& mesh, Entity entity, const std::vector<Tag>& tags) {
  const bool cells = entity == Entity::cell;
  std::vector<Index> chosen(cells ? mesh.num_cells() : mesh.facets().size());
  std::iota(chosen.begin(), chosen.end(), 0);
  if (!tags.empty()) chosen = cells ? mesh.tagged_cells(tags) : mesh.tagged_facets(tags);
  std::vector<Facet> items;
  for (const Index i : chosen) {
    const Facet item = cells ? Facet{{i, -1}, {}} : mesh.facets()[i];
    if (item.exterior() == (entity != Entity::interior_facet)) items.push_back(item);
  }
  return items;
}

Site site_of(const Mesh& mesh, const Facet& item, const ReferencePoint& point) {
  if (item.first.local < 0) return {{mesh, item.first.cell, -1, point}};
  const auto nodes_of = [&](Index cell) { return mesh.cells().read().subspan(cell * mesh.nodes_per_cell()); };
  Site site;
  for (const auto& [cell, facet] : {item.first, item.second}) {
    if (cell < 0) continue;
    std::vector<int> vertices = reference_cell(mesh.cell()).facets()[item.first.local];
    const auto own = nodes_of(cell);
    for (int& vertex : vertices)
      vertex = std::ranges::find(own, nodes_of(item.first.cell)[vertex]) - own.begin();
    site.emplace_back(mesh, cell, facet, among_vertices(mesh.cell(), vertices, point));
  }
  return site;
}

/// An integrand that is pulled back holds the scale of its measure already.
void add_integral(Estimate& sum, const Program& integrand, bool pulled_back, const Mesh& mesh,
                  const Measure& measure) {
  const auto quadrature = measure.entity == Entity::cell ? cell_quadrature : facet_quadrature;
  const Quadrature rule = quadrature(mesh.cell(), measure.quadrature_degree.value());
  for (const Facet& item : region(mesh, measure.entity, measure.tags)) {
    for (std::size_t q = 0; q < rule.points.size(); ++q) {
      const Site site = site_of(mesh, item, rule.points[q]);
      const double weight = rule.weights[q] * (pulled_back ? 1 : site[0].scale());
      const auto [value, magnitude] = integrand(site);
      sum = {sum.value + weight * value, sum.magnitude + std::abs(weight) * magnitude};
    }
  }
}

}  // namespace

Estimate interpret(const Form& form, std::span<const Function> arguments) {
  Estimate sum;
  for (auto [integrand, measure, source] : form.integrals()) {
    // A rule that is said to be exact must agree with a higher one.
    const QuadratureDegree chosen = choose_degree(settler()(integrand), form.domain());
    if (!measure.quadrature_degree) measure.quadrature_degree = chosen.degree + (chosen.exact ? 2 : 0);
    add_integral(sum, {integrand, arguments}, false, mesh_of(form.domain()), measure);
  }
  return sum;
}

Estimate interpret(const std::vector<LoweredIntegral>& integrals, std::span<const Function> arguments) {
  Estimate sum;
  for (const auto& [tags, sources, lowered, imaginary, site] : integrals) {
    Scalar integrand;
    for (const auto& [test, trial, factor] : lowered.monomials) integrand += test * trial * factor;
    add_integral(sum, {integrand, arguments}, true, mesh_of(lowered.domain),
                 {lowered.entity, tags, lowered.quadrature_degree});
  }
  return sum;
}

}  // namespace weakform
