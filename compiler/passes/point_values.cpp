#include <weakform/compiler/passes/point_values.hpp>

#include <algorithm>

namespace weakform {
namespace {

const std::vector<ReferencePoint>& nodes_of(Cell cell, int degree) {
  return Element("DG", cell, degree).fields()[0].basis->points;
}

}  // namespace

int degree_for_points(const Scalar& integrand, const Domain& domain) {
  int of_data = domain.degree();
  std::array<int, 2> of_arguments{};
  for (const Scalar& node : post_order(integrand)) {
    if (!node.terminal() || !node.terminal()->symbol->element) continue;
    int& highest = node.arguments() == 0 ? of_data : of_arguments.at(node.arguments() - 1);
    highest = std::max(highest, basis_of(*node.terminal()).degree);
  }
  return std::max(of_data, of_arguments[0] + of_arguments[1]);
}

Scheme rule_on_nodes(Cell cell, int degree) {
  std::vector<double> coordinates;
  for (const ReferencePoint& node : nodes_of(cell, degree))
    coordinates.insert(coordinates.end(), node.begin(), node.begin() + dimension_of(cell));
  return {coordinates, std::vector(nodes_of(cell, degree).size(), 1.0)};
}

std::vector<Monomial> read_at_points(const std::vector<Monomial>& monomials, const Domain& domain,
                                     int degree) {
  const Element element("Quadrature", domain.cell(), degree, {},
                        {.scheme = rule_on_nodes(domain.cell(), degree)});
  const Terminal weight{.symbol = geometry_symbol(Kind::point_weights, domain, element), .field = 0};
  const auto at_node = [](Terminal terminal, const ReferencePoint& node) {
    terminal.pin = {node};
    return Scalar(terminal);
  };
  Rewriter at_point = rewrite_terminals([&](const Terminal& terminal) -> Scalar {
    if (!terminal.symbol->element || terminal.pin) return terminal;
    const Basis& basis = basis_of(terminal);
    if (basis.degree == (is_simplex(basis.cell) ? terminal.order() : 0)) return terminal;
    Scalar sum;
    for (const ReferencePoint& node : nodes_of(domain.cell(), degree))
      sum += at_node(weight, node) * at_node(terminal, node);
    return sum;
  });
  std::vector<Monomial> result = monomials;
  for (Monomial& m : result) m.factor = at_point(m.factor) * Scalar(weight);
  return result;
}

}  // namespace weakform
