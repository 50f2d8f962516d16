"""Walls along which a vector may slip."""

import numpy as np
import pytest
from access_problems import (
    arguments,
    check_fluid_at_rest,
    check_stretched_box,
    disc,
    distance,
    elastic,
    side,
    stokes,
    turned,
)
from pytest import approx
from test_solvers import library  # noqa: F401

from weakform import *


def vectors(mesh, degree=1):
    return arguments(mesh, "P", degree, shape=(mesh.gdim,))


def curved(mesh, warp):
    """The same cells of degree 2, with their nodes moved."""
    V = FunctionSpace(mesh, "P", 2)
    points, numbers = V.dof_coordinates(), {}
    for number, point in enumerate(points):
        numbers[tuple(np.round(point, 9))] = number
    ends = {2: [(1, 2), (0, 2), (0, 1)], 3: [(2, 3), (1, 3), (1, 2), (0, 3), (0, 2), (0, 1)]}[mesh.tdim]
    corners = mesh.points[mesh.cells]
    nodes = np.concatenate([corners, corners[:, ends].mean(axis=2)], axis=1)
    cells = [[numbers[tuple(np.round(point, 9))] for point in cell] for cell in nodes]
    return Mesh(warp(points.T).T, cells, "triangle" if mesh.tdim == 2 else "tetrahedron")


def rounded(x):
    """Takes the cube from -1 to 1 to the ball."""
    others = np.sum(x**2, axis=0) - x**2
    return x * np.sqrt(1 - others / 2 + (np.roll(x, 1, 0) * np.roll(x, 2, 0)) ** 2 / 3 * (len(x) == 3))


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize(
    "cell, degree", [("triangle", 1), ("triangle", 2), ("tetrahedron", 2), ("hexahedron", 1)]
)
def test_rollers_at_an_angle_meet_in_edges_and_corners(cell, degree):
    check_stretched_box(UnitSquareMesh(3, 4) if cell == "triangle" else UnitCubeMesh(2, 3, 2, cell), degree)


@pytest.mark.parametrize("n, degree, method", [(130, 1, "aggregation"), (65, 2, "mg over aggregation")])
def test_multigrid_follows_the_walls(n, degree, method):
    report = check_stretched_box(UnitSquareMesh(n, n), degree)
    assert f"cg with {method}" in report.method and report.iterations < 45


@pytest.mark.parametrize("settings", [{}, {"matrix_free": True}])
def test_no_mass_crosses_a_polygon(settings):
    report = check_fluid_at_rest(disc(12), **settings)
    assert report.iterations < 200


def test_no_mass_crosses_a_curved_wall():
    check_fluid_at_rest(curved(RectangleMesh((-1, -1), (1, 1), (6, 6)), rounded))


@pytest.mark.parametrize("settings", [{}, {"matrix_free": True}])
def test_a_null_space_that_the_wall_only_nearly_allows(settings):
    """The flow with the stream function (r^2 - 1) r^2 sin(2 t) (1 - r^2 / 2) has no shear on the circle."""
    mesh = disc(16)
    W, a, v, level = stokes(mesh)
    x, w, spin = SpatialCoordinate(mesh), Function(W), Function(W)
    spin.sub(0).interpolate(lambda x: (-x[1], x[0]))
    r2 = dot(x, x)
    exact = curl(x[0] * x[1] * (r2 - 1) * (1 - r2 / 2))
    load = -dot(div(2 * sym(grad(exact))), v) * dx
    solve(a == load, w, [SlipBC(W.sub(0), "on_boundary")], nullspace=[level, spin], **settings)
    assert errornorm(exact, w.sub(0)) < 0.03 * norm(exact)
    spin.sub(0).interpolate((1.0, 0.0))
    with pytest.raises(FormError, match="does not map function 1"):
        solve(a == load, w, [SlipBC(W.sub(0), "on_boundary")], nullspace=[level, spin], **settings)


def test_a_pressure_is_free_to_shift_in_a_ball():
    mesh = curved(BoxMesh((-1, -1, -1), (1, 1, 1), (3, 3, 3)), rounded)
    W, a, v, level = stokes(mesh)
    w, bcs = Function(W), [SlipBC(W.sub(0), "on_boundary"), DirichletBC(W.sub(0), 0.0, lambda x: x[2] > 0.5)]
    solve(a == v[0] * dx, w, bcs, nullspace=[level])
    assert errornorm(SpatialCoordinate(mesh)[0], w.sub(1)) < 0.1 and norm(w.sub(0)) < 0.02


