"""Checks the options and bounds of a solve, and puts them as the core takes them."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._convert import instance, instances, wrong
from .._errors import BackendError
from ..language._expr import Expr
from ..language._space import FunctionSpace
from ._assembly import assembly_options
from ._function import Function, Value, _interpolant
from ._petsc import shared_petsc

Options: TypeAlias = Mapping[str, Any] | None
Limits: TypeAlias = tuple[Value | None, Value | None]
Bounds: TypeAlias = Limits | Mapping[FunctionSpace, Limits] | None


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
    if any(name.endswith("_type") and value == "python" for name, value in petsc.items()):
        shared_petsc("a solver of the type `python`")
    basis = [f._cpp for f in instances(nullspace, Function, "nullspace")]
    for name, flag in ("matrix_free", matrix_free), ("balance", balance):
        if not isinstance(flag, bool | np.bool_):
            raise wrong(name, "True or False", flag, BackendError)
    if not isinstance(rtol, int | float | np.floating | None):
        raise wrong("rtol", "a number between 0 and 1", rtol, BackendError)
    return _core.SolverOptions(petsc, assembly_options(backend, strategy), basis, matrix_free, rtol, balance)


def bounds_by_part(bounds: Bounds, V: FunctionSpace) -> list[tuple[FunctionSpace, Limits]]:
    if bounds is None:
        return []
    parts = list(bounds.items()) if isinstance(bounds, Mapping) else [(V, bounds)]
    for part, limits in parts:
        instance(part, FunctionSpace, "a key of bounds")
        if not isinstance(limits, tuple | list) or len(limits) != 2:
            advice = "Write (lower, upper) with None for no bound, or {W.sub(1): (lower, upper)} for a part."
            raise wrong("bounds", "a pair", limits, advice=advice)
    return parts


def bound(limit: Any, V: FunctionSpace, no_bound: float) -> _core.Interpolant | None:
    """What is interpolated must be finite, so the core takes a vast number for no bound."""
    vast = 1e300

    def finite(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return tuple(finite(item) for item in value)
        value = no_bound if value is None else value
        return np.clip(value, -vast, vast) if isinstance(value, float | np.ndarray) else value

    if limit is None:
        return None
    if callable(limit) and not isinstance(limit, Expr):
        return _interpolant(lambda x: finite(limit(x)), V)
    return _interpolant(finite(limit), V)
