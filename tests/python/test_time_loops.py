"""What a long run relies on: updates at the nodes, steady memory, and an error once a value is NaN."""

import gc
import math
import os
from pathlib import Path

import numpy as np
import pytest

from weakform import *

JACOBI = {"ksp_type": "cg", "pc_type": "jacobi"}


def randomised(V, seed):
    f = Function(V)
    f.array = np.random.default_rng(seed).uniform(1, 2, V.dim)
    return f


@pytest.mark.parametrize(
    ("cell", "family", "degree"), [("triangle", "P", 1), ("quadrilateral", "P", 3), ("triangle", "DG", 2)]
)
def test_a_cell_model_sees_only_the_old_values_of_its_own_node(cell, family, degree):
    mesh = UnitSquareMesh(5, 3, cell)
    u = randomised(FunctionSpace(mesh, family, degree), 1)
    state, dt = randomised(FunctionSpace(mesh, family, degree, shape=(3,)), 2), Constant(mesh, 0.0)
    step = as_vector([state[1] + dt * u, state[2] * exp(-dt * state[0]), state[0]])
    for dt.value in 0.5, 0.25:
        a, b, c = state.array.reshape(-1, 3).T
        expected = np.c_[b + dt.value * u.array, c * np.exp(-dt.value * a), a]
        assert state.interpolate(step).array == pytest.approx(expected.ravel(), rel=1e-13)


def test_an_expression_that_is_kept_goes_into_any_space():
    mesh = UnitSquareMesh(3, 2)
    linear = FunctionSpace(mesh, "P", 1)
    u = Function(linear).interpolate(lambda x: x[0] + 2 * x[1])
    doubled, pair = 2 * u, Function(FunctionSpace(mesh, "P", 1, shape=(2,)))
    for f in Function(linear), Function(FunctionSpace(mesh, "P", 2)), pair.sub(1), Function(linear):
        assert f.interpolate(doubled).at([0.3, 0.4]) == pytest.approx(2.2)
    assert not pair.array[::2].any()
    bc = DirichletBC(linear, doubled, lambda x: x[0] == 0)
    assert bc.values() == pytest.approx(2 * u.array[bc.dofs])
    assert Function(linear).interpolate(u.dx(1) * u).array == pytest.approx(2 * u.array)
    with pytest.raises(FormError, match="shape"):
        pair.interpolate(doubled)


def test_symmetric_tensors_at_the_nodes():
    mesh = UnitSquareMesh(3, 2)
    S = randomised(FunctionSpace(mesh, TensorElement("P", triangle, 1, symmetry=True)), 3)
    points = mesh.points
    before = S.at(points)
    assert S.interpolate(S * S).at(points) == pytest.approx(before @ before)


def test_an_expression_with_a_changing_number_is_compiled_twice():
    mesh = UnitIntervalMesh(4)
    f, x = Function(FunctionSpace(mesh, "P", 1)), SpatialCoordinate(mesh)[0]
    before = timings().calls("generate code")
    for t in np.linspace(1.1, 4.3, 9):
        assert f.interpolate(erf(t * x) + (2 + x) ** t).at(0.5) == pytest.approx(math.erf(t / 2) + 2.5**t)
    assert timings().calls("generate code") == before + 2


def test_only_writing_to_an_array_brings_a_new_matrix():
    p = Heat()
    solver = LinearSolver(p.linear, p.u, p.bcs, JACOBI)
    solver.solve()
    before = timings().calls("assemble matrix")
    assert p.k.array.sum() == len(p.k.array)
    solver.solve()
    assert timings().calls("assemble matrix") == before
    p.k.array[3] = 2
    solver.solve()
    assert timings().calls("assemble matrix") == before + 1


class Heat:
    """du/dt = div(k grad u) + f - u^3, with each step taken in several ways."""

    def __init__(self):
        mesh = UnitSquareMesh(4, 4)
        V = FunctionSpace(mesh, "P", 1)
        self.u, self.old, self.k, self.f = u, old, k, f = [Function(V).interpolate(1.0) for _ in range(4)]
        self.t, self.wall = Constant(mesh, 0.0), Constant(mesh, 0.5)
        self.bcs = [DirichletBC(V, 2 * self.wall, "on_boundary")]
        self.v = v = TestFunction(V)
        self.a = (TrialFunction(V) * v + k * dot(grad(TrialFunction(V)), grad(v))) * dx
        self.F = action(self.a, u) - self.load() + u**3 * v * dx
        self.linear, self.nonlinear = self.a == self.load(), self.F == 0

    def load(self):
        return (self.old + self.t * self.f) * self.v * dx


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("library", ["", "eigen"], ids=["default", "eigen"])
def test_ten_thousand_steps_do_not_grow_memory(library, monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", library)
    p = Heat()
    kept = LinearSolver(p.linear, p.u, p.bcs, JACOBI)
    newton = NonlinearSolver(p.nonlinear, p.u, p.bcs, JACOBI)

    def run(steps):
        for step in range(steps):
            p.t.value += 1e-4
            p.old.interpolate(p.u - p.t * p.u**3)
            kept.solve()
            assemble(p.load())
            if step % 10 == 0:
                newton.solve()
                solve(p.a == p.load(), p.u, p.bcs)

    run(500)
    before = resident_bytes()
    run(10_000)
    # Less than one allocation of the smallest size in each step.
    assert resident_bytes() - before < 10_000 * 32


@pytest.mark.parametrize("library", ["", "eigen"], ids=["default", "eigen"])
@pytest.mark.parametrize(
    "how", [{}, {"options": JACOBI}, {"matrix_free": True}], ids=["direct", "cg", "free"]
)
@pytest.mark.parametrize("kind", ["linear", "nonlinear"])
@pytest.mark.parametrize("name", ["k", "f", "t", "wall"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_in_a_coefficient_ends_a_solve_with_an_error(library, how, kind, name, bad, monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", library)
    p = Heat()
    p.t.value = 0.5
    solver = (LinearSolver if kind == "linear" else NonlinearSolver)(getattr(p, kind), p.u, p.bcs, **how)
    solver.solve()
    answer, coefficient = p.u.array.copy(), getattr(p, name)
    if isinstance(coefficient, Constant):
        coefficient.value = bad
    else:
        coefficient.array[7] = bad
    with pytest.raises(Error, match="NaN"):
        solver.solve()
    assert (p.u.array == answer).all()

    coefficient.assign(0.5 if isinstance(coefficient, Constant) else 1.0)
    p.u.assign(1.0)
    solver.solve()
    assert p.u.array == pytest.approx(answer, abs=1e-8)
