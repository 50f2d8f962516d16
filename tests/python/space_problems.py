"""Problems on real, complex, periodic and spanning spaces that are large enough for a derived method."""

import numpy as np
from access_problems import side
from known_problems import elastic, laplace

from weakform import *


def check(a, V, bcs=lambda exact: [], **settings):
    """Solves for the load of a known member of V, and gives the solver with its report."""
    exact, u = Function(V), Function(V)
    random = np.random.default_rng(ranks.rank)
    exact.array[:] = 1 + random.random(len(exact.array))
    if np.iscomplexobj(exact.array):
        exact.array[:] *= np.exp(1j * random.random(len(exact.array)))
    solver = LinearSolver(a == action(a, exact), u, bcs(exact), **settings)
    report = solver.solve()
    assert ranks.max(abs(u.array - exact.array)) < 1e-8
    return solver, report


def on_one_field(V, form, **settings):
    a = form(TrialFunction(V), TestFunction(V))
    return check(a, V, lambda exact: [DirichletBC(V, exact, side(0, 0))], **settings)


def real_element(mesh, shape=()):
    return FiniteElement("Real", mesh.cell, 0, shape=shape)


def mean_value(n, degree=1, **settings):
    mesh = UnitCubeMesh(n, n, n)
    W = FunctionSpace(mesh, FiniteElement("P", mesh.cell, degree) * real_element(mesh))
    (u, c), (v, d) = TrialFunctions(W), TestFunctions(W)
    return check(laplace(u, v) + (c * v + u * d) * dx, W, **settings)


def floating_body(n, **settings):
    mesh = UnitCubeMesh(n, n, n)
    W = FunctionSpace(
        mesh,
        MixedElement([VectorElement("P", mesh.cell, 1), real_element(mesh, (3,)), real_element(mesh, (3,))]),
    )
    (u, c, r), (v, d, s), x = TrialFunctions(W), TestFunctions(W), SpatialCoordinate(mesh)
    return check(elastic(u, v) + (dot(c + cross(r, x), v) + dot(d + cross(s, x), u)) * dx, W, **settings)


def stokes_with_a_mean_pressure(n, **settings):
    mesh = UnitCubeMesh(n, n, n)
    parts = [VectorElement("P", mesh.cell, 2), FiniteElement("P", mesh.cell, 1), real_element(mesh)]
    W = FunctionSpace(mesh, MixedElement(parts))
    (u, p, c), (v, q, d), x = TrialFunctions(W), TestFunctions(W), SpatialCoordinate(mesh)
    a, w = laplace(u, v) + (c * q + p * d - p * div(v) - q * div(u)) * dx, Function(W)
    flow = as_vector([x[1] ** 2, 0, 0])
    solver = LinearSolver(a == 0, w, [DirichletBC(W.sub(0), flow, "on_boundary")], **settings)
    report = solver.solve()
    assert errornorm(flow, w.sub(0)) < 1e-9 and errornorm(2 * x[0] - 1, w.sub(1)) < 1e-8
    return solver, report


def complex_space(mesh, *element, **shape):
    return FunctionSpace(mesh, *element, dtype=complex, **shape)


def magnetic(n, degree=1, **settings):
    def form(u, v):
        return laplace(u, v) + 0.5j * (inner(u.dx(0), v) - inner(u, v.dx(0))) * dx

    return on_one_field(complex_space(UnitCubeMesh(n, n, n), "P", degree), form, **settings)


def damped_solid(n, **settings):
    def form(u, v):
        return (1 + 0.3j) * (inner(sym(grad(u)), grad(v)) + inner(div(u), div(v))) * dx

    return on_one_field(complex_space(UnitCubeMesh(n, n, n), "P", 1, shape=(3,)), form, **settings)


def thermal_wave(n, **settings):
    V = complex_space(UnitCubeMesh(n, n, n), "P", 1)
    return on_one_field(V, lambda u, v: laplace(u, v) - 300j * inner(u, v) * dx, **settings)


