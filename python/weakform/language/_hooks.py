"""What the language's objects need of the layers above them, which register their answers here."""

from functools import singledispatch
from typing import Any


@singledispatch
def wrap(cpp: object) -> Any:
    """The user's object for one of the core's. `fem` registers Function."""
    raise TypeError(f"no class is registered for {type(cpp).__name__}")


@singledispatch
def picture(subject: object) -> bytes | None:
    """A PNG image for a notebook, or None to show the text. `plot` registers meshes and functions."""
    return None
