#include <weakform/compiler/language/symbol.hpp>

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
    case Kind::node: return "node";
    case Kind::reference_normal: return "reference normal";
    case Kind::is_facet: return "facet";
    default: return "value";
  }
}

}  // namespace

Attachment Attachment::abstract() {
  auto token = std::make_shared<char>();
  return {token.get(), token};
}

Domain::Domain(const Element& coordinates) : Domain(checked_geometry(coordinates), Attachment::abstract()) {}

Space::Space(Domain domain, Element element) : domain(std::move(domain)), element(std::move(element)) {
  if (this->domain.cell() != this->element.cell())
    throw FormError("the element is defined on a ", name_of(this->element.cell()),
                    ", but the mesh's cell is a ", name_of(this->domain.cell()),
                    ". Build the element on the mesh's cell.");
  if (this->domain.space_of) data = this->domain.space_of(this->domain, this->element);
}

SymbolPtr argument_symbol(const Space& space, int number) {
  const Kind kind = number == 0 ? Kind::test_function : Kind::trial_function;
  return unique_symbol({kind, space.value_shape(), space.domain, space.element, {}, {}, space.data},
                       concat(space.data.identity, space.element.signature()));
}

SymbolPtr coefficient_symbol(const Space& space, Attachment function, std::string name) {
  return unique_symbol({Kind::coefficient, space.value_shape(), space.domain, space.element,
                        std::move(function), std::move(name), space.data},
                       "");
}

SymbolPtr constant_symbol(const Domain& domain, const Shape& shape, Attachment constant, std::string name) {
  return unique_symbol({Kind::constant, shape, domain, std::nullopt, std::move(constant), std::move(name)},
                       "");
}

SymbolPtr geometry_symbol(Kind kind, const Domain& domain) {
  const bool vector = kind == Kind::coordinate || kind == Kind::facet_normal;
  const auto element = kind == Kind::coordinate ? std::optional(domain.geometry) : std::nullopt;
  return unique_symbol({kind, vector ? Shape{domain.gdim()} : Shape{}, domain, element}, "");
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
