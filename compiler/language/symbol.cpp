#include <weakform/compiler/language/symbol.hpp>

#include <algorithm>

#include <weakform/compiler/language/intern.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// The one symbol like this. It keeps alive whatever the addresses in its key belong to.
SymbolPtr unique_symbol(Symbol symbol, const std::string& detail) {
  const std::string key = concat(static_cast<int>(symbol.kind), ' ', symbol.data.identity, ' ',
                                 symbol.domain ? symbol.domain->mesh.identity : nullptr, ' ', detail);
  return intern(key, std::move(symbol));
}

Element checked_geometry(const Element& coordinates) {
  const Field& field = coordinates.fields().front();
  const Cell cell = coordinates.cell();
  const int gdim = field.copies;
  if (coordinates.is_mixed() || !field.basis->lagrange || field.basis->degree < 1 ||
      field.shape.size() != 1 || gdim < dimension_of(cell) || gdim > 3) {
    throw FormError(
        "a mesh is described by a vector Lagrange element with one component per coordinate, not by ",
        coordinates.name(), ". Write Mesh(VectorElement(\"Lagrange\", ", name_of(cell), ", 1)).");
  }
  return Element::geometry(cell, field.basis->degree, gdim);
}

std::string_view noun_for(Kind kind) {
  switch (kind) {
    case Kind::test_function: return "test function";
    case Kind::trial_function: return "trial function";
    case Kind::coefficient: return "coefficient";
    case Kind::constant: return "constant";
    case Kind::coordinate: return "SpatialCoordinate";
    case Kind::facet_normal: return "FacetNormal";
    case Kind::cell_diameter: return "CellDiameter";
    case Kind::cell_volume: return "CellVolume";
    case Kind::circumradius: return "Circumradius";
    case Kind::min_cell_edge: return "MinCellEdgeLength";
    case Kind::max_cell_edge: return "MaxCellEdgeLength";
    case Kind::facet_area: return "FacetArea";
    case Kind::facet_diameter: return "facet's diameter";
    case Kind::min_facet_edge: return "MinFacetEdgeLength";
    case Kind::max_facet_edge: return "MaxFacetEdgeLength";
    case Kind::jacobian: return "Jacobian";
    case Kind::jacobian_inverse: return "JacobianInverse";
    case Kind::jacobian_determinant: return "JacobianDeterminant";
    case Kind::facet_jacobian: return "FacetJacobian";
    case Kind::facet_jacobian_determinant: return "FacetJacobianDeterminant";
    case Kind::cell_normal: return "CellNormal";
    case Kind::cell_vertices: return "CellVertices";
    case Kind::facet_edge_vectors: return "FacetEdgeVectors";
    case Kind::node: return "node";
    case Kind::reference_normal: return "reference normal";
    case Kind::is_facet: return "facet";
    default: return "value";
  }
}

Shape shape_of(Kind kind, const Domain& domain) {
  const int gdim = domain.gdim(), tdim = domain.tdim();
  switch (kind) {
    case Kind::coordinate:
    case Kind::facet_normal:
    case Kind::cell_normal: return {gdim};
    case Kind::jacobian: return {gdim, tdim};
    case Kind::jacobian_inverse: return {tdim, gdim};
    case Kind::facet_jacobian: return {gdim, tdim - 1};
    case Kind::cell_vertices: return {static_cast<int>(reference_cell(domain.cell()).vertices.size()), gdim};
    case Kind::facet_edge_vectors:
      return {static_cast<int>(reference_cell(facet_of(domain.cell())).entities[1].size()), gdim};
    default: return {};
  }
}

std::string identities_of(const std::vector<Domain>& domains) {
  std::string text;
  for (const Domain& domain : domains) text += concat(' ', domain.mesh.identity);
  return text;
}

}  // namespace

Attachment Attachment::abstract() {
  auto token = std::make_shared<char>();
  return {token.get(), token};
}

Domain::Domain(const Element& coordinates) : Domain(checked_geometry(coordinates), Attachment::abstract()) {}

Domain Domain::submesh(bool of_facets, std::vector<Tag> taken) const {
  if (of_facets && (tdim() == 1 || is_of_facets()))
    throw FormError(
        "a submesh of facets needs a mesh of two or three dimensions that is not itself made of facets.");
  Domain part(Element::geometry(of_facets ? facet_of(cell()) : cell(), degree(), gdim()));
  part.parent = std::make_shared<const Domain>(*this);
  part.tags = std::move(taken);
  return part;
}

