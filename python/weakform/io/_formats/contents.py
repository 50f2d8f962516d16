"""What a mesh file holds, as the readers give it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._convert import Tag

Array = NDArray[Any]

_DIMENSIONS = {"point": 0, "interval": 1, "triangle": 2, "quadrilateral": 2, "polygon": 2}
_VERTICES = {"point": 1, "interval": 2, "triangle": 3, "quadrilateral": 4}
# By dimension and number of nodes, for formats that tell no more.
_CELLS: dict[int, dict[str, tuple[int, ...]]] = {
    1: {"interval": (2, 3)},
    2: {"triangle": (3, 6, 7), "quadrilateral": (4, 5, 8, 9)},
    3: {"tetrahedron": (4, 10), "pyramid": (5, 13, 14), "prism": (6, 15, 18), "hexahedron": (8, 20, 27)},
}
# The names under which meshers and converters store tags.
_TAG_ARRAYS = [
    "cell_tag", "gmsh:physical", "medit:ref", "nastran:ref", "netgen:index", "su2:tag", "tetgen:ref",
    "ugrid:ref", "avsucd:material", "CellEntityIds", "cell_tags",
]  # fmt: skip
_NO_TAG = {"cell_tag": 0, "gmsh:physical": 0, "nastran:ref": -1}
# An array with more values than this numbers the cells, rather than groups them.
_MOST_TAGS = 10_000


class Refusal(Exception):
    """Why a file cannot be read. The file's name is put before it."""


def cell_with(dimension: int, nodes: int) -> str:
    known = (cell for cell, counts in _CELLS[dimension].items() if nodes in counts)
    return next(known, ["interval", "polygon", "polyhedron"][dimension - 1])


def polygon_with(vertices: int) -> str:
    return {3: "triangle", 4: "quadrilateral"}.get(vertices, "polygon")


@dataclass
class Block:
    """Elements of one kind, as rows of nodes in VTK's order. `groups` lists rows, and `data` has one each."""

    cell: str
    nodes: Array
    groups: dict[Tag, Array] = field(default_factory=dict)
    data: dict[str, Array] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return _DIMENSIONS.get(self.cell, 3)

    @staticmethod
    def of_facets(tag: Tag, vertices: Array) -> "Block":
        block = Block(list(_VERTICES)[vertices.shape[1] - 1], vertices)
        block.add_group(tag, np.arange(len(vertices)))
        return block

    def add_group(self, tag: Tag, rows: Array) -> None:
        if isinstance(tag, int) and abs(tag) >= 2**31:
            raise Refusal(f"its tag {tag} does not fit in 32 bits.")
        self.groups[tag] = np.union1d(self.groups[tag], rows) if tag in self.groups else rows


@dataclass
class Contents:
    points: Array
    blocks: list[Block] = field(default_factory=list)
    # The dimension, number and name of numbered groups. Several may share a name.
    names: set[tuple[int, int, str]] = field(default_factory=set)
    # By dimension and tag, those that are tags even if they have no members.
    empty_groups: set[tuple[int, Tag]] = field(default_factory=set)
    node_sets: dict[str, Array] = field(default_factory=dict)
    node_data: dict[str, Array] = field(default_factory=dict)
    repeats_cells: bool = False
    # Whether the groups are all the tags, so that no array need be taken for them.
    fully_tagged: bool = False
    # A sentence on each thing that the file has and the mesh will lack.
    omissions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        given = np.asarray(self.points, dtype=float)
        self.points = np.zeros((len(given), 3))
        if len(given):
            self.points[:, : given.shape[1]] = given

    @property
    def dimension(self) -> int:
        return max((block.dimension for block in self.blocks if len(block.nodes)), default=0)

    def add_node_set(self, name: str, nodes: Array) -> None:
        self.node_sets[name] = np.append(self.node_sets.get(name, nodes[:0]), nodes)

    def require_known_nodes(self) -> None:
        for nodes in [*(block.nodes for block in self.blocks), *self.node_sets.values()]:
            if (strays := nodes[(nodes < 0) | (nodes >= len(self.points))]).size:
                raise Refusal(
                    f"an element or a set has node {strays[0]}, but there are only {len(self.points)}, "
                    "counted from 0."
                )

    def tag_by_arrays(self, wanted: list[str] | None) -> None:
        """Groups the cells and the facets by these arrays, or by those that look like tags."""
        present = sorted({name for block in self.blocks for name in block.data})
        for name in wanted or ():
            if name not in present:
                listed = ", ".join(map(repr, present)) or "none"
                raise Refusal(f"it has no cell array {name!r} to take tags from. It has: {listed}.")
        if wanted is None and self.fully_tagged:
            return
        for dimension in (self.dimension, self.dimension - 1):
            blocks = [block for block in self.blocks if block.dimension == dimension and len(block.nodes)]
            for name in _tag_arrays(blocks, self.omissions) if wanted is None else wanted:
                for block in blocks:
                    if name in block.data:
                        _group_by(block, name)

    def for_core(self) -> _core.MeshFile:
        self.require_known_nodes()
        file = _core.MeshFile(self.points, self.repeats_cells)
        for named in self.names:
            file.add_name(*named)
        for group in self.empty_groups:
            file.add_empty_group(*group)
        top = self.dimension
        for block in (block for block in self.blocks if len(block.nodes)):
            if block.dimension < top and block.cell not in _VERTICES:
                self.omissions.append(f"its polygons with {block.nodes.shape[1]} nodes are left out.")
                continue
            nodes = block.nodes if block.dimension == top else block.nodes[:, : _VERTICES[block.cell]]
            first = file.add_elements(block.cell, nodes, {t: m for t, m in block.groups.items() if len(m)})
            for name, values in block.data.items() if block.dimension == top else ():
                name = f"{name} (cells)" if name in self.node_data else name
                _add_view(file, name, values, len(nodes), first)
        for name, values in self.node_data.items():
            _add_view(file, name, values, len(self.points), None)
        for name, members in self.node_sets.items():
            file.add_node_set(name, members)
        return file


