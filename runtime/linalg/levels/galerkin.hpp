#pragma once

#include <weakform/runtime/linalg/levels/prolongator.hpp>

namespace weakform::solver::levels {

/// P^T A P, in double precision: in single, rounding would swamp the energy of the softest modes, such as
/// those of a slender body or a floating layer. P's nodes gain the ghosts that it needs. Collective.
LevelMatrix galerkin_product(const LevelMatrix& A, Prolongator& P);

}  // namespace weakform::solver::levels
