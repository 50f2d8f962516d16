"""Gradients through point data, real and quadrature elements, seams, submeshes and complex fields."""

import numpy as np
import pytest
from differences import assert_gradients, bent, noisy

from weakform import *


def test_points_stay_as_the_mesh_moves():
    mesh = bent("triangle", 3)
    V, c = FunctionSpace(mesh, "P", 2), Constant(mesh, 2.0)
    u, v, uh = TrialFunction(V), TestFunction(V), Function(V)

    def run():
        solve(inner(grad(u), grad(v)) * dx == c * v * dP([[0.42, 0.57]]), uh, DirichletBC(V, 0.0, "left"))
        return assemble(uh**2 * dP([[0.8, 0.21], [0.3, 0.78]]))

    assert_gradients(run, [c, mesh])


def test_a_bar_with_a_history():
    mesh = bent("interval", 4)
    V, Q = FunctionSpace(mesh, "P", 2), FunctionSpace(mesh, "Quadrature", 2)
    u, v, plastic, load, limit = (
        Function(V),
        TestFunction(V),
        Function(Q),
        Constant(mesh, 0.0),
        noisy(Q, mean=1),
    )
    hardening = Constant(mesh, 2.5)
    relative = 10 * (u.dx(0) - plastic) - hardening * plastic
    updated = plastic + sign(relative) * max_value(abs(relative) - limit, 0) / (10 + hardening)
    F = (10 * (u.dx(0) - updated) * v.dx(0) - load * v) * dx
    solver = NonlinearSolver(F == 0, u, DirichletBC(V, 0.0, "left"))

    def run():
        for load.value in 1.6, 2.5, 0.5:
            u.assign(0.0)
            solver.solve()
            plastic.interpolate(updated)
        return assemble(u**2 * dx)

    assert_gradients(run, [limit, hardening, mesh], memory=0)
    run()
    assert 0 < np.count_nonzero(plastic.array) < Q.dim


def test_samples_of_a_symmetric_tensor():
    mesh = bent("quadrilateral")
    w = noisy(FunctionSpace(mesh, "P", 1, shape=(2,)))
    strain = Function(FunctionSpace(mesh, TensorElement("DG", mesh.cell, 1, symmetry=True)))

    def run():
        strain.interpolate(sym(grad(w)) * w[0])
        return assemble((strain[0, 1] + strain[1, 1]) * dx)

    assert_gradients(run, [w])


def test_a_real_multiplier_and_a_real_control():
    mesh = bent("triangle")
    W = FunctionSpace(mesh, FiniteElement("P", triangle, 1) * FiniteElement("Real", triangle, 0))
    (u, c), (v, d), w = TrialFunctions(W), TestFunctions(W), Function(W)
    r, f = noisy(FunctionSpace(mesh, "Real", 0), mean=1), Function(FunctionSpace(mesh, "P", 1))
    x = SpatialCoordinate(mesh)

    def run():
        f.interpolate(r * x[0])
        solve((r * inner(grad(u), grad(v)) + c * v + u * d) * dx == (f * v + r * d) * dx, w)
        return assemble((w[0] ** 2 + w[1]) * dx)

    assert_gradients(run, [r, mesh])


def test_a_periodic_cell():
    mesh = UnitSquareMesh(3, 3).periodic((1, 0), (0, 1))
    V = FunctionSpace(mesh, "P", 1)
    u, v, uh, k, one = (
        TrialFunction(V),
        TestFunction(V),
        Function(V),
        noisy(V, mean=1),
        Function(V).assign(1.0),
    )
    slope = Function(V)

    def run():
        solve(k * inner(grad(u), grad(v)) * dx == -k * v.dx(0) * dx, uh, nullspace=[one])
        return assemble(k * slope.interpolate(uh.dx(0)) * dx)

    assert_gradients(run, [k, mesh])


def halves():
    mesh = UnitSquareMesh(2, 2)
    mesh.mark_cells("a", lambda x: x[0] < 0.501)
    mesh.mark_cells("b", lambda x: x[0] > 0.499)
    for tag, position in ("hot", 0), ("joint", 0.5), ("cold", 1):
        mesh.mark_facets(tag, lambda x, position=position: np.isclose(x[0], position))
    return mesh


def test_interpolation_on_some_cells():
    V = FunctionSpace(halves(), "P", 1)
    f, g = noisy(V, 1), noisy(V, 2)
    assert_gradients(lambda: assemble(f.interpolate(g, cells="a") ** 2 * dx), [f, g])
    with Tape() as tape:
        J = assemble(f.interpolate(g, cells="a") ** 2 * dx)
    with pytest.raises(FormError, match="a part of it is set here"):
        tape.gradient(J, f)


def test_two_bodies_in_contact():
    mesh = halves()
    first, second = mesh.submesh(cells="a"), mesh.submesh(cells="b")
    W = MixedFunctionSpace(FunctionSpace(first, "P", 1), FunctionSpace(second, "P", 1))
    (s, t), (v, q), w = TrialFunctions(W), TestFunctions(W), Function(W)
    k, hot = noisy(FunctionSpace(mesh, "DG", 0), mean=1), Constant(mesh, 1.0)
    contact = noisy(FunctionSpace(mesh.submesh(facets="joint"), "DG", 0), mean=2)
    a = k * inner(grad(s), grad(v)) * dx + inner(grad(t), grad(q)) * dx
    a += contact * (s - t) * (v - q) * dS("joint", domain=mesh)

    def run():
        solve(a == 0, w, [DirichletBC(W.sub(0), hot, "hot"), DirichletBC(W.sub(1), 0.0, "cold")])
        return assemble(split(w)[1] ** 2 * dx)

    assert_gradients(run, [k, contact, hot])
    with pytest.raises(FormError, match="another mesh"):
        taylor_test(run, mesh)
    with pytest.raises(FormError, match="several submeshes"):
        derivative(k * split(w)[0] * dx, SpatialCoordinate(mesh))
    on_first = Function(FunctionSpace(first, "DG", 0))
    with pytest.raises(FormError, match="from one mesh to another"):
        taylor_test(lambda: assemble(on_first.interpolate(2 * k) * dx), k)


def test_a_complex_wave_with_real_controls():
    mesh = bent("interval", 4)
    V, R = FunctionSpace(mesh, "P", 2, dtype=complex), FunctionSpace(mesh, "P", 2)
    u, v, uh, k, inlet = TrialFunction(V), TestFunction(V), Function(V), noisy(R, mean=3), Constant(mesh, 0.5)
    impedance, part = Constant(mesh, 0.5 - 2j), Function(R)
    a = (inner(grad(u), grad(v)) - k**2 * inner(u, v)) * dx + impedance * inner(u, v) * ds

    def run():
        solve(a == 0, uh, DirichletBC(V, impedance + 1j * inlet, "left"))
        part.interpolate(imag(uh * uh))
        return assemble(part * dx) + norm(uh)

    assert_gradients(run, [k, inlet, mesh])
    for control, meddle, words in [
        (uh, lambda: 0, "must be real"),
        (k, lambda: assemble(uh * dx).real, "a complex number"),
        (inlet, lambda: impedance.assign(inlet).ufl_shape == (), "a complex Constant"),
    ]:
        with pytest.raises(FormError, match=words):
            taylor_test(lambda meddle=meddle: run() + meddle() + run(), control)
