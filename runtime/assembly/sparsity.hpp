#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>
#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform {

/// Made once. Where the two restrictions share their numbering, the diagonal is stored whatever the coupling.
std::shared_ptr<const Sparsity> sparsity_of(const Mesh& mesh, const Restriction& test,
                                            const Restriction& trial, const Coupling& coupling);

/// That which a bilinear form needs. Collective, if the form involves several meshes.
std::shared_ptr<const Sparsity> sparsity_of(const CompiledForm& a);

/// Refuses a pattern that lacks some of a form's entries.
void require_room(const CompiledForm& a, const Sparsity& stored);

}  // namespace weakform
