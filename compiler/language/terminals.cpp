#include <algorithm>

#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

constexpr double most_components = 1 << 16;

Shape checked(const Shape& shape) {
  double size = 1;
  for (const int extent : shape) size *= std::max(extent, 0);
  if (size >= 1 && size <= most_components) return shape;
  throw FormError("a tensor cannot have shape ", describe(shape), ". It needs from 1 to ", most_components,
                  " components.");
}

Expr geometric(Kind kind, const Domain& domain) { return Expr(geometry_symbol(kind, domain)); }

Expr of_facets(Kind kind, const Domain& domain, int least_dimension) {
  if (domain.tdim() >= least_dimension) return geometric(kind, domain);
  throw FormError(describe(Symbol{kind, {}, {}, {}}), " needs cells of at least ", least_dimension,
                  " dimensions, and a ", name_of(domain.cell()), " has ", domain.tdim(), ".");
}

}  // namespace

Expr TestFunction(const Space& space) { return Expr(argument_symbol(space, 0)); }
Expr TrialFunction(const Space& space) { return Expr(argument_symbol(space, 1)); }
std::vector<Expr> TestFunctions(const Space& space) { return split(TestFunction(space)); }
std::vector<Expr> TrialFunctions(const Space& space) { return split(TrialFunction(space)); }
Expr Coefficient(const Space& space) { return Expr(coefficient_symbol(space, Attachment::abstract())); }

Expr AbstractConstant(const Domain& domain, const Shape& shape, bool complex) {
  return Expr(constant_symbol(domain, checked(shape), Attachment::abstract(), {}, complex));
}

std::vector<Expr> split(const Expr& function) {
  const std::optional<Element>& element = function.element();
  if (const SymbolPtr symbol = function.symbol(); symbol && symbol->kind == Kind::constant) {
    std::vector<Expr> components;
    for (const Scalar& component : function.scalars())
      components.push_back({{}, {component}, function.context()});
    return components;
  }
  if (!element)
    throw FormError(
        "split takes a function, a constant, a test function or a trial function. Index other expressions.");
  std::vector<Expr> parts;
  parts.reserve(element->num_parts());
  for (int i = 0; i < element->num_parts(); ++i) parts.push_back(function.sub(i));
  return parts.empty() ? std::vector{function} : parts;
}

std::vector<Expr> split_into(int count, const Expr& function) {
  std::vector<Expr> parts = split(function);
  if (std::ssize(parts) == count) return parts;
  throw FormError(function.element() ? "the element " + function.element()->name() : "this constant",
                  " splits into ", parts.size(), ", not ", count, ". Ask for as many parts as it has.");
}

Expr SpatialCoordinate(const Domain& domain) { return geometric(Kind::coordinate, domain); }
Expr FacetNormal(const Domain& domain) { return geometric(Kind::facet_normal, domain); }
Expr CellDiameter(const Domain& domain) { return geometric(Kind::cell_diameter, domain); }
Expr CellVolume(const Domain& domain) { return geometric(Kind::cell_volume, domain); }
Expr MinCellEdgeLength(const Domain& domain) { return geometric(Kind::min_cell_edge, domain); }
Expr MaxCellEdgeLength(const Domain& domain) { return geometric(Kind::max_cell_edge, domain); }
Expr FacetArea(const Domain& domain) { return geometric(Kind::facet_area, domain); }

Expr MinFacetEdgeLength(const Domain& domain) { return of_facets(Kind::min_facet_edge, domain, 2); }
Expr MaxFacetEdgeLength(const Domain& domain) { return of_facets(Kind::max_facet_edge, domain, 2); }
Expr FacetEdgeVectors(const Domain& domain) { return of_facets(Kind::facet_edge_vectors, domain, 2); }
Expr FacetJacobian(const Domain& domain) { return of_facets(Kind::facet_jacobian, domain, 2); }
Expr FacetJacobianDeterminant(const Domain& domain) {
  return geometric(Kind::facet_jacobian_determinant, domain);
}
Expr CellJacobian(const Domain& domain) { return geometric(Kind::jacobian, domain); }
Expr JacobianInverse(const Domain& domain) { return geometric(Kind::jacobian_inverse, domain); }
Expr JacobianDeterminant(const Domain& domain) { return geometric(Kind::jacobian_determinant, domain); }
Expr CellVertices(const Domain& domain) { return geometric(Kind::cell_vertices, domain); }

Expr FacetJacobianInverse(const Domain& domain) {
  const Expr J = FacetJacobian(domain);
  return inv(J.T() * J) * J.T();
}

Expr CellEdgeVectors(const Domain& domain) {
  const Expr vertices = CellVertices(domain);
  std::vector<Expr> edges;
  for (const std::vector<int>& ends : reference_cell(domain.cell()).entities[1])
    edges.push_back(vertices[ends[1]] - vertices[ends[0]]);
  return as_tensor(edges);
}

Expr CellNormal(const Domain& domain) {
  if (domain.gdim() == domain.tdim() + 1) return geometric(Kind::cell_normal, domain);
  throw FormError("CellNormal is defined on a curve in the plane and on a surface in space, and not on ",
                  name_of(domain.cell()), " cells in ", domain.gdim(), "D.");
}

Expr Circumradius(const Domain& domain) {
  if (!domain.affine()) {
    throw FormError(
        "Circumradius is defined only for straight-sided intervals, triangles and tetrahedra. Use "
        "CellDiameter on this mesh.");
  }
  return geometric(Kind::circumradius, domain);
}

Expr zero(const Shape& shape) { return {shape, std::vector<Scalar>(size_of(checked(shape))), {}}; }

Expr Identity(int dimension) {
  const Shape shape{dimension, dimension};
  std::vector<Scalar> components(size_of(checked(shape)));
  for (std::size_t i = 0; i < components.size(); i += dimension + 1) components[i] = 1.0;
  return {shape, std::move(components), {}};
}

}  // namespace weakform
