"""Exodus II files, with their element blocks, side sets, node sets and last time step."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._convert import optional_module
from .contents import (
    Array,
    Block,
    Contents,
    Refusal,
    add_group_across,
    cell_with,
    on_boundary,
    rows_by_block,
    rows_by_value,
    starts_of,
)
from .node_order import UPRIGHTS_FIRST, in_vtk_order
from .text import name_from

# By the first three letters of an element's type.
_CELLS = {
    "SPH": "point", "CIR": "point", "POI": "point", "NOD": "point", "BAR": "interval", "BEA": "interval",
    "TRU": "interval", "EDG": "interval", "ROD": "interval", "LIN": "interval", "TRI": "triangle",
    "QUA": "quadrilateral", "SHE": "shell", "TET": "tetrahedron", "HEX": "hexahedron", "WED": "prism",
    "PYR": "pyramid",
}  # fmt: skip
# The vertices of each side.
_SIDES = {
    "interval": [[0], [1]],
    "triangle": [[0, 1], [1, 2], [2, 0]],
    "quadrilateral": [[0, 1], [1, 2], [2, 3], [3, 0]],
    "tetrahedron": [[0, 1, 3], [1, 2, 3], [0, 3, 2], [0, 2, 1]],
    "hexahedron": [[0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [0, 4, 7, 3], [0, 3, 2, 1], [4, 5, 6, 7]],
    "prism": [[0, 1, 4, 3], [1, 2, 5, 4], [0, 3, 5, 2], [0, 2, 1], [3, 4, 5]],
    "pyramid": [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4], [0, 3, 2, 1]],
}
_MOST_NODES = {"triangle": 7, "quadrilateral": 9, "tetrahedron": 15, "hexahedron": 27, "prism": 21}
# Those of the other kinds of set, which list entities that a mesh does not number as the file does.
_OTHER_SETS = {"fs": "face sets", "es": "edge sets", "fa": "face blocks", "ed": "edge blocks"}


class _Sides(NamedTuple):
    """Those of one side set in one block. Both count from 0."""

    tag: int
    rows: Array
    sides: Array


def read(path: Path) -> Contents:
    with optional_module("netCDF4", f"reading {path}", "netCDF4").Dataset(path) as file:
        file.set_auto_mask(False)
        file.set_auto_chartostring(False)
        # netCDF gives zeros for what lies past the end of a file in its classic formats.
        size = sum(v.size * v.dtype.itemsize for v in file.variables.values())
        if file.disk_format == "NETCDF3" and size > path.stat().st_size:
            raise Refusal("the file is cut short; save or copy it again.")
        return _Reader(file.variables).contents()


class _Reader:
    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        axes = [variables[name][:] for name in ("coordx", "coordy", "coordz") if name in variables]
        if not axes and "coord" not in variables:
            raise Refusal("it has no coordinates, so it holds no Exodus mesh.")
        self.points = np.transpose(axes or variables["coord"][:])

    def contents(self) -> Contents:
        contents = Contents(self.points, node_data=self.results("nod", ""))
        listed = self.sets("eb", "connect")
        tables = [self.variables[f"connect{k}"] for k, _, _ in listed]
        kinds = [table.elem_type.upper() for table in tables]
        blocks = [self.block(kind, t[:].astype(np.int64) - 1) for kind, t in zip(kinds, tables, strict=True)]
        contents.blocks += blocks
        top, side_sets = contents.dimension, {number for _, number, _ in self.sets("ss", "elem_ss")}
        for block, (k, number, name) in zip(blocks, listed, strict=True):
            block.data = self.results("elem", f"eb{k}")
            # Blocks of facets and side sets are numbered apart, but would be one tag.
            clashes = block.dimension == top - 1 and number in side_sets
            block.add_group((name or f"block_{number}") if clashes else number, np.arange(len(block.nodes)))
            if name and not clashes:
                contents.names.add((block.dimension, number, name))
        self.add_side_sets(contents, blocks, kinds)
        taken = {name for _, _, name in contents.names}
        for k, number, name in self.sets("els", "elem_els"):
            tag = f"{name} (set)" if name in taken else name or f"elementset_{number}"
            add_group_across(blocks, tag, self.variables[f"elem_els{k}"][:] - 1)
        for k, number, name in self.sets("ns", "node_ns"):
            contents.add_node_set(name or f"nodeset_{number}", self.variables[f"node_ns{k}"][:] - 1)
        for prefix, things in _OTHER_SETS.items():
            if f"{prefix}_prop1" in self.variables:
                contents.omissions.append(f"its {things} are left out.")
        if any(name.startswith("assembly_entity") for name in self.variables):
            contents.omissions.append("its assemblies are left out.")
        return contents

    def names(self, variable: str) -> list[str]:
        rows = self.variables[variable][:] if variable in self.variables else []
        return [name_from(row.tobytes()) for row in rows]

    def sets(self, kind: str, table: str) -> list[tuple[int, int, str]]:
        """The place, number and name of each that is not empty."""
        ids = self.variables[f"{kind}_prop1"][:].tolist() if f"{kind}_prop1" in self.variables else []
        numbers, names = dict(enumerate(ids, start=1)), dict(enumerate(self.names(f"{kind}_names"), start=1))
        places = sorted(int(k[1]) for name in self.variables if (k := re.fullmatch(rf"{table}(\d+)", name)))
        return [(k, numbers.get(k, k), names.get(k, "")) for k in places]

    def block(self, kind: str, nodes: Array) -> Block:
        if (cell := _CELLS.get(kind[:3])) is None or nodes.ndim != 2:
            raise Refusal(f"it has cells of type {kind}, which are not supported.")
        if cell == "shell":
            is_line = nodes.shape[1] == 2 or (nodes.shape[1] == 3 and self.points.shape[1] == 2)
            cell = "interval" if is_line else cell_with(2, nodes.shape[1])
        if nodes.shape[1] > _MOST_NODES.get(cell, nodes.shape[1]):
            raise Refusal(f"its cells of type {kind} are above degree 2, which is not supported.")
        return Block(cell, in_vtk_order(cell, nodes, UPRIGHTS_FIRST))

    def add_side_sets(self, contents: Contents, blocks: list[Block], kinds: list[str]) -> None:
        top, starts = contents.dimension, starts_of(blocks)
        of_block: list[list[_Sides]] = [[] for _ in blocks]
        for k, number, name in self.sets("ss", "elem_ss"):
            elements, sides = (self.variables[f"{v}_ss{k}"][:].ravel() - 1 for v in ("elem", "side"))
            if ((elements < 0) | (elements >= starts[-1])).any():
                raise Refusal(f"its side set {number} has elements that the mesh lacks.")
            for b, among in rows_by_block(starts, elements).items():
                of_block[b].append(_Sides(number, elements[among] - starts[b], sides[among]))
            if name:
                contents.names.add((top - 1, number, name))

        # A shell's two faces come before its edges, and a triangle in space is a shell.
        triangles = [b for b, kind in enumerate(kinds) if kind[:3] == "TRI" and "SHELL" not in kind]
        triangles_are_shells = self.points.shape[1] == 3 and (
            top == 3 or _are_shells([blocks[b] for b in triangles], [of_block[b] for b in triangles])
        )
        for b, (block, kind, sets) in enumerate(zip(blocks, kinds, of_block, strict=True)):
            is_shell = "SHELL" in kind or (b in triangles and triangles_are_shells)
            is_shell |= block.dimension == 1 < top
            is_shell |= (
                kind[:3] == "QUA" and self.points.shape[1] == 3 and any(s.sides.max() > 3 for s in sets)
            )
            for listed in sets:
                _add_sides(contents, block, listed, 2 if is_shell else 0, top)

    def results(self, kind: str, block: str) -> dict[str, Array]:
        """Variables such as disp_x and disp_y are the components of one."""
        found = {}
        for k, name in enumerate(self.names(f"name_{kind}_var")):
            if len(steps := self.variables.get(f"vals_{kind}_var{k + 1}{block}", [])):
                found[name] = steps[-1]
            elif len(steps := self.variables.get(f"vals_{kind}_var", [])):
                found[name] = steps[-1][k]
        for name in [name for name in found if name[-1:] in ("x", "X") and name[-2:-1] not in "xyzXYZ"]:
            parts = [name[:-1] + axis for axis in ("xyz" if name[-1] == "x" else "XYZ")]
            if parts[1] in found and (whole := name[:-1].rstrip("_")) not in found:
                found[whole] = np.column_stack([found.pop(part) for part in parts if part in found])
        return found


def _add_sides(contents: Contents, block: Block, listed: _Sides, faces: int, top: int) -> None:
    edges = _SIDES.get(block.cell, [])
    for side, among in rows_by_value(listed.sides).items():
        nodes = block.nodes[listed.rows[among]]
        if not 0 <= side < faces + len(edges):
            raise Refusal(f"its side set {listed.tag} has side {side + 1} of a {block.cell}, which has none.")
        if side >= faces:
            contents.blocks.append(Block.of_facets(listed.tag, nodes[:, edges[side - faces]]))
        elif block.dimension < top:
            contents.blocks.append(Block(block.cell, nodes, {listed.tag: np.arange(len(nodes))}))
        else:
            block.add_group(f"sideset_{listed.tag}", listed.rows[among])


def _are_shells(blocks: list[Block], sets: list[list[_Sides]]) -> bool:
    """Some programs give a plane mesh three coordinates, and still number its triangles' edges 1 to 3."""
    used = [set(listed.sides.tolist()) for of_block in sets for listed in of_block]
    if not used or max(map(max, used)) > 2:
        return True
    if any(2 in sides and len(sides) > 1 for sides in used):  # No set has both faces and edges.
        return False
    edges = np.concatenate([block.nodes[:, _SIDES["triangle"]] for block in blocks])
    exterior = on_boundary(edges.reshape(-1, 2)).reshape(-1, 3)
    starts = starts_of(blocks)
    rows = np.concatenate(
        [s.rows + start for start, of_block in zip(starts, sets, strict=False) for s in of_block]
    )
    sides = np.concatenate([listed.sides for of_block in sets for listed in of_block])
    fits_plane, fits_shell = exterior[rows, sides].all(), exterior[rows[sides == 2], 0].all()
    if fits_plane and (sides < 2).any():
        return False
    if fits_plane == fits_shell:
        raise Refusal(
            "its side sets do not show whether they number a triangle's edges from 1, as in a plane, or "
            "from 3, as on a shell. Save a plane mesh with two coordinates, or a shell as TRISHELL."
        )
    return bool(fits_shell)
