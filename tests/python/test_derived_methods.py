"""With no options, the method follows from the form, and its iterations stay level under refinement."""

import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from known_problems import CASES, Known, bottom, cube, laplace, poisson, smooth
from test_solvers import everywhere, library  # noqa: F401

from weakform import *


@pytest.mark.parametrize("case", CASES)
def test_iterations_stay_level(case):
    problem, sizes, method = CASES[case]
    coarse, fine = (problem(n).solve() for n in sizes)
    assert coarse.method.startswith(method) and fine.method.startswith(method)
    assert fine.iterations <= 1.3 * coarse.iterations + 3


def test_a_build_without_petsc_takes_the_same_iterations(monkeypatch):
    expected = poisson(11, 2).solve()
    monkeypatch.setenv("WEAKFORM_SOLVER", "eigen")
    assert poisson(11, 2).solve() == expected


def test_the_numbers_choose_between_a_polynomial_and_multigrid():
    V = FunctionSpace(cube(22), "P", 1)
    dt = Constant(V.mesh, 1e-4)
    problem = Known(V, lambda u, v: u * v * dx + dt * laplace(u, v))
    assert "chebyshev" in problem.solve().method and "mass dominates" in problem.solver.explain()
    dt.value = 1.0
    assert "aggregation" in problem.solve().method


@pytest.mark.parametrize("degree, n", [(1, 22), (2, 11)])
def test_transport_is_factorised_incompletely(degree, n):
    V = FunctionSpace(cube(n), "P", degree)
    h = CellDiameter(V.mesh)
    problem = Known(V, lambda u, v: 1e-3 * laplace(u, v) + u.dx(2) * (v + h / (2 * degree) * v.dx(2)) * dx)
    assert problem.solve().method == "bcgs with ilu (weakform)"
    assert "Given up: transport dominates" in problem.solver.explain()


@everywhere
def test_a_wave_is_factorised():
    V = FunctionSpace(UnitSquareMesh(180, 180), "P", 1)
    problem = Known(V, lambda u, v: laplace(u, v) - 3000 * u * v * dx)
    assert re.match("lu|cholesky", problem.solve().method)
    assert "strongly indefinite" in problem.solver.explain()


@everywhere
def test_a_stall_is_noticed_in_tens_of_iterations():
    V = FunctionSpace(UnitSquareMesh(125, 125), "P", 1, shape=(2,))
    u, v, uh = TrialFunction(V), TestFunction(V), Function(V)
    a = (inner(sym(grad(u)), grad(v)) + 1e6 * div(u) * div(v)) * dx
    solver = LinearSolver(a == v[0] * dx, uh, DirichletBC(V, (0, 0), bottom))
    assert re.match("lu|cholesky", solver.solve().method)
    counts = [int(count) for count in re.findall(r"after (\d+) iterations", solver.explain())]
    assert counts and max(counts) < 100


def test_stretched_cells_of_high_degree_are_left_to_aggregation():
    problem = Known(
        FunctionSpace(BoxMesh((0, 0, 0), (1, 1, 0.003), (11, 11, 11), "hexahedron"), "Q", 2),
        laplace,
        where=lambda x: x[0] == 0,
    )
    report = problem.solver.solve()
    assert report.method == "cg with aggregation (weakform)" and "too slowly" in problem.solver.explain()
    assert problem.u.array == pytest.approx(problem.exact.array, abs=1e-8)


def test_a_time_loop_starts_from_its_earlier_solutions():
    V = FunctionSpace(cube(22), "P", 1)
    u, v, uh, expected = TrialFunction(V), TestFunction(V), smooth(V), smooth(V)
    for wind in 0, 1:
        a = (u + 1e-2 * wind * u.dx(0)) * v * dx + 1e-2 * laplace(u, v)
        solver, fresh = LinearSolver(a == uh * v * dx, uh), a == expected * v * dx
        counts = [solver.solve().iterations for _ in range(30)]
        assert sum(counts[-10:]) < 4 * counts[0]
        for _ in range(30):
            solve(fresh, expected)
        assert uh.array == pytest.approx(expected.array, abs=1e-9)


