"""New forms from old."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._convert import instance, wrong
from ._element import MixedElement
from ._expr import Expr, Operand, as_ufl, operand
from ._form import Form, as_form
from ._space import FunctionSpace
from ._terminals import Argument, Coefficient

__all__ = ["action", "adjoint", "derivative", "diff", "energy_norm", "lhs", "replace", "rhs", "system"]

Subject = TypeVar("Subject", Form, Expr)


def _components(parts: Operand) -> _core.Expr:
    """The components of one expression or of several, end to end, as in a mixed space."""
    expressions = [as_ufl(part) for part in (parts if isinstance(parts, tuple | list) else [parts])]
    return operand([e[index] for e in expressions for index in np.ndindex(*e.ufl_shape)])


def derivative(form: Subject, coefficient: Operand, argument: Operand | None = None) -> Subject:
    """The Gateaux derivative with respect to a function, a part of one, or a tuple of those.

    The default direction is the next argument: the test function for a functional, and the trial function
    for a residual. For a tuple of functions, it lives in their mixed space.

    By `SpatialCoordinate(mesh)`, it is the shape derivative: the direction is a velocity of the mesh, by
    default in the space of its geometry, and functions keep their dofs as the nodes move.
    """
    subject = form._cpp if isinstance(form, Form) else operand(form)
    if isinstance(coefficient, tuple | list):
        if (
            argument is None
            and isinstance(form, Form)
            and all(isinstance(c, Coefficient) for c in coefficient)
        ):
            element = MixedElement([as_ufl(c).ufl_element() for c in coefficient])
            argument = Argument(FunctionSpace(form.ufl_domain(), element), len(form.arguments()))
        wrt, direction = _components(coefficient), None if argument is None else _components(argument)
    else:
        wrt, direction = operand(coefficient), None if argument is None else operand(argument)
    return _wrap(_core.derivative(subject, wrt, direction))


def _wrap(result: _core.Form | _core.Expr) -> Any:
    return Form(result) if isinstance(result, _core.Form) else Expr(result)


def diff(f: Operand, variable: Operand) -> Expr:
    """The partial derivative by a `variable`, a coefficient or a constant, whose axes come last."""
    if isinstance(f, Form):
        advice = "Differentiate its integrand, or use derivative."
        raise wrong("the first argument of diff", "an expression", f, advice=advice)
    return Expr(_core.diff(operand(f), operand(variable)))


def replace(form: Subject, mapping: Mapping[Any, Operand]) -> Subject:
    """The form or expression with other values for some coefficients, constants or arguments."""
    subject = form._cpp if isinstance(form, Form) else operand(form)
    pairs = instance(mapping, dict, "the second argument of replace").items()
    return _wrap(_core.replace(subject, [(operand(key), operand(value)) for key, value in pairs]))


def action(form: Form, coefficient: Operand | None = None) -> Form:
    """The form with a function in the place of its last argument; by default, a new Coefficient."""
    cpp = as_form(form, "the first argument of action")
    if coefficient is None:
        coefficient = Coefficient(form.arguments()[-1].function_space) if form.arguments() else 0
    return Form(_core.action(cpp, operand(coefficient)))


def adjoint(form: Form) -> Form:
    """The bilinear form whose matrix is the transpose."""
    return Form(_core.adjoint(as_form(form, "the argument of adjoint")))


def energy_norm(form: Form, coefficient: Operand) -> Form:
    """The functional a(f, f) of a bilinear form."""
    return action(action(form, coefficient), coefficient)


def lhs(form: Form) -> Form:
    """The bilinear side a of an equation that is written as a - L."""
    return Form(_core.lhs(as_form(form, "the argument of lhs")))


def rhs(form: Form) -> Form:
    """The linear side L of an equation that is written as a - L."""
    return Form(_core.rhs(as_form(form, "the argument of rhs")))


def system(form: Form) -> tuple[Form, Form]:
    """Both sides, `lhs(form), rhs(form)`."""
    return lhs(form), rhs(form)
