// Whether a factorisation will fit in memory, which is asked before it starts.
#pragma once

#include <weakform/runtime/solve/assembled_matrix.hpp>

namespace weakform::solver {

inline constexpr const char* advice_on_memory =
    " Use a coarser mesh or more machines, or choose an iterative method with `ksp_type` and `pc_type`.";

/// Whether the factors are so small that no closer estimate is needed. Collective.
bool surely_fits(const AssembledMatrix& system);

/// Throws NoRoom on all ranks if any cannot have the bytes that it needs.
void require_room(const AssembledMatrix& system, std::string_view factoriser, double bytes);

}  // namespace weakform::solver
