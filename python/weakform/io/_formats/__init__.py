"""Mesh files other than Gmsh's. A reader gives all that its file says of the mesh, or says why not."""

from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np

from ... import _core
from ..._errors import Error, MeshError
from . import (
    abaqus,
    dolfin,
    exodus,
    med,
    medit,
    nastran,
    netgen,
    ply,
    su2,
    surfaces,
    vtk_legacy,
    vtk_xml,
    xdmf,
)
from .contents import Contents, Refusal

_GMSH = ["", ".msh", ".msh2", ".msh22", ".msh4", ".msh41", ".gmsh"]
_FORMATS: dict[str, tuple[Callable[[Path], Contents], list[str]]] = {
    "abaqus": (abaqus.read, [".inp"]),
    "dolfin-xml": (dolfin.read, [".xml", ".xml.gz"]),
    "exodus": (exodus.read, [".e", ".exo", ".ex2", ".exii", ".g", ".gen"]),
    "med": (med.read, [".med", ".rmed"]),
    "medit": (medit.read, [".mesh", ".meshb"]),
    "nastran": (nastran.read, [".bdf", ".nas", ".fem"]),
    "netgen": (netgen.read, [".vol", ".vol.gz"]),
    "obj": (surfaces.read_obj, [".obj"]),
    "off": (surfaces.read_off, [".off"]),
    "ply": (ply.read, [".ply"]),
    "stl": (surfaces.read_stl, [".stl"]),
    "su2": (su2.read, [".su2"]),
    "vtk": (vtk_legacy.read, [".vtk"]),
    "vtu": (vtk_xml.read, [".vtu", ".pvtu", ".vtp", ".pvtp"]),
    "xdmf": (xdmf.read, [".xdmf", ".xmf"]),
}
_KNOWN = f"The formats are gmsh, {', '.join(_FORMATS)}; `meshio convert` turns many others into .vtu."


def format_of(path: Path) -> str:
    if path.suffix.lower() in _GMSH:
        return "gmsh"
    for name, (_, extensions) in _FORMATS.items():
        if path.name.lower().endswith(tuple(extensions)):
            return name
    raise MeshError(
        f"cannot read {path}: no mesh format has the extension {path.suffix}. "
        f'Rename the file, or name its format, as in read_mesh(path, format="gmsh"). {_KNOWN}'
    )


def parse(
    path: Path, format: str, tags: list[str] | None, facets: Path | None, warn: Callable[[str], None]
) -> _core.MeshFile:
    if format not in _FORMATS:
        raise MeshError(f"cannot read {path}: there is no reader for the format {format!r}. {_KNOWN}")
    if format == "dolfin-xml":
        contents = _read(path, format, lambda path: dolfin.read(path, facets))
    else:
        contents = _read(path, format, _FORMATS[format][0])
        if facets is not None:
            _add_facets(contents, path, facets)
    try:
        contents.tag_by_arrays(tags)
        file = contents.for_core()
    except (MeshError, Refusal) as error:
        raise MeshError(f"{path}: {error}") from None
    for omission in contents.omissions:
        warn(f"{path}: {omission}")
    return file


def _add_facets(contents: Contents, path: Path, facets: Path) -> None:
    if (format := format_of(facets)) == "gmsh":
        raise MeshError(f"{facets}: `facets` cannot be a Gmsh file. Read the whole mesh from it.")
    more = _read(facets, format, _FORMATS[format][0])
    if more.points.shape != contents.points.shape or not np.allclose(
        more.points, contents.points, rtol=0, atol=1e-6 * np.ptp(contents.points)
    ):
        raise MeshError(f"{facets}: its points are not those of {path}. Save both with the same points.")
    top = contents.dimension
    contents.blocks += [block for block in more.blocks if block.dimension < top]
    contents.names |= more.names
    contents.node_sets |= more.node_sets
    contents.omissions += more.omissions


def _read(path: Path, format: str, reader: Callable[[Path], Contents]) -> Contents:
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except OSError as error:
        raise MeshError(f"cannot read {path}: {error.strerror}") from None
    if not start:
        raise MeshError(f"{path}: the file is empty; save or copy it again.")
    if start.startswith(b"version https://git-lfs"):
        raise MeshError(f"{path}: this is only a pointer to a file in Git LFS. Fetch it with `git lfs pull`.")
    try:
        return reader(path)
    except Error:
        raise
    except Refusal as error:
        raise MeshError(f"{path}: {error}") from None
    except ParseError as error:
        raise MeshError(f"{path}: it is cut short, or is not well-formed XML ({error}).") from None
    except Exception as error:  # The libraries raise whatever an unforeseen file happens to lead to.
        cause = ": ".join(filter(None, [type(error).__name__, str(error)]))
        raise MeshError(
            f"{path}: cannot read this as {format} ({cause}). Either it is not a whole file of that format, "
            "or it has something that the reader lacks."
        ) from error
