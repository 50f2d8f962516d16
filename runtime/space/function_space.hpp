#pragma once

#include <weakform/runtime/space/dofmap.hpp>

namespace weakform {

/// An element on a mesh, or a part of such a space. A handle: its dof map is its identity, and owns
/// the patterns and plans that are derived from it. Spaces of one mesh and element share theirs.
class FunctionSpace {
 public:
  FunctionSpace(const Mesh& mesh, const Element& element);
  FunctionSpace(const Mesh& mesh, std::string_view family, int degree, const Shape& shape = {});
  /// A mixed space, whose parts may lie on different submeshes of one mesh.
  static FunctionSpace mixed(const std::vector<FunctionSpace>& parts);

  /// Whether it is such a whole. Then its mesh is theirs' root, and only its parts have dofs cell by cell.
  [[nodiscard]] bool spans_meshes() const;
  [[nodiscard]] const Mesh& mesh() const;
  /// The part's own element, if this is a part.
  [[nodiscard]] const Element& element() const;
  [[nodiscard]] Shape value_shape() const { return element().value_shape(mesh().gdim()); }
  /// The number of unknowns, on all ranks together. A complex one counts as two.
  [[nodiscard]] Offset dim() const;
  /// gdim coordinates for each node of a Lagrange space that this process owns. A part's are those of its
  /// collapse.
  [[nodiscard]] std::vector<double> dof_coordinates() const;

  [[nodiscard]] FunctionSpace sub(int i) const;
  /// The part that is one of the element's fields.
  [[nodiscard]] FunctionSpace field(int number) const;
  /// The two real parts of a complex space.
  [[nodiscard]] FunctionSpace real_part() const { return half(real_step); }
  [[nodiscard]] FunctionSpace imaginary_part() const { return half(imaginary_step); }
  static constexpr int real_step = -1, imaginary_step = -2;
  /// The arguments of the calls of `sub` that led here, or those steps; empty for a whole space.
  [[nodiscard]] const std::vector<int>& path() const;
  /// The space that this is a part of, or itself.
  [[nodiscard]] FunctionSpace whole() const;
  /// A whole space with this part's element.
  [[nodiscard]] FunctionSpace collapse() const {
    return path().empty() ? *this : FunctionSpace(mesh(), element());
  }
  /// For each value that a function of the collapse owns, its place in one of the whole space.
  [[nodiscard]] std::vector<Index> collapse_map() const;
  /// It leads to the values of the whole space.
  [[nodiscard]] const DofMap& dofmap() const;
  /// For each dof of `element()`, its number in the whole space's element.
  [[nodiscard]] const std::vector<int>& dofs_in_whole() const;

  friend bool operator==(const FunctionSpace& a, const FunctionSpace& b);

 private:
  struct State;
  explicit FunctionSpace(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] FunctionSpace half(int step) const;

  std::shared_ptr<const State> state_;
};

}  // namespace weakform
