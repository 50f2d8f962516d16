"""Wall-clock times. On a device, each starts and ends with a synchronise."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _core
from ..fem._assembly import assemble
from ..language._form import Form

T = TypeVar("T")

FEWEST_REPEATS, MOST_REPEATS, ENOUGH_SECONDS = 3, 20, 0.5


def timed(work: Callable[[], T], backend: str = "openmp") -> tuple[T, float]:
    wait = _core.synchronize if backend == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    result = work()
    wait()
    return result, time.perf_counter() - start


def best_seconds(work: Callable[[], object], backend: str = "openmp") -> float:
    times: list[float] = []
    while len(times) < FEWEST_REPEATS or (len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS):
        times.append(timed(work, backend)[1])
    return min(times)


def time_assembly(form: Form, backend: str, strategy: str | None) -> tuple[Any, float]:
    """The tensor, and the time to fill it again. The first assembly also compiles and plans."""
    tensor = assemble(form, backend=backend, strategy=strategy)
    out = tensor if form.arguments() else None
    return tensor, best_seconds(lambda: assemble(form, out=out, backend=backend, strategy=strategy), backend)
