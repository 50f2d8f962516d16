#!/usr/bin/env python3
"""Compares time and memory per cell on a small and a large mesh, for P1 Poisson on one thread.

read:     a binary Gmsh file of unstructured tetrahedra in random order, with a cell tag and a facet tag.
set-up:   the space, a Dirichlet condition and the first matrix, with compiled kernels already cached.
assembly: that matrix again.
Times are the process's CPU time, and memory is its peak so far, less what it held at the start.
Exits 1 if a figure per cell grows by more than a factor of 1.3.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from apart import run_apart

from weakform import *
from weakform.language._mesh import unstructured_cube

MOST_GROWTH = 1.3


def write_gmsh(path, cells):
    """Format 4.1, with the side x = 0 as physical surface 1 and the cube as physical volume 1."""
    mesh = unstructured_cube(round((cells / 6) ** (1 / 3)), "input")
    on_side = (mesh.points[:, 0] == 0)[mesh.cells]
    has_facet = on_side.sum(axis=1) == 3
    triangles = mesh.cells[has_facet][on_side[has_facet]].reshape(-1, 3)
    nodes, elements = mesh.num_nodes, len(triangles) + mesh.num_cells

    def ints(*values):
        return np.array(values, np.int32)

    def sizes(*values):
        return np.array(values, np.int64)

    def block(dimension, kind, first, rows):
        numbered = np.column_stack([np.arange(first, first + len(rows), dtype=np.int64), rows + 1])
        return ints(dimension, 1, kind), sizes(len(rows)), numbered

    entity = ints(1), np.array([0.0, 0, 0, 1, 1, 1]), sizes(1), ints(1), sizes(0)
    sections = {
        b"MeshFormat": (b"4.1 1 8\n", ints(1)),
        b"Entities": (sizes(0, 0, 1, 1), *entity, *entity),
        b"Nodes": (sizes(1, nodes, 1, nodes), ints(3, 1, 0), sizes(nodes), np.arange(nodes) + 1, mesh.points),
        b"Elements": (
            sizes(2, elements, 1, elements),
            *block(2, 2, 1, triangles),
            *block(3, 4, 1 + len(triangles), mesh.cells),
        ),
    }
    with path.open("wb") as file:
        for name, parts in sections.items():
            file.writelines([b"$%s\n" % name, *parts, b"\n$End%s\n" % name])


def set_up(mesh, where):
    V = FunctionSpace(mesh, "Lagrange", 1)
    a, bc = inner(grad(TrialFunction(V)), grad(TestFunction(V))) * dx, DirichletBC(V, 0.0, where)
    A = assemble(a, bc)
    return lambda: assemble(a, bc, out=A)


def measure(path):
    """The number of cells, and for each stage its seconds and the peak of memory in bytes."""

    def peak():
        return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def stage(name, work):
        start = time.process_time()
        result = work()
        seconds = time.process_time() - start
        figures[name] = min(figures.get(name, (np.inf,)), (seconds, peak() - at_start))
        return result

    set_up(UnitCubeMesh(2, 2, 2), "on_boundary")
    figures, at_start = {}, peak()
    mesh = stage("read", lambda: read_mesh(path))
    again = stage("set-up", lambda: set_up(mesh, 1))
    for _ in range(5):
        stage("assembly", again)
    return mesh.num_cells, figures


def per_cell(cells, rounds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cube.msh"
        run_apart(write_gmsh, path, cells)
        runs = [run_apart(measure, path) for _ in range(rounds)]
    count, stages = runs[0]
    return count, {name: np.min([figures[name] for _, figures in runs], axis=0) / count for name in stages}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--cells", type=int, nargs=2, default=[1_600_000, 16_000_000], metavar=("SMALL", "LARGE")
    )
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    (few, small), (many, large) = (per_cell(cells, options.rounds) for cells in options.cells)

    print(f"{'per cell':18}{few:12,}{many:12,}{'growth':>8}")
    too_fast = []
    for column, (unit, scale) in enumerate([("ns", 1e9), ("bytes", 1)]):
        for name in small:
            before, after = scale * small[name][column], scale * large[name][column]
            print(f"{f'{name}, {unit}':18}{before:12.1f}{after:12.1f}{after / before:8.2f}")
            if after > MOST_GROWTH * before:
                too_fast.append(f"{name} ({unit})")
    print(f"grew by more than {MOST_GROWTH}: {', '.join(too_fast) or 'none'}")
    return bool(too_fast)


if __name__ == "__main__":
    sys.exit(main())
