#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>
#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform {

/// Made once. Where the two restrictions share their numbering, the diagonal is stored whatever the coupling.
std::shared_ptr<const Sparsity> sparsity_of(const Mesh& mesh, const Restriction& test,
                                            const Restriction& trial, const Coupling& coupling);

/// What a bilinear form's integrals join.
Coupling coupling_of(const CompiledForm& a);

}  // namespace weakform
