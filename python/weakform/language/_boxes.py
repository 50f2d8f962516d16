"""Intervals, rectangles and boxes in equal cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._convert import integer, reals
from .._errors import MeshError
from ._mesh import Mesh, mesh_cell

__all__ = ["BoxMesh", "IntervalMesh", "RectangleMesh", "UnitCubeMesh", "UnitIntervalMesh", "UnitSquareMesh"]


def _box(
    lower: ArrayLike, upper: ArrayLike, n: Any, dimension: int
) -> tuple[list[float], list[float], list[int]]:
    corners = [reals(corner, "a corner of a box", MeshError) for corner in (lower, upper)]
    if any(np.shape(given) != (dimension,) for given in (*corners, n)):
        raise MeshError(
            f"a box in {dimension}D needs {dimension} numbers for each corner and {dimension} numbers of "
            f"divisions, not {lower!r}, {upper!r} and {n!r}."
        )
    return (
        corners[0].tolist(),
        corners[1].tolist(),
        [integer(k, "a number of divisions", MeshError) for k in n],
    )


def IntervalMesh(lower: float, upper: float, n: int) -> Mesh:
    """The interval from `lower` to `upper` in `n` equal cells."""
    (a,), (b,), (count,) = _box([lower], [upper], [n], 1)
    return Mesh._of(_core.IntervalMesh(a, b, count))


def RectangleMesh(lower: ArrayLike, upper: ArrayLike, n: Sequence[int], cell: str = "triangle") -> Mesh:
    """A rectangle in nx by ny quadrilaterals, or twice as many triangles."""
    return Mesh._of(_core.RectangleMesh(*_box(lower, upper, n, 2), mesh_cell(cell)))


def BoxMesh(lower: ArrayLike, upper: ArrayLike, n: Sequence[int], cell: str = "tetrahedron") -> Mesh:
    """A box in nx by ny by nz hexahedra, or six times as many tetrahedra."""
    return Mesh._of(_core.BoxMesh(*_box(lower, upper, n, 3), mesh_cell(cell)))


def UnitIntervalMesh(n: int) -> Mesh:
    """The interval from 0 to 1 in `n` equal cells."""
    return IntervalMesh(0, 1, n)


def UnitSquareMesh(nx: int, ny: int, cell: str = "triangle") -> Mesh:
    """The unit square; see RectangleMesh."""
    return RectangleMesh((0, 0), (1, 1), (nx, ny), cell)


def UnitCubeMesh(nx: int, ny: int, nz: int, cell: str = "tetrahedron") -> Mesh:
    """The unit cube; see BoxMesh."""
    return BoxMesh((0, 0, 0), (1, 1, 1), (nx, ny, nz), cell)
