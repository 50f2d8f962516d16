#pragma once

#include <weakform/compiler/passes/group.hpp>

namespace weakform {

/// A group whose terminals are all on one mesh, and so can be a kernel.
struct PlacedGroup {
  IntegralGroup group;
  Domain domain;
  /// Of the arguments, as it sees them.
  std::vector<Element> elements;
  /// None for an ordinary integral over the form's own mesh. Its coefficients are not listed yet.
  std::optional<SiteOn<Domain>> site = {};
};

/// The groups of a form. One that involves several meshes is written on the mesh that they were taken from,
/// once for each way in which they can lie on the two sides of a facet. Its functions become views of the
/// fields it uses.
std::vector<PlacedGroup> place_integrals(const Form& form);

/// The components of an expression, with views of its functions for a kernel that interpolates on `domain`.
std::vector<Scalar> place_pointwise(std::span<const Scalar> components, const Domain& domain);

/// What a kernel uses of a coefficient, whether that is a view or not.
FieldUses fields_used(const Symbol& coefficient);

}  // namespace weakform