def test_newton_keeps_its_levels_and_solves_its_steps_loosely():
    V = FunctionSpace(cube(7), "P", 2, shape=(3,))
    u, clamp = Function(V), DirichletBC(V, (0, 0, 0), bottom)
    F = Identity(3) + grad(u)
    residual = derivative((inner(F, F) / 2 - ln(det(F)) + ln(det(F)) ** 2 - 0.05 * u[0]) * dx(degree=2), u)
    timings(reset=True)
    report = solve(residual == 0, u, clamp)
    assert "mg" in report.method and timings().calls("factorise or precondition") < report.iterations <= 6
    found = u.array.copy()
    solve(residual == 0, u.assign(0.0), clamp, {"pc_type": "lu"})
    assert np.abs(found - u.array).max() < 1e-10 * np.abs(found).max()


def test_a_long_channel_takes_no_more_iterations_than_a_short_one():
    def poiseuille(length, width=1e-5, viscosity=1e-3):
        across = round(110 / length**0.5)
        mesh = RectangleMesh((0, 0), (length * width, width), (length * across, across))
        W = FunctionSpace(mesh, VectorElement("P", triangle, 2) * FiniteElement("P", triangle, 1))
        (u, p), (v, q), (x, y) = TrialFunctions(W), TestFunctions(W), SpatialCoordinate(mesh) / width
        a = (viscosity * inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
        flow, pressure = as_vector([y * (1 - y), 0]), 2 * viscosity / width * (length - x)
        closed = DirichletBC(W.sub(0), flow, lambda x: (x[0] == 0) | (np.abs(x[1] / width - 0.5) > 0.4999))
        w = Function(W)
        report = solve(a == Constant(0.0) * q * dx, w, closed)
        for found, exact in zip(split(w), (flow, pressure), strict=True):
            assert norm(found - exact) < 1e-9 * norm(exact)
        assert "Schur" in report.method
        return report.iterations

    assert poiseuille(100) < 1.3 * poiseuille(1)


def test_navier_stokes_in_a_cavity():
    mesh = UnitCubeMesh(7, 7, 7)
    W = FunctionSpace(mesh, VectorElement("P", tetrahedron, 2) * FiniteElement("P", tetrahedron, 1))
    w, level, (v, q) = Function(W), Function(W), TestFunctions(W)
    level.sub(1).interpolate(1.0)
    u, p = split(w)
    F = (inner(grad(u), grad(v)) / 50 + dot(grad(u) * u, v) - p * div(v) + q * div(u)) * dx
    lid = DirichletBC(W.sub(0), lambda x: (16 * np.prod(x[:2] * (1 - x[:2]), 0) * x[2], 0, 0), "on_boundary")
    assert "Schur" in solve(F == 0, w, lid, nullspace=[level]).method
    found = w.array.copy()
    assert solve(F == 0, w, lid, {"pc_type": "lu"}, nullspace=[level]).iterations == 0
    assert found == pytest.approx(w.array, abs=1e-10)


@everywhere
def test_a_factorisation_that_will_not_fit_is_refused_with_that_cause():
    script = """
        import os, resource
        import pytest
        from known_problems import *

        problem = Known(FunctionSpace(cube(2), "P", 1), laplace, options={"pc_type": "lu"})
        problem.solve()
        problem = Known(FunctionSpace(cube(44), "P", 1), laplace, options={"pc_type": "lu"})
        used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_AS, (used + 400_000_000, resource.RLIM_INFINITY))
        with pytest.raises(ConvergenceError, match="not enough memory to factorise.*needs about") as error:
            problem.solve()
        assert "singular" not in str(error.value)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=__file__.rpartition("/")[0])
    assert (result.returncode, result.stderr) == (0, "")
