"""The tape."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from .. import _core
from .._convert import wrong
from .._errors import FormError
from .._timings import Timer
from ..language._hooks import onlookers, recorder, recording
from ._call import look_on
from ._controls import Control, Subjects, controls_of
from ._graph import Value
from ._number import TapedNumber, is_paused
from ._record import Record
from ._rules import intercept
from ._sweep import sweep

__all__ = ["Tape"]

DEFAULT_MEMORY = 2**30


class Tape:
    """`with Tape() as tape:` records solves, assembly, interpolation and arithmetic, for `tape.gradient`.

    memory: the bytes that each rank may spend on past states. Beyond that, only some are kept, and a gradient
        computes the others again from them.
    """

    def __init__(self, memory: float = DEFAULT_MEMORY) -> None:
        if not isinstance(memory, int | float | np.integer) or not memory >= 0:
            raise wrong("the memory of a tape", "a number of bytes", memory)
        self._record = Record(memory)
        self._intercept = functools.partial(intercept, self._record)
        self._scope = contextlib.ExitStack()
        self._is_open = False
        self.recomputed = 0
        """How many steps the last gradient had to run again."""

    def __enter__(self) -> Self:
        if self._is_open or recorder.get() is not None:
            raise FormError("a tape is recording already, and tapes do not nest. Close it first.")
        self._scope.enter_context(recording(self._intercept))
        self._scope.callback(is_paused.reset, is_paused.set(False))
        onlookers.append(look := functools.partial(look_on, self._record))
        self._scope.callback(onlookers.remove, look)
        self._is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False
        self._scope.close()

    @staticmethod
    @contextlib.contextmanager
    def paused() -> Iterator[None]:
        """Records nothing in this block. What it computes counts as fixed data, whatever it came from."""
        before = is_paused.set(True)
        try:
            with recording(None):
                yield
        finally:
            is_paused.reset(before)

    @property
    def memory(self) -> int:
        """The bytes that past states take now, on an average rank."""
        return self._record.store.spent

    def gradient(self, J: float, controls: Subjects) -> Any:
        """The derivatives of a recorded number by a control, or a list of those by each of a list.

        For a Function that is a Vector of the derivatives by its dofs, for a Constant a number or an array,
        and for a mesh a Vector in the space of its geometry. Each is by the first values that the run read
        in it. Nothing is left changed. If the tape could not follow the whole way, that is a FormError.
        """
        if not isinstance(J, TapedNumber) or J._record() is not self._record:
            raise self._not_recorded(J)
        if recorder.get() is self._intercept:
            J._value.escapes(len(self._record.steps), "a gradient, since it has no second derivatives")
        chosen = controls_of(controls)
        sensitivities = self._pull({J._value: _core.Sensitivity([1.0])}, chosen)
        gradients = [control.gradient(s) for control, s in zip(chosen, sensitivities, strict=True)]
        return gradients if isinstance(controls, Sequence) else gradients[0]

    def _pull(
        self, seeds: dict[Value, _core.Sensitivity], controls: list[Control]
    ) -> list[_core.Sensitivity]:
        with recording(None), Timer("gradient"):
            sensitivities, self.recomputed = sweep(self._record, seeds, controls)
        return sensitivities

    @staticmethod
    def _not_recorded(J: object) -> Exception:
        advice = (
            "Assemble it while this tape records, and apply only arithmetic and the functions of weakform or "
            "NumPy to it, not `float` or those of `math`."
        )
        return wrong("what is differentiated", "a number that this tape recorded", J, advice=advice)

    def __repr__(self) -> str:
        return f"<Tape: {len(self._record.steps)} steps>"
