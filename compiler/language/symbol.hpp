#pragma once

#include <any>
#include <optional>

#include <weakform/core/element.hpp>

namespace weakform {

/// The mesh, function or constant that a symbol stands for. The compiler keeps it alive and never looks
/// inside.
struct Attachment {
  const void* identity;
  std::any handle;

  /// For a form file, which has no data: equal to nothing else.
  static Attachment abstract();
};

/// What a form knows of a mesh.
struct Domain {
  Element geometry;
  Attachment mesh;
  /// Gives the mesh's own space of an element. An abstract mesh has none.
  Attachment (*space_of)(const Domain&, const Element&) = nullptr;

  /// An abstract mesh, from a vector Lagrange element.
  explicit Domain(const Element& coordinates);
  Domain(Element geometry, Attachment mesh) : geometry(std::move(geometry)), mesh(std::move(mesh)) {}
  template <class Mesh>
    requires requires(const Mesh& mesh) { as_domain(mesh); }
  Domain(const Mesh& mesh) : Domain(as_domain(mesh)) {}

  [[nodiscard]] Cell cell() const { return geometry.cell(); }
  [[nodiscard]] int tdim() const { return dimension_of(cell()); }
  [[nodiscard]] int gdim() const { return geometry.fields().front().copies; }
  [[nodiscard]] int degree() const { return geometry.fields().front().basis->degree; }
  [[nodiscard]] bool affine() const { return is_simplex(cell()) && degree() == 1; }

  friend bool operator==(const Domain& a, const Domain& b) { return a.mesh.identity == b.mesh.identity; }
};

/// What a form knows of a function space.
struct Space {
  Domain domain;
  Element element;
  /// The runtime's space, which is its identity. That of an abstract mesh is null.
  Attachment data = {};

  Space(Domain domain, Element element);
  Space(Domain domain, Element element, Attachment data)
      : domain(std::move(domain)), element(std::move(element)), data(std::move(data)) {}
  template <class FunctionSpace>
    requires requires(const FunctionSpace& space) { as_space(space); }
  Space(const FunctionSpace& space) : Space(as_space(space)) {}

  [[nodiscard]] Shape value_shape() const { return element.value_shape(domain.gdim()); }

  friend bool operator==(const Space& a, const Space& b) {
    return a.domain == b.domain && a.element == b.element && a.data.identity == b.data.identity;
  }
};

enum class Kind : std::uint8_t {
  test_function,
  trial_function,
  coefficient,
  constant,
  coordinate,
  facet_normal,
  cell_diameter,
  cell_volume,
  circumradius,
  min_cell_edge,
  max_cell_edge,
  facet_area,
  // These appear only once a form is pulled back.
  node,              ///< a coordinate of one of the cell's nodes
  reference_normal,  ///< scaled by the reference facet's measure
  is_facet,          ///< 1 on the local facet that its component names, and 0 on the others
  stored,            ///< a stored factor, with one value for a cell or a facet
  stored_at_points,  ///< one with a value for each quadrature point
  // And these only in the loop IR, where `data` says what is read.
  lanes,   ///< differs from cell to cell
  uniform  ///< the same for all cells of a batch
};

/// A named quantity that expressions are made of. Equal symbols are the same object.
struct Symbol {
  Kind kind;
  Shape shape;
  std::optional<Domain> domain;
  /// Of arguments, coefficients and coordinates.
  std::optional<Element> element;
  /// Of coefficients and constants.
  Attachment data = {};
  /// For messages and emitted code alone. A form file gives it afterwards.
  mutable std::string name = {};
  /// Of arguments and coefficients; see Space::data.
  Attachment space_data = {};

  [[nodiscard]] bool is_argument() const {
    return kind == Kind::test_function || kind == Kind::trial_function;
  }
  [[nodiscard]] Space space() const { return {domain.value(), element.value(), space_data}; }
};

using SymbolPtr = std::shared_ptr<const Symbol>;

/// Number 0 is the test function, and 1 the trial function.
SymbolPtr argument_symbol(const Space& space, int number);
SymbolPtr coefficient_symbol(const Space& space, Attachment function, std::string name = {});
SymbolPtr constant_symbol(const Domain& domain, const Shape& shape, Attachment constant,
                          std::string name = {});
SymbolPtr geometry_symbol(Kind kind, const Domain& domain);

/// For messages: "the trial function `u`".
std::string describe(const Symbol& symbol);

/// Where one component of an element's value comes from.
struct ComponentSource {
  int field;
  int copy;
  /// Within the value of the field's basis.
  int component;

  friend bool operator==(const ComponentSource&, const ComponentSource&) = default;
};

ComponentSource source_of(const Element& element, int gdim, int component);

}  // namespace weakform
