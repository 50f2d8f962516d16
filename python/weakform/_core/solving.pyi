from collections.abc import Sequence
from typing import TypeAlias

from .assembly import AssemblyOptions
from .data import DirichletBC, Function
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

class LinearSolver:
    def __init__(
        self, a: Form, L: Form, u: Function, bcs: Sequence[DirichletBC], options: SolverOptions
    ) -> None: ...
    def solve(self) -> _Report: ...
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
    def explain(self) -> str: ...
