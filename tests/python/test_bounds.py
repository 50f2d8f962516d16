"""Variational inequalities."""

import numpy as np
import pytest
from access_problems import arguments, check_complementary, check_obstacle, distance, elastic, side, turned
from pytest import approx
from test_solvers import library  # noqa: F401

from weakform import *


def string(n=50):
    V, u, v, uh = arguments(UnitIntervalMesh(n), "P", 1)
    return V, u.dx(0) * v.dx(0) * dx, v * dx, uh, [DirichletBC(V, 0.0, "on_boundary")]


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("degree", [1, 2])
def test_a_membrane_lies_on_a_ball(degree):
    assert check_obstacle(24, degree).stages["bounds"] == "host"


@pytest.mark.parametrize("n, degree, method", [(200, 1, "aggregation"), (100, 2, "mg over")])
def test_a_large_obstacle_keeps_multigrid_and_takes_few_solves(n, degree, method):
    report = check_obstacle(n, degree)
    assert method in report.method and report.iterations <= 22 and report.assemblies == 1


@pytest.mark.parametrize("scale", [1, -1, 1e12, 1e-12])
def test_the_edge_of_a_contact_is_found_in_any_units_and_with_either_sign(scale):
    V, a, L, u, bcs = string(10_000)
    k = Constant(V.mesh, scale)
    report = solve(k * a == -8 * k * L, u, bcs, bounds=(-0.5, None))
    assert V.dof_coordinates()[u.array == -0.5].min() == approx(8**-0.5, abs=2e-4)
    assert report.iterations < 35


def test_bounds_are_read_at_each_solve():
    V, a, L, u, bcs = string()
    floor, ceiling, x = Constant(V.mesh, -1.0), Function(V), SpatialCoordinate(V.mesh)
    load = 200 * (x[0] - 0.5) * TestFunction(V) * dx
    solver = LinearSolver(a == load, u, bcs, bounds=(floor * x[0], ceiling))
    for floor.value, top in (-1.0, np.inf), (-0.5, 0.25), (-4.0, 0.1), (0.0, 0.0):
        ceiling.array[:] = top
        solver.solve()
        lower = floor.value * V.dof_coordinates()[:, 0]
        check_complementary(action(a, u) - load, u, lower, top, bcs)
    assert solver.solve().iterations == 0


def test_bounds_that_are_not_reached_change_nothing():
    V, a, L, u, bcs = string()
    solve(a == L, u, bcs, bounds=(-1, 1))
    assert u.at([0.5]) == approx(0.125)
    assert solve(a == L, u, bcs, bounds=(None, None)).iterations == 1


@pytest.mark.usefixtures("library")
def test_a_minimal_surface_over_an_obstacle():
    V, _, v, u = arguments(UnitSquareMesh(20, 20), "P", 1)
    F = derivative(sqrt(1 + inner(grad(u), grad(u))) * dx, u)
    hill = Function(V).interpolate(lambda x: 0.4 - 4 * (x[0] - 0.5) ** 2 - 4 * (x[1] - 0.5) ** 2)
    bcs = [DirichletBC(V, lambda x: 0.2 * x[0], "on_boundary")]
    report = solve(F == 0, u, bcs, {"snes_type": "vinewtonrsls"}, bounds=(hill, None))
    check_complementary(F, u, hill.array, np.inf, bcs)
    assert report.iterations < 15 and u.array[bcs[0].dofs] == approx(bcs[0].values())


def test_damage_starts_at_its_threshold_and_does_not_heal():
    """In the model AT1, a uniform driving energy H gives the damage 1 - 1 / H."""
    V, _, v, d = arguments(UnitSquareMesh(6, 6), "P", 1)
    H, before = Constant(V.mesh, 0.0), Function(V)
    energy = (H * (1 - d) ** 2 / 2 + d + 0.01 * inner(grad(d), grad(d))) * dx
    solver = NonlinearSolver(derivative(energy, d) == 0, d, bounds=(before, 1))
    for H.value, expected in (0, 0), (0.9, 0), (1, 0), (2, 0.5), (2, 0.5), (0, 0.5), (4, 0.75):
        solver.solve()
        assert d.array == approx(expected, abs=1e-10)
        before.assign(d)


def test_a_block_is_pressed_on_the_floor():
    V, _, v, u = arguments(UnitSquareMesh(8, 8), "P", 2, shape=(2,))
    x = SpatialCoordinate(V.mesh)
    bcs = [DirichletBC(V, (0.0, -0.1), side(1, 1))]
    floor = conditional(lt(x[1], 1e-9), -((x[0] - 0.5) ** 2), -10)
    solve(elastic(u, v) == 0, u, bcs, bounds={V.sub(1): (floor, None)})
    lower = Function(V).interpolate(as_vector([-10, floor])).array
    check_complementary(elastic(u, v), u, lower, np.inf, bcs)
    assert u.at([0.5, 0])[1] == approx(0, abs=1e-14)


def test_one_part_of_a_mixed_space_is_bounded():
    mesh = UnitIntervalMesh(40)
    W = FunctionSpace(mesh, FiniteElement("P", interval, 1) * FiniteElement("P", interval, 2))
    w, other = Function(W), Function(W)
    (s, t), (v, q) = split(w), TestFunctions(W)
    F = (s.dx(0) * v.dx(0) + (t - 9) * v + t.dx(0) * q.dx(0) + (t**3 - 20 * s) * q) * dx
    bcs = [DirichletBC(W, 0.0, "on_boundary")]
    solve(F == 0, w, bcs, bounds={W.sub(1): (None, 1.0)})
    check_complementary(F, w, -np.inf, other.interpolate((1e9, 1.0)).array, bcs)
    first = w.copy()
    for upper in other, (None, 1.0), lambda x: (np.inf + x[0], 1):
        solve(F == 0, w.assign(0), bcs, bounds=(-np.inf, upper))
        assert distance(w, first) < 1e-9


def test_a_transposed_solve_is_zero_in_the_contact():
    V, a, L, u, bcs = string()
    solver, found = LinearSolver(a == -8 * L, u, bcs, bounds=(-0.5, None)), Function(V)
    solver.solve()
    solver.solve_transposed(assemble(L), found)
    edge = V.dof_coordinates()[u.array == -0.5].min()
    assert not found.array[u.array == -0.5].any() and found.at([0.1]) == approx(0.1 * (edge - 0.1) / 2)


def test_what_cannot_be_bounded_is_refused():
    V, a, L, u, bcs = string()
    u.assign(3)
    other = FunctionSpace(V.mesh, "P", 2)
    for message, settings in {
        "above the upper": {"bounds": (1, 0)},
        "NaN": {"bounds": (lambda x: np.nan * x[0], None)},
        "a pair": {"bounds": 0.0},
        "not a part": {"bounds": {other: (0, 1)}},
        "cannot be combined": {"bounds": (0, 1), "nullspace": [u]},
        "needs its matrix": {"bounds": (0, 1), "matrix_free": True},
        "own method": {"bounds": (0, 1), "options": {"snes_type": "qn"}},
    }.items():
        with pytest.raises(Error, match=message):
            solve(a == L, u, bcs, **settings)
    with pytest.raises(ConvergenceError):
        solve(a == L, u, bounds=(0, None))  # which nothing holds down
    assert (u.array == 3).all()

    V, u, v, uh = arguments(turned(UnitSquareMesh(2, 2))[0], "P", 1, shape=(2,))
    with pytest.raises(FormError, match="oblique"):
        solve(elastic(u, v) == 0, uh, [SlipBC(V, "on_boundary")], bounds=(0, 1))
