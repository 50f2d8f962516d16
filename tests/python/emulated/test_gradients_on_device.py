"""A run on the device has the host's gradient, and its states and derivatives stay there."""

import numpy as np
import pytest
from differences import noisy
from emulator_counters import count

from weakform import *


def recorded(backend, steps, memory=2**30):
    mesh = UnitSquareMesh(24, 24)
    V = FunctionSpace(mesh, "P", 1)
    k, u, old, v, c = noisy(V, mean=1), Function(V), Function(V), TestFunction(V), Constant(mesh, 0.9)
    a = (TrialFunction(V) * v + 1e-4 * k * inner(grad(TrialFunction(V)), grad(v))) * dx
    # So small a matrix would otherwise be factorised, on the host.
    options = {"ksp_type": "cg", "pc_type": "jacobi", "ksp_rtol": 1e-12}
    solver = LinearSolver(a == old * v * dx, u, DirichletBC(V, 0.0, "on_boundary"), options, backend)
    with Tape(memory) as tape:
        u.assign(k)
        for _ in range(steps):
            old.interpolate(c * sin(u), backend=backend)
            solver.solve()
        J = assemble(u**2 * dx, backend=backend)
    return lambda: tape.gradient(J, [k, c])


@pytest.mark.parametrize("memory", [2**30, 0])
def test_the_device_agrees_with_the_host(memory):
    for found, expected in zip(recorded("cuda", 3, memory)(), recorded("openmp", 3)(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8 * np.abs(expected).max())


def test_a_step_back_moves_no_function():
    few, many = (count(recorded("cuda", steps))[1] for steps in (2, 4))
    assert many.launches > few.launches
    assert (many.up + many.down - few.up - few.down) / 2 < 8 * 25**2


def test_values_that_are_lent_on_the_device_are_refused():
    k = Function(FunctionSpace(UnitSquareMesh(2, 2), "P", 1))
    lent = on_device(k)
    loan = lent.__dlpack__()
    with Tape() as tape:
        J = assemble(k**2 * dx, backend="cuda")
    with pytest.raises(FormError, match="is being kept"):
        tape.gradient(J, k)
    del loan
    with Tape() as tape:
        lent.__dlpack__()
        J = assemble(k**2 * dx, backend="cuda")
    with pytest.raises(FormError, match="cannot follow DLPack"):
        tape.gradient(J, k)
