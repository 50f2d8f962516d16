// Data for a form that has none, so that a form file can be timed as it is.
#pragma once

#include <weakform/bridge/bridge.hpp>

namespace weakform::bench {

/// A unit box of about so many cells, with the form's geometry. Tetrahedra are unstructured. Each tag that
/// the form uses covers the whole mesh.
Mesh sample_mesh(const Form& form, std::int64_t cells, Ordering ordering);

/// The form on this mesh, with values for its coefficients and constants that suit most forms: they lie
/// between 0 and 1, have small gradients, and make square tensors invertible.
Form with_sample_data(const Form& form, const Mesh& mesh);

}  // namespace weakform::bench
