"""What the language's objects need of the layers above them, which register their answers here."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import singledispatch, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# What a tape puts in place of a recorded call. It gets the undecorated function, and then its arguments.
recorder: ContextVar[Callable[..., Any] | None] = ContextVar("recorder", default=None)


def recorded(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a call that reads or changes values, and so concerns a tape."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        record = recorder.get()
        return function(*args, **kwargs) if record is None else record(function, *args, **kwargs)

    return call


@singledispatch
def wrap(cpp: object) -> Any:
    """The user's object for one of the core's. `fem` registers Function."""
    raise TypeError(f"no class is registered for {type(cpp).__name__}")


@singledispatch
def picture(subject: object) -> bytes | None:
    """A PNG image for a notebook, or None to show the text. `plot` registers meshes and functions."""
    return None
