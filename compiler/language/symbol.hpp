#pragma once

#include <any>
#include <optional>

#include <weakform/core/element.hpp>
#include <weakform/core/site.hpp>
#include <weakform/core/tag.hpp>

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
  /// Of a submesh: the mesh that it was taken from, and the tags of the cells or facets that it has.
  std::shared_ptr<const Domain> parent = {};
  std::vector<Tag> tags = {};
  /// Whether the two sides of a facet may lie apart. Of an abstract mesh that is not known.
  bool may_be_periodic = true;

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
  /// The mesh that is no submesh, and that this one is a part of.
  [[nodiscard]] const Domain& root() const { return parent ? parent->root() : *this; }
  [[nodiscard]] bool is_of_facets() const { return tdim() < root().tdim(); }
  /// Of an abstract mesh.
  [[nodiscard]] Domain submesh(bool of_facets, std::vector<Tag> tags) const;

  friend bool operator==(const Domain& a, const Domain& b) { return a.mesh.identity == b.mesh.identity; }
};

/// What a form knows of a function space.
struct Space {
  Domain domain;
  Element element;
  /// The runtime's space, which is its identity. That of an abstract mesh is null.
  Attachment data = {};
  /// Where each field lives, if that is not `domain` for all.
  std::vector<Domain> field_domains = {};

  Space(Domain domain, Element element);
  Space(Domain domain, Element element, Attachment data, std::vector<Domain> field_domains = {})
      : domain(std::move(domain)),
        element(std::move(element)),
        data(std::move(data)),
        field_domains(std::move(field_domains)) {}
  /// From parts on submeshes of one abstract mesh.
  static Space mixed(const std::vector<Space>& parts);
  template <class FunctionSpace>
    requires requires(const FunctionSpace& space) { as_space(space); }
  Space(const FunctionSpace& space) : Space(as_space(space)) {}

  [[nodiscard]] Shape value_shape() const { return element.value_shape(domain.gdim()); }

  friend bool operator==(const Space& a, const Space& b) {
    return a.domain == b.domain && a.element == b.element && a.data.identity == b.data.identity &&
           a.field_domains == b.field_domains;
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
  facet_diameter,
  min_facet_edge,
  max_facet_edge,
  jacobian,
  jacobian_inverse,
  jacobian_determinant,
  facet_jacobian,
  facet_jacobian_determinant,
  cell_normal,
  cell_vertices,
  facet_edge_vectors,
  // These appear only once a form is pulled back.
  node,                ///< a coordinate of one of the cell's nodes
  reference_normal,    ///< scaled by the reference facet's measure
  is_facet,            ///< 1 on the local facet that its component names, and 0 on the others
  reference_tangents,  ///< the map from a facet's reference cell into the cell's
  orientation,         ///< -1 on a cell whose vertices were sorted by an odd permutation, and otherwise 1
  point_weights,       ///< what takes a polynomial's values at some nodes to its value at a point
  stored,              ///< a stored factor, with one value for a cell or a facet
  stored_at_points,    ///< one with a value for each quadrature point
  // And these only in the loop IR, where `data` says what is read.
  lanes,   ///< differs from cell to cell
  uniform  ///< the same for all cells of a batch
};

/// A named quantity that expressions are made of. Equal symbols are the same object.
struct Symbol {
  Kind kind;
  Shape shape;
  /// A constant may have none.
  std::optional<Domain> domain;
  /// Of arguments, coefficients and coordinates.
  std::optional<Element> element;
  /// Of coefficients and constants.
  Attachment data = {};
  /// For messages and emitted code alone. A form file gives it afterwards.
  mutable std::string name = {};
  /// Of arguments and coefficients; see Space::data.
  Attachment space_data = {};
  std::vector<Domain> field_domains = {};
  /// Of a constant. An element says for itself.
  bool has_complex_values = false;
  /// If this stands for some fields of another symbol, as they are seen from `domain`.
  std::shared_ptr<const Symbol> whole = {};
  FieldUses fields = {};

  [[nodiscard]] bool is_complex() const { return has_complex_values || (element && element->is_complex()); }

  [[nodiscard]] bool is_argument() const {
    return kind == Kind::test_function || kind == Kind::trial_function;
  }
  [[nodiscard]] Space space() const { return {domain.value(), element.value(), space_data, field_domains}; }
};

using SymbolPtr = std::shared_ptr<const Symbol>;

/// Number 0 is the test function, and 1 the trial function.
SymbolPtr argument_symbol(const Space& space, int number);
SymbolPtr coefficient_symbol(const Space& space, Attachment function, std::string name = {});
SymbolPtr constant_symbol(const std::optional<Domain>& domain, const Shape& shape, Attachment constant,
                          std::string name = {}, bool complex = false);
/// Only the weights of points need an `element`.
SymbolPtr geometry_symbol(Kind kind, const Domain& domain, const std::optional<Element>& element = {});
/// These fields of an argument or a coefficient, for a kernel on `domain`. If it is `apart`, its element is
/// equal to none that is not.
SymbolPtr view_symbol(const SymbolPtr& whole, const Domain& domain, FieldUses fields, bool apart);

/// Whether a geometric quantity exists only on facets, and whether it varies over a cell that is not affine.
bool needs_facet(Kind kind);
bool follows_jacobian(Kind kind);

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
