"""Operators against assembled matrices, and matrix-free solves against known solutions."""

import numpy as np
import pytest
from test_solvers import Diffusion, Stokes, error_of, everywhere, library, parabola, petsc_only  # noqa: F401

from weakform import *


def left(x):
    return x[0] == 0


def stiffness_on_bent_quadrilaterals():
    mesh = UnitSquareMesh(3, 2, cell="quadrilateral")
    mesh.move(lambda x: x + 0.1 * x * x[::-1])
    V = FunctionSpace(mesh, "Q", 3)
    u, v, k = TrialFunction(V), TestFunction(V), Function(V).interpolate(parabola)
    return k * inner(grad(u), grad(v)) * dx + u.dx(0) * v * ds, [DirichletBC(V, 3.0, left)]


def edge_elements():
    V = FunctionSpace(UnitSquareMesh(3, 2), "N1curl", 2)
    u, v = TrialFunction(V), TestFunction(V)
    return inner(u, v) * dx + inner(jump(u), jump(v)) * dS, []


def divergence():
    mesh = UnitSquareMesh(3, 2)
    V, Q = FunctionSpace(mesh, "P", 2, shape=(2,)), FunctionSpace(mesh, "P", 1)
    bcs = [DirichletBC(V.sub(1), 1.0, left), DirichletBC(Q, 1.0, lambda x: x[1] == 1)]
    return div(TrialFunction(V)) * TestFunction(Q) * dx, bcs


@pytest.mark.parametrize("problem", [stiffness_on_bent_quadrilaterals, edge_elements, divergence])
def test_an_operator_acts_as_the_matrix(problem):
    a, bcs = problem()
    A, matrix = operator(a, bcs), assemble(a, bcs).to_scipy()
    x = np.random.default_rng(1).normal(size=A.shape[1])
    x.setflags(write=False)
    assert A.shape == matrix.shape
    assert A @ x == pytest.approx(matrix @ x, abs=1e-12)
    if problem is divergence:
        with pytest.raises(FormError, match="in one space has a diagonal"):
            A.diagonal()
    else:
        assert A.diagonal() == pytest.approx(matrix.diagonal(), abs=1e-12)


def test_an_operator_follows_its_coefficients_and_keeps_no_product():
    problem = Diffusion(3)
    A, x = operator(problem.a), Function(problem.V).interpolate(parabola)
    first = A @ x
    problem.kappa.value = 2
    assert A @ x == pytest.approx(2 * first)
    assert A.apply(x, out=problem.u).array == pytest.approx(2 * first)
    assert error_of(x, parabola) == 0


def test_what_an_operator_refuses():
    problem = Diffusion(3)
    A, u = operator(problem.a), TrialFunction(problem.V)
    with pytest.raises(FormError, match="(?s)bilinear form.*only a test function"):
        operator(problem.L)
    with pytest.raises(FormError, match="not linear in the trial function"):
        operator(u**2 * problem.v * dx)
    with pytest.raises(FormError, match=r"shape \(49, 49\) cannot multiply an array of shape \(3,\)"):
        A @ [1, 2, 3]
    with pytest.raises(FormError, match="takes 49 values and gives 49, not 25 and 49"):
        A @ Diffusion(2).u
    with pytest.raises(FormError, match="over a function that it reads"):
        A.apply(problem.u, out=problem.u)


@petsc_only
def test_petsc_solves_with_the_shell(library):  # noqa: F811
    from petsc4py import PETSc

    problem = Diffusion(3)
    shell = operator(problem.a, problem.bcs).to_petsc()
    x, b = shell.createVecs()
    b.array = assemble_system(problem.a, problem.L, problem.bcs)[1].array
    ksp = PETSc.KSP().create(PETSc.COMM_SELF)
    ksp.setOperators(shell)
    ksp.getPC().setType("jacobi")
    ksp.setTolerances(rtol=1e-13)
    ksp.solve(b, x)
    problem.u.array = x.array
    assert problem.error() < 1e-10


def solve_free(problem, options=None, **arguments):
    return solve(problem.a == problem.L, problem.u, problem.bcs, options, matrix_free=True, **arguments)


@everywhere
@pytest.mark.parametrize("coarse", [{}, {"mg_coarse_pc_type": "lu", "mg_levels_ksp_max_it": 3}])
def test_iterations_do_not_grow_with_the_mesh(coarse):
    counts = []
    for n in 6, 48:
        problem = Diffusion(n)
        report = solve_free(problem, coarse)
        assert report.method.startswith("matrix-free cg with mg over")
        assert problem.error() < 1e-10
        counts.append(report.iterations)
    assert counts[1] <= counts[0] + 2 <= 20