def eddy_currents(n, **settings):
    V = complex_space(UnitCubeMesh(n, n, n), "N1curl", 1)
    return on_one_field(V, lambda u, v: (inner(curl(u), curl(v)) + 30j * inner(u, v)) * dx, **settings)


def wave(mesh, degree=1, k=40.0, drift=0.0, **settings):
    V = complex_space(mesh, "P", degree)
    u, v = TrialFunction(V), TestFunction(V)
    a = laplace(u, v) + inner(drift * u.dx(0) - k**2 * u, v) * dx - 1j * k * inner(u, v) * ds
    return check(a, V, **settings)


def periodic_cube(n):
    return UnitCubeMesh(n, n, n).periodic((0, 1, 0), (0, 0, 1))


def periodic_solid(n, **settings):
    return on_one_field(FunctionSpace(periodic_cube(n), "P", 1, shape=(3,)), elastic, **settings)


def periodic_curl(n, **settings):
    V = FunctionSpace(periodic_cube(n), "N1curl", 1)
    return on_one_field(V, lambda u, v: (inner(curl(u), curl(v)) + inner(u, v)) * dx, **settings)


def two_bodies(n, **settings):
    mesh = UnitCubeMesh(n, n, n)
    mesh.mark_cells("a", lambda x: x[0] < 0.501)
    mesh.mark_cells("b", lambda x: x[0] > 0.499)
    mesh.mark_facets("joint", side(0, 0.5))
    mesh.mark_facets("held", side(1, 0))
    W = MixedFunctionSpace(
        *(FunctionSpace(mesh.submesh(cells=tag), "P", k) for tag, k in (("a", 1), ("b", 2)))
    )
    (s, t), (v, q) = TrialFunctions(W), TestFunctions(W)
    a = laplace(s, v) + 4 * laplace(t, q) + 2 * (s - t) * (v - q) * dS("joint", domain=mesh)
    return check(
        a, W, lambda exact: [DirichletBC(W.sub(i), exact.sub(i), "held") for i in (0, 1)], **settings
    )


def boundary_multiplier(n, **settings):
    mesh = UnitCubeMesh(n, n, n)
    mesh.mark_facets("left", side(0, 0))
    W = MixedFunctionSpace(FunctionSpace(mesh, "P", 1), FunctionSpace(mesh.submesh(facets="left"), "P", 1))
    (u, flux), (v, m) = TrialFunctions(W), TestFunctions(W)
    return check(laplace(u, v) + (flux * v + u * m) * ds("left", domain=mesh), W, **settings)


# The problem, its size, its method, and a limit to its iterations.
CASES = {
    "mean value": (mean_value, 22, "gmres with blocks of aggregation in a border", 40),
    "mean value P2": (
        lambda n, **how: mean_value(n, 2, **how),
        11,
        "matrix-free gmres with blocks of mg",
        40,
    ),
    "floating body": (floating_body, 15, "gmres with blocks of aggregation in a border", 70),
    "mean pressure": (stokes_with_a_mean_pressure, 7, "matrix-free gmres with blocks of mg", 150),
    "Hermitian": (magnetic, 22, "cg with aggregation", 40),
    "Hermitian P2": (lambda n, **how: magnetic(n, 2, **how), 11, "matrix-free cg with mg", 40),
    "damped solid": (damped_solid, 15, "gmres with aggregation", 60),
    "thermal wave": (thermal_wave, 22, "gmres with", 60),
    "eddy currents": (eddy_currents, 11, "gmres with auxiliary spaces", 90),
    "periodic solid": (periodic_solid, 15, "cg with aggregation", 45),
    "periodic curl": (periodic_curl, 12, "cg with auxiliary spaces", 45),
    "two bodies": (two_bodies, 14, "matrix-free minres with blocks", 50),
    "boundary multiplier": (boundary_multiplier, 22, "gmres with blocks", 200),
}
