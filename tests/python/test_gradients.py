"""The gradients of recorded runs are the limits of finite differences.

WEAKFORM_TEST_FULL=1 adds more elements, meshes and random forms.
"""

import math
import os

import numpy as np
import pytest
from differences import assert_gradients, bent, noisy
from pytest import approx

from weakform import *

FULL = "WEAKFORM_TEST_FULL" in os.environ


def some(cases, quick):
    return cases if FULL else cases[:quick]


class Heat:
    """A problem that several tests share, so that they share its kernels too."""

    def __init__(self, n=3):
        self.mesh = bent("triangle", n)
        self.V = V = FunctionSpace(self.mesh, "P", 1)
        self.k, self.f, self.u = noisy(V, 1), noisy(V, 2, mean=1), Function(V)
        self.v = TestFunction(V)
        self.a = exp(self.k) * inner(grad(TrialFunction(V)), grad(self.v)) * dx
        self.L = self.f * self.v * dx
        self.bc = DirichletBC(V, 0.0, "left")

    def measure(self, u=None):
        return assemble((self.u if u is None else u) ** 3 * dx)


def test_a_linear_solve_with_overlapping_conditions():
    p = Heat()
    wall, g, x = (
        Constant(p.mesh, (0.3, 0.8)),
        noisy(FunctionSpace(p.mesh, "P", 2), 3),
        SpatialCoordinate(p.mesh),
    )
    bcs = [
        DirichletBC(p.V, g, "on_boundary"),
        DirichletBC(p.V, sin(dot(wall, x + FacetNormal(p.mesh))), "left"),
    ]

    def run():
        solve(p.a == p.L, p.u, bcs)
        return p.measure()

    assert_gradients(run, [p.k, p.f, wall, g, p.mesh])


def test_a_solve_whose_forms_and_conditions_read_the_old_solution():
    p = Heat()
    p.u.assign(p.f)
    solver = LinearSolver(replace(p.a, {p.k: p.u}) == p.u * p.v * dx, p.u, DirichletBC(p.V, p.u, "left"))

    def run():
        for _ in range(3):
            solver.solve()
        return p.measure()

    assert_gradients(run, [p.u])


def test_newton_with_a_rough_jacobian_and_a_condition_on_the_guess():
    p = Heat()
    p.u.assign(p.f)
    F = action(p.a, p.u) + 0.1 * p.u**3 * p.v * dx - p.L
    solver = NonlinearSolver(
        F == 0, p.u, DirichletBC(p.V, p.u, "left"), J=p.a + 0.6 * TrialFunction(p.V) * p.v * dx
    )

    def run():
        solver.solve()
        return p.measure()

    assert_gradients(run, [p.k, p.u], tolerance=2e-5)


def test_a_null_space():
    p = Heat()

    def run():
        solve(p.a == p.L, p.u, nullspace=[one], balance=True)
        p.u.interpolate(p.u + 0.2)
        return p.measure()

    one = Function(p.V).interpolate(1.0)
    assert_gradients(run, [p.k, p.f, p.mesh])


def test_a_solve_within_bounds():
    p = Heat()

    def run():
        solve(p.a == p.L, p.u, p.bc, bounds=(None, 0.2))
        return p.measure()

    assert_gradients(run, [p.k, p.f, p.mesh])
    run()
    assert 0 < (p.u.array == 0.2).sum() < 12


@pytest.mark.parametrize("walls", some(["slip", "driven"], 1))
def test_navier_stokes(walls):
    mesh = bent("triangle", 3)
    velocity = FiniteElement("P", "triangle", 2, shape=(2,))
    W = FunctionSpace(mesh, MixedElement([velocity, FiniteElement("P", "triangle", 1)]))
    w, nu, wall, x = Function(W), Constant(mesh, 0.5), Constant(mesh, 0.2), SpatialCoordinate(mesh)
    (u, p), (v, q) = split(w), TestFunctions(W)
    F = (nu * inner(grad(u), grad(v)) + dot(grad(u) * u, v) - p * div(v) - q * div(u) - x[0] * v[1]) * dx
    pressure = Function(W)
    pressure.sub(1).interpolate(1.0)
    bc = (
        SlipBC(W.sub(0), "on_boundary") if walls == "slip" else DirichletBC(W.sub(0), wall * x, "on_boundary")
    )
    solver = NonlinearSolver(F == 0, w, bc, nullspace=[pressure], balance=True)

    def run():
        solver.solve()
        return assemble((1e3 * dot(u, u) + p * x[0]) * dx)

    assert_gradients(run, [nu] if walls == "slip" else [nu, wall, mesh])
    if walls == "slip":
        with pytest.raises(FormError, match="normals of a SlipBC"):
            taylor_test(run, mesh)


