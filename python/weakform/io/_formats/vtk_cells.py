"""VTK's numbered cells, which its own formats and SU2's list."""

import itertools

import numpy as np

from .contents import Array, Block, Contents, Refusal, polygon_with, rows_by_value

# The cell of each type, and its number of nodes unless that varies.
TYPES: dict[int, tuple[str, int | None]] = {
    1: ("point", 1), 3: ("interval", 2), 5: ("triangle", 3), 7: ("polygon", None), 8: ("quadrilateral", 4),
    9: ("quadrilateral", 4), 10: ("tetrahedron", 4), 11: ("hexahedron", 8), 12: ("hexahedron", 8),
    13: ("prism", 6), 14: ("pyramid", 5), 21: ("interval", 3), 22: ("triangle", 6), 23: ("quadrilateral", 8),
    24: ("tetrahedron", 10), 25: ("hexahedron", 20), 26: ("prism", 15), 27: ("pyramid", 13),
    28: ("quadrilateral", 9), 29: ("hexahedron", 27), 32: ("prism", 18), 34: ("triangle", 7),
    35: ("interval", 4), 68: ("interval", None), 69: ("triangle", None), 70: ("quadrilateral", None),
    71: ("tetrahedron", None), 72: ("hexahedron", None), 73: ("prism", None),
}  # fmt: skip
# In these, every so many nodes in a row are a cell.
_CHAINS = {2: ("point", 1), 4: ("interval", 2), 6: ("triangle", 3)}
_UNSUPPORTED = {
    15: "pentagonal prism", 16: "hexagonal prism", 30: "quadratic-linear quadrilateral",
    31: "quadratic-linear wedge", 33: "biquadratic-quadratic hexahedron", 36: "quadratic polygon",
    37: "triquadratic pyramid", 41: "convex point set", 42: "polyhedron", 74: "Lagrange pyramid",
} | dict.fromkeys(range(75, 82), "Bézier cell")  # fmt: skip
EMPTY, POLY_VERTEX, POLY_LINE, STRIP, POLYGON, PIXEL, VOXEL, LAGRANGE_HEXAHEDRON = 0, 2, 4, 6, 7, 8, 11, 72
# Bits of vtkGhostType: another piece owns the cell, or it is blanked.
_NOT_OURS = 1 | 32


def unsupported(kind: int) -> Refusal:
    name = f" ({_UNSUPPORTED[kind]})" if kind in _UNSUPPORTED else ""
    return Refusal(f"it has cells of VTK's type {kind}{name}, which are not supported.")


class Cells:
    """Cell i has the `nodes` from `bounds[i]` up to `bounds[i + 1]`."""

    def __init__(self, types: Array, bounds: Array, nodes: Array) -> None:
        self.types, self.bounds, self.nodes = (a.astype(np.int64).ravel() for a in (types, bounds, nodes))
        if len(self.bounds) != len(self.types) + 1:
            raise Refusal(f"it has {len(self.bounds) - 1} cells, but {len(self.types)} types.")
        if self.bounds[0] < 0 or self.bounds[-1] > len(self.nodes) or (np.diff(self.bounds) < 0).any():
            raise Refusal(f"the offsets of its cells do not fit their list of {len(self.nodes)} nodes.")

    @staticmethod
    def of_type(kind: int, bounds: Array, nodes: Array) -> "Cells":
        return Cells(np.full(len(bounds) - 1, kind), bounds, nodes)

    @staticmethod
    def chained(parts: list["Cells"]) -> "Cells":
        none = np.zeros(0, np.int64)
        return Cells(
            np.concatenate([none, *(part.types for part in parts)]),
            np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])),
            np.concatenate([none, *(part.nodes[part.bounds[0] : part.bounds[-1]] for part in parts)]),
        )


