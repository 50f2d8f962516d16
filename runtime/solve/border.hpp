// The few unknowns of real elements meet all the others. They are kept out of the fields' preconditioners,
// and eliminated around them.
#pragma once

#include <weakform/runtime/solve/derived.hpp>

namespace weakform::solver {

bool has_border(const FunctionSpace& space);

/// What a field's own block leaves free for the border to fix, as a Laplacian does a constant: those of its
/// constants and rigid motions that it maps to zero, and the system's null space. `at` are the field's dofs.
NullSpace free_motions(const SystemMatrix& system, const FunctionSpace& field, const Positions& at);

/// `inner` stands for the inverse of the rest of the matrix, and must leave the border's unknowns zero.
Preconditioning with_border(const SystemMatrix& system, Preconditioning inner);

}  // namespace weakform::solver