@pytest.mark.parametrize("scale", [1.0, 1e14, 1e-14])
def test_matrices_and_operators_are_constrained_alike(scale):
    mesh, _ = turned(UnitSquareMesh(3, 4))
    V, u, v, uh = vectors(mesh)
    k, expected = Constant(mesh, scale), Function(V)
    a, L = k * elastic(u, v), k * v[0] * dx
    bcs = [SlipBC(V, [0, 1], lambda x: x[1]), DirichletBC(V.sub(0), 0.5, 2)]
    solve(a == L, expected, bcs)
    A, b = assemble_system(a, L, bcs)
    dense, x = A.to_scipy().toarray(), np.cos(np.arange(V.dim))
    assert dense == approx(dense.T, abs=1e-14 * scale)
    assert operator(a, bcs) @ x == approx(assemble(a, bcs) @ x, rel=1e-10, abs=1e-13 * scale)
    solve(A, uh, b)
    assert distance(uh, expected) < 1e-9
    solve(a == L, uh.assign(0), bcs, matrix_free=True)
    assert distance(uh, expected) < 1e-9


def test_the_value_is_read_on_each_facet_and_the_normals_follow_the_mesh():
    mesh = disc(4)
    V, u, v, uh = vectors(mesh)
    wind = Constant(mesh, (1.0, 2.0))
    solver = LinearSolver(
        elastic(u, v) == 0, uh, [SlipBC(V, "on_boundary", dot(wind, FacetNormal(mesh)), 10)]
    )
    for wind.value in (1.0, 2.0), (-3.0, 0.5):
        solver.solve()
        assert uh.array.reshape(-1, 2) == approx(np.tile(wind.value, (V.dim // 2, 1)))
        mesh.move(lambda x: (x[0] + 0.3 * x[1], 2 * x[1]))


def test_the_angle_tells_a_corner_from_a_bend():
    V, u, v, uh = vectors(UnitSquareMesh(2, 2))
    x = SpatialCoordinate(V.mesh)
    equation = inner(u, v) * dx == (x[0] * v[1] - x[1] * v[0]) * dx
    solve(equation, uh, [SlipBC(V, "on_boundary")])
    assert uh.at([1, 1]) == approx([0, 0])
    solve(equation, uh, [SlipBC(V, "on_boundary", angle=90)])
    assert uh.at([1, 1])[0] < -0.1 and sum(uh.at([1, 1])) == approx(0)


def test_a_dirichlet_condition_holds_in_either_order():
    V, u, v, uh = vectors(turned(UnitSquareMesh(3, 4))[0])
    bcs = [SlipBC(V, 0), DirichletBC(V, (1.0, 2.0), 2)]
    for order in bcs, bcs[::-1]:
        solve(elastic(u, v) == 0, uh, order)
        assert uh.at([0, 0]) == approx([1, 2])


def test_newtons_method_moves_a_wall():
    mesh, R = turned(UnitSquareMesh(3, 4))
    V, _, v, u = vectors(mesh)
    F, push = Identity(2) + grad(u), Constant(mesh, 0.0)
    energy = (inner(F, F) / 2 - ln(det(F))) * dx
    solver = NonlinearSolver(derivative(energy, u) == 0, u, [SlipBC(V, [0, 2]), SlipBC(V, 1, push)])
    for push.value in -0.7, 2.0:
        solver.solve()
        assert u.at(R @ [1, 1]) == approx(R @ [push.value, 0])
    assert solver.solve().iterations == 0


def test_what_cannot_slip_is_refused():
    mesh = UnitSquareMesh(2, 2)
    mesh.mark_facets("middle", side(0, 0.5))
    V, u, v, uh = vectors(mesh)
    for message, call in {
        "component for each axis": lambda: SlipBC(FunctionSpace(mesh, "P", 1), "on_boundary"),
        "H.div.": lambda: SlipBC(FunctionSpace(mesh, "RT", 1), "on_boundary"),
        "W.sub": lambda: SlipBC(stokes(mesh)[0], "on_boundary"),
        "no dofs on facets": lambda: SlipBC(FunctionSpace(mesh, "DG", 1, shape=(2,)), "on_boundary"),
        "interior": lambda: SlipBC(V, "middle"),
        "fixes nothing": lambda: SlipBC(V, side(0, 7)),
        "degrees": lambda: SlipBC(V, "on_boundary", angle=-1),
        "scalars": lambda: SlipBC(V, "on_boundary", (1.0, 0.0)),
        "NaN": lambda: solve(elastic(u, v) == 0, uh, [SlipBC(V, "on_boundary", np.nan)]),
    }.items():
        with pytest.raises(Error, match=message):
            call()
