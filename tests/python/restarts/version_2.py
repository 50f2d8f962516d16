"""What version_2.h5 holds. It was saved by running this on 2 ranks, and is never to be written again."""

from pathlib import Path

import numpy as np
from pytest import approx

from weakform import *

PATH = Path(__file__).with_suffix(".h5")
POINTS = np.array([[0.1, 0.3], [0.4, 0.95], [0.02, 0.6]])


def wave(x):
    return x[0] * (1 - x[0]) + 1j * x[1] ** 2


def flux(x):
    return 1 + x[1], 2 - x[1]


def make():
    """A periodic mesh, and a function of each kind that version 1 cannot hold."""
    mesh = UnitSquareMesh(4, 2)
    mesh.mark_cells("solid", lambda x: x[0] < 0.51)
    mesh.mark_facets(3, lambda x: x[1] > 0.99)
    mesh = mesh.periodic((1, 0))
    solid, lid = mesh.submesh(cells="solid"), mesh.submesh(facets=3)
    solid.mark_cells("core", lambda x: x[0] < 0.26)
    core = solid.submesh(cells="core")

    parts = (
        FunctionSpace(solid, "N1curl", 2),
        FunctionSpace(lid, "DG", 1),
        FunctionSpace(core, "Real", 0, (2,)),
    )
    w = Function(MixedFunctionSpace(*parts), name="w")
    for part, value in zip(w.split(), [flux, lambda x: x[0], (3, 4)], strict=True):
        part.interpolate(value)
    rule = FiniteElement("Quadrature", triangle, 1, points=[(0.1, 0.2), (1 / 3, 0.5)], weights=[0.2, 0.3])
    return mesh, [
        w,
        Function(FunctionSpace(mesh, "P", 2, dtype=complex), name="z").interpolate(wave),
        Function(FunctionSpace(mesh, "Quadrature", 2), name="q").interpolate(lambda x: x[0] ** 2),
        Function(FunctionSpace(core, rule), name="custom").interpolate(7.0),
    ]


def store(path):
    mesh, functions = make()
    save(path, mesh, *functions, shift=1 - 2j, roots=np.array([[1j, 2]]))


def check(state):
    mesh, (w, z, q, custom) = state.mesh, (state.functions[name] for name in ("w", "z", "q", "custom"))
    solid, lid, core = (part.function_space.mesh for part in w.split())
    assert (solid, lid, core.parent) == (mesh.submesh(cells="solid"), mesh.submesh(facets=3), solid)
    assert (mesh.cell_tags, solid.cell_tags, core.num_cells) == (["solid"], ["core", "solid"], 4)
    assert FunctionSpace(mesh, "P", 1).dim == 12
    assert w.sub(0).at(POINTS) == approx(np.transpose(flux(POINTS.T)))
    assert w.sub(1).at([0.9, 1]) == approx(0.9)
    assert w.sub(2).at(POINTS[0]) == approx([3, 4])
    assert z.at(POINTS) == approx(wave(POINTS.T))
    assert (assemble(q * dx), assemble(custom * dx)) == approx((1 / 3, 7 / 4))
    assert (state.values["shift"], state.values["roots"].tolist()) == (1 - 2j, [[1j, 2]])


if __name__ == "__main__":
    store(PATH)
