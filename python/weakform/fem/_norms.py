"""Norms, errors and projections."""

from .. import _core
from .._convert import instance, integer, wrong
from .._errors import FormError
from ..language._expr import Expr, operand
from ..language._hooks import recorded
from ..language._space import FunctionSpace
from ._assembly import Conditions, assembly_options, conditions
from ._function import Function, Value, of_callable
from ._solver_options import Options, solver_options

__all__ = ["errornorm", "norm", "project"]


def _quantity(value: Value, V: FunctionSpace) -> _core.Function | _core.Interpolant | _core.Expr:
    if isinstance(value, Function):
        return value._cpp
    if callable(value) and not isinstance(value, Expr):
        return of_callable(value, V, "the function to integrate")
    return operand(value)


@recorded
def norm(e: Expr, norm_type: str = "L2", *, backend: str | None = None) -> float:
    """The norm of a function or an expression over its mesh.

    norm_type: "L2", "H1", "Hdiv" or "Hcurl"; or "H10", "Hdiv0" or "Hcurl0" for the derivative alone.
        Derivatives are taken cell by cell.
    """
    if not isinstance(e, Expr):
        advice = "For an array, use numpy.linalg.norm."
        raise wrong("the argument of norm", "a Function or an expression on a mesh", e, advice=advice)
    return _core.norm(e._expr, str(norm_type), assembly_options(backend, None))


@recorded
def errornorm(
    exact: Value, uh: Value, norm_type: str = "L2", degree_rise: int = 3, *, backend: str | None = None
) -> float:
    """The `norm` of `exact - uh`. One is a Function, and the other anything that can be interpolated.

    It is exact if the other is a polynomial of at most `degree_rise` degrees above the function's. Callables
    and functions on other meshes are read at quadrature points, so they may jump between cells. Functions on
    two meshes are compared on the finer.
    """
    V = next((f.function_space for f in (uh, exact) if isinstance(f, Function)), None)
    if V is None:
        raise FormError("errornorm needs a Function on one side. For two expressions, use norm(a - b).")
    sides = _quantity(exact, V), _quantity(uh, V)
    rise = integer(degree_rise, "degree_rise")
    return _core.errornorm(*sides, str(norm_type), rise, assembly_options(backend, None))


@recorded
def project(
    value: Value,
    V: FunctionSpace,
    bcs: Conditions = (),
    options: Options = None,
    backend: str | None = None,
    *,
    name: str | None = None,
) -> Function:
    """The new function of `V` that is nearest to `value` in the L2 norm, among those that satisfy `bcs`.

    `value` is anything that can be interpolated, and the rest is as for `solve`.
    """
    V = instance(V, FunctionSpace, "the second argument of project")
    label = instance(name or "", str, "a function's name")
    settings = solver_options(options, backend)
    return Function._of(_core.project(_quantity(value, V), V._cpp, conditions(bcs), settings, label))
