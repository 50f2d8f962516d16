"""Transposed solves, preconditioner forms, assembled tensors and PETSc's own objects."""

import gc

import numpy as np
import pytest
from access_problems import arguments, check_assembled, check_transposed, distance, drift, side, stokes
from pytest import approx
from test_solvers import library  # noqa: F401

from weakform import *

SMALL, LARGE = 8, 180
JACOBI = {"ksp_type": "cg", "pc_type": "jacobi"}


def helmholtz(u, v):
    return (inner(grad(u), grad(v)) + u * v) * dx


def screened(n=12, degree=1, **settings):
    V, u, v, uh = arguments(UnitSquareMesh(n, n), "P", degree)
    return LinearSolver(helmholtz(u, v) == v * ds, uh, **settings)


@pytest.fixture
def PETSc():
    module = pytest.importorskip("petsc4py.PETSc")
    if "PETSc" not in screened(1).solve().method:
        pytest.skip("this build has no PETSc")
    return module


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize(
    "n, degree, settings, method",
    [
        (SMALL, 1, {}, "lu"),
        (SMALL, 1, {"options": {"ksp_type": "gmres", "pc_type": "ilu", "ksp_rtol": 1e-2}}, "gmres with ilu"),
        (SMALL, 2, {"matrix_free": True}, "matrix-free gmres"),
        (LARGE, 1, {}, "gmres with aggregation"),
    ],
)
def test_a_transposed_solve_is_that_of_the_adjoint_form(n, degree, settings, method):
    assert check_transposed(UnitSquareMesh(n, n), degree, **settings).method.startswith(method)


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("form", [drift, lambda u, v: inner(grad(u), grad(v)) * dx])
def test_a_transposed_solve_with_a_null_space_is_the_transpose_of_the_solve(form):
    V, u, v, uh = arguments(UnitSquareMesh(SMALL, SMALL), "P", 1)
    random, found = np.random.default_rng(0), Function(V)
    b, g = assemble(v * dx), assemble(v * dx)
    b.array, g.array = assemble(form(u, v)) @ random.random(V.dim), random.random(V.dim)
    solver = LinearSolver(form(u, v) == b, uh, nullspace=[Function(V).interpolate(1.0)])
    solver.solve()
    assert solver.solve_transposed(g, found).assemblies == 0
    assert found.array @ b.array == approx(g.array @ uh.array)


def test_the_transposed_jacobian_is_that_at_the_present_solution():
    V, _, v, u = arguments(UnitSquareMesh(SMALL, SMALL), "P", 1)
    F, bcs = (1 + u**2) * inner(grad(u), grad(v)) * dx - 9 * v * dx, [DirichletBC(V, 0.0, "on_boundary")]
    solver, found, expected = NonlinearSolver(F == 0, u, bcs), Function(V), Function(V)
    solver.solve()
    u.array *= 2
    solver.solve_transposed(assemble(v * dx), found)
    t = TrialFunction(V)
    transposed = inner((1 + u**2) * grad(v) + 2 * u * v * grad(u), grad(t)) * dx
    solve(transposed == v * dx, expected, bcs)
    assert distance(found, expected) < 1e-9
    with pytest.raises(FormError, match="trial space"):
        solver.solve_transposed(assemble(v * dx), Function(FunctionSpace(V.mesh, "P", 2)))


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("n, method", [(SMALL, "lu"), (LARGE, "gmres with aggregation")])
def test_assembled_tensors_give_the_forms_answer(n, method):
    assert check_assembled(UnitSquareMesh(n, n)).method.startswith(method)


def test_a_solver_follows_its_matrix_and_vector():
    V, u, v, uh = arguments(UnitSquareMesh(SMALL, SMALL), "P", 1)
    bcs, expected = [DirichletBC(V, 1.0, side(0, 0))], Function(V)
    A, b = assemble_system(helmholtz(u, v), v * dx, bcs)
    solver = LinearSolver(A, uh, b)
    solver.solve()
    first, b.array = uh.array.copy(), 2 * b.array
    assert solver.solve().assemblies == 0 and uh.array == approx(2 * first)
    assemble(drift(u, v), bcs, out=A)  # which is no longer symmetric
    b.array = assemble_system(drift(u, v), v * dx, bcs)[1].array
    solver.solve()
    solve(drift(u, v) == v * dx, expected, bcs)
    assert distance(uh, expected) < 1e-9

    A.to_scipy(copy=False).data *= 2  # so that the fixed rows are no longer those of the identity
    solver.solve()
    assert uh.array == approx(expected.array / 2)


