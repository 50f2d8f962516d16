"""What the language's objects need of the layers above them, which register their answers here."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import singledispatch, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# What a tape puts in place of a recorded call. It gets the undecorated function, and then its arguments.
recorder: ContextVar[Callable[..., Any] | None] = ContextVar("recorder", default=None)
# The open tapes, each of which is told of the calls of other threads, since it cannot record those.
onlookers: list[Callable[..., None]] = []


class recording:
    """Within this block, recorded calls go to `record`, or with None to nobody."""

    def __init__(self, record: Callable[..., Any] | None) -> None:
        self._record = record

    def __enter__(self) -> None:
        self._token = recorder.set(self._record)

    def __exit__(self, *_: object) -> None:
        recorder.reset(self._token)


def recorded(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a call that reads or changes values, and so concerns a tape."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        record = recorder.get()
        if record is not None:
            return record(function, *args, **kwargs)
        # Only in another thread has nobody set it.
        if onlookers and recorder.get(call) is call:
            for look in tuple(onlookers):
                look(function, args, kwargs)
        return function(*args, **kwargs)

    return call


class Followed:
    """A number that knows what it was computed from. `adjoint` has the one subclass."""

    def _mapped(self, function: Callable[..., Any], rule: Callable[..., Any]) -> Any:
        """Its image under a function of floats, which `rule` builds for the core's expressions."""
        raise NotImplementedError


@singledispatch
def wrap(cpp: object) -> Any:
    """The user's object for one of the core's. `fem` registers Function."""
    raise TypeError(f"no class is registered for {type(cpp).__name__}")


@singledispatch
def displace(displacement: object, mesh: Any) -> bool:
    """Moves the mesh, or says that this is no displacement. `fem` registers expressions."""
    return False


@singledispatch
def picture(subject: object) -> bytes | None:
    """A PNG image for a notebook, or None to show the text. `plot` registers meshes and functions."""
    return None
