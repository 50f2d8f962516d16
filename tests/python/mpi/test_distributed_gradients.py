"""A job finds the gradients that one process does, and refuses on all ranks what one cannot follow."""

import numpy as np
import pytest
from distributed import agree, left, ripple, shuffled

from weakform import *


def problem():
    mesh = shuffled("triangle", 4)
    V, x = FunctionSpace(mesh, "P", 2), SpatialCoordinate(mesh)
    k, g = (Function(FunctionSpace(mesh, "P", 1)).interpolate(ripple) for _ in range(2))
    u, old, v, c = Function(V), Function(V), TestFunction(V), Constant(mesh, 0.5)
    F = ((u - old) * v + 0.1 * k * (1 + u**2) * inner(grad(u), grad(v))) * dx(degree=4)
    solver = NonlinearSolver(F == 0, u, DirichletBC(V, c * g * x[1], left))

    def run():
        old.interpolate(0.1 * k.dx(0))
        for _ in range(4):
            solver.solve()
            old.interpolate(c * u)
        return assemble(u**2 * dx)

    return run, [k, g, c, mesh]


@pytest.mark.parametrize("memory", [2**30, 0])
def test_ranks_agree(memory):
    def compute():
        run, (k, g, c, mesh) = problem()
        with Tape(memory) as tape:
            J = run()
        by_k, by_g, by_c, by_mesh = tape.gradient(J, [k, g, c, mesh])
        along = Function(k.function_space).interpolate(lambda x: np.cos(x[0] + 2 * x[1])).array
        motion = Function(FunctionSpace(mesh, "P", 1, shape=(2,))).interpolate(np.exp).array
        return [by_c, *(ranks.sum(b.array * h) for b, h in ((by_k, along), (by_g, along), (by_mesh, motion)))]

    agree(compute, 1e-8)


def test_an_objective_has_all_unknowns_on_every_rank():
    run, controls = problem()
    assert len(Objective(run, controls).x0) == 25 + 25 + 1 + 50
    assert taylor_test(run, controls) == pytest.approx(2, abs=0.1)


def test_what_one_rank_does_counts_for_all():
    run, (k, g, *_) = problem()
    with Tape() as tape:
        J = run()
        if ranks.rank == ranks.size - 1:
            g.array[:] *= 2
            assert 2 * J > 0
        J += run()
    assert ranks.max(abs(tape.gradient(J, k).array)) > 0
    with pytest.raises(FormError, match="no gradient by <Function"):
        tape.gradient(J, g)
