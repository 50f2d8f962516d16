"""An expression at points of the reference cell, as a form."""

from typing import Any

from .._convert import reals
from .._errors import FormError
from ._element import FiniteElement
from ._expr import Expr
from ._form import Form
from ._measure import dx
from ._operators import inner
from ._space import FunctionSpace
from ._terminals import Argument, JacobianDeterminant, TestFunction, TrialFunction
from ._transform import replace


def form_at_points(e: Expr, points: Any) -> Form:
    """The form whose entries are the values of `e` at these points of the reference cell, in each cell."""
    mesh, x = e.ufl_domain(), reals(points, "the points of an expression")
    if mesh is None:
        raise FormError("an expression needs a mesh, and this is made of numbers alone.")
    if x.ndim != 2 or x.shape[1] != mesh.tdim:
        raise FormError(
            f"the points of an expression lie in the reference cell, and have shape (n, {mesh.tdim}), "
            f"not {x.shape}."
        )
    element = FiniteElement("Quadrature", mesh.cell, 0, e.ufl_shape, points=x, weights=[1.0] * len(x))
    v = TestFunction(FunctionSpace(mesh, element, dtype=complex if e._expr.is_complex() else float))
    # An argument of the expression numbers the columns.
    e = replace(e, {a: TrialFunction(a.function_space) for a in _arguments_of(e) if a.number() == 0})
    return inner(e, v) / abs(JacobianDeterminant(mesh)) * dx


def _arguments_of(e: Expr) -> tuple[Argument, ...]:
    return (e[(0,) * len(e.ufl_shape)] * dx).arguments()
