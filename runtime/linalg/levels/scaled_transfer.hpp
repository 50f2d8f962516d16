#pragma once

#include <weakform/runtime/linalg/levels/prolongator.hpp>
#include <weakform/runtime/linalg/sliced.hpp>

namespace weakform::solver::levels {

/// P between the scaled unknowns of two levels, and its transpose: their owned rows.
struct ScaledTransfer {
  Sliced<float> prolongation, restriction;
};

ScaledTransfer scale_transfer(const Prolongator& P, const Scaling& fine, const Scaling& coarse);

}  // namespace weakform::solver::levels
