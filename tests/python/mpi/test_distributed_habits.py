"""Constants without a mesh, and moves by a displacement, on many ranks."""

import pytest
from distributed import agree, shuffled

from weakform import *


def test_a_move_by_a_rough_displacement_and_its_gradient():
    def compute():
        mesh, c = shuffled("triangle", 4), Constant(0.02)
        x, rough = SpatialCoordinate(mesh), mesh.cell_function([k % 3 for k in range(mesh.num_cells)])
        with Tape() as tape:
            mesh.move(c * rough * x)
            J = assemble(c * x[0] ** 2 * dx)
        return float(J), tape.gradient(J, c)

    agree(compute)


def test_all_ranks_refuse_a_gradient_by_a_constant_without_a_mesh():
    c, u = Constant(2.0), Function(FunctionSpace(shuffled("triangle", 4), "P", 1))
    with Tape() as tape:
        u.interpolate(c)
        if ranks.rank == 0:
            u.array.sum()
        J = assemble(u * dx)
    with pytest.raises(FormError, match="cannot follow `array`"):
        tape.gradient(J, c)
