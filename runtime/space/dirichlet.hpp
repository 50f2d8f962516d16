#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Fixes the dofs of a space, or of a part of one, on some facets or nodes. Selecting none is a MeshError.
/// On facets, the value is read only there, as their first cells see it.
class DirichletBC {
 public:
  /// On tagged facets, interior ones too. The name "on_boundary" stands for all exterior facets.
  DirichletBC(const FunctionSpace& space, Interpolant value, const Tag& where);
  DirichletBC(const FunctionSpace& space, Interpolant value, const std::vector<Tag>& where);
  /// On the exterior facets whose vertices all satisfy `where`, or if `pointwise`, on the nodes that do.
  DirichletBC(const FunctionSpace& space, Interpolant value, const PointPredicate& where,
              bool pointwise = false);
  template <PlainPredicate Accepts>
  DirichletBC(const FunctionSpace& space, Interpolant value, Accepts where, bool pointwise = false)
      : DirichletBC(space, std::move(value), points_where(std::move(where)), pointwise) {}

  [[nodiscard]] const FunctionSpace& space() const;
  /// Those that this process owns, ascending, in the numbering of the whole space. They grow with its tags,
  /// and the span is valid until something is marked.
  [[nodiscard]] std::span<const Index> dofs() const;
  /// Interpolates the value now. One number for each of `dofs`.
  [[nodiscard]] std::vector<double> values() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The dofs that any of these conditions on (parts of) `space` fix, ascending. One on another space is a
/// FormError.
std::vector<Index> fixed_dofs(const FunctionSpace& space, std::span<const DirichletBC> bcs);

/// The present value at each of `dofs`, which came from `fixed_dofs`. Where conditions overlap, the later
/// holds.
std::vector<double> fixed_values(std::span<const Index> dofs, std::span<const DirichletBC> bcs);

}  // namespace weakform
