#pragma once

#include <weakform/runtime/space/dofmap.hpp>

namespace weakform {

/// An element on a mesh, or a part of such a space. A handle: its dof map is its identity, and owns
/// the patterns and plans that are derived from it. Spaces of one mesh and element share theirs.
class FunctionSpace {
 public:
  FunctionSpace(const Mesh& mesh, const Element& element);
  FunctionSpace(const Mesh& mesh, std::string_view family, int degree, const Shape& shape = {});

  [[nodiscard]] const Mesh& mesh() const;
  /// The part's own element, if this is a part.
  [[nodiscard]] const Element& element() const;
  [[nodiscard]] Shape value_shape() const { return element().value_shape(mesh().gdim()); }
  /// The number of unknowns, on all ranks together.
  [[nodiscard]] Offset dim() const;
  /// gdim coordinates for each node of a Lagrange space that this process owns. A part's are those of its
  /// collapse.
  [[nodiscard]] std::vector<double> dof_coordinates() const;

  [[nodiscard]] FunctionSpace sub(int i) const;
  /// The arguments of the calls of `sub` that led here; empty for a whole space.
  [[nodiscard]] const std::vector<int>& path() const;
  /// The space that this is a part of, or itself.
  [[nodiscard]] FunctionSpace whole() const;
  /// A whole space with this part's element.
  [[nodiscard]] FunctionSpace collapse() const { return {mesh(), element()}; }
  /// That of the whole space.
  [[nodiscard]] const DofMap& dofmap() const;
  /// For each dof of `element()`, its number in the whole space's element.
  [[nodiscard]] const std::vector<int>& dofs_in_whole() const;

  friend bool operator==(const FunctionSpace& a, const FunctionSpace& b);

 private:
  struct State;
  explicit FunctionSpace(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace weakform
