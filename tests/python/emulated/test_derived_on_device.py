"""The derived methods run where the forms are assembled, and converge there as on the host."""

import numpy as np
import pytest
from emulator_counters import count
from known_problems import CASES

from weakform import *


@pytest.mark.parametrize("case", ["P1", "P2", "elasticity P1", "drift P2", "N1curl", "Darcy"])
def test_the_device_takes_as_many_iterations(case):
    problem, sizes, _ = CASES[case]
    known = problem(sizes[0])
    on_host, on_device = known.solve(), known.set_up(backend="cuda").solve()
    assert on_device.method == on_host.method and on_device.stages["linear solver"] == "device"
    assert abs(on_device.iterations - on_host.iterations) <= 2


def again(solver, load):
    """Solves for a load that earlier solutions say little of."""
    load.array[:] = np.random.default_rng(int(1e6 * abs(load.array[0]))).random(load.array.size)
    assemble(inner(load, load) * dx, backend="cuda")  # Takes it to the device.
    return count(solver.solve)


@pytest.mark.parametrize("case", ["P1", "P2", "drift P1", "N1curl", "Darcy"])
def test_an_iteration_waits_once_and_allocates_nothing(case):
    problem, sizes, _ = CASES[case]
    known = problem(sizes[0])
    load = Function(known.u.function_space).interpolate(known.exact)
    equation = known.a == inner(load, TestFunction(load.function_space)) * dx
    runs = []
    for reduction in 1e-3, 1e-9:
        solver = LinearSolver(equation, known.u, known.bcs, {"ksp_rtol": reduction}, backend="cuda")
        again(solver, load)
        runs.append(again(solver, load))
    (few, short), (many, long) = runs
    assert many.iterations > few.iterations + 4 and many.assemblies == 0
    assert long.waits - short.waits <= many.iterations - few.iterations
    assert long.allocations == short.allocations
    assert long.up + long.down < 8 * known.u.function_space.dim
