"""SU2's native meshes, with their markers."""

import re
from pathlib import Path

import numpy as np

from . import vtk_cells
from .contents import Block, Contents, Refusal
from .text import name_from, numbers, text_of


def read(path: Path) -> Contents:
    _, *parts = re.split(rb"(?m)^[ \t]*([A-Z]\w*)[ \t]*=([^\n]*)", re.sub(rb"%[^\n]*", b"", text_of(path)))
    sections = list(zip(map(bytes.decode, parts[::3]), parts[1::3], parts[2::3], strict=True))
    keys = [key for key, _, _ in sections]
    if keys.count("NELEM") > 1:
        raise Refusal(f"it has {keys.count('NELEM')} zones. Save each zone to a file of its own.")
    if missing := [key for key in ("NDIME", "NELEM", "NPOIN") if key not in keys]:
        raise Refusal(f"it has no {missing[0]}. It is cut short, or is not an SU2 mesh.")

    dimension = int(sections[keys.index("NDIME")][1])
    rows = _rows(*sections[keys.index("NPOIN")])
    points = numbers(b" ".join(word for row in rows for word in row[:dimension]), float, "its points")
    if len(points) != dimension * len(rows):
        raise Refusal(f"one of its points has fewer than {dimension} coordinates.")
    contents = Contents(points.reshape(-1, dimension), _blocks(_rows(*sections[keys.index("NELEM")])))

    names = [name_from(value) for key, value, _ in sections if key == "MARKER_TAG"]
    markers = [section for section in sections if section[0] == "MARKER_ELEMS"]
    announced = int(sections[keys.index("NMARK")][1]) if "NMARK" in keys else len(names)
    if not announced == len(names) == len(markers):
        raise Refusal(f"it announces {announced} markers, but has {len(markers)}.")
    taken = {int(name) for name in names if name.isdecimal()}
    for place, (name, marker) in enumerate(zip(names, markers, strict=True), start=1):
        if name == "SEND_RECEIVE":
            raise Refusal(
                "it is one partition of a mesh, or has periodic halo cells, which is not supported."
            )
        tag: int | str = int(name) if name.isdecimal() else name if place in taken else place
        if tag == place and not name.isdecimal():
            contents.names.add((dimension - 1, place, name))
        for block in _blocks(_rows(*marker)):
            block.add_group(tag, np.arange(len(block.nodes)))
            contents.blocks.append(block)
    return contents


def _rows(key: str, value: bytes, body: bytes) -> list[list[bytes]]:
    rows = [words for line in body.splitlines() if (words := line.split())]
    if len(rows) < (count := int(value.split()[0])):
        raise Refusal(f"{key} announces {count} lines, but has {len(rows)}. The file is cut short.")
    return rows[:count]


def _blocks(rows: list[list[bytes]]) -> list[Block]:
    """A row has VTK's type, the nodes, and perhaps the element's local and global numbers."""
    of_type: dict[int, list[list[bytes]]] = {}
    for kind, *rest in rows:
        of_type.setdefault(int(kind), []).append(rest)
    blocks = []
    for number, alike in of_type.items():
        cell, width = vtk_cells.TYPES.get(number, ("", None))
        if width is None:
            raise vtk_cells.unsupported(number)
        if not all(width <= len(row) <= width + 2 for row in alike):
            raise Refusal(f"an element of type {number} does not have its {width} nodes.")
        blocks.append(Block(cell, np.array([row[:width] for row in alike], np.int64)))
    return blocks