def grid(points: Array, cells: Cells, point_data: dict[str, Array], cell_data: dict[str, Array]) -> Contents:
    for name, values in cell_data.items():
        if len(values) != len(cells.types):
            raise Refusal(f"its array {name!r} has {len(values)} rows, where {len(cells.types)} are needed.")
    ghosts = cell_data.get("vtkGhostType", cell_data.get("vtkGhostLevels", np.zeros(len(cells.types))))
    mask = _NOT_OURS if "vtkGhostType" in cell_data else -1
    ours = np.flatnonzero((ghosts.ravel().astype(np.int64) & mask == 0) & (cells.types != EMPTY))
    degrees = cell_data.get("HigherOrderDegrees", np.ones((len(cells.types), 3))).reshape(-1, 3)
    for kind, axes in ((70, 2), (LAGRANGE_HEXAHEDRON, 3), (73, 3)):
        if np.ptp(degrees[cells.types == kind, :axes], axis=1).any():
            raise Refusal(
                "its Lagrange cells have different degrees along their axes, which is not supported."
            )

    contents = Contents(points, node_data=_without_bookkeeping(point_data))
    # Several types may be one kind of cell, which must stay in the file's order.
    alike: dict[tuple[str, int], list[tuple[Array, Array]]] = {}
    for kind, of_kind in rows_by_value(cells.types[ours]).items():
        for width, of_width in rows_by_value(np.diff(cells.bounds)[ours[of_kind]]).items():
            rows = ours[of_kind[of_width]]
            cell, nodes = _nodes(kind, cells.nodes[cells.bounds[rows, None] + np.arange(width)], contents)
            alike.setdefault((cell, nodes.shape[1]), []).append((rows.repeat(len(nodes) // len(rows)), nodes))
    for (cell, _), parts in alike.items():
        rows, nodes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        order = np.argsort(rows, kind="stable")
        data = {name: values[rows[order]] for name, values in _without_bookkeeping(cell_data).items()}
        contents.blocks.append(Block(cell, nodes[order], data=data))
    return contents


def _without_bookkeeping(arrays: dict[str, Array]) -> dict[str, Array]:
    prefixes = ("vtkGhost", "vtkOriginal", "HigherOrderDegrees")
    return {name: values for name, values in arrays.items() if not name.startswith(prefixes)}


def _nodes(kind: int, nodes: Array, contents: Contents) -> tuple[str, Array]:
    width = nodes.shape[1]
    if kind in _CHAINS:
        cell, size = _CHAINS[kind]
        links = np.arange(max(0, width - size + 1))[:, None] + np.arange(size)
        if kind == STRIP:  # Every other triangle goes around the other way.
            links[1::2] = links[1::2, [1, 0, 2]]
        return cell, nodes[:, links].reshape(-1, size)
    if kind not in TYPES:
        raise unsupported(kind)
    cell, expected = TYPES[kind]
    if width != (expected or width) or width == 0:
        raise Refusal(f"a {cell} of VTK's type {kind} has {width} nodes.")
    if kind == POLYGON:
        return polygon_with(width), nodes
    if kind in (PIXEL, VOXEL):
        return cell, nodes[:, [0, 1, 3, 2, 4, 5, 7, 6][:width]]
    if kind == LAGRANGE_HEXAHEDRON:
        Contents(contents.points, [Block(cell, nodes)]).require_known_nodes()
        return cell, _in_the_order_of_vtk_9(nodes, contents.points)
    return cell, nodes


def _in_the_order_of_vtk_9(nodes: Array, points: Array) -> Array:
    """VTK 9 swapped the last two edges of a Lagrange hexahedron. A legacy file's version does not say which
    order it has, and converters change the version of the others, so the nodes' places decide."""
    inner = round(nodes.shape[1] ** (1 / 3)) - 2
    if inner < 1 or (inner + 2) ** 3 != nodes.shape[1]:
        return nodes
    first, second = (8 + edge * inner + np.arange(inner) for edge in (10, 11))
    along_nodes = points[nodes[:, first]].mean(axis=1) - points[nodes[:, second]].mean(axis=1)
    along_vertices = points[nodes[:, [2, 6]]].sum(axis=1) - points[nodes[:, [3, 7]]].sum(axis=1)
    if np.sign((along_nodes * along_vertices).sum(axis=1)).sum() < 0:
        nodes[:, [*first, *second]] = nodes[:, [*second, *first]]
    return nodes


def lattice(extents: list[int]) -> Cells:
    """The cells between the points of a structured grid, which go fastest along the first axis."""
    numbers = np.squeeze(np.arange(np.prod(extents)).reshape(extents[::-1]))
    sides = itertools.product((slice(None, -1), slice(1, None)), repeat=numbers.ndim)
    nodes = np.column_stack([numbers[corner].ravel() for corner in sides])
    return Cells.of_type(
        [1, 3, PIXEL, VOXEL][numbers.ndim], np.arange(0, nodes.size + 1, 2**numbers.ndim), nodes
    )