@petsc_only
def test_algebraic_multigrid_below_a_vector_space(library):  # noqa: F811
    counts = []
    for n in 8, 40:
        V = FunctionSpace(UnitSquareMesh(n, n), "P", 2, shape=(2,))
        u, v, uh = TrialFunction(V), TestFunction(V), Function(V)
        exact = Function(V).interpolate(lambda x: np.sin(2 * x[::-1]))
        a = inner(sym(grad(u)), grad(v)) * dx
        bc, options = DirichletBC(V, exact, left), {"mg_coarse_pc_type": "gamg"}
        counts.append(solve(a == action(a, exact), uh, bc, options, matrix_free=True).iterations)
        assert error_of(uh, exact) < 1e-9
    assert counts[1] <= 1.5 * counts[0]


@everywhere
def test_a_large_coarse_level_is_not_factorised():
    problem = Diffusion(0, mesh=UnitCubeMesh(21, 21, 21))
    report = solve_free(problem)
    assert "over aggregation" in report.method
    assert report.iterations < 25
    assert problem.error() < 1e-9


@everywhere
@pytest.mark.parametrize("kappa, shift", [(1e-20, 0), (-1, 0), (1, -60)])
def test_scale_and_sign_do_not_matter(kappa, shift):
    problem = Diffusion(8, kappa, shift=shift)
    solve_free(problem)
    assert problem.error() < 1e-9


@everywhere
def test_a_node_that_the_coarse_space_lacks_may_be_fixed():
    problem = Diffusion(4)
    problem.f.interpolate(0.0)
    problem.bcs = [DirichletBC(problem.V, 2.0, lambda x: (x[0] == 0.125) & (x[1] == 0), pointwise=True)]
    assert " mg " in solve_free(problem).method
    assert error_of(problem.u, 2.0) < 1e-9


@everywhere
def test_null_spaces():
    problem = Diffusion(8)
    problem.f.interpolate(lambda x: x[0] - 0.5)
    problem.bcs, level, expected = [], Function(problem.V).interpolate(1.0), Function(problem.V)
    solve(problem.a == problem.L, expected, nullspace=[level])
    assert solve_free(problem, nullspace=[level]).iterations < 30
    assert error_of(problem.u, expected) < 1e-9
    with pytest.raises(FormError, match="does not map function 0"):
        solve_free(problem, nullspace=[problem.f])


@everywhere
@pytest.mark.parametrize(
    "options, words", [({}, "minres with blocks"), ({"pc_type": "jacobi"}, "gmres with jacobi")]
)
def test_a_mixed_space(options, words):
    stokes = Stokes()
    assert words in stokes.check(nullspace=[stokes.level], matrix_free=True, options=options).method


@everywhere
def test_no_solution_leaves_u_alone():
    problem = Diffusion(3)
    problem.bcs = []
    problem.u.interpolate(7.0)
    with pytest.raises(ConvergenceError):
        solve_free(problem, {"ksp_max_it": 100})
    with pytest.raises(ConvergenceError):
        F = action(problem.a, problem.u) - problem.L
        solve(F == 0, problem.u, options={"ksp_max_it": 100}, matrix_free=True)
    problem.kappa.value = np.nan
    with pytest.raises(ConvergenceError, match="NaN or infinity"):
        solve_free(problem)
    assert error_of(problem.u, 7.0) == 0


@everywhere
def test_a_solver_object_follows_its_coefficients():
    problem = Diffusion(5)
    solver = LinearSolver(problem.a == problem.L, problem.u, problem.bcs, matrix_free=True)
    first = solver.solve()
    assert (first.assemblies, solver.solve().assemblies) == (1, 0)
    problem.kappa.value = 1e4
    problem.f.interpolate(-6e4)
    assert solver.solve().iterations <= first.iterations
    assert problem.error() < 1e-10


@everywhere
def test_newton():
    problem = Diffusion(6)
    u, v, exact = problem.u, problem.v, Function(problem.V).interpolate(parabola)
    F = inner((1 + u**2) * grad(u) - (1 + exact**2) * grad(exact), grad(v)) * dx
    assembled = solve(F == 0, u, problem.bcs)
    u.interpolate(0.0)
    report = solve(F == 0, u, problem.bcs, matrix_free=True)
    assert report.method.startswith("Newton, matrix-free gmres with mg")
    assert report.iterations <= assembled.iterations + 1
    assert problem.error() < 1e-11


@everywhere
@pytest.mark.parametrize(
    "options, words",
    [
        ({"pc_type": "gamg"}, "`gamg` needs the matrix.*mg_coarse_pc_type"),
        ({"mg_coarse_pc_typo": "lu"}, "no use for the option mg_coarse_pc_typo"),
    ],
)
def test_options_that_do_not_apply_are_named(options, words):
    with pytest.raises(BackendError, match=words):
        solve_free(Diffusion(3), options)