def test_an_assembled_load():
    p = Heat()
    b = assemble(p.L)

    def run():
        assemble(p.L, out=b)
        solve(p.a == b, p.u, p.bc)
        return p.measure()

    assert_gradients(run, [p.k, p.f, p.mesh])


def test_projections_and_norms():
    p = Heat()
    wall = Constant(p.mesh, 0.4)
    bc = DirichletBC(p.V, wall, "left")

    def run():
        return norm(project(p.k * p.f, p.V, bc), "H1") * errornorm(p.k, p.f)

    assert_gradients(run, [p.k, wall])


def test_arithmetic_and_constants():
    p = Heat()
    c, mean = Constant(p.mesh, 0.7), Constant(p.mesh, 0.0)

    def run():
        mean.value = p.measure(p.f) / c.value
        p.u.interpolate(p.f - Constant(p.mesh, mean))
        A, B = p.measure(), p.measure(p.f)
        return sum(
            [sqrt(B) * np.exp(A), 2**A, -(B**A), np.float64(3) / abs(A - 9), max(A, B), B % 0.3, ln(B)]
        )

    assert_gradients(run, [p.f, c])


def test_parts_of_a_mixed_function():
    p = Heat()
    w = noisy(FunctionSpace(p.mesh, MixedElement([p.V.element, FiniteElement("RT", "triangle", 1)])), 4)

    def run():
        w.sub(0).interpolate(w[0] * w[1] + p.k)
        w.sub(1).interpolate(lambda x: (x[1], 1.0))
        p.u.interpolate(w.sub(0).copy())
        return p.measure()

    assert_gradients(run, [w, p.k])


INTERPOLATIONS = [
    ("quadrilateral", {}, ("N1curl", 2), ("RT", 1)),
    ("triangle", {"gdim": 3, "degree": 2}, ("RT", 2), ("N1curl", 1)),
    ("tetrahedron", {}, ("BDM", 1), ("P", 2, (3,))),
    ("hexahedron", {}, ("P", 1, (3,)), ("N1curl", 2)),
    ("interval", {}, ("P", 3, (1,)), ("DG", 1, (1,))),
]


@pytest.mark.parametrize(("cell", "shape", "source", "target"), some(INTERPOLATIONS, 1))
def test_interpolation_between_families(cell, shape, source, target):
    mesh = bent(cell, **shape)
    w, c = noisy(FunctionSpace(mesh, *source)), Constant(mesh, np.linspace(1, 2, mesh.gdim))
    V, x = FunctionSpace(mesh, *target), SpatialCoordinate(mesh)
    result, weight = Function(V), noisy(V, 5)
    e = grad(w) * c * CellDiameter(mesh) + sin(dot(x, c)) * w / CellVolume(mesh)

    def run():
        return assemble(inner(result.interpolate(e), weight) * dx)

    assert_gradients(run, [w, c, mesh])


def test_interpolation_node_by_node():
    p = Heat()
    state = noisy(FunctionSpace(p.mesh, "P", 1, shape=(2,)), mean=1)
    rates = Constant(p.mesh, (0.2, 0.1))
    step = state + as_vector([rates[0] * state[1] * p.k, -rates[1] * sin(state[0])])

    def run():
        for _ in range(3):
            state.interpolate(step)
        return p.measure(p.u.interpolate(state[0] * state[1]))

    assert_gradients(run, [state, p.k, rates])


def random_scalar(random, leaves, depth):
    if depth == 0:
        return leaves[random.integers(len(leaves))]
    a, b = (random_scalar(random, leaves, depth - 1) for _ in range(2))
    choices = [a * b, a - b, a / (2 + b**2), sin(a) * b, sqrt(1 + a**2) + b, tanh(a + b), exp(0.3 * a) * b]
    return choices[random.integers(len(choices))]


@pytest.mark.parametrize("seed", some(list(range(8)), 1))
def test_random_nonlinear_problems(seed):
    random = np.random.default_rng(seed)
    mesh = bent(["triangle", "quadrilateral", "interval", "tetrahedron"][seed % 4], 2)
    V = FunctionSpace(mesh, "P", 1 if mesh.tdim == 3 else int(random.integers(1, 3)))
    k = noisy(FunctionSpace(mesh, str(random.choice(["P", "DG"])), 1), seed)
    u, v, c, x = Function(V), TestFunction(V), Constant(mesh, 0.6), SpatialCoordinate(mesh)
    leaves = [u, k, c, x[0], u.dx(0), k.dx(mesh.gdim - 1)]

    def term(*more):
        return random_scalar(random, [*leaves, *more], 2)

    F = ((1 + k**2) * inner(grad(u), grad(v)) + (0.1 * term() - c) * v) * dx
    F += 0.1 * term(FacetNormal(mesh)[0]) * v * ds if seed % 3 == 1 else 0
    F += 0.1 * avg(term()) * v * dS if seed % 3 == 2 else 0
    solver, M = NonlinearSolver(F == 0, u, DirichletBC(V, c * x[0], "left")), (u + term()) * dx

    def run():
        solver.solve()
        return assemble(M)

    assert_gradients(run, [k, c, mesh], seed=seed)


