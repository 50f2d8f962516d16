#!/usr/bin/env python3
"""Times complex, quadrature, submesh and real forms on weakform and on DOLFINx, one core each.

    spaces.py --peer "micromamba run -p PEER_ENV python"

It needs the meshes of meshes.py. Both sides must give a matrix of the same norm. Exits 1 below five times.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from compare import run

TARGET = 5


def left(x):
    return x[0] < 1e-3


class Ours:
    def __init__(self, points, cells):
        import weakform

        self.language, self.mesh = weakform, weakform.Mesh(points, cells, "tetrahedron")

    def space(self, family, degree, shape=(), dtype=float, mesh=None):
        return self.language.FunctionSpace(mesh or self.mesh, family, degree, shape, dtype)

    def ones(self, V):
        return self.language.Function(V).interpolate(1.0)

    def submesh(self, of_facets):
        self.mesh.mark_cells(1, left)
        return self.mesh.submesh(facets="on_boundary") if of_facets else self.mesh.submesh(cells=1)

    def prepared(self, form, dtype=float):
        A = self.language.assemble(form)
        return lambda: self.language.assemble(form, out=A), lambda: A.to_scipy().data


class Peer:
    def __init__(self, points, cells):
        import basix.ufl
        import dolfinx
        import ufl
        from mpi4py import MPI

        self.language, self.elements, self.dolfinx, self.maps = ufl, basix.ufl, dolfinx, []
        geometry = ufl.Mesh(basix.ufl.element("P", "tetrahedron", 1, shape=(3,)))
        self.mesh = dolfinx.mesh.create_mesh(MPI.COMM_SELF, cells.astype(np.int64), geometry, points)

    def space(self, family, degree, shape=(), dtype=float, mesh=None):
        mesh = mesh or self.mesh
        if family == "Quadrature":
            element = self.elements.quadrature_element(mesh.basix_cell(), shape, degree=degree)
        elif family == "Real":
            element = self.elements.real_element(mesh.basix_cell(), shape)
        else:
            element = self.elements.element(family, mesh.basix_cell(), degree, shape=shape or None)
        return self.dolfinx.fem.functionspace(mesh, element)

    def ones(self, V):
        f = self.dolfinx.fem.Function(V)
        f.x.array[:] = 1
        return f

    def submesh(self, of_facets):
        meshes, dimension = self.dolfinx.mesh, 2 if of_facets else 3
        self.mesh.topology.create_connectivity(dimension, 3)
        if of_facets:
            entities = meshes.exterior_facet_indices(self.mesh.topology)
        else:
            entities = meshes.locate_entities(self.mesh, 3, left)
        submesh, to_parent, *_ = meshes.create_submesh(self.mesh, dimension, entities)
        self.maps.append(to_parent)
        return submesh

    def prepared(self, form, dtype=float):
        fem, flags = self.dolfinx.fem, {"cffi_extra_compile_args": ["-O3", "-march=native", "-ffast-math"]}
        compiled = fem.form(form, np.dtype(dtype).type, jit_options=flags, entity_maps=self.maps)
        A = fem.create_matrix(compiled)

        def assemble():
            A.data[:] = 0
            fem.assemble_matrix(A, compiled)

        return assemble, lambda: A.data


def helmholtz(side, m):
    V = side.space("P", 2, dtype=complex)
    u, v = m.TrialFunction(V), m.TestFunction(V)
    return side.prepared((m.inner(m.grad(u), m.grad(v)) - (90 + 9j) * m.inner(u, v)) * m.dx, complex)


def tangent(side, m):
    V, C = side.space("P", 2), side.ones(side.space("Quadrature", 2, (3, 3)))
    return side.prepared(m.inner(C * m.grad(m.TrialFunction(V)), m.grad(m.TestFunction(V))) * m.dx)


def on_cells(side, m):
    part = side.submesh(of_facets=False)
    u, v = m.TrialFunction(side.space("P", 2)), m.TestFunction(side.space("P", 2, mesh=part))
    return side.prepared(m.inner(m.grad(u), m.grad(v)) * m.dx(domain=part))


def on_facets(side, m):
    wall = side.submesh(of_facets=True)
    u, v = m.TrialFunction(side.space("P", 2)), m.TestFunction(side.space("P", 2, mesh=wall))
    return side.prepared(u * v * m.ds(domain=side.mesh))


def dense_row(side, m):
    return side.prepared(m.TrialFunction(side.space("P", 2)) * m.TestFunction(side.space("Real", 0)) * m.dx)


WORKLOADS = {f.__name__: f for f in (helmholtz, tangent, on_cells, on_facets, dense_row)}


def measure(kind, folder):
    data = np.load(Path(folder) / "tet-240k.npz")
    side, figures = kind(data["points"], data["cells"]), {}
    for name, build in WORKLOADS.items():
        assemble, entries = build(side, side.language)
        times = []
        for _ in range(3):
            start = time.perf_counter()
            assemble()
            times.append(time.perf_counter() - start)
        figures[name] = min(times), float(np.linalg.norm(entries()))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer")
    parser.add_argument("--side", choices=["ours", "peer"], help=argparse.SUPPRESS)
    parser.add_argument("--meshes", default=str(Path.home() / ".cache/weakform-bench"))
    options = parser.parse_args()
    if options.side:
        return print(json.dumps(measure(Ours if options.side == "ours" else Peer, options.meshes)))
    ours, peer = (
        json.loads(run(python, "spaces.py", "--side", side, "--meshes", options.meshes).splitlines()[-1])
        for python, side in ((sys.executable, "ours"), (options.peer, "peer"))
    )
    print(f"{'workload':12}{'ours, ms':>10}{'DOLFINx':>10}{'ratio':>8}")
    for name, (seconds, size) in ours.items():
        np.testing.assert_allclose(size, peer[name][1], rtol=1e-9, err_msg=name)
        print(f"{name:12}{1e3 * seconds:10.2f}{1e3 * peer[name][0]:10.2f}{peer[name][0] / seconds:8.1f}")
    return any(peer[name][0] < TARGET * seconds for name, (seconds, _) in ours.items())


if __name__ == "__main__":
    sys.exit(main())
