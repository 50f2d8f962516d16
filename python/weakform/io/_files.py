"""Meshes and data in, and files for ParaView out."""

import functools
import numbers
import os
import pathlib
from collections.abc import Sequence

from .. import _core
from .._convert import instance, instances, wrong
from .._errors import Error, MeshError, warn
from ..fem._function import Function
from ..language._hooks import recorded
from ..language._mesh import DEFAULT_ORDERING, Mesh, ordering_name
from . import _formats

__all__ = ["TimeSeries", "read_mesh", "write"]

Path = str | os.PathLike[str]


def file_name(path: Path, error: type[Error]) -> bytes:
    if not isinstance(path, str | os.PathLike) or b"\0" in os.fsencode(path):
        raise wrong("a path", "the name of a file", path, error)
    return os.fsencode(path)


@recorded
def read_mesh(
    path: Path,
    ordering: str = DEFAULT_ORDERING,
    *,
    format: str | None = None,
    tags: str | Sequence[str] | None = None,
    facets: Path | None = None,
    simplices: bool = False,
    weights: str = "none",
    coefficient: str | None = None,
) -> Mesh:
    """Reads a mesh with its tags, and with its data as `mesh.fields`.

    The format follows the extension unless it is named. Where tags are arrays of integers, as in VTU and
    XDMF, `tags` names those to take. `facets` is a second file with the same points, which holds the tagged
    facets.

    With `simplices`, quadrilaterals, hexahedra, prisms and pyramids, in any mix, are cut into simplices.
    A warning names any group or element that the mesh cannot hold.

    `ordering` and `weights` are as for Mesh, and `coefficient` is the name of the field that weighs.
    """
    name = file_name(path, MeshError)
    file = pathlib.Path(os.fsdecode(name))
    format = _formats.format_of(file) if format is None else instance(format, str, "a format", MeshError)
    parse = None
    omissions: list[str] = []
    if format != "gmsh":
        arrays = None if tags is None else instances(tags, str, "the names of the tags' arrays")
        second = None if facets is None else pathlib.Path(os.fsdecode(file_name(facets, MeshError)))
        parse = functools.partial(_formats.parse, file, format, arrays, second, omissions.append)
    elif tags is not None or facets is not None:
        raise MeshError(f"{file}: a Gmsh file's tags are its physical groups. Leave out `tags` and `facets`.")
    weights = instance(weights, str, "the weights", MeshError)
    field = instance("" if coefficient is None else coefficient, str, "the name of a field", MeshError)
    mesh, more = _core.read_mesh(name, parse, bool(simplices), ordering_name(ordering), weights, field)
    _warn([*omissions, *more])
    return Mesh._of(mesh)


def _warn(messages: Sequence[str | bytes]) -> None:
    for message in messages:
        warn(os.fsdecode(message))


def _handles(functions: Sequence[object]) -> list[_core.Function]:
    return [f._cpp for given in functions for f in instances(given, Function, "what is written")]


@recorded
def write(path: Path, *functions: Function | Mesh) -> None:
    """Writes functions on a mesh or its submeshes, each under its name, or a mesh alone: .vtu or .xdmf.

    A mesh keeps all its tags and names in .xdmf. In .vtu, a warning names those that it loses.
    """
    name = file_name(path, Error)
    if len(functions) == 1 and isinstance(functions[0], Mesh):
        _warn(_core.write_mesh(name, functions[0]._cpp))
    else:
        _core.write(name, _handles(functions))


class TimeSeries:
    """Steps for ParaView, listed in a .pvd or .xdmf file and stored in a folder beside it.

    The files are valid after every step, so there is nothing to close. The first step replaces those of an
    earlier run from its own time on. Steps before that time stay with `append`, as a run that restarts wants,
    and without it are an error.
    """

    def __init__(self, path: Path, append: bool = False) -> None:
        self._cpp = _core.TimeSeries(file_name(path, Error), bool(append))
        self.path = pathlib.Path(os.fsdecode(path))

    @recorded
    def write(self, time: float, *functions: Function) -> None:
        """Adds a step with functions on one mesh, each under its name. Times must increase."""
        if not isinstance(time, numbers.Real):
            raise wrong("the first argument", "a time", time, Error, "Write series.write(t, u).")
        self._cpp.write(float(time), _handles(functions))

    def __enter__(self) -> "TimeSeries":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __repr__(self) -> str:
        return f"<TimeSeries: {self.path}>"
