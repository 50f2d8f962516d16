"""The orders of nodes at degree 2. A node is spelled as the vertices that it lies between."""

from .contents import Array

_VTK = {
    "triangle": "01 12 02",
    "quadrilateral": "01 12 23 03 0123",
    "tetrahedron": "01 12 02 03 13 23",
    "hexahedron": "01 12 23 03 45 56 67 47 04 15 26 37 0347 1256 0145 2367 0123 4567 01234567",
    "prism": "01 12 02 34 45 35 03 14 25 0134 1245 0235",
    "pyramid": "01 12 23 03 04 14 24 34 0123",
}
_WIDTHS = {"triangle": (6,), "quadrilateral": (8, 9), "tetrahedron": (10,), "hexahedron": (20, 27),
           "prism": (15, 18), "pyramid": (13, 14)}  # fmt: skip

# Exodus and Nastran list the upright edges before those of the top.
UPRIGHTS_FIRST = {
    "hexahedron": "01 12 23 03 04 15 26 37 45 56 67 47 01234567 0123 4567 0347 1256 0145 2367",
    "prism": "01 12 02 03 14 25 34 45 35 0134 1245 0235",
}


def in_vtk_order(cell: str, nodes: Array, orders: dict[str, str]) -> Array:
    """`orders` has the cells whose order in the file is not VTK's."""
    width = nodes.shape[1]
    if cell not in orders or width not in _WIDTHS[cell]:
        return nodes
    wanted, listed = _VTK[cell].split(), orders[cell].split()
    vertices = max(_WIDTHS[cell]) - len(wanted)
    return nodes[
        :, [*range(vertices), *(vertices + listed.index(node) for node in wanted[: width - vertices])]
    ]
