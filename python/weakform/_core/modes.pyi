from collections.abc import Callable, Sequence
from typing import Any

from .assembly import Matrix
from .data import DirichletBC, Function, FunctionSpace
from .language import Expr, Form
from .solving import SolverOptions

def eigensolve(
    a: Form,
    m: Form,
    bcs: Sequence[DirichletBC],
    n: int,
    target: complex,
    options: SolverOptions,
    dominant: Callable[..., Any],
) -> tuple[list[complex], bool, list[Function], list[float], str, int, dict[str, str]]: ...
def interpolation_matrix(e: Expr, space: FunctionSpace, backend: str) -> Matrix: ...