Space Space::mixed(const std::vector<Space>& parts) {
  std::vector<Element> elements;
  std::vector<Domain> domains;
  for (const Space& part : parts) {
    if (part.domain.root() != parts[0].domain.root() || !part.field_domains.empty())
      throw FormError(
          "each part of a MixedFunctionSpace lies on one mesh, and all those are submeshes of the same.");
    elements.push_back(part.element);
    domains.insert(domains.end(), part.element.fields().size(), part.domain);
  }
  if (parts.empty() || std::ranges::count(domains, domains[0]) == std::ssize(domains)) {
    const Element element = Element::mixed(elements);
    return {domains[0], element};
  }
  return {domains[0].root(), Element::spanning(elements), {}, domains};
}

Space::Space(Domain domain, Element element) : domain(std::move(domain)), element(std::move(element)) {
  if (this->domain.cell() != this->element.cell())
    throw FormError("the element is defined on a ", name_of(this->element.cell()),
                    ", but the mesh's cell is a ", name_of(this->domain.cell()),
                    ". Build the element on the mesh's cell.");
  if (this->domain.space_of) data = this->domain.space_of(this->domain, this->element);
}

SymbolPtr argument_symbol(const Space& space, int number) {
  const Kind kind = number == 0 ? Kind::test_function : Kind::trial_function;
  return unique_symbol(
      {kind, space.value_shape(), space.domain, space.element, {}, {}, space.data, space.field_domains},
      concat(space.data.identity, space.element.signature(), identities_of(space.field_domains)));
}

SymbolPtr coefficient_symbol(const Space& space, Attachment function, std::string name) {
  return unique_symbol({Kind::coefficient, space.value_shape(), space.domain, space.element,
                        std::move(function), std::move(name), space.data, space.field_domains},
                       "");
}

SymbolPtr constant_symbol(const std::optional<Domain>& domain, const Shape& shape, Attachment constant,
                          std::string name, bool complex) {
  return unique_symbol(
      {Kind::constant, shape, domain, std::nullopt, std::move(constant), std::move(name), {}, {}, complex},
      "");
}

SymbolPtr geometry_symbol(Kind kind, const Domain& domain, const std::optional<Element>& element) {
  Symbol symbol{kind, shape_of(kind, domain), domain, element};
  if (kind == Kind::coordinate) symbol.element = domain.geometry;
  if (kind == Kind::orientation) symbol.element = Element("DG", domain.cell(), 0);
  if (kind == Kind::orientation || kind == Kind::point_weights)
    symbol.name = element ? "weights" : "orientation";
  return unique_symbol(std::move(symbol), element && kind == Kind::point_weights ? element->signature() : "");
}

SymbolPtr view_symbol(const SymbolPtr& whole, const Domain& domain, FieldUses fields, bool apart) {
  Element element = whole->element.value();
  std::vector<Element> parts;
  std::string detail = concat("view of ", whole.get(), apart);
  for (const auto& [field, first, second] : fields) {
    Element& part = parts.emplace_back(element);
    for (const int i : element.path_to(field)) part = part.part(i);
    detail += concat(' ', field, first, second);
  }
  if (!whole->field_domains.empty() || element.cell() != domain.cell())
    element = Element::spanning(parts, element.block_size());
  if (apart) element = Element::spanning({Element::spanning({element})}, element.block_size());
  return unique_symbol({.kind = whole->kind,
                        .shape = element.value_shape(domain.gdim()),
                        .domain = domain,
                        .element = element,
                        .data = whole->data,
                        .name = whole->name,
                        .whole = whole,
                        .fields = std::move(fields)},
                       detail);
}

bool needs_facet(Kind kind) {
  return kind == Kind::facet_normal || (kind >= Kind::facet_area && kind <= Kind::max_facet_edge) ||
         kind == Kind::facet_jacobian || kind == Kind::facet_jacobian_determinant ||
         kind == Kind::facet_edge_vectors;
}

bool follows_jacobian(Kind kind) {
  return kind == Kind::facet_normal || (kind >= Kind::jacobian && kind <= Kind::cell_normal);
}

std::string describe(const Symbol& symbol) {
  return concat("the ", noun_for(symbol.kind), symbol.name.empty() ? "" : concat(" `", symbol.name, "`"));
}

ComponentSource source_of(const Element& element, int gdim, int component) {
  for (int f = 0; const Field& field : element.fields()) {
    const int size = size_of(field.value_shape(gdim));
    if (component < size) {
      return field.shape.empty() ? ComponentSource{f, 0, component}
                                 : ComponentSource{f, field.copy_of[component], 0};
    }
    component -= size;
    ++f;
  }
  internal_error("a component lies beyond its element");
}

}  // namespace weakform
