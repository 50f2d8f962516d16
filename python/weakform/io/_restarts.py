"""Checkpoints."""

import json
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np

from .. import _core
from .._convert import instance, instances, wrong
from .._errors import Error
from ..fem._function import Function
from ..language._hooks import recorded
from ..language._mesh import DEFAULT_ORDERING, Mesh, ordering_name
from ._files import Path, file_name

__all__ = ["Checkpoint", "load", "save"]

T = TypeVar("T")


class _Saved(dict[str, T]):
    def __missing__(self, name: str) -> NoReturn:
        raise Error(f"the checkpoint has no {name!r} here. It has: {', '.join(map(repr, self)) or 'none'}.")


@dataclass(frozen=True)
class Checkpoint:
    """What `load` gives: the mesh, and the functions and plain values by name."""

    mesh: Mesh
    functions: dict[str, Function]
    values: dict[str, Any]


@recorded
def save(path: Path, mesh: Mesh, *functions: Function, **values: Any) -> None:
    """Writes a checkpoint: `save("state.h5", mesh, u, p, t=t, step=n)`.

    It holds the mesh with its tags and fields, the functions under their names, and values: numbers, strings,
    NumPy arrays, and lists and dictionaries that JSON can hold. Under MPI, the values are rank 0's.
    The functions may also be on submeshes, which come back as such.
    An earlier file is replaced only once the new one is whole.
    """
    _core.save(
        file_name(path, Error),
        instance(mesh, Mesh, "the second argument of save", Error)._cpp,
        [f._cpp for given in functions for f in instances(given, Function, "the functions to save")],
        {name: _plain(f"the value {name}", value) for name, value in values.items()},
    )


@recorded
def load(path: Path, mesh: Mesh | None = None, ordering: str = DEFAULT_ORDERING) -> Checkpoint:
    """Reads a checkpoint, on any number of ranks.

    Given a mesh with the saved one's cells, it puts the functions on that.
    Otherwise `ordering` is as for Mesh.
    """
    onto = None if mesh is None else instance(mesh, Mesh, "the second argument of load", Error)._cpp
    loaded, functions, values = _core.load(file_name(path, Error), onto, ordering_name(ordering))
    return Checkpoint(
        Mesh._of(loaded) if mesh is None else mesh,
        _Saved({name: Function._of(cpp) for name, cpp in functions.items()}),
        _Saved({name: json.loads(v) if isinstance(v, bytes) else v for name, v in values.items()}),
    )


def _plain(what: str, value: Any) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "fc":
            return value.astype(np.float64 if value.dtype.kind == "f" else np.complex128)
        if value.dtype.kind in "biu" and np.all(value < 2**63 if value.dtype.kind == "u" else True):
            return value.astype(np.int64)
        raise wrong(what, "an array of real or complex numbers or of 64-bit integers", value, Error)
    if isinstance(value, float | complex) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    # A file's name may hold bytes that are not text, which only JSON can spell.
    if isinstance(value, str) and value.encode(errors="replace").decode() == value:
        return value
    return json.dumps(_as_json(what, value)).encode()


def _as_json(what: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_as_json(f"each item of {what}", item) for item in value]
    if isinstance(value, dict):
        return {instance(k, str, f"each key of {what}", Error): _as_json(what, v) for k, v in value.items()}
    if isinstance(value, int | float | str | None):
        return value
    advice = "Give a function before the keywords, and a Constant's `value`."
    raise wrong(
        what, "a number, a string, an array, or a list or dictionary without arrays", value, Error, advice
    )
