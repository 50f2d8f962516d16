"""Eigenproblems: a(u, v) = λ m(u, v) for all v."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._convert import Reals, integer, optional_module, wrong
from ..language._form import Form, as_form
from ..language._hooks import recorded
from ._assembly import Conditions, conditions
from ._function import Function
from ._solver_options import Options, solver_options

__all__ = ["Modes", "eigensolve"]


@dataclass(frozen=True, eq=False)
class Modes:
    """What `eigensolve` found.

    values: the eigenvalues, ascending. They are real if the problem is Hermitian, or if it and the target
        are real and no pair is among them. Complex ones ascend by real and then by imaginary parts.
    functions: the mode of each, of unit norm in m. They are complex if the space, the target or a value is.
    residuals: that of each mode, relative to the terms of its equations.
    method: what solved the shifted systems.
    solves: how many of those there were.
    stages: where each stage of those solves ran; see `SolveReport`.
    """

    values: NDArray[Any]
    functions: list[Function]
    residuals: Reals
    method: str
    solves: int
    stages: dict[str, str]


def _dominant_by_scipy(
    multiply: Callable[[Reals], Reals], start: Reals, count: int, basis: int, tolerance: float, restarts: int
) -> list[tuple[complex, NDArray[np.complex128]]]:
    linalg = optional_module("scipy.sparse.linalg", "eigensolve without SLEPc", "SciPy")
    operator = linalg.LinearOperator((len(start), len(start)), multiply, dtype=np.float64)
    try:
        values, vectors = linalg.eigs(operator, count, v0=start, ncv=basis, maxiter=restarts, tol=tolerance)
    except linalg.ArpackNoConvergence as partial:
        values, vectors = partial.eigenvalues, partial.eigenvectors
    except linalg.ArpackError:
        return []
    return list(zip(values, vectors.T, strict=True))


@recorded
def eigensolve(
    a: Form,
    m: Form,
    bcs: Conditions = (),
    n: int = 6,
    target: complex = 0.0,
    options: Options = None,
    backend: str | None = None,
) -> Modes:
    """The `n` eigenpairs of a(u, v) = λ m(u, v) that are nearest `target`.

    Either form may be singular, indefinite or not symmetric. A multiple eigenvalue comes as often as it
    occurs. Asking for more modes than there are is a FormError, and finding none a ConvergenceError.

    bcs: they hold with the value zero, whichever they were given. Fixed dofs give no modes.
    options: SLEPc's for the search, such as "eps_tol", and PETSc's for its linear solves.
    backend: where to assemble, and to iterate on the linear systems; see `assemble`.
    """
    if isinstance(target, bool) or not isinstance(target, int | float | complex | np.number):
        raise wrong("the target", "a number", target)
    values, real, functions, residuals, method, solves, stages = _core.eigensolve(
        as_form(a, "the first argument of eigensolve"),
        as_form(m, "the second argument of eigensolve"),
        conditions(bcs),
        integer(n, "the number of modes"),
        complex(target),
        solver_options(options, backend),
        _dominant_by_scipy,
    )
    numbers = np.array(values).real.copy() if real else np.array(values)
    return Modes(numbers, [Function._of(f) for f in functions], np.array(residuals), method, solves, stages)
