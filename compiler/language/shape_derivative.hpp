// Derivatives by the mesh's coordinates. Functions keep their dofs as the nodes move, and so move with them.
#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// Whether this is the whole of a SpatialCoordinate.
bool is_coordinates(const Expr& e);

/// The rate at which the form changes as each point `x` moves at the velocity `direction`. The default is the
/// next argument, in the space of the mesh's geometry. Each integral keeps its quadrature rule.
Form shape_derivative(const Form& form, const Expr& x, const std::optional<Expr>& direction);
/// The rate at which the value changes at a point that moves along.
Expr shape_derivative(const Expr& e, const Expr& x, const std::optional<Expr>& direction);

}  // namespace weakform
