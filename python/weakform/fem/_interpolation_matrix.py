"""Interpolation as a matrix."""

from .. import _core
from .._convert import instance
from ..language._expr import Operand, operand
from ..language._hooks import recorded
from ..language._space import FunctionSpace
from ._assembly import Matrix
from ._function import backend_name

__all__ = ["interpolation_matrix"]


@recorded
def interpolation_matrix(e: Operand, V: FunctionSpace, backend: str | None = None) -> Matrix:
    """The matrix that interpolates into `V` an expression that is linear in a trial function.

    Its product with `f.array` is the array that `Function(V).interpolate` gives for `e` with `f` in the place
    of the trial function. So `interpolation_matrix(grad(u), edges)` is a discrete gradient. It holds the
    values that any functions and constants in `e` have now.
    """
    V = instance(V, FunctionSpace, "the space to interpolate into")
    return Matrix(_core.interpolation_matrix(operand(e), V._cpp, backend_name(backend)))
