// From the cells of the mesh to the reference cell. Afterwards, every terminal with an element is a reference
// derivative of a reference value, no variable is left, and a side is `minus` or else `none`.
#pragma once

#include <weakform/compiler/passes/factorise.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// Includes the measure of the `entity`, if there is one. Each argument is mapped in a step of its own, which
/// keeps the cost of a dense tensor of factors at that of two matrix products.
std::vector<Monomial> pull_back(const std::vector<Monomial>& monomials, const Domain& domain,
                                std::optional<Entity> entity);

/// The values that the dofs of the space's element are taken from, as factors of the reference terminals of
/// its test function. `components` is the value on the mesh.
std::vector<Monomial> pull_back_for_interpolation(std::span<const Scalar> components, const Space& space);

/// Names for the geometry's nodes, which make code readable.
ScalarMap<std::string> geometry_names(const Domain& domain);

}  // namespace weakform
