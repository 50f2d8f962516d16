#pragma once

#include <weakform/core/basis.hpp>

namespace weakform {

/// What may be chosen of an element besides its family, degree and shape.
struct ElementOptions {
  /// A square tensor that stores one triangle.
  bool symmetric = false;
  /// The broken version of the family.
  bool discontinuous = false;
  /// A name from Basix's LagrangeVariant or DPCVariant; empty for the family's default.
  std::string lagrange_variant = {};
  std::string dpc_variant = {};
  /// Of a quadrature element.
  Scheme scheme = {};
};

/// One basis, repeated for each stored component of a tensor. Every element is a list of these.
struct Field {
  std::shared_ptr<const Basis> basis;
  /// The tensor's shape; empty for a single copy. Only scalar bases are repeated.
  Shape shape;
  int copies = 1;
  /// Which copy holds each component of `shape`. A symmetric tensor stores its lower triangle, row by row.
  std::vector<int> copy_of;
  /// Copy c of basis function k is the element's dof first_dof + k * copies + c.
  int first_dof = 0;
  /// If so, `copies` counts real numbers: each imaginary part is the copy after that in `copy_of`.
  bool complex = false;

  [[nodiscard]] int num_dofs() const { return basis->size * copies; }
  [[nodiscard]] int numbers_in_a_value() const { return complex ? 2 : 1; }
  [[nodiscard]] bool is_symmetric() const { return copies < numbers_in_a_value() * size_of(shape); }
  [[nodiscard]] Shape value_shape(int gdim) const { return shape.empty() ? basis->value_shape(gdim) : shape; }
};

/// A finite element: an immutable value, cheap to copy. Whatever cannot be built is a FormError.
class Element {
 public:
  /// Families, their aliases and their default variants are as in basix.ufl.element.
  Element(std::string_view family, Cell cell, int degree, const Shape& shape = {},
          const ElementOptions& options = {});

  static Element mixed(const std::vector<Element>& parts);
  /// A mixed element whose parts lie on different meshes, and so perhaps on a cell and on its facets. If it
  /// has only some of a space's fields, it keeps that space's `block_size`.
  static Element spanning(const std::vector<Element>& parts, int block_size = 0);
  static Element enriched(const std::vector<Element>& parts);
  /// The equispaced Lagrange element that maps the reference cell into `gdim` dimensions.
  static Element geometry(Cell cell, int degree, int gdim);

  /// The same with complex values, in which dof d becomes 2 d and 2 d + 1; and with real ones.
  [[nodiscard]] Element complex() const;
  [[nodiscard]] Element real() const;
  [[nodiscard]] bool is_complex() const { return fields()[0].complex; }

  /// That of the highest dimension, if the parts differ.
  [[nodiscard]] Cell cell() const;
  [[nodiscard]] bool is_mixed() const;
  /// The family's usual name, however it was spelled: "Lagrange", "DG", "N1curl", or "Mixed" or "Enriched".
  [[nodiscard]] const std::string& family() const;
  /// As it was given; the highest of the parts' for a mixed or enriched element.
  [[nodiscard]] int degree() const;

  /// Nested mixed elements, flattened. The value of a mixed element is those of its fields, end to end.
  [[nodiscard]] const std::vector<Field>& fields() const;
  [[nodiscard]] Shape value_shape(int gdim) const;
  [[nodiscard]] int num_dofs() const;

  /// Dofs are numbered in runs of this many: the greatest common divisor of the fields' copies.
  [[nodiscard]] int block_size() const;
  [[nodiscard]] bool needs_signs(int gdim) const;

  /// What `sub(i)` selects: the parts of a mixed element, or the stored components of a tensor.
  [[nodiscard]] int num_parts() const;
  [[nodiscard]] Element part(int i) const;
  /// The calls of `part` that lead to one of `fields`.
  [[nodiscard]] std::vector<int> path_to(int field) const;
  /// For each dof of part(i), its number in this element.
  [[nodiscard]] std::vector<int> part_dofs(int i) const;

  /// The C++ expression that builds this element, the same for equal elements however they were spelled:
  /// `Element("Lagrange", Cell::triangle, 2, {2})`.
  [[nodiscard]] const std::string& signature() const;
  /// For messages and comments: "Lagrange 2 of shape (3,)".
  [[nodiscard]] std::string name() const;

  friend bool operator==(const Element& a, const Element& b) { return a.signature() == b.signature(); }
  friend auto operator<=>(const Element& a, const Element& b) { return a.signature() <=> b.signature(); }

 private:
  struct State;
  explicit Element(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  /// This scalar element in each component of a tensor.
  [[nodiscard]] Element repeated(const Shape& shape, bool symmetric) const;

  std::shared_ptr<const State> state_;
};

}  // namespace weakform