def starts_of(blocks: list[Block]) -> Array:
    """The number of each one's first element, counting through them all, and then their total."""
    return np.cumsum([0, *(len(block.nodes) for block in blocks)])


def rows_by_block(starts: Array, elements: Array) -> dict[int, Array]:
    """Which of these elements each block has."""
    return rows_by_value(np.searchsorted(starts, elements, side="right") - 1)


def add_group_across(blocks: list[Block], tag: Tag, elements: Array) -> None:
    """`elements` count from 0 through all these blocks."""
    starts = starts_of(blocks)
    if ((elements < 0) | (elements >= starts[-1])).any():
        raise Refusal(f"its set {tag!r} has elements that the mesh lacks.")
    for k, rows in rows_by_block(starts, elements).items():
        blocks[k].add_group(tag, elements[rows] - starts[k])


def on_boundary(facets: Array) -> Array:
    """Which of these rows of vertices are listed only once, in whatever order."""
    _, which, counts = np.unique(np.sort(facets), axis=0, return_inverse=True, return_counts=True)
    return counts[which] == 1


def rows_by_value(values: Array) -> dict[int, Array]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(map(int, distinct), np.split(order, starts[1:]), strict=False))


def _tag_arrays(blocks: list[Block], omissions: list[str]) -> list[str]:
    arrays = {name: values for block in blocks for name, values in block.data.items()}
    if known := [name for name in _TAG_ARRAYS if name in arrays]:
        return known[:1]
    found = [
        name
        for name, values in arrays.items()
        if values.dtype.kind in "iu" and values.size == len(values) and len(np.unique(values)) <= _MOST_TAGS
    ]
    if len(found) > 1:
        omissions.append(
            f"any of the arrays {', '.join(map(repr, found))} could hold the mesh's tags, so none was taken. "
            f"Choose with read_mesh(path, tags={found[0]!r}), or tags=[] for none."
        )
    return found if len(found) == 1 else []


def _group_by(block: Block, name: str) -> None:
    values = block.data[name].ravel()
    if values.dtype == np.uint64:  # FEniCS marks what has no tag with the largest of these.
        values = values.astype(np.int64)
    if len(values) != len(block.nodes) or not np.all((values == np.round(values)) & (abs(values) < 2**31)):
        raise Refusal(f"its array {name!r} cannot give tags: it must have one 32-bit integer for each cell.")
    for tag, members in rows_by_value(values).items():
        if tag != _NO_TAG.get(name):
            block.add_group(tag, members)


def _add_view(file: _core.MeshFile, name: str, values: Array, rows: int, first_element: int | None) -> None:
    if values.dtype.kind not in "biuf" or values.size == 0:
        return
    if len(values) != rows:
        raise Refusal(f"its array {name!r} has {len(values)} rows, where {rows} are needed.")
    shape = tuple(extent for extent in values.shape[1:] if extent > 1)
    file.add_view(name, (3, 3) if shape == (9,) else shape, values, first_element)
