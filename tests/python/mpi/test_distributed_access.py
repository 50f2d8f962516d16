"""Transposed solves, assembled tensors, bounds and slip do not depend on the ranks."""

import os

import numpy as np
import pytest
from access_problems import *
from distributed import agree, shuffled
from space_problems import CASES, wave

from weakform import *

HOW = {"backend": os.environ.get("WEAKFORM_TEST_BACKEND")}


@pytest.mark.parametrize("n", [8, 180])
def test_transposed_solves_and_assembled_tensors(n):
    check_transposed(UnitSquareMesh(n, n), **HOW)
    check_assembled(UnitSquareMesh(n, n), **HOW)


@pytest.mark.parametrize("n", [24, 180])
def test_an_obstacle(n):
    assert check_obstacle(n, **HOW).iterations <= 22


@pytest.mark.parametrize("cell, n, degree", [("triangle", 5, 2), ("triangle", 65, 2), ("tetrahedron", 3, 2)])
def test_rollers(cell, n, degree):
    assert check_stretched_box(shuffled(cell, n), degree, **HOW).iterations < 45


def test_the_normals_are_those_of_one_process():
    def flow():
        V, u, v, uh = arguments(disc(10), "P", 2, shape=(2,))
        bcs = [SlipBC(V, "on_boundary", lambda x: x[0]), DirichletBC(V.sub(0), 1.0, lambda x: x[1] > 0.6)]
        solve(elastic(u, v) == v[0] * dx, uh, bcs, **HOW)
        return [uh.at(np.array([[0.3, -0.9], [-0.95, 0.1], [0.1, 0.2]]))]

    agree(flow, 1e-8)
    check_fluid_at_rest(disc(12), **HOW)


def test_a_ksp_with_a_preconditioner_form():
    V, u, v, uh = arguments(UnitSquareMesh(8, 8), "P", 1)
    bcs, norms = [DirichletBC(V, 1.0, "on_boundary")], []
    solver = LinearSolver(drift(u, v) == 0, uh, bcs, preconditioner=inner(grad(u), grad(v)) * dx, **HOW)
    solver.ksp.setMonitor(lambda _, k, norm: norms.append(norm))
    assert 5 < solver.solve().iterations <= len(norms) and ranks.max(abs(uh.array - 1)) < 1e-9


@pytest.mark.parametrize(
    "case", ["mean value", "mean pressure", "Hermitian", "thermal wave", "two bodies", "boundary multiplier"]
)
def test_other_spaces_keep_their_derived_methods(case):
    problem, n, method, most = CASES[case]
    solver, report = problem(n, **HOW)
    assert report.method.startswith(method) and report.iterations <= 1.25 * most
    if case == "mean value":
        A, b = assemble_system(solver.equation.lhs, solver.equation.rhs)
        assert solve(A, solver.u, b, **HOW).method == report.method


@pytest.mark.parametrize("drift", [0.0, 2.0])
def test_a_complex_factorisation(drift):
    solver, report = wave(UnitSquareMesh(9, 9), k=5.0, drift=drift, **HOW)
    V, a = solver.u.function_space, solver.equation.lhs
    load, found = assemble(inner(2 - 1j, TestFunction(V)) * dx), Function(V)
    solver.solve_transposed(load, found)
    assert report.method.startswith("complex")
    assert ranks.max(abs(assemble(action(adjoint(a), found)).array - load.array)) < 1e-12
