// What preconditioners need to know of a space besides its matrix.
#pragma once

#include <weakform/runtime/solve/place.hpp>
#include <weakform/runtime/space/function_space.hpp>

namespace weakform::solver {

/// The owned dofs of a part of a space, ascending.
std::vector<Index> dofs_of(const FunctionSpace& part);

/// The translations and rotations of a part that holds a displacement or velocity, numbered like the whole
/// space; for any other, nothing. They have almost no energy, and multigrid must keep them on its coarse
/// levels.
std::vector<Values> rigid_body_modes(const FunctionSpace& part);

}  // namespace weakform::solver
