"""Assembling and solving from Python. The tests share their few kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from weakform import *
from weakform import _core


class Problem:
    """-div(k grad(u)) + u = f on the unit square."""

    def __init__(self):
        self.mesh = UnitSquareMesh(4, 3)
        self.V = FunctionSpace(self.mesh, "Lagrange", 1)
        u, v = TrialFunction(self.V), TestFunction(self.V)
        self.k, self.uh = Constant(self.mesh, 1.0), Function(self.V)
        self.f = Function(self.V).interpolate(lambda x: 1 + x[0])
        self.a, self.L = (self.k * inner(grad(u), grad(v)) + u * v) * dx, self.f * v * dx
        self.bc = DirichletBC(self.V, self.f, "on_boundary")  # which makes f the solution


@pytest.fixture
def problem():
    return Problem()


def test_each_rank_gives_its_type(problem):
    integral, b, A = assemble(problem.f * dx), assemble(problem.L), assemble(problem.a)
    assert (type(integral), type(b), type(A)) == (float, Vector, Matrix)
    assert integral == pytest.approx(1.5) == np.sum(b)
    assert A.shape == (len(b), len(b)) == (20, 20)
    assert problem.f.array @ (A @ problem.f) == pytest.approx(1 + 7 / 3)


def test_a_vectors_view_follows_reassembly(problem):
    b = assemble(problem.L)
    view = b.array
    problem.f.array[:] = 4
    assert assemble(problem.L, out=b) is b
    assert view.sum() == pytest.approx(4)


def test_scipy_gets_a_copy_or_a_view(problem):
    A = assemble(problem.a)
    copy, view, x = A.to_scipy(), A.to_scipy(copy=False), problem.f.array
    problem.k.value = 3
    assemble(problem.a, out=A)
    assert_allclose([x @ copy @ x, x @ view @ x], [1 + 7 / 3, 3 + 7 / 3])


@pytest.mark.parametrize("copy", [True, False])
def test_petsc_multiplies_alike(problem, copy):
    pytest.importorskip("petsc4py")
    A = assemble(problem.a)
    expected, M = A @ problem.f, A.to_petsc(copy)
    del A
    x, y = M.createVecs()
    x.array[:] = problem.f.array
    M.mult(x, y)
    assert_allclose(y.array, expected, atol=1e-14)


def test_an_assembled_system_has_the_solution(problem):
    A, b = assemble_system(problem.a, problem.L, problem.bc)
    assert_allclose(np.linalg.solve(A.to_scipy().toarray(), b.array), problem.f.array)


def test_options_of_every_type_reach_the_solver(problem):
    options = {"-ksp_type": "cg", "pc_type": "jacobi", "ksp_rtol": 1e-13, "ksp_max_it": np.int64(50)}
    report = solve(problem.a == problem.L, problem.uh, [problem.bc], options)
    assert report.iterations > 1
    assert report.residual < 1e-10
    assert "cg" in report.method
    assert_allclose(problem.uh.array, problem.f.array)


def test_a_solver_keeps_its_matrix_until_it_changes(problem):
    solver = LinearSolver(problem.a == problem.L, problem.uh, bcs=problem.bc)
    assert solver.solve().assemblies == 1
    problem.f.array *= 2
    assert solver.solve().assemblies == 0
    problem.k.value = 2
    assert solver.solve().assemblies == 1
    assert_allclose(problem.uh.array, problem.f.array)


def test_an_exception_in_a_condition_leaves_the_solver_usable(problem):
    values = []
    bc = DirichletBC(problem.V, lambda x: values[0] + x[0], "on_boundary")
    solver = NonlinearSolver(problem.a * problem.uh - problem.L == 0, problem.uh, [bc], J=problem.a)
    with pytest.raises(IndexError):
        solver.solve()
    values.append(1)
    solver.solve()
    assert_allclose(problem.uh.array, problem.f.array)


def test_a_form_rebuilt_in_a_loop_compiles_nothing_again():
    def loads():
        return _core.compilations() + _core.cache_hits()

    assemble(Problem().a)
    before = loads()
    for step in range(3):
        problem = Problem()
        problem.k.value = step
        assemble(problem.a)
    assert loads() == before


def test_a_tuple_may_mix_numbers_and_expressions(problem):
    W = FunctionSpace(problem.mesh, "Lagrange", 1, shape=(2,))
    w = Function(W).interpolate((2, problem.k * problem.f))
    assert_allclose(w.at([0.5, 0.25]), [2, 1.5])


def test_a_mixed_matrix_stores_only_the_pairs_of_fields_that_its_form_joins():
    mesh = UnitSquareMesh(5, 4)
    V, Q = FunctionSpace(mesh, "P", 2, shape=(2,)), FunctionSpace(mesh, "P", 1)
    W = FunctionSpace(mesh, VectorElement("P", triangle, 2) * FiniteElement("P", triangle, 1))
    (u, p), (v, q) = TrialFunctions(W), TestFunctions(W)
    stokes = (inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
    velocities = assemble(inner(TrialFunction(V), TestFunction(V)) * dx).nnz
    coupling = assemble(div(TrialFunction(V)) * TestFunction(Q) * dx).nnz
    A = assemble(stokes)
    assert A.nnz == velocities + 2 * coupling + Q.dim  # the diagonal is always there
    assert abs(A.to_scipy() - assemble(stokes, strategy="search").to_scipy()).max() < 1e-14
    with pytest.raises(FormError, match="joins fields"):
        assemble(stokes + p * q * dx, out=A)
