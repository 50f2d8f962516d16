"""Solving a == L and F == 0."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._convert import instance, instances, wrong
from .._errors import FormError
from ..language._form import Equation, Form, as_form, form_or_zero
from ..language._hooks import recorded
from ._assembly import Conditions, Matrix, Vector, conditions
from ._function import DirichletBC, Function
from ._petsc import shared_petsc, wrapped
from ._solver_options import Bounds, Options, bound, bounds_by_part, solver_options

__all__ = ["LinearSolver", "NonlinearSolver", "SolveReport", "solve"]


class SolveReport(NamedTuple):
    """How a solve went.

    iterations: Krylov iterations of a linear problem, a direct solve counting as one, or Newton steps.
        A linear problem with bounds counts its linear solves.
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


def _equation(equation: object) -> Equation:
    if not isinstance(equation, Equation):
        advice = "Write a == L or F == 0, and check that each side is multiplied by a measure."
        raise wrong("what is solved", "an equation between forms", equation, advice=advice)
    return equation


def _right_side(equation: Equation) -> _core.Form:
    return form_or_zero(equation.rhs, "the right side of an equation")


class _Solver:
    """What the two solvers share. They keep their arguments as `equation`, `u`, `bcs`, `J` and `settings`."""

    _cpp: _core.LinearSolver | _core.NonlinearSolver
    equation: Equation | Matrix
    load: Vector | None = None
    J: Form | None = None

    def _prepare(self, u: Function, bcs: object, settings: dict[str, Any]) -> _core.SolverOptions:
        if not isinstance(u, Function):
            raise wrong("what receives the solution", "a Function", u, advice="Make one with Function(V).")
        settings["nullspace"] = instances(settings["nullspace"], Function, "nullspace")
        self.u = u
        self.bcs = tuple(instances(bcs, DirichletBC, "bcs"))
        self.settings = dict(settings)
        self._views: dict[str, Any] = {}
        self._report: SolveReport | None = None
        preconditioner, bounds = settings.pop("preconditioner"), settings.pop("bounds")
        options = solver_options(**settings)
        if preconditioner is not None:
            options.set_preconditioner(as_form(preconditioner, "the preconditioner"))
        self._bounds = []  # keeps their callables alive
        for part, limits in bounds_by_part(bounds, u.function_space):
            lower, upper = bound(limits[0], part, -np.inf), bound(limits[1], part, np.inf)
            if lower is not None or upper is not None:
                options.add_bounds(part._cpp, lower, upper)
                self._bounds.append((lower, upper))
        return options

    @property
    def _arguments(self) -> dict[str, Any]:
        """Those with which its class makes a like solver."""
        jacobian = {"J": self.J} if isinstance(self, NonlinearSolver) else {}
        bcs = list(self.bcs) if self.load is None else self.load
        return {"equation": self.equation, "u": self.u, "bcs": bcs, **jacobian, **self.settings}

    def _solve(self) -> SolveReport:
        self._report = None
        self._report = SolveReport(*self._cpp.solve())
        self._show_report()
        return self._report

    @recorded
    def _view(self, kind: str) -> Any:
        if kind not in self._views:
            PETSc = shared_petsc(f"`{kind.lower()}`")
            self._views[kind] = wrapped(PETSc, kind, getattr(self._cpp, kind.lower())())
            self._show_report()
        return self._views[kind]

    def _show_report(self) -> None:
        """PETSc has seen only the last of the runs that make up a solve, or none."""
        kind = "KSP" if isinstance(self, LinearSolver) else "SNES"
        view = self._views.get(kind)
        if view is None or self._report is None:
            return
        view.setIterationNumber(self._report.iterations)
        if view.getConvergedReason() <= 0:
            reasons = view.ConvergedReason
            view.setConvergedReason(
                reasons.CONVERGED_RTOL if kind == "KSP" else reasons.CONVERGED_FNORM_RELATIVE
            )
            (view.setResidualNorm if kind == "KSP" else view.setFunctionNorm)(self._report.residual)

    @recorded
    def solve_transposed(self, load: Vector, out: Function) -> SolveReport:
        """Solves into `out` with the transpose of the matrix, or of the Jacobian at `u`, as it now is.

        `out` is zero where conditions fix the solution or `u` is on a bound, and `load` is not read there.
        With a null space, the load is always balanced. A factorisation serves both kinds of solve.
        """
        entries = instance(load, Vector, "the load of a transposed solve")._cpp
        return SolveReport(*self._cpp.solve_transposed(entries, instance(out, Function, "`out`")._cpp))

    def explain(self) -> str:
        """What the form shows, which methods follow from that, and how those that have run fared."""
        return self._cpp.explain()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.u!r}>"


