"""Real, complex, periodic, quadrature and spanning spaces in the solvers."""

import numpy as np
import pytest
from access_problems import arguments, distance, side, turned
from known_problems import laplace
from pytest import approx
from space_problems import CASES, complex_space, real_element, wave
from test_solvers import library  # noqa: F401

from weakform import *


@pytest.mark.parametrize("case", CASES)
def test_a_large_problem_keeps_its_derived_method(case):
    problem, n, method, most = CASES[case]
    solver, report = problem(n)
    assert report.method.startswith(method) and report.iterations <= most, solver.explain()


@pytest.mark.parametrize("case", ["mean value", "floating body", "thermal wave"])
def test_so_does_its_matrix_alone(case):
    problem, n, method, most = CASES[case]
    solver, _ = problem(n)
    A, b = assemble_system(solver.equation.lhs, solver.equation.rhs, solver.bcs)
    found = Function(solver.u.function_space)
    report = solve(A, found, b)
    assert report.method.startswith(method) and report.iterations <= most and distance(found, solver.u) < 1e-8


def test_a_continuation_parameter_is_a_border_of_newtons_method():
    """Bratu's problem in a slab, whose load at a given mean of u is known."""
    mesh = UnitCubeMesh(60, 13, 13)
    W = FunctionSpace(mesh, FiniteElement("P", mesh.cell, 1) * real_element(mesh))
    w, (v, d), x = Function(W), TestFunctions(W), SpatialCoordinate(mesh)
    (u, load), theta = split(w), 3.0
    mean = assemble(-2 * ln(cosh(theta * (x[0] - 0.5) / 2) / np.cosh(theta / 4)) * dx)
    F = laplace(u, v) + ((u - mean) * d - load * exp(u) * v) * dx
    report = solve(F == 0, w, [DirichletBC(W.sub(0), 0.0, lambda x: x[0] * (1 - x[0]) < 1e-9)])
    assert "in a border" in report.method
    assert w.sub(1).at([0.5] * 3) == approx(theta**2 / 2 / np.cosh(theta / 4) ** 2, rel=2e-3)


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("drift", [0.0, 2.0])
def test_a_complex_matrix_is_factorised_in_complex_numbers(drift):
    solver, report = wave(UnitSquareMesh(9, 9), k=5.0, drift=drift)
    assert report.method.startswith(
        "complex cholesky" if drift == 0 and "mumps" in report.method else "complex lu"
    )
    V = solver.u.function_space
    load, found = assemble(inner(2 - 1j, TestFunction(V)) * dx), Function(V)
    assert solver.solve_transposed(load, found).method == report.method
    A = assemble(solver.equation.lhs)
    assert A.to_scipy().conj().T @ found.array == approx(load.array)
    assert solve(A, found, load).method == report.method and A @ found.array == approx(load.array)
    a, bcs = solver.equation.lhs, [DirichletBC(V, 0.0, side(0, 0))]
    assert operator(a, bcs).diagonal() == approx(assemble(a, bcs).to_scipy().diagonal())


@pytest.mark.parametrize("degree", [1, 2])
def test_a_wave_goes_straight_to_a_factorisation(degree):
    solver, report = wave(UnitSquareMesh(180 // degree, 180 // degree), degree, k=25.0)
    assert report.method.startswith("complex") and report.assemblies == 1
    assert "stopped after" not in solver.explain()


@pytest.mark.usefixtures("library")
def test_a_jacobian_that_stands_for_no_complex_matrix():
    V = complex_space(UnitSquareMesh(4, 4), "P", 1)
    u, v = Function(V), TestFunction(V)
    report = solve(laplace(u, v) + inner((1 + u * conj(u)) * u - 2j, v) * dx == 0, u)
    assert u.array == approx(1j) and "complex" not in report.method


@pytest.mark.usefixtures("library")
def test_a_complex_null_space_holds_its_multiples():
    V, u, v, uh = arguments(UnitSquareMesh(6, 6), "P", 2, dtype=complex)
    exact = Function(V).interpolate(lambda x: x[0] - 0.5 + 1j * (x[1] ** 2 - 1 / 3))
    a = (1 + 1j) * laplace(u, v)
    report = solve(a == action(a, exact), uh, nullspace=[Function(V).interpolate(1.0)])
    assert distance(uh, exact) < 1e-10 and report.method.startswith("complex")
    with pytest.raises(FormError, match="no order"):
        solve(a == 0, uh, bounds=(0, None))


def test_a_complex_vector_slips():
    mesh, R = turned(UnitSquareMesh(3, 3))
    V, u, v, uh = arguments(mesh, "P", 1, shape=(2,), dtype=complex)
    solve(laplace(u, v) == 0, uh, [SlipBC(V, [0, 2, 3]), SlipBC(V, 1, 2 + 1j)])
    assert uh.at(R @ [0.5, 0.3]) == approx((1 + 0.5j) * R[:, 0])


def test_a_periodic_channel_has_slipping_walls():
    mesh = UnitSquareMesh(4, 4)
    mesh.move(lambda x: (x[0], x[1] + 0.5 * x[0]))
    V, u, v, uh = arguments(mesh.periodic((1, 0.5)), "P", 1, shape=(2,))
    solve(laplace(u, v) + inner(u, v) * dx == v[0] * dx, uh, [SlipBC(V, "on_boundary")], rtol=1e-11)
    assert uh.at([0, 0])[1] == approx(0.5 * uh.at([0, 0])[0]) and uh.at([0, 0]) == approx(uh.at([0.5, 0.25]))


def test_solving_in_a_quadrature_space():
    Q, q, r, found = arguments(UnitSquareMesh(4, 4), "Quadrature", 3, shape=(2,))
    x = SpatialCoordinate(Q.mesh)
    value = as_vector([exp(x[0]), sin(5 * x[1])])
    report = solve(inner(q, r) * dx == inner(value, r) * dx, found)
    assert distance(found, Function(Q).interpolate(value)) < 1e-13 and "cells' blocks" in report.method
    assert distance(project(value, Q), found) < 1e-12


def test_a_coefficient_at_quadrature_points_keeps_multigrid():
    V, u, v, uh = arguments(UnitCubeMesh(11, 11, 11), "N1curl", 1)
    k = Function(FunctionSpace(V.mesh, "Quadrature", 3)).interpolate(lambda x: 1 + x[0])
    report = solve(k * (inner(curl(u), curl(v)) + inner(u, v)) * dx == k * v[0] * dx, uh)
    assert "auxiliary" in report.method and uh.at([0.3, 0.4, 0.5]) == approx([1, 0, 0], abs=1e-8)


def test_a_null_space_across_submeshes():
    mesh = UnitSquareMesh(4, 4)
    mesh.mark_cells("a", lambda x: x[0] < 0.251)
    mesh.mark_cells("b", lambda x: x[0] > 0.249)
    mesh.mark_facets("joint", side(0, 0.25))
    W = MixedFunctionSpace(*(FunctionSpace(mesh.submesh(cells=tag), "P", 1) for tag in "ab"))
    (s, t), (v, q), w, level = TrialFunctions(W), TestFunctions(W), Function(W), Function(W)
    level.array[:] = 1
    a = laplace(s, v) + laplace(t, q) + (s - t) * (v - q) * dS("joint", domain=mesh)
    solve(a == (v - q) * dS("joint", domain=mesh), w, nullspace=[level])
    assert (w.sub(0).at([0.1, 0.5]), w.sub(1).at([0.6, 0.5])) == approx((0.75, -0.25))
