// A mixed space is preconditioned field by field.
#pragma once

#include <weakform/runtime/solve/derived.hpp>

namespace weakform::solver {

/// For each field, the vector field whose divergence it constrains, if it is something like a pressure. A
/// multiplier on facets names itself.
using Constraints = std::vector<std::optional<int>>;

/// Those need the stored matrix.
bool has_multiplier(const Constraints& constraints);

/// Nothing if the form does not split: if a field has neither a known family nor such a role, or is tied to
/// another by more derivatives than to itself.
std::optional<Constraints> constraints_of(const FunctionSpace& space, const DerivedForms& derived);

/// If `positive`, it is block diagonal and positive definite, as MINRES needs. Otherwise it is triangular.
Preconditioning precondition_blocks(const SystemMatrix& system, const Constraints& constraints, bool positive,
                                    const Recipe& recipe);

/// Applies one field's preconditioner to its part of a vector of the whole space.
using FieldInverse = std::function<void(In b, Out x)>;

/// Preconditioners whose sum stands for the inverse of a constraint's Schur complement. `at` are its dofs in
/// the whole space, and `supports` are in its own.
std::vector<Preconditioning> precondition_schur(const SystemMatrix& system, int constraint, int field,
                                                const FieldInverse& inverse, const Positions& at,
                                                const Supports& supports, const Recipe& recipe);

}  // namespace weakform::solver
