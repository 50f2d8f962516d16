"""Where cells disagree, the answer does not depend on the partition."""

import numpy as np
import pytest
from distributed import agree, ripple, shuffled

from weakform import *


def rough(mesh):
    return mesh.cell_function(np.random.default_rng(0).random(mesh.num_cells))


@pytest.mark.parametrize("cell", ["triangle", "hexahedron"])
def test_shared_dofs_and_points(cell):
    def compute():
        mesh = shuffled(cell, 4)
        k, V = rough(mesh), FunctionSpace(mesh, "P", 2)
        nodes = np.indices([9] * mesh.gdim).reshape(mesh.gdim, -1).T / 8
        fixed = Function(V)
        bc = DirichletBC(V, k + FacetNormal(mesh)[0], "on_boundary")
        fixed.array[bc.dofs] = bc.values()
        functions = k, Function(V).interpolate(k), Function(V).interpolate(k * k), fixed
        return [f.at(nodes) for f in functions], k.at(3 * nodes - 1, outside="nearest")

    agree(compute)


def test_transfer_between_curved_meshes():
    def arch(n):
        return shuffled(
            "triangle", n, lambda p: (1 + p[:, :1]) * np.c_[np.cos(2 * p[:, 1]), np.sin(2 * p[:, 1])]
        )

    def compute():
        coarse, fine = arch(5), arch(8)
        k, V = rough(coarse), FunctionSpace(fine, "DG", 1)
        moved = Function(V).interpolate(k)
        return norm(moved), errornorm(k, moved), errornorm(ripple, moved), norm(project(k, V))

    agree(compute)


def test_all_ranks_refuse_what_one_sees():
    mesh = shuffled("triangle", 6)
    mesh.mark_facets("corner", lambda x: (x[0] < 1e-9) & (x[1] < 0.2))
    with pytest.raises(MeshError, match="covers nothing"):
        assemble(1 * dS("corner", domain=mesh))
    with pytest.raises(MeshError, match="inside out"):
        mesh.move(lambda x: x + 0.4 * (x.sum(axis=0) < 1e-9))
    assert assemble(1 * ds("corner", domain=mesh)) == pytest.approx(1 / 6)
