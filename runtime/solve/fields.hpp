// What solvers need to know of a space besides its matrix.
#pragma once

#include <weakform/runtime/solve/place.hpp>
#include <weakform/runtime/space/function_space.hpp>

namespace weakform::solver {

/// The owned dofs of a part of a space, ascending.
std::vector<Index> dofs_of(const FunctionSpace& part);

/// For each of Element::fields, the part of the space that it is.
std::vector<FunctionSpace> field_spaces(const FunctionSpace& space);

/// For each owned dof of the collapse of a part, its number in the whole space.
Positions positions_in_whole(const FunctionSpace& part);

/// Continuous Lagrange of degree 1 and the same shape, for a Lagrange or DG space that holds it.
std::optional<FunctionSpace> coarse_space(const FunctionSpace& fine);

/// The translations and rotations of a part that holds a displacement or velocity, numbered like the whole
/// space; for any other, nothing. They have almost no energy, and multigrid must keep them on its coarse
/// levels.
std::vector<Values> rigid_body_modes(const FunctionSpace& part);

}  // namespace weakform::solver
