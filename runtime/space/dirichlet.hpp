#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// The facets of a SlipBC, ascending, with what it was given.
struct Wall {
  std::vector<Index> facets;
  Interpolant value;
  double angle;
};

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
  /// How `values` are interpolated. Its targets are positions in `dofs`.
  [[nodiscard]] const InterpolationPlan& plan() const;
  /// Null unless it is a SlipBC, which has no `dofs`. Valid as long as they are.
  [[nodiscard]] const Wall* wall() const;

 protected:
  struct State;
  explicit DirichletBC(std::shared_ptr<State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<State> state_;
};

/// Fixes the normal component of a vector at its nodes on some exterior facets, with normals that conserve
/// mass. Where facets meet at more than `angle` degrees, it fixes each of their normals. The value is a
/// scalar. It yields to a DirichletBC, in whichever order they come.
class SlipBC : public DirichletBC {
 public:
  SlipBC(const FunctionSpace& space, const Tag& where, Interpolant value = 0.0, double angle = 30);
  SlipBC(const FunctionSpace& space, const std::vector<Tag>& where, Interpolant value = 0.0,
         double angle = 30);
  SlipBC(const FunctionSpace& space, const PointPredicate& where, Interpolant value = 0.0, double angle = 30);
  template <PlainPredicate Accepts>
  SlipBC(const FunctionSpace& space, Accepts where, Interpolant value = 0.0, double angle = 30)
      : SlipBC(space, points_where(std::move(where)), std::move(value), angle) {}
};

/// The dofs that any of these conditions on (parts of) `space` fix, ascending. One on another space is a
/// FormError.
std::vector<Index> fixed_dofs(const FunctionSpace& space, std::span<const DirichletBC> bcs);

/// The present value at each of `dofs`, which came from `fixed_dofs`. Where conditions overlap, the later
/// holds. If any slips, the `slip_values` follow.
std::vector<double> fixed_values(std::span<const Index> dofs, std::span<const DirichletBC> bcs);

}  // namespace weakform