def sizes(mesh):
    h = CellDiameter(mesh) * MinCellEdgeLength(mesh) + Circumradius(mesh) * MaxCellEdgeLength(mesh)
    return avg(h + CellVolume(mesh)) * FacetArea(mesh) * dS


def jacobians(mesh):
    J, K, x = Jacobian(mesh), JacobianInverse(mesh), SpatialCoordinate(mesh)
    of_cell = (
        J[0, 1] * K[0, 2] + JacobianDeterminant(mesh) + dot(CellNormal(mesh), x) + CellVertices(mesh)[1, 2]
    )
    return (of_cell + FacetJacobian(mesh)[1, 0] * FacetJacobianDeterminant(mesh)) * ds(degree=2)


def in_space(family, degree, integrand):
    def form(mesh):
        return integrand(
            noisy(FunctionSpace(mesh, family, degree)), SpatialCoordinate(mesh), FacetNormal(mesh)
        )

    return form


SHAPES = [
    ("triangle", {}, sizes),
    ("triangle", {"gdim": 3}, in_space("N1curl", 1, lambda w, x, n: (dot(w, x) + dot(grad(w) * x, n)) * ds)),
    ("quadrilateral", {}, in_space("RT", 1, lambda w, x, n: (dot(w, x) + div(w) ** 2) * dx)),
    ("tetrahedron", {}, sizes),
    ("quadrilateral", {}, lambda mesh: CellDiameter(mesh) * CellVolume(mesh) * FacetArea(mesh) * ds),
    ("tetrahedron", {}, lambda mesh: MinFacetEdgeLength(mesh) * MaxFacetEdgeLength(mesh) * dS),
    ("triangle", {"gdim": 3, "degree": 2}, jacobians),
    ("quadrilateral", {}, in_space("P", 1, lambda w, x, n: cell_avg(w.dx(0)) * facet_avg(w * x[0]) * ds)),
    ("triangle", {}, in_space("P", 2, lambda w, x, n: w.dx(0) * x[1] * dP() + w**2 * dx(scheme="vertex"))),
    ("triangle", {"gdim": 3}, sizes),
    ("interval", {"gdim": 2}, in_space("P", 2, lambda w, x, n: w.dx(0) * dx + w * n[1] * ds)),
    ("triangle", {"degree": 2}, in_space("P", 2, lambda w, x, n: div(grad(w)) ** 2 * dx + div(n) * w * ds)),
    ("triangle", {"gdim": 3, "degree": 2}, in_space("P", 2, lambda w, x, n: grad(grad(w))[0, 2] * dx)),
    ("triangle", {"gdim": 3, "degree": 2}, in_space("RT", 1, lambda w, x, n: exp(dot(w, x)) * dx)),
    ("hexahedron", {}, in_space("DG", 1, lambda w, x, n: jump(grad(w), n) * x[0] * dS)),
    ("triangle", {}, in_space("Regge", 1, lambda w, x, n: dot(w * x, x) * dx)),
    ("triangle", {}, in_space("HHJ", 1, lambda w, x, n: dot(w * x, x) * dx)),
]


@pytest.mark.parametrize(("cell", "shape", "functional"), some(SHAPES, 3))
def test_shape_derivatives_of_functionals(cell, shape, functional):
    mesh = bent(cell, **shape)
    form = functional(mesh)
    assert_gradients(lambda: assemble(form), [mesh])


def test_derivative_by_the_coordinates():
    """The area of the unit square, stretched by 1 + s and 1 + t, is (1 + s) (1 + t)."""
    mesh = UnitSquareMesh(2, 2)
    W, x = FunctionSpace(mesh, "P", 1, shape=(2,)), SpatialCoordinate(mesh)
    s, t = (Function(W).interpolate(lambda x, i=i: np.eye(2)[:, [i]] * x) for i in range(2))
    first = derivative(1 * dx(domain=mesh), x)
    second = assemble(derivative(first, x))
    assert assemble(first).array @ s.array == approx(1)
    assert [s.array @ (second @ t), s.array @ (second @ s)] == approx([1, 0], abs=1e-14)
    assert float(derivative(3 * x[0], x, (1, 0))) == 3
    with pytest.raises(FormError, match="three arguments"):
        derivative(derivative(first, x), x)
    with pytest.raises(FormError, match=r"must be a vector of shape \(2,\)"):
        derivative(first, x, s[0])
    with pytest.raises(FormError, match="whole of SpatialCoordinate"):
        derivative(first, x[0])
    boxes = UnitCubeMesh(1, 1, 1, "hexahedron")
    with pytest.raises(FormError, match="curved facets"):
        derivative(FacetArea(boxes) * ds, SpatialCoordinate(boxes))


