"""DOLFIN's XML meshes, with their domains and the region files that dolfin-convert writes beside them."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from .contents import Array, Block, Contents, Refusal, rows_by_value
from .pieces import first_of_each
from .text import bytes_of

# The places of a cell's vertices, in VTK's order.
_VERTICES = {
    "interval": [0, 1],
    "triangle": [0, 1, 2],
    "tetrahedron": [0, 1, 2, 3],
    "quadrilateral": [0, 1, 3, 2],
    "hexahedron": [0, 1, 3, 2, 4, 5, 7, 6],
}
# DOLFIN's mark for no tag is the largest number of its type.
_NO_TAG = (2**32 - 1, 2**64 - 1)


def read(path: Path, facets: Path | None = None) -> Contents:
    root = _root(path)
    if (mesh := root.find("mesh")) is None:
        held = ", ".join(f"<{child.tag}>" for child in root[:1]) or "nothing"
        raise Refusal(f"this is not a DOLFIN mesh: its <{root.tag}> holds {held}, and no <mesh>.")
    if (cell := mesh.get("celltype", "")) not in _VERTICES:
        raise Refusal(f"it has cells of type {cell}, which are not supported.")
    points = _table(mesh, "vertices", list("xyz"[: int(mesh.get("dim", 3))]), float)
    cells = Block(cell, _table(mesh, "cells", [f"v{k}" for k in _VERTICES[cell]], np.int64))
    contents = Contents(points, [cells])
    contents.require_known_nodes()

    for markers in mesh.iterfind("domains/mesh_value_collection"):
        _add_markers(contents, markers, "its domains")
    for entry in mesh.iterfind("data/*"):
        contents.omissions.append(f"its mesh data {entry.get('name', entry.tag)!r} is left out.")
    for other in filter(None, [_beside(path, "physical_region"), facets or _beside(path, "facet_region")]):
        try:
            found = [
                e for e in _root(other).iter() if re.fullmatch("mesh_?(function|value_collection)", e.tag)
            ]
        except (OSError, ElementTree.ParseError) as error:
            raise Refusal(f"cannot read {other}: {error}") from None
        if not found:
            raise Refusal(f"{other} holds no mesh function.")
        _add_markers(contents, found[-1], str(other))
    return contents


def _root(path: Path) -> Element:
    return ElementTree.fromstring(bytes_of(path).lstrip())


def _beside(path: Path, ending: str) -> Path | None:
    stem = re.sub(r"(?i)\.xml(\.gz)?$", "", path.name)
    others = (path.with_name(f"{stem}_{ending}.xml{packed}") for packed in ("", ".gz"))
    return next(filter(Path.is_file, others), None)


def _table(mesh: Element, section: str, columns: list[str], dtype: type) -> Array:
    """Its rows by their indices."""
    rows = mesh.findall(f"{section}/*")
    indices = np.array([row.attrib["index"] for row in rows], np.int64)
    announced = [int(found.get("size", len(rows))) for found in mesh.iterfind(section)]
    if announced != [len(rows)] or not np.array_equal(np.sort(indices), np.arange(len(rows))):
        raise Refusal(f"its {len(rows)} {section} are not those that it announces, numbered from 0.")
    table: Array = np.array([[row.attrib[column] for column in columns] for row in rows], dtype)
    return table.reshape(-1, len(columns))[np.argsort(indices)]


def _add_markers(contents: Contents, markers: Element, source: str) -> None:
    cells, dimension = contents.blocks[0], int(markers.attrib["dim"])
    if markers.get("type") in ("double", "bool"):
        contents.omissions.append(f"the values in {source} are left out, since they are not integers.")
        return
    rows = [row for row in markers if int(row.attrib["value"]) not in _NO_TAG]
    if not rows:
        return

    def column(name: str, end: int) -> Array:
        values = np.array([row.attrib[name] for row in rows], np.int64)
        if values.min() < 0 or values.max() >= end:
            raise Refusal(f"the tags in {source} are for another mesh: a {name} is not below {end}.")
        return values

    by_cell = "cell_index" in rows[0].attrib
    values = np.array([row.attrib["value"] for row in rows], np.int64)
    if dimension == cells.dimension:
        listed = column("cell_index" if by_cell else "index", len(cells.nodes))
        for tag, members in rows_by_value(values).items():
            cells.add_group(tag, listed[members])
        return
    if dimension != cells.dimension - 1 or cells.nodes.shape[1] != cells.dimension + 1:
        contents.omissions.append(f"the tags of dimension {dimension} in {source} are left out.")
        return

    facets = _facets(cells)
    marked: Array | None
    if by_cell:
        marked = facets[column("cell_index", len(facets)), column("local_entity", facets.shape[1])]
    elif dimension == 0:
        marked = column("index", len(contents.points))[:, None]
    else:
        numberings = _numberings(facets)
        marked = _by_number(cells, numberings, column("index", len(numberings[0][0])), values)
    if marked is None:
        contents.omissions.append(
            f"the tags in {source} are left out. It gives facets by numbers that differ between versions of "
            "DOLFIN, and does not show which. Save them again from DOLFIN, as XML or XDMF."
        )
        return
    contents.blocks += [
        Block.of_facets(tag, marked[members]) for tag, members in rows_by_value(values).items()
    ]


def _facets(cells: Block) -> Array:
    """With a simplex's vertices sorted, facet k lies opposite vertex k, or in an interval is that vertex."""
    width = cells.nodes.shape[1]
    local = [[0], [1]] if width == 2 else [[j for j in range(width) if j != k] for k in range(width)]
    return np.sort(cells.nodes)[:, local]


def _numberings(facets: Array) -> list[tuple[Array, Array]]:
    """Each facet's vertices and its first and last cell, in the orders in which DOLFIN has numbered them:
    as the cells first list them, and by their vertices."""
    listed = facets.reshape(-1, facets.shape[2])
    first, which = first_of_each(listed)
    last = np.zeros_like(first)
    np.maximum.at(last, which, np.arange(len(listed)))
    vertices, sides = listed[first], np.column_stack([first, last]) // facets.shape[1]
    order = np.lexsort(vertices.T[::-1])
    return [(vertices, sides), (vertices[order], sides[order])]


def _by_number(
    cells: Block, numberings: list[tuple[Array, Array]], indices: Array, values: Array
) -> Array | None:
    """These facets under the one numbering that makes sense of their values, of which one means no mark."""
    distinct, counts = np.unique(values, return_counts=True)
    for unmarked in (0, distinct[counts.argmax()]):
        marked = indices[values != unmarked]
        if fitting := [rows[indices] for rows, sides in numberings if _are_borders(cells, sides[marked])]:
            agree = np.array_equal(_by_tag(fitting[0], values), _by_tag(fitting[-1], values))
            return fitting[0] if agree else None
    return None


def _are_borders(cells: Block, sides: Array) -> bool:
    """Whether these facets are all exterior or between regions. Wrongly numbered ones lie anywhere."""
    region = np.zeros(len(cells.nodes), int)
    for place, members in enumerate(cells.groups.values(), start=1):
        region[members] = place
    return bool(((sides[:, 0] == sides[:, 1]) | (region[sides[:, 0]] != region[sides[:, 1]])).all())


def _by_tag(facets: Array, values: Array) -> Array:
    return np.unique(np.column_stack([values, facets]), axis=0)
