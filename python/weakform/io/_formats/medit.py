"""Medit's meshes, as text or binary, with their references."""

import re
from pathlib import Path

import numpy as np

from .contents import Array, Block, Contents, Refusal
from .node_order import in_vtk_order
from .text import binary, bytes_of, cut_short, numbers

# The cell of each keyword, and its numbers of nodes. Gmsh writes some cells of degree 2 under the keywords
# of degree 1, in its own order.
_CELLS = {
    "edges": ("interval", [2]), "edgesp2": ("interval", [3]),
    "triangles": ("triangle", [3]), "trianglesp2": ("triangle", [6]),
    "quadrilaterals": ("quadrilateral", [4, 8, 9]), "quadrilateralsq2": ("quadrilateral", [9]),
    "tetrahedra": ("tetrahedron", [4]), "tetrahedrap2": ("tetrahedron", [10]),
    "hexahedra": ("hexahedron", [8, 20, 27]), "prisms": ("prism", [6, 15, 18]),
    "pyramids": ("pyramid", [5, 13, 14]),
}  # fmt: skip
_GMSH_ORDERS = {
    "hexahedron": "01 03 04 12 15 23 26 37 45 47 56 67 0123 0145 0347 1256 2367 4567 01234567",
    "prism": "01 02 03 12 14 25 34 35 45 0134 0235 1245",
    "pyramid": "01 03 04 12 14 23 24 34 0123",
}
_SPELLINGS = {"quadrangles": "quadrilaterals", "hexaedra": "hexahedra", "pentahedra": "prisms",
              "tetrahedrons": "tetrahedra"}  # fmt: skip
_OTHER_CELLS = (
    r"(edges|triangles|quadrilaterals|tetrahedra|hexahedra|prisms|pyramids)[pq]\d.*"
    r"|.*poly(gon|hedra).*|extravertices.*"
)
_CODES = {
    3: "dimension", 4: "vertices", 5: "edges", 6: "triangles", 7: "quadrilaterals", 8: "tetrahedra",
    9: "prisms", 10: "hexahedra", 24: "trianglesp2", 25: "edgesp2", 27: "quadrilateralsq2",
    30: "tetrahedrap2", 49: "pyramids", 54: "end",
}  # fmt: skip
_OTHER_CELL_CODES = {*range(33, 40), 46, 47, *range(86, 94), *range(96, 104), 127, 129, 131, 133}


def read(path: Path) -> Contents:
    data = bytes_of(path)
    tables = _binary_tables(data) if data[:4] in (b"\1\0\0\0", b"\0\0\0\1") else _text_tables(data)
    vertices = [table for keyword, table in tables if keyword == "vertices"]
    if len(vertices) != 1:
        raise Refusal(f"it has {len(vertices)} lists of vertices, where a mesh has one.")
    contents = Contents(vertices[0][:, :-1], node_data={"medit:ref": vertices[0][:, -1]})
    for keyword, table in tables:
        if keyword != "vertices":
            cell = _CELLS[keyword][0]
            nodes = in_vtk_order(cell, table[:, :-1] - 1, _GMSH_ORDERS)
            contents.blocks.append(Block(cell, nodes, data={"medit:ref": table[:, -1]}))
    return contents


def _text_tables(data: bytes) -> list[tuple[str, Array]]:
    """Each row ends with its reference."""
    if data.startswith(b"MFEM"):
        raise Refusal("this is a mesh of MFEM's, and not of Medit's. Save it as VTK.")
    _, *parts = re.split(rb"(?<!\S)([A-Za-z]\S*)", re.sub(rb'#[^\r\n]*|"[^"\n]*"', b" ", data))
    keywords = [part.decode("ascii", "replace").lower() for part in parts[::2]]
    if "dimension" not in keywords:
        raise Refusal("this is not a Medit mesh: it has no keyword Dimension.")
    dimension = int(parts[2 * keywords.index("dimension") + 1].split()[0])
    tables = []
    for spelled, body in zip(keywords, parts[1::2], strict=True):
        if (keyword := _SPELLINGS.get(spelled, spelled)) == "end":
            break
        if keyword == "vertices":
            values, widths = numbers(body.upper().replace(b"D", b"E"), float, "its vertices"), [dimension]
        elif keyword in _CELLS:
            values, widths = numbers(body, np.int64, f"its {keyword}"), _CELLS[keyword][1]
        elif re.fullmatch(_OTHER_CELLS, keyword) and body.split()[:1] != [b"0"]:
            raise Refusal(f"its section {spelled} has cells of a kind that is not supported.")
        else:
            continue
        if len(values) == 0:
            raise cut_short(f"its {keyword}")
        count, rest = int(values[0]), values[1:]
        if not (fitting := [width for width in widths if count * (width + 1) == len(rest)]):
            raise Refusal(
                f"it announces {count} {keyword}, of {widths[0] + 1} numbers each, but {len(rest)} follow."
            )
        tables.append((keyword, rest.reshape(count, fitting[0] + 1)))
    return tables


def _binary_tables(data: bytes) -> list[tuple[str, Array]]:
    """A section has its code and the place of the next. The version gives the sizes of numbers."""
    order = "<" if data[0] else ">"
    position = 4

    def take(dtype: np.dtype | str, count: int = 1) -> Array:
        nonlocal position
        values = binary(data, position, np.dtype(dtype).newbyteorder(order), count, "a section")  # type: ignore[arg-type]
        position += values.nbytes
        return values

    if (version := take("i4")[0]) not in (1, 2, 3, 4):
        raise Refusal(f"version {version} of the binary format is not supported.")
    real, integer = "f4" if version == 1 else "f8", "i8" if version == 4 else "i4"
    tables, dimension = [], 0
    while position < len(data) and (keyword := _CODES.get(code := int(take("i4")[0]), "")) != "end":
        following = int(take("i8" if version >= 3 else "u4")[0])
        if keyword == "dimension":
            dimension = int(take("i4")[0])
        elif keyword == "vertices":
            rows = take(np.dtype([("x", real, (dimension,)), ("ref", integer)]), int(take(integer)[0]))
            tables.append((keyword, np.column_stack([rows["x"], rows["ref"]])))
        elif keyword in _CELLS:
            width = _CELLS[keyword][1][0] + 1
            tables.append((keyword, take(integer, width * int(take(integer)[0])).reshape(-1, width)))
        elif code in _OTHER_CELL_CODES:
            raise Refusal(f"its section with the code {code} has cells of a kind that is not supported.")
        elif position <= following <= len(data):
            position = following
        elif following == 0:
            break
        else:
            raise cut_short("a section")
    return tables
