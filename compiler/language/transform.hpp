// New forms from old.
#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// Each key is a coefficient, a constant or an argument, or a part of one; its value has the same shape.
using Replacements = std::vector<std::pair<Expr, Expr>>;

Expr replace(const Expr& e, const Replacements& replacements);
Form replace(const Form& form, const Replacements& replacements);

/// The Gateaux derivative with respect to a coefficient, or parts of some, or a constant. The default
/// direction is the next argument, in the coefficient's space.
Expr derivative(const Expr& e, const Expr& coefficient, const std::optional<Expr>& direction = {});
Form derivative(const Form& form, const Expr& coefficient, const std::optional<Expr>& direction = {});

/// The form with `function` in the place of its last argument.
Form action(const Form& form, const Expr& function);
/// The bilinear form whose matrix is the conjugate transpose.
Form adjoint(const Form& form);

/// The sides a and L of an equation that is written as a - L.
Form lhs(const Form& form);
Form rhs(const Form& form);
inline Equation system(const Form& form) { return {lhs(form), rhs(form)}; }

}  // namespace weakform
