"""The ranks of an MPI job."""

import atexit
import contextlib
import sys
import threading
from collections.abc import Iterator
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._convert import instance, reals
from ._errors import BackendError

__all__ = ["ranks"]


class Ranks:
    """The processes that mpirun started, or this one. `sum`, `max`, `min` and `barrier` are collective."""

    @property
    def rank(self) -> int:
        """Which of them this is, from 0."""
        return _core.rank()

    @property
    def size(self) -> int:
        return _core.num_ranks()

    def sum(self, values: ArrayLike) -> float:
        """The sum of all the values of all ranks, as in `ranks.sum(b.array)`."""
        return float(_core.reduce_over_ranks(np.array([np.sum(reals(values, "what is summed"))]), False)[0])

    def max(self, values: ArrayLike) -> float:
        """The largest of all the values of all ranks. It is NaN if one of them is."""
        ours = np.max(reals(values, "what is compared"), initial=-np.inf)
        largest, has_nan = _core.reduce_over_ranks(np.array([ours, np.isnan(ours)]), True)
        return np.nan if has_nan else float(largest)

    def min(self, values: ArrayLike) -> float:
        """The smallest of all the values of all ranks. It is NaN if one of them is."""
        return -self.max(-reals(values, "what is compared"))

    def barrier(self) -> None:
        """Waits for all ranks to get here."""
        self.sum(0)

    @property
    def exchange(self) -> str:
        """How ghosts get their values: "overlapped", "blocking" or "one-sided". Set it alike on all ranks."""
        return _core.exchange()

    @exchange.setter
    def exchange(self, name: str) -> None:
        _core.set_exchange(instance(name, str, "the name of an exchange", BackendError))

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """In this block the job seems to have one rank, and each new mesh belongs to this process."""
        scope = _core.Alone()
        try:
            yield
        finally:
            del scope

    def __repr__(self) -> str:
        return f"<Ranks: rank {self.rank} of {self.size}>"


ranks = Ranks()


def communicator(PETSc: Any, distributed: bool) -> Any:
    if not distributed:
        return PETSc.COMM_SELF
    ranks.barrier()  # PETSc would wait unseen for a rank that has exited.
    return PETSc.COMM_WORLD


_report_exception = sys.excepthook


def _end_job(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    """An uncaught exception ends all ranks, before mpi4py or petsc4py can wait for them at exit."""
    _report_exception(kind, error, traceback)
    if not hasattr(sys, "ps1"):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
        _core.abort_job(1)


sys.excepthook = _end_job

# The exit handler that is registered last runs first, so ours is registered only when the script has ended.
# That is refused if it already has.
with contextlib.suppress(RuntimeError):
    threading._register_atexit(atexit.register, _core.before_exit)  # type: ignore[attr-defined]
