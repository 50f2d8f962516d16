"""XDMF files: a mesh, then any grids of tags or functions on its points, as DOLFINx writes them."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ..._convert import Tag
from .contents import Array, Block, Contents, Refusal, add_group_across, polygon_with, starts_of
from .pieces import joined
from .xdmf_document import Document, kind_of

# The names of each type, its number in a mixed topology, and its cell and nodes.
_TYPES = [
    (["polyvertex"], 1, "point", 1),
    (["polyline"], 2, "interval", 2),
    (["polygon"], 3, "polygon", 0),
    (["triangle"], 4, "triangle", 3),
    (["quadrilateral"], 5, "quadrilateral", 4),
    (["tetrahedron"], 6, "tetrahedron", 4),
    (["pyramid"], 7, "pyramid", 5),
    (["wedge"], 8, "prism", 6),
    (["hexahedron"], 9, "hexahedron", 8),
    (["edge_3"], 34, "interval", 3),
    (["quadrilateral_9", "quad_9"], 35, "quadrilateral", 9),
    (["triangle_6", "tri_6"], 36, "triangle", 6),
    (["quadrilateral_8", "quad_8"], 37, "quadrilateral", 8),
    (["tetrahedron_10", "tet_10"], 38, "tetrahedron", 10),
    (["pyramid_13"], 39, "pyramid", 13),
    (["wedge_15"], 40, "prism", 15),
    (["wedge_18"], 41, "prism", 18),
    (["hexahedron_20", "hex_20"], 48, "hexahedron", 20),
    (["hexahedron_27", "hex_27"], 50, "hexahedron", 27),
]
_COMPUTED = ("Function", "Coordinates", "Collection", "Tree")


def read(path: Path) -> Contents:
    return _Reader(path).contents()


class _Reader:
    def __init__(self, path: Path) -> None:
        self.document = Document(path)
        self.children, self.child, self.array = (
            self.document.children,
            self.document.child,
            self.document.array,
        )
        # The grids that are parts of a whole, and not steps or further arrays.
        self.parts: set[Element] = set()

    def contents(self) -> Contents:
        root = self.document.root
        grids = [grid for domain in self.children(root, "Domain") for grid in self.last_steps(domain)]
        # A step may leave out the mesh of an earlier one.
        candidates = itertools.chain(grids, root.iter("Grid"))
        first = next(
            (g for g in candidates if self.children(g, "Geometry") and self.children(g, "Topology")), None
        )
        if first is None:
            raise Refusal("it has no grid with a topology and a geometry.")

        cells = self.blocks(first)
        pieces = [Contents(self.points(first), list(cells))]
        for grid in grids:
            contents, blocks = pieces[0], cells
            if self.has_own(grid, "Geometry", first):
                own = Contents(self.points(grid))
                if not np.array_equal(own.points, contents.points):
                    if not {first, grid} <= self.parts:
                        raise Refusal("its grids have different points. Save each mesh to a file of its own.")
                    pieces.append(contents := own)
            if self.has_own(grid, "Topology", first) or contents is not pieces[0]:
                blocks = self.blocks(grid)
                contents.blocks += blocks
                contents.repeats_cells = True
            is_group = grid in self.parts or (blocks is not cells and not self.children(grid, "Attribute"))
            for block in blocks if is_group and grid.get("Name") else ():
                block.add_group(grid.attrib["Name"], np.arange(len(block.nodes)))
            self.add_attributes(grid, blocks, contents)
            self.add_sets(grid, blocks, contents)
            self.add_information(grid, blocks, contents)
        return joined(pieces)

    def has_own(self, grid: Element, tag: str, first: Element) -> bool:
        return self.children(grid, tag)[:1] not in ([], [self.child(first, tag)])

    def last_steps(self, parent: Element, within: tuple[Element, ...] = ()) -> Iterator[Element]:
        grids = self.children(parent, "Grid")
        if parent.get("CollectionType", "").lower() == "temporal":
            grids = grids[-1:]
        elif parent.tag == "Grid" and len(grids) > 1:
            self.parts.update(grids)
        for grid in grids:
            if kind_of(grid) == "subset":
                raise Refusal("grids of type Subset are not supported.")
            if grid in within:
                raise Refusal("one of its grids includes itself.")
            is_collection = kind_of(grid) in ("collection", "tree")
            yield from self.last_steps(grid, (*within, grid)) if is_collection else [grid]

    def points(self, grid: Element) -> Array:
        geometry = self.child(grid, "Geometry")
        if (kind := kind_of(geometry, "xyz")) not in ("x", "xy", "xyz", "x_y", "x_y_z"):
            raise Refusal(f"its geometry is of type {kind.upper()}, and only lists of points are supported.")
        arrays = [self.array(item) for item in self.children(geometry, "DataItem")]
        axes = len(kind.replace("_", ""))
        if len(arrays) != (axes if "_" in kind else 1):
            raise Refusal(f"its geometry of type {kind.upper()} has {len(arrays)} data items.")
        if "_" not in kind and arrays[0].ndim == 2 and arrays[0].shape[1] in (2, 3):
            return arrays[0]  # Some writers leave the type at XYZ whatever the columns.
        return np.column_stack([array.ravel() for array in arrays]).reshape(-1, axes)

    def blocks(self, grid: Element) -> list[Block]:
        topology = self.child(grid, "Topology")
        kind = kind_of(topology)
        types = [(cell, width) for names, _, cell, width in _TYPES if kind in names]
        if not types and kind != "mixed":
            cause = "a structured grid" if kind.endswith("mesh") else "cells"
            raise Refusal(f"it has {cause} of type {kind}, which is not supported.")
        if kind == "polyvertex" and not self.children(topology, "DataItem"):
            return []
        nodes = self.array(self.child(topology, "DataItem")).astype(np.int64)
        base = int(topology.get("BaseOffset", 0))
        if not types:
            return [Block(cell, rows - base) for cell, rows in _runs(nodes.ravel())]
        cell, width = types[0]
        listed = nodes.shape[1] if nodes.ndim == 2 and min(nodes.shape) > 1 else width
        listed = int(topology.get("NodesPerElement", 0)) or listed
        if cell == "polygon":
            cell, width = polygon_with(listed), listed
        if listed != width:
            raise Refusal(f"its cells of type {kind} have {listed} nodes, instead of {width}.")
        order = [int(place) for place in topology.get("Order", "").split()]
        if order not in ([], list(range(width))):
            raise Refusal("its topology gives an Order of its own to the nodes, which is not supported.")
        return [Block(cell, nodes.reshape(-1, width) - base)]

    def add_attributes(self, grid: Element, blocks: list[Block], contents: Contents) -> None:
        ends = starts_of(blocks)
        for attribute in self.children(grid, "Attribute"):
            name, centre = attribute.get("Name", "f"), attribute.get("Center", "Node").lower()
            if centre == "grid":
                continue
            if centre not in ("node", "cell") or attribute.get("ItemType") == "FiniteElementFunction":
                contents.omissions.append(
                    f"its attribute {name!r} is left out: it is not given by node or by cell."
                )
                continue
            if (item := self.child(attribute, "DataItem")).get("ItemType") in _COMPUTED:
                contents.omissions.append(
                    f"its attribute {name!r} is left out: it is computed from other arrays."
                )
                continue
            values = self.array(item)
            rows = len(contents.points) if centre == "node" else ends[-1]
            if rows == 0 or values.size % rows:
                raise Refusal(f"its attribute {name!r} has {values.size} numbers for {rows} {centre}s.")
            values = values if values.shape[:1] == (rows,) else values.reshape(rows, -1)
            if centre == "node":
                contents.node_data[name] = values
            for block, part in zip(
                blocks if centre == "cell" else (), np.split(values, ends[1:]), strict=False
            ):
                block.data[name] = part

    def add_sets(self, grid: Element, blocks: list[Block], contents: Contents) -> None:
        for group in self.children(grid, "Set"):
            name, kind = group.get("Name", "set"), kind_of(group, "node")
            if kind not in ("node", "cell"):
                contents.omissions.append(f"its set {name!r} is left out, since it is of type {kind}.")
                continue
            members = self.array(self.child(group, "DataItem")).astype(np.int64).ravel()
            if kind == "node":
                contents.add_node_set(name, members)
            else:
                add_group_across(blocks, name, members)

    def add_information(self, grid: Element, blocks: list[Block], contents: Contents) -> None:
        for information in self.children(grid, "Information"):
            if information.get("Name") == "weakform tags":
                contents.fully_tagged = True
                for table in information:
                    self.add_own_tag(table, blocks, contents)
            elif "<map" in (text := information.text or ""):
                # meshio once kept the names of Gmsh's groups here, as XML within XML.
                for entry in ElementTree.fromstring(text):
                    contents.names.add((int(entry.attrib["dim"]), int(entry.text or ""), entry.attrib["key"]))

    def add_own_tag(self, table: Element, cells: list[Block], contents: Contents) -> None:
        """As `write` stores it."""
        entities, spelling = table.attrib["Name"].split()
        tag: Tag = int(table.attrib["Value"]) if spelling == "numbered" else table.attrib["Value"]
        dimension = cells[0].dimension - (entities == "facets")
        rows = self.array(self.child(table, "DataItem"))
        if entities == "cells":
            add_group_across(cells, tag, rows.ravel())
        else:
            contents.blocks.append(Block.of_facets(tag, rows))
        contents.empty_groups.add((dimension, tag))
        contents.names |= {
            (dimension, int(tag), name.attrib["Value"]) for name in table.iterfind("Information")
        }


def _runs(stream: Array) -> Iterator[tuple[str, Array]]:
    """A mixed topology gives each element's type, for the first three types its size, and its nodes."""
    while len(stream):
        types = [(cell, width) for _, code, cell, width in _TYPES if code == stream[0]]
        if not types:
            raise Refusal(f"it has cells of type number {stream[0]}, which are not supported.")
        cell, width = types[0]
        if cell == "polygon" and len(stream) > 1 and stream[1] > 2:
            cell, width = polygon_with(stream[1]), stream[1]
        head = [stream[0], width] if stream[0] <= 3 else [stream[0]]
        size = len(head) + width
        rows = stream[: len(stream) // size * size].reshape(-1, size)
        count = 0
        while count < len(rows) and (rows[count, : len(head)] == head).all():
            same = (rows[count : 2 * count + 16, : len(head)] == head).all(axis=1)
            count += len(same) if same.all() else int(same.argmin())
        if count == 0:
            raise Refusal("its mixed topology is cut short, or has a line of several segments.")
        yield cell, rows[:count, len(head) :]
        stream = stream[count * size :]