class LinearSolver(_Solver):
    """Solves a == L again and again; see `solve` for the arguments.

    It keeps its matrix and preconditioner until something that the matrix depends on changes, and an
    iterative method starts from the best combination of its earlier solutions. An assembled Matrix or Vector
    is read at each solve.
    """

    def __init__(
        self,
        equation: Equation | Matrix,
        u: Function,
        bcs: Conditions | Vector = (),
        options: Options = None,
        backend: str | None = None,
        *,
        strategy: str | None = None,
        nullspace: Iterable[Function] | None = None,
        matrix_free: bool = False,
        rtol: float | None = None,
        balance: bool = False,
        preconditioner: Form | None = None,
        bounds: Bounds = None,
    ) -> None:
        sides: tuple[_core.Form | _core.Matrix, _core.Form | _core.Vector]
        if isinstance(equation, Matrix):
            if not isinstance(bcs, Vector):
                advice = "Write solve(A, u, b), with the pair from assemble_system(a, L, bcs)."
                raise wrong("the third argument of a solve with a matrix", "a Vector", bcs, advice=advice)
            sides, self.load, bcs = (equation._cpp, bcs._cpp), bcs, ()
        else:
            right: object = _equation(equation).rhs
            sides = equation.lhs._cpp, right._cpp if isinstance(right, Vector) else _right_side(equation)
        settings = _settings(
            options, backend, strategy, nullspace, matrix_free, rtol, balance, preconditioner, bounds
        )
        prepared = self._prepare(u, bcs, settings)
        self.equation = equation
        self._cpp = _core.LinearSolver(sides[0], sides[1], u._cpp, conditions(self.bcs), prepared)

    @recorded
    def solve(self) -> SolveReport:
        """Solves into `u`, with the present values of all functions, constants and conditions."""
        return self._solve()

    @property
    def ksp(self) -> Any:
        """petsc4py's KSP, which from now on runs every solve. Settings that are made through it hold."""
        return self._view("KSP")


class NonlinearSolver(_Solver):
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
        preconditioner: Form | None = None,
        bounds: Bounds = None,
    ) -> None:
        right: object = _equation(equation).rhs
        if isinstance(right, Vector):
            raise FormError("an assembled Vector can be the right side of a linear problem only.")
        jacobian = None if J is None else as_form(J, "the Jacobian J")
        settings = _settings(
            options, backend, strategy, nullspace, matrix_free, rtol, balance, preconditioner, bounds
        )
        prepared = self._prepare(u, bcs, settings)
        self.equation, self.J = equation, J
        sides = equation.lhs._cpp, _right_side(equation)
        self._cpp = _core.NonlinearSolver(*sides, jacobian, u._cpp, conditions(self.bcs), prepared)

    @recorded
    def solve(self) -> SolveReport:
        """Solves into `u`, starting from its present values."""
        return self._solve()

    @property
    def snes(self) -> Any:
        """petsc4py's SNES, which from now on takes the steps. Settings that are made through it hold."""
        return self._view("SNES")

    @property
    def ksp(self) -> Any:
        """petsc4py's KSP, which from now on solves for every step."""
        return self._view("KSP")


def _settings(*values: object) -> dict[str, Any]:
    names = "options backend strategy nullspace matrix_free rtol balance preconditioner bounds"
    return dict(zip(names.split(), values, strict=True))


def solve(
    equation: Equation | Matrix,
    u: Function,
    bcs: Conditions | Vector = (),
    options: Options = None,
    backend: str | None = None,
    *,
    J: Form | None = None,
    strategy: str | None = None,
    nullspace: Iterable[Function] | None = None,
    matrix_free: bool = False,
    rtol: float | None = None,
    balance: bool = False,
    preconditioner: Form | None = None,
    bounds: Bounds = None,
) -> SolveReport:
    """Solves a == L into `u`, or F == 0 by Newton's method from `u`.

    L may be an assembled Vector, and `solve(A, u, b)` takes the pair from `assemble_system`. A solve that
    finds no answer raises ConvergenceError, and leaves `u` as it was.

    options: PETSc's, such as {"ksp_type": "cg", "pc_type": "gamg"}. Without any, the method is derived from
        the form.
    backend, strategy: how to assemble; see `assemble`.
    J: the Jacobian of F; by default, `derivative(F, u)`.
    nullspace: functions that the matrix maps to zero. The solution is orthogonal to them in L2.
    matrix_free: never store the matrix, whatever its size and even if iteration fails.
    rtol: the error allowed in each field, relative to its size. Without it, that is 1e-10, or up to 1e-4
        where double precision allows no better.
    balance: remove the part of the load that `nullspace` leaves without a solution, however large.
    preconditioner: a bilinear form from which the preconditioner is built, in place of the problem's own.
    bounds: (lower, upper), between which each dof must lie, or a dict of such pairs for parts `V.sub(i)`.
        Each is None or whatever `Function.interpolate` takes, and is read at each solve.
    """
    settings = _settings(
        options, backend, strategy, nullspace, matrix_free, rtol, balance, preconditioner, bounds
    )
    if not isinstance(equation, Matrix) and _equation(equation).lhs._cpp.rank() < 2:
        return NonlinearSolver(equation, u, instances(bcs, DirichletBC, "bcs"), J=J, **settings).solve()
    if J is not None:
        raise FormError("a linear problem takes no Jacobian. Leave J out, or write the problem as F == 0.")
    return LinearSolver(equation, u, bcs, **settings).solve()