def test_tensors_that_do_not_belong_together_are_refused():
    V, u, v, uh = arguments(UnitSquareMesh(2, 2), "P", 1)
    A, b = assemble_system(helmholtz(u, v), v * dx)
    other = TestFunction(FunctionSpace(V.mesh, "P", 2))
    for message, call in {
        "a Vector": lambda: solve(A, uh, [DirichletBC(V, 0.0, "on_boundary")]),
        "different test functions": lambda: solve(A, uh, assemble(other * dx)),
        "linear problem only": lambda: solve(uh * v * dx == b, uh),
        "trial and a test": lambda: solve(A, uh, b, preconditioner=v * dx),
        "problem's test and trial": lambda: solve(A, uh, b, preconditioner=u * other * dx),
    }.items():
        with pytest.raises(FormError, match=message):
            call()
    with pytest.raises(BackendError, match="given as a matrix"):
        solve(A, uh, b, matrix_free=True)


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize(
    "n, settings, method",
    [
        (SMALL, {}, "gmres with "),
        (SMALL, {"options": {"pc_type": "lu"}}, "gmres with lu"),
        (SMALL, {"options": {"pc_type": "lu"}, "matrix_free": True}, "matrix-free gmres with lu"),
        (LARGE, {}, "gmres with aggregation"),
    ],
)
def test_the_preconditioner_comes_from_its_form(n, settings, method):
    V, u, v, uh = arguments(UnitSquareMesh(n, n), "P", 1)
    bcs, expected = [DirichletBC(V, 1.0, "on_boundary")], Function(V)
    solve(drift(u, v) == v * dx, expected, bcs)
    solver = LinearSolver(drift(u, v) == v * dx, uh, bcs, preconditioner=helmholtz(u, v), **settings)
    report = solver.solve()
    assert report.method.startswith(method) and 5 < report.iterations < 40
    assert distance(uh, expected) < 1e-9
    solver.solve_transposed(assemble(v * dx), uh)
    solve(drift(v, u) == v * dx, expected, [DirichletBC(V, 0.0, "on_boundary")])
    assert distance(uh, expected) < 1e-9


@pytest.mark.usefixtures("library")
def test_a_mass_matrix_preconditions_the_pressure():
    def iterations(n):
        W, a, v, level = stokes(UnitSquareMesh(n, n))
        (u, p), q = TrialFunctions(W), TestFunctions(W)[1]
        lid = [DirichletBC(W.sub(0), lambda x: (x[1] ** 2, 0), "on_boundary")]
        w, P = Function(W), (inner(grad(u), grad(v)) + p * q) * dx
        report = solve(a == 0, w, lid, nullspace=[level], preconditioner=P)
        assert report.method.startswith("minres") and w.sub(1).at([0.75, 0.3]) == approx(0.5)
        A, b = assemble_system(a, 0, lid)
        assert solve(A, w, b, nullspace=[level], preconditioner=P).iterations == approx(
            report.iterations, abs=2
        )
        return report.iterations

    assert iterations(24) <= iterations(6) + 25