def time_loop(p, steps):
    """Each step has data that cannot be made again: a callable reads the time."""
    time, old = [0.0], Function(p.V)
    bc = DirichletBC(p.V, lambda x: math.sin(time[0]) * x[1], "left")
    solver = LinearSolver(p.a + 9 * TrialFunction(p.V) * p.v * dx == 9 * old * p.v * dx, p.u, bc)

    def run():
        old.assign(p.f)
        J = 0
        for step in range(steps):
            time[0] = 0.1 * step
            solver.solve()
            old.interpolate(p.u + 0.2) if step % 2 else old.assign(p.u)
            J += p.measure()
        return J

    return run


@pytest.mark.parametrize(("states", "most_passes"), [(1000, 0), (80, 1), (20, 3), (0, 7)])
def test_long_loops_stay_within_their_memory(states, most_passes, monkeypatch):
    p, steps = Heat(), 100
    run, size = time_loop(p, steps), 8 * p.V.dim
    with Tape() as tape:
        J = run()
    expected = tape.gradient(J, [p.k, p.f])

    with Tape(memory=states * size) as tape:
        J = run()
    store, spent, final = tape._record.store, [tape.memory], p.u.array.copy()
    monkeypatch.setattr(
        store, "charge", lambda state, charge=store.charge: (charge(state), spent.append(tape.memory))
    )
    for _ in range(2):
        for found, exact in zip(tape.gradient(J, [p.k, p.f]), expected, strict=True):
            assert found.array == approx(exact.array, rel=1e-8)
    assert (tape.recomputed > 0) == (most_passes > 0) and tape.recomputed <= most_passes * 2 * steps
    assert max(spent) <= max(states, 2 * math.log2(2 * steps) + 2) * size and tape.memory == spent[0]
    assert (p.u.array == final).all()


def test_a_time_loop_reuses_its_matrix():
    p = Heat()
    run = time_loop(p, 5)
    assert_gradients(run, [p.k, p.f])
    with Tape() as tape:
        J = run()
    timings(reset=True)
    tape.gradient(J, p.k)
    assert timings().calls("gradient") == 1 and timings().calls("assemble matrix") == 0


def test_solvers_that_were_let_go_of_are_made_again():
    p = Heat()

    def run():
        for _ in range(7):
            solve(p.a == p.L, p.u, DirichletBC(p.V, p.f, "left"))
            p.f.assign(p.u)
        return p.measure()

    assert_gradients(run, [p.k], memory=0)


def test_a_mesh_that_moves():
    p = Heat()

    def run():
        J = 0
        for shift in 0.1, -0.1:
            solve(p.a == p.L, p.u, p.bc)
            J += p.measure()
            p.mesh.move(lambda x, shift=shift: x * (1 + shift) if shift > 0 else x / 1.1)
        return J

    assert_gradients(run, [p.k])


def test_minimize_recovers_a_source():
    from scipy.optimize import minimize

    p = Heat()
    strength, wall = Constant(p.mesh, 2.0), Constant(p.mesh, -1.0)
    solver = LinearSolver(p.a == p.L, p.u, DirichletBC(p.V, wall, "left"))
    p.f.interpolate(strength)
    solver.solve()
    measured = p.u.copy()

    def misfit():
        p.f.interpolate(strength)
        solver.solve()
        return errornorm(measured, p.u) ** 2

    objective = Objective(misfit, [strength, wall])
    assert objective.x0.tolist() == [2, -1]
    objective.assign(minimize(objective, [0.0, 0.0], jac=True, tol=1e-8).x)
    assert (strength.value, wall.value) == approx((2, -1), abs=1e-5)
    with pytest.raises(FormError, match="has 2 unknowns"):
        objective([1.0])


def test_the_taylor_test_tells_right_from_wrong():
    p = Heat()
    before, points = p.k.array.copy(), p.mesh.points.copy()

    def run():
        solve(p.a == p.L, p.u, p.bc)
        return p.measure()

    def hides_a_path():
        with Tape.paused():
            p.f.assign(p.k)
        return run()

    assert taylor_test(run, [p.k, p.f, p.mesh]) == approx(2, abs=0.05)
    assert (p.k.array == before).all() and (p.mesh.points == points).all()
    assert taylor_test(hides_a_path, p.k) == approx(1, abs=0.05)
    c = Constant(p.mesh, 1.0)
    assert taylor_test(lambda: 3 * c.value, c) == math.inf
