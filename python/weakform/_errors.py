"""The errors that weakform raises, and the user's line that they point to."""

import contextlib
import contextvars
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

__all__ = ["BackendError", "ConvergenceError", "Error", "FormError", "MeshError"]


class SourceLine(NamedTuple):
    file: str
    line: int
    text: str

    @staticmethod
    def at(file: str, line: int) -> "SourceLine":
        return SourceLine(file, line, linecache.getline(file, line).strip())

    def report(self, message: str) -> str:
        """Where, what, the line itself, and then what to do. A message that says where is left as it is."""
        if re.match(r"[^\n]+?:\d+: ", message):
            return message
        what, *advice = re.split(r"\.\s", message, maxsplit=1)
        place = f"{self.file}:{self.line}" if self.line else self.file
        quoted = [f"    {self.text}"] if self.text else []
        return "\n".join([f"{place}: {what.removesuffix('.')}", *quoted, *advice])


# A cached_property of ours is called from functools.
_OUR_CALLS = (
    *(f"weakform.{part}" for part in ("_", "language", "fem", "adjoint", "io", "plot", "torch")),
    "functools",
)
_blamed = contextvars.ContextVar[SourceLine | None]("blamed", default=None)


@contextlib.contextmanager
def blaming(source: SourceLine) -> Iterator[None]:
    """Makes `source` the user's line, for work that is done on its behalf after it has run."""
    token = _blamed.set(source)
    try:
        yield
    finally:
        _blamed.reset(token)


def user_line() -> SourceLine:
    """The innermost line now running that is not this package's."""
    if source := _blamed.get():
        return source
    frame, _ = _user_frame()
    return SourceLine.at(frame.f_code.co_filename, frame.f_lineno)


def warn(message: str) -> None:
    """At the user's line."""
    warnings.warn(message, stacklevel=_user_frame()[1])


def _user_frame() -> tuple[FrameType, int]:
    """And its level, where the caller's is 1."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OUR_CALLS):
        frame, level = frame.f_back, level + 1
    return frame, level


class Error(Exception):
    """Any refusal. The message says what is wrong, and what to do about it."""

    __module__ = "weakform"


class FormError(Error):
    """A form, element or value that has no meaning. The message starts with the file and line at fault."""

    __module__ = "weakform"

    def __init__(self, message: str) -> None:
        super().__init__(user_line().report(message))


class MeshError(Error):
    """A bad mesh or mesh file, or a tag or point that the mesh lacks."""

    __module__ = "weakform"


class ConvergenceError(Error):
    """A solve that found no answer."""

    __module__ = "weakform"


class BackendError(Error):
    """A back end, compiler, device or solver that cannot run."""

    __module__ = "weakform"
