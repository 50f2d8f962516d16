"""Each kind of solve gives a job what it gives one process."""

import os

import numpy as np
import pytest
from distributed import agree, left, probes, ripple, shuffled
from emulator_counters import counters
from known_problems import CASES

from weakform import *

BACKEND = os.environ.get("WEAKFORM_TEST_BACKEND")
TIGHT = {"ksp_rtol": 1e-13}


def diffusion(degree=2):
    V = FunctionSpace(shuffled("triangle", 6), "P", degree)
    u, v = TrialFunction(V), TestFunction(V)
    k, f = Function(V).interpolate(ripple), Function(V).interpolate(lambda x: np.cos(np.pi * x[0]))
    return k * inner(grad(u), grad(v)) * dx, f * v * dx, k, Function(V)


@pytest.mark.parametrize(
    "how",
    [
        {"options": {"ksp_type": "cg", "pc_type": "gamg", **TIGHT}},
        {"options": {"ksp_type": "gmres", "pc_type": "bjacobi", **TIGHT}},
        {"options": TIGHT, "matrix_free": True},
    ],
    ids=["gamg", "bjacobi", "matrix-free"],
)
def test_krylov_methods(how):
    def compute():
        a, L, _, uh = diffusion()
        solve(a == L, uh, DirichletBC(uh.function_space, ripple, left), backend=BACKEND, **how)
        return [uh.at(probes(uh.function_space.mesh))]

    agree(compute)


def test_the_matrix_is_kept_until_any_rank_changes_it():
    def compute():
        a, L, k, uh = diffusion()
        V, values = uh.function_space, k.array
        solver = LinearSolver(a == L, uh, DirichletBC(V, 1.0, left), backend=BACKEND)
        assemblies = [solver.solve().assemblies, solver.solve().assemblies]
        for corner in 0.3, 0.9, 1.2:
            values[V.dof_coordinates().sum(axis=1) < corner] *= 5
            assemblies += [solver.solve().assemblies, solver.solve().assemblies]
        assert assemblies == [1, 0] * 4
        return [uh.at(probes(V.mesh))]

    agree(compute)


@pytest.mark.parametrize("matrix_free", [False, True])
def test_a_null_space(matrix_free):
    def compute():
        a, L, _, uh = diffusion()
        constant = Function(uh.function_space).interpolate(1.0)
        solve(a == L, uh, nullspace=[constant], matrix_free=matrix_free, backend=BACKEND)
        return [uh.at(probes(uh.function_space.mesh))]

    agree(compute)


@pytest.mark.parametrize("matrix_free", [False, True])
def test_newton(matrix_free):
    def compute():
        V = FunctionSpace(shuffled("triangle", 6), "P", 2)
        uh, v = Function(V), TestFunction(V)
        F = (1 + uh**2) * inner(grad(uh), grad(v)) * dx - v * dx
        solve(F == 0, uh, DirichletBC(V, ripple, left), matrix_free=matrix_free, backend=BACKEND)
        return [uh.at(probes(V.mesh))]

    agree(compute)


def test_no_answer_is_an_error_on_all_ranks():
    a, L, k, uh = diffusion()
    V = uh.function_space
    with pytest.raises(ConvergenceError, match="singular"):
        solve(a == k * TestFunction(V) * dx, uh, backend=BACKEND)
    k.array[V.dof_coordinates().sum(axis=1) == 2] = np.nan
    with pytest.raises(ConvergenceError, match="NaN"):
        solve(a == L, uh, DirichletBC(V, 0.0, left), backend=BACKEND)
    assert not uh.array.any()


SCHUR = {
    "ksp_type": "fgmres",
    "pc_type": "fieldsplit",
    "pc_fieldsplit_type": "schur",
    "fieldsplit_0_pc_type": "gamg",
    "fieldsplit_1_pc_type": "none",
    **TIGHT,
}


@pytest.mark.parametrize("options", [None, SCHUR], ids=["direct", "fieldsplit"])
def test_stokes(options):
    def compute():
        mesh = shuffled("triangle", 3)
        W = FunctionSpace(
            mesh, MixedElement([VectorElement("P", mesh.cell, 2), FiniteElement("P", mesh.cell, 1)])
        )
        (u, p), (v, q), wh = TrialFunctions(W), TestFunctions(W), Function(W)
        a = (inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
        bcs = [
            DirichletBC(W.sub(0), lambda x: (ripple(x), 0 * x[0]), left),
            DirichletBC(W.sub(0).sub(1), 0.5, lambda x: x.sum(axis=0) == 2, pointwise=True),
        ]
        solve(a == v[1] * dx, wh, bcs, options)
        return [wh.sub(i).at(probes(mesh)) for i in range(2)]

    agree(compute)


if BACKEND == "cuda":

    @pytest.mark.parametrize("case", ["P1", "P2"])
    def test_each_rank_solves_on_its_own_gpu(case):
        problem, sizes, _ = CASES[case]
        known = problem(sizes[0])
        on_host, on_device = known.solve(), known.set_up(backend="cuda").solve()
        assert on_device.stages["linear solver"] == "device" and counters().device == ranks.rank % 2
        assert abs(on_device.iterations - on_host.iterations) <= 2
