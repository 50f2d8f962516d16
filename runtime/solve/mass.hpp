#pragma once

#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// The mass matrix of a space times each of some vectors. It needs no kernel, and so serves a program that
/// has no compiler. Collective.
std::vector<Values> mass_times(const FunctionSpace& space, std::span<const Values> vectors);

}  // namespace weakform::solver
