from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .assembly import AssemblyOptions, Matrix, Vector
from .data import DirichletBC, Function, FunctionSpace, Interpolant
from .language import Form

_Report: TypeAlias = tuple[int, float, str, int, dict[str, str], float]

class SolverOptions:
    def __init__(
        self,
        petsc: dict[str, str],
        how: AssemblyOptions,
        nullspace: Sequence[Function],
        matrix_free: bool,
        rtol: float | None,
        balance: bool,
    ) -> None: ...
    def set_preconditioner(self, p: Form) -> None: ...
    def add_bounds(
        self, part: FunctionSpace, lower: Interpolant | None, upper: Interpolant | None
    ) -> None: ...

class LinearSolver:
    def __init__(
        self,
        a: Form | Matrix,
        L: Form | Vector,
        u: Function,
        bcs: Sequence[DirichletBC],
        options: SolverOptions,
    ) -> None: ...
    def solve(self) -> _Report: ...
    def solve_transposed(self, load: Vector, out: Function) -> _Report: ...
    def ksp(self) -> int: ...
    def explain(self) -> str: ...

class NonlinearSolver:
    def __init__(
        self,
        F: Form,
        L: Form,
        J: Form | None,
        u: Function,
        bcs: Sequence[DirichletBC],
        options: SolverOptions,
    ): ...
    def solve(self) -> _Report: ...
    def solve_transposed(self, load: Vector, out: Function) -> _Report: ...
    def ksp(self) -> int: ...
    def snes(self) -> int: ...
    def explain(self) -> str: ...

def slip_condition(
    space: FunctionSpace, where: Sequence[int | str] | Callable[..., Any], value: Interpolant, angle: float
) -> DirichletBC: ...
