"""Checks of transposed solves, assembled tensors, bounds and slip that hold on any ranks and back end."""

import numpy as np
from pytest import approx

from weakform import *


def arguments(mesh, *element, **shape):
    V = FunctionSpace(mesh, *element, **shape)
    return V, TrialFunction(V), TestFunction(V), Function(V)


def side(axis, position):
    return lambda x: abs(x[axis] - position) < 1e-9


def distance(f, g):
    """Relative to the second, in the largest entry."""
    return ranks.max(abs(f.array - g.array)) / ranks.max(abs(g.array))


def drift(u, v, k=1.0):
    return (k * inner(grad(u), grad(v)) + 3 * u.dx(0) * v) * dx


def check_transposed(mesh, degree=1, **settings):
    V, u, v, uh = arguments(mesh, "P", degree)
    k, x = Constant(mesh, 1.0), SpatialCoordinate(mesh)
    solver = LinearSolver(drift(u, v, k) == v * dx, uh, [DirichletBC(V, 2.0, side(0, 0))], **settings)
    load, found, expected = assemble(x[1] * v * dx), Function(V), Function(V)
    for k.value in 1.0, 0.5:
        report = solver.solve_transposed(load, found)
        solve(drift(v, u, k) == x[1] * v * dx, expected, [DirichletBC(V, 0.0, side(0, 0))])
        assert distance(found, expected) < 1e-8
        solver.solve()
    return report


def check_assembled(mesh, **settings):
    V, u, v, uh = arguments(mesh, "P", 1)
    bcs, expected = [DirichletBC(V, lambda x: 1 + x[1], side(0, 0))], Function(V)
    solve(drift(u, v) == v * dx, expected, bcs)
    A, b = assemble_system(drift(u, v), v * dx, bcs)
    report = solve(A, uh, b, **settings)
    assert distance(uh, expected) < 1e-8
    solve(drift(u, v) == assemble(v * dx), uh.assign(0), bcs, **settings)
    assert distance(uh, expected) < 1e-8
    return report


def check_complementary(F, u, lower, upper, fixed=()):
    """The definition of a solution: within the bounds, with a residual only where they push back."""
    residual = assemble(F).array.copy()
    size = ranks.max(abs(residual))
    for bc in fixed:
        residual[bc.dofs] = 0
    assert ranks.min(u.array - lower) >= 0 and ranks.min(upper - u.array) >= 0
    assert ranks.max(residual[u.array > lower]) < 1e-7 * size
    assert ranks.min(residual[u.array < upper]) > -1e-7 * size
    assert ranks.sum((u.array == lower) | (u.array == upper)) > 0


def check_obstacle(n, degree=1, **settings):
    """A membrane over a ball, whose contact has the radius at which log r and the ball share a tangent."""
    V, u, v, uh = arguments(RectangleMesh((-2, -2), (2, 2), (n, n)), "P", degree)
    radius = 0.697965148223374
    height = radius**2 / np.sqrt(1 - radius**2)

    def ball(x):
        return np.sqrt(np.maximum(1 - x[0] ** 2 - x[1] ** 2, 0)) - 1.0 * (np.hypot(*x) > 1)

    def exact(x):
        r = np.maximum(np.hypot(*x), 1e-9)
        return np.where(r < radius, ball(x), -height * np.log(r / 2))

    bcs = [DirichletBC(V, exact, "on_boundary")]
    report = solve(inner(grad(u), grad(v)) * dx == 0, uh, bcs, bounds=(ball, None), **settings)
    check_complementary(inner(grad(uh), grad(v)) * dx, uh, Function(V).interpolate(ball).array, np.inf, bcs)
    assert distance(uh, Function(V).interpolate(exact)) < 10 / n**2
    return report


def turned(mesh, angle=0.4):
    """The mesh, with its sides tagged 0, 1, 2, ..., at an angle to every axis. Also gives the rotation."""
    for tag in range(2 * mesh.gdim):
        mesh.mark_facets(tag, side(tag // 2, tag % 2))
    R = np.eye(mesh.gdim)
    for axis in range(mesh.gdim - 1):
        step = np.eye(mesh.gdim)
        step[axis : axis + 2, axis : axis + 2] = [
            [np.cos(angle), -np.sin(angle)],
            [np.sin(angle), np.cos(angle)],
        ]
        R = step @ R
    mesh.move(lambda x: R @ x)
    return mesh, R


def elastic(u, v):
    return (2 * inner(sym(grad(u)), sym(grad(v))) + div(u) * div(v)) * dx


def check_stretched_box(mesh, degree=1, **settings):
    """Rollers on all sides but one, of which one moves. The strain is then uniform."""
    mesh, R = turned(mesh)
    V, u, v, uh = arguments(mesh, "P", degree, shape=(mesh.gdim,))
    bcs = [SlipBC(V, [tag for tag in range(2 * mesh.gdim) if tag not in (1, 3)]), SlipBC(V, 1, 0.3)]
    report = solve(elastic(u, v) == 0, uh, bcs, **settings)
    strain = R @ np.diag([0.3, -0.1, 0][: mesh.gdim]) @ R.T
    assert distance(uh, Function(V).interpolate(lambda x: strain @ x)) < 1e-8
    return report


def disc(n):
    """Of radius 1, with unevenly spaced sides."""
    mesh = RectangleMesh((-1, -1), (1, 1), (n, n))
    mesh.move(lambda x: x * np.maximum(abs(x[0]), abs(x[1])) / np.maximum(np.hypot(*x), 1e-300))
    return mesh


def stokes(mesh):
    cell = mesh.cell
    W = FunctionSpace(mesh, VectorElement("P", cell, 2) * FiniteElement("P", cell, 1))
    (u, p), (v, q), level = TrialFunctions(W), TestFunctions(W), Function(W)
    level.sub(1).interpolate(1.0)
    return W, (2 * inner(sym(grad(u)), sym(grad(v))) - p * div(v) - q * div(u)) * dx, v, level


def check_fluid_at_rest(mesh, **settings):
    """Only normals that conserve mass let a pressure balance gravity with no flow. The lid holds it."""
    W, a, v, level = stokes(mesh)
    bcs = [SlipBC(W.sub(0), "on_boundary"), DirichletBC(W.sub(0), 0.0, lambda x: x[1] > 0.6)]
    x, w = SpatialCoordinate(mesh), Function(W)
    report = solve(
        a == (1 + 0 * x[0]) * v[0] * dx + 1e-3 * x[0] * v[1] * dx, w, bcs, nullspace=[level], **settings
    )
    flow = w.sub(0)
    assert assemble(dot(flow, FacetNormal(mesh)) * ds) == approx(0, abs=1e-13)
    assert 1e-6 < norm(flow) < 1e-2
    return report