@pytest.mark.parametrize(
    "n, degree, options", [(12, 1, JACOBI), (12, 1, None), (LARGE, 1, None), (LARGE // 2, 2, None)]
)
def test_looking_at_the_ksp_keeps_the_method(PETSc, n, degree, options):
    solver, norms = screened(n, degree, options=options), []
    unseen, expected = solver.solve(), solver.u.copy()
    assert solver.ksp.getIterationNumber() == unseen.iterations and solver.ksp.getConvergedReason() > 0
    solver = screened(n, degree, options=options)
    solver.ksp.setMonitor(lambda _, k, norm: norms.append(norm))
    seen = solver.solve()
    assert seen.method.split(" (")[0] in unseen.method and len(norms) >= seen.iterations
    assert solver.ksp.getOperators()[0].getSize()[0] == expected.function_space.dim
    assert distance(solver.u, expected) < 1e-9


@pytest.mark.parametrize("n", [12, LARGE])
def test_settings_made_in_the_ksp_hold(PETSc, n):
    solver = screened(n)
    solver.ksp.setType("bcgs")
    solver.ksp.getPC().setType("gamg")
    accurate = solver.solve()
    assert accurate.method == "bcgs with gamg (PETSc)" and accurate.error < 1e-10
    solver.ksp.setTolerances(rtol=1e-3, max_it=0)
    with pytest.raises(ConvergenceError, match="bcgs with gamg"):
        solver.solve()
    solver.ksp.setTolerances(max_it=100)
    solver.u.function_space.mesh.mark_facets("new", side(0, 0))  # which makes the matrix anew
    rough = solver.solve()
    assert rough.method == accurate.method and rough.iterations < accurate.iterations


def test_a_monitors_exception_reaches_the_caller(PETSc):
    def monitor(ksp, iteration, norm):
        if iteration == 3 and not raised:
            raised.append(norm)
            raise KeyError("enough")

    solver, raised = screened(options=JACOBI), []
    solver.ksp.setMonitor(monitor)
    with pytest.raises(KeyError, match="enough"):
        solver.solve()
    assert not solver.u.array.any() and solver.solve().error < 1e-10


def test_petscs_objects_outlive_the_solver(PETSc):
    direct, derived = screened().ksp, screened(LARGE).ksp
    gc.collect()
    x, b = direct.getOperators()[0].createVecs()
    b.set(1)
    direct.solve(b, x)
    assert (direct.getOperators()[0] @ x - b).norm() < 1e-10
    x, b = derived.getOperators()[0].createVecs()
    b.set(1)
    with pytest.raises(PETSc.Error):
        derived.solve(b, x)


def test_newtons_method_can_be_watched_and_set(PETSc):
    V, _, v, u = arguments(UnitSquareMesh(SMALL, SMALL), "P", 1)
    F, norms = (1 + u**2) * inner(grad(u), grad(v)) * dx - 9 * v * dx, []
    solver = NonlinearSolver(F == 0, u, [DirichletBC(V, 0.0, "on_boundary")])
    steps, expected = solver.solve().iterations, u.copy()
    assert solver.snes.getIterationNumber() == steps
    solver.snes.setMonitor(lambda _, k, norm: norms.append(norm))
    solver.ksp.setType("gmres")
    u.assign(0)
    assert "gmres with lu" in solver.solve().method and distance(u, expected) < 1e-9
    assert norms[-1] < 1e-6 * norms[0]
    solver.snes.setTolerances(max_it=1)
    u.assign(0)
    with pytest.raises(ConvergenceError, match="snes_max_it"):
        solver.solve()
    solver.snes.setTolerances(rtol=0.1, max_it=9)
    assert 0 < solver.solve().iterations < steps - 1
    with pytest.raises(PETSc.Error):
        solver.snes.solve(None, solver.ksp.getOperators()[0].createVecRight())


class Diagonal:
    def setUp(self, pc):
        self.diagonal = pc.getOperators()[1].getDiagonal()

    def apply(self, pc, b, x):
        x.pointwiseDivide(b, self.diagonal)


def test_a_preconditioner_in_python(PETSc):
    options = {"ksp_type": "cg", "pc_type": "python", "pc_python_type": f"{__name__}.Diagonal"}
    assert screened(options=options).solve().iterations == screened(options=JACOBI).solve().iterations
    with pytest.raises((AttributeError, ImportError), match="Missing"):
        screened(options=options | {"pc_python_type": f"{__name__}.Missing"}).solve()


def test_eigen_has_no_ksp(monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", "eigen")
    with pytest.raises(BackendError, match="Eigen|petsc4py"):
        _ = screened().ksp
