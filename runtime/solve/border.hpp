// The few unknowns of real elements meet all the others. They are kept out of the fields' preconditioners,
// and eliminated around them.
#pragma once

#include <weakform/runtime/solve/derived.hpp>

namespace weakform::solver {

bool has_border(const FunctionSpace& space);

/// What a field's own block leaves free for the border to fix, as a Laplacian does a constant: those of its
/// constants and rigid motions that it maps to zero, and the system's null space. `at` are the field's dofs.
NullSpace free_motions(const SystemMatrix& system, const FunctionSpace& field, const Positions& at);

/// Whether all but the border is one field, of which the numbers in the matrix tell enough.
bool is_one_field_in_border(const FunctionSpace& space);
/// For such a field where there is no form to take its block from.
Preconditioning precondition_cut_out(const AssembledMatrix& system, const FunctionSpace& field,
                                     NullSpace null_space, const Recipe& recipe);

/// `inner` stands for the inverse of the rest of the matrix, and must leave the border's unknowns zero.
Preconditioning with_border(const SystemMatrix& system, Preconditioning inner);

}  // namespace weakform::solver
