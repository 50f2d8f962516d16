// A complex matrix K + i M whose two parts are definite is close to a multiple of the real K + M, whatever
// their sizes. Multigrid cannot smooth the first where M is the larger, and is at home with the second.
#pragma once

#include <weakform/runtime/solve/derived.hpp>

namespace weakform::solver {

/// Whether a form on one complex field is preconditioned in this way.
bool goes_by_real_part(const CompiledForm& a, Family family);

/// That matrix's preconditioner, for the real and for the imaginary part of a load in turn.
Preconditioning precondition_by_real_part(const AssembledMatrix& system, const Recipe& recipe);

}  // namespace weakform::solver
