"""Meshes to refine, and ways to mark them that do not depend on the number of ranks."""

import numpy as np
import pytest
from mpi.distributed import shuffled

from weakform import *

SIMPLICES = ["interval", "triangle", "tetrahedron"]
CELLS = [*SIMPLICES, "quadrilateral", "hexahedron"]


def irregular(cell, n=3):
    """The unit box in a random order, with its inner nodes displaced."""
    return shuffled(cell, n, lambda x: x + x * (1 - x) * np.sin(40 * x @ np.tri(x.shape[1]) + 1) * 0.6 / n)


def torus(cell, n):
    """Periodic along every axis. It is sheared, so that the two sides of a seam are rounded differently."""
    mesh = shuffled(cell, n)
    mesh.mark_facets("left", lambda x: x[0] == 0)
    shear = np.eye(mesh.gdim) + 0.1
    mesh.move(lambda x: shear @ x - 0.07)
    return mesh.periodic(*shear)


def curved(cell, degree, n=2, warp=lambda x: x + 0.1 * np.sin(2 * np.roll(x, 1, axis=1))):
    basix = pytest.importorskip("basix")
    with ranks.alone():
        straight = shuffled(cell, n)
    kind = basix.ElementFamily.P, basix.CellType[cell]
    lattice = basix.create_element(*kind, degree, basix.LagrangeVariant.equispaced).points
    x = basix.create_element(*kind, 1).tabulate(0, lattice)[0, :, :, 0] @ straight.points[straight.cells]
    steps, cells = np.unique(np.rint(x * n * degree).reshape(-1, straight.gdim), axis=0, return_inverse=True)
    return Mesh(warp(steps / (n * degree)), cells.reshape(len(straight.cells), -1), cell)


def some(mesh, share=0.3, seed=0):
    return mesh.cell_function(np.random.default_rng(seed).random(mesh.num_cells) < share)


def finer(mesh, seed=0):
    """In part, where that can be done."""
    return refine(mesh, some(mesh, seed=seed)) if mesh.cell in SIMPLICES else refine(mesh)


def with_fields(path):
    """Two triangles, with the linear field T at the nodes and the field k on one cell only."""
    path.write_text(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
        '$PhysicalNames\n2\n1 5 "floor"\n2 7 "lower"\n$EndPhysicalNames\n'
        "$Nodes\n5\n1 0 0 0\n2 9 9 0\n3 1 0 0\n4 0 1 0\n5 1 1 0\n$EndNodes\n"
        "$Elements\n3\n1 2 2 7 1 1 3 4\n2 2 2 8 1 3 5 4\n3 1 2 5 1 1 3\n$EndElements\n"
        '$NodeData\n1\n"T"\n1\n0\n3\n0\n1\n4\n1 0\n3 1\n4 2\n5 3\n$EndNodeData\n'
        '$ElementData\n1\n"k"\n1\n0\n3\n0\n1\n1\n1 4.5\n$EndElementData\n'
    )
    return read_mesh(path)
