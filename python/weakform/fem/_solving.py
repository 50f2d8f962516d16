"""Solving a == L and F == 0."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._convert import instances, wrong
from .._errors import BackendError, FormError
from ..language._form import Equation, Form, as_form, form_or_zero
from ..language._hooks import recorded
from ._assembly import Conditions, assembly_options, conditions
from ._function import Function

__all__ = ["LinearSolver", "NonlinearSolver", "SolveReport", "solve"]

Options: TypeAlias = Mapping[str, Any] | None


class SolveReport(NamedTuple):
    """How a solve went.

    iterations: Krylov iterations of a linear problem, a direct solve counting as one, or Newton steps.
    residual: the Euclidean norm of the true residual, over the unknowns that are not fixed.
    method: what found the answer.
    assemblies: how many times the matrix had to be assembled; if it is not stored, its diagonal.
    stages: where "assembly", "residuals", the "linear solver" and any factorised "coarse solver" or
        "preconditioner" ran, which is "host" or "device".
    error: the estimated error of the least accurate field, relative to that field's size. It is NaN if a
        tolerance among PETSc's options stopped the solve.
    """

    iterations: int
    residual: float
    method: str
    assemblies: int
    stages: dict[str, str]
    error: float


def _option_text(name: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, tuple | list):
        return ",".join(_option_text(name, item) for item in value)
    if not isinstance(value, str | int | float | np.number):
        raise wrong(f"the option {name!r}", "a string, a number, a truth value or None", value, BackendError)
    # PETSc refuses 10000.0 where it wants a count.
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 2**31:
        return str(int(value))
    return str(value)


def solver_options(
    options: Options,
    backend: str | None,
    strategy: str | None = None,
    nullspace: Iterable[Function] | None = None,
    matrix_free: bool = False,
    rtol: float | None = None,
    balance: bool = False,
) -> _core.SolverOptions:
    if not isinstance(options, Mapping | None):
        raise wrong("options", "a dict of PETSc's options", options, BackendError)
    petsc = {str(name).lstrip("-"): _option_text(name, value) for name, value in (options or {}).items()}
    basis = [f._cpp for f in instances(nullspace, Function, "nullspace")]
    for name, flag in ("matrix_free", matrix_free), ("balance", balance):
        if not isinstance(flag, bool | np.bool_):
            raise wrong(name, "True or False", flag, BackendError)
    if not isinstance(rtol, int | float | np.floating | None):
        raise wrong("rtol", "a number between 0 and 1", rtol, BackendError)
    return _core.SolverOptions(petsc, assembly_options(backend, strategy), basis, matrix_free, rtol, balance)


def _sides(equation: object) -> tuple[_core.Form, _core.Form]:
    if not isinstance(equation, Equation):
        advice = "Write a == L or F == 0, and check that each side is multiplied by a measure."
        raise wrong("what is solved", "an equation between forms", equation, advice=advice)
    return equation.lhs._cpp, form_or_zero(equation.rhs, "the right side of an equation")


def _unknown(u: object) -> _core.Function:
    if not isinstance(u, Function):
        raise wrong("what receives the solution", "a Function", u, advice="Make one with Function(V).")
    return u._cpp


class LinearSolver:
    """Solves a == L again and again; see `solve` for the arguments.

    It keeps its matrix and preconditioner until something that the matrix depends on changes, and an
    iterative method starts from the best combination of its earlier solutions.
    """

    def __init__(
        self,
        equation: Equation,
        u: Function,
        bcs: Conditions = (),
        options: Options = None,
        backend: str | None = None,
        *,
        strategy: str | None = None,
        nullspace: Iterable[Function] | None = None,
        matrix_free: bool = False,
        rtol: float | None = None,
        balance: bool = False,
    ) -> None:
        settings = solver_options(options, backend, strategy, nullspace, matrix_free, rtol, balance)
        self._bcs = conditions(bcs)
        self._cpp = _core.LinearSolver(*_sides(equation), _unknown(u), self._bcs, settings)
        self._unknown = u

    def __repr__(self) -> str:
        return f"<LinearSolver for {self._unknown!r}>"

    @recorded
    def solve(self) -> SolveReport:
        """Solves into `u`, with the present values of all functions, constants and conditions."""
        return SolveReport(*self._cpp.solve())

    def explain(self) -> str:
        """What the form shows, which methods follow from that, and how those that have run fared."""
        return self._cpp.explain()


class NonlinearSolver:
    """Solves F == 0 again and again by Newton's method; see `solve` for the arguments."""

    def __init__(
        self,
        equation: Equation,
        u: Function,
        bcs: Conditions = (),
        options: Options = None,
        backend: str | None = None,
        *,
        J: Form | None = None,
        strategy: str | None = None,
        nullspace: Iterable[Function] | None = None,
        matrix_free: bool = False,
        rtol: float | None = None,
        balance: bool = False,
    ) -> None:
        settings = solver_options(options, backend, strategy, nullspace, matrix_free, rtol, balance)
        jacobian = None if J is None else as_form(J, "the Jacobian J")
        self._bcs = conditions(bcs)
        self._cpp = _core.NonlinearSolver(*_sides(equation), jacobian, _unknown(u), self._bcs, settings)
        self._unknown = u

    def __repr__(self) -> str:
        return f"<NonlinearSolver for {self._unknown!r}>"

    @recorded
    def solve(self) -> SolveReport:
        """Solves into `u`, starting from its present values."""
        return SolveReport(*self._cpp.solve())

    def explain(self) -> str:
        """What the form shows, which methods follow from that, and how those that have run fared."""
        return self._cpp.explain()


def solve(
    equation: Equation,
    u: Function,
    bcs: Conditions = (),
    options: Options = None,
    backend: str | None = None,
    *,
    J: Form | None = None,
    strategy: str | None = None,
    nullspace: Iterable[Function] | None = None,
    matrix_free: bool = False,
    rtol: float | None = None,
    balance: bool = False,
) -> SolveReport:
    """Solves a == L into `u`, or F == 0 by Newton's method from `u`.

    A solve that finds no answer raises ConvergenceError, and leaves `u` as it was.

    options: PETSc's, such as {"ksp_type": "cg", "pc_type": "gamg"}. Without any, the method is derived from
        the form.
    backend, strategy: how to assemble; see `assemble`.
    J: the Jacobian of F; by default, `derivative(F, u)`.
    nullspace: functions that the matrix maps to zero. The solution is orthogonal to them in L2.
    matrix_free: never store the matrix, whatever its size and even if iteration fails.
    rtol: the error allowed in each field, relative to its size. Without it, that is 1e-10, or up to 1e-4
        where double precision allows no better.
    balance: remove the part of the load that `nullspace` leaves without a solution, however large.
    """
    settings: dict[str, Any] = {
        "strategy": strategy,
        "nullspace": nullspace,
        "matrix_free": matrix_free,
        "rtol": rtol,
        "balance": balance,
    }
    if _sides(equation)[0].rank() < 2:
        return NonlinearSolver(equation, u, bcs, options, backend, J=J, **settings).solve()
    if J is not None:
        raise FormError("a linear problem takes no Jacobian. Leave J out, or write the problem as F == 0.")
    return LinearSolver(equation, u, bcs, options, backend, **settings).solve()
