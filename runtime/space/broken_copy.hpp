#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// The value as a polynomial of this degree in each cell of the mesh, so that a form can hold it. It is read
/// only at the points of a quadrature rule of twice the degree, and so never where cells meet. Integrating
/// the copy against a polynomial of the degree gives what that rule would give for the value itself.
Function broken_copy(const Interpolant& value, const Mesh& mesh, int degree, const Shape& shape,
                     bool complex = false);

}  // namespace weakform
