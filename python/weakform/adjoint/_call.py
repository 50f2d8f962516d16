"""A call that a tape has intercepted, and what it reads if the tape cannot follow it."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from .. import _core
from ..fem._assembly import Vector
from ..fem._dlpack import DeviceArray, SharesValues
from ..fem._function import Function
from ..language._constant import Constant
from ..language._hooks import recording
from ..language._mesh import Mesh
from ._graph import Step
from ._inputs import inputs_of
from ._number import TapedNumber
from ._record import Record
from ._solves import Samples

_signature = functools.cache(inspect.signature)


class Call:
    """A call that the tape has intercepted."""

    def __init__(
        self, record: Record, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self.record, self.function = record, function
        # A generator of conditions can be read only once.
        self.args: list[Any] = [list(x) if isinstance(x, Iterator) else x for x in args]
        self.kwargs: dict[str, Any] = {
            name: list(x) if isinstance(x, Iterator) else x for name, x in kwargs.items()
        }
        self.samples: Samples = {}

    @functools.cached_property
    def named(self) -> dict[str, Any]:
        bound = _signature(self.function).bind(*self.args, **self.kwargs)
        bound.apply_defaults()
        return bound.arguments

    def run(self) -> Any:
        """For a call that runs no code of the user's."""
        with recording(None):
            return self.function(*self.args, **self.kwargs)

    def watch(self) -> Any:
        """For one that may. What that code reads, the tape cannot follow."""
        with recording(self._within):
            return self.function(*self.args, **self.kwargs)

    def _within(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if function.__qualname__ == "sampler.<locals>.sample":
            self.samples[function] = function(*args).copy()
            return self.samples[function]
        for tracked in glimpsed(function, [args, kwargs]):
            self.record.glimpse(tracked, f"`{function.__name__}` within a callable")
        return function(*args, **kwargs)

    def number(self, number: float, step: Step) -> TapedNumber:
        return TapedNumber(number, self.record, self.record.compute(step))


def look_on(record: Record, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
    for tracked in glimpsed(function, [args, kwargs]):
        record.glimpse(tracked, f"`{function.__name__}` in another thread")


def accessors(cls: type, name: str) -> tuple[Any, Any]:
    return vars(cls)[name].fget, vars(cls)[name].fset


GET_ARRAY, SET_ARRAY = zip(accessors(Function, "array"), accessors(Vector, "array"), strict=True)
GET_VALUE, SET_VALUE = accessors(Constant, "value")
_VIEWS = {inspect.unwrap(f) for f in (*GET_ARRAY, GET_VALUE, SharesValues.__dlpack__, DeviceArray.__dlpack__)}


def glimpsed(function: Callable[..., Any], arguments: list[Any]) -> list[_core.Tracked]:
    if function in _VIEWS:
        # These show the values alone, and nothing of the mesh.
        holder = arguments[0][0]
        holder = holder._holder if isinstance(holder, DeviceArray) else holder
        return [] if holder is None else [_core.Tracked(holder._cpp)]
    if function.__name__ == "__init__":
        return inputs_of([x for x in arguments[0][1:] if not isinstance(x, Mesh)], arguments[1])
    return inputs_of(arguments)


_UNFOLLOWED = {"__dlpack__": "DLPack", "assemble": "an assembled matrix", "_view": "petsc4py's objects"}


def unfollowed(call: Call) -> Any:
    name = call.function.__name__
    what = _UNFOLLOWED.get(name, f"`{name}`")
    for tracked in glimpsed(call.function, [call.args, call.kwargs]):
        call.record.glimpse(tracked, what)
    return call.watch()
