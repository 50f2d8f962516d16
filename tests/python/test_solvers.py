"""The solvers, through PETSc and through Eigen, on problems whose discrete solutions are known exactly."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest

from weakform import *


@pytest.fixture(params=["petsc", "eigen"])
def library(request, monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", request.param)
    try:
        Diffusion(2).solve()
    except BackendError as error:
        if "has no PETSc" not in str(error):
            raise
        pytest.skip(str(error))
    return request.param


everywhere = pytest.mark.usefixtures("library")
petsc_only = pytest.mark.parametrize("library", ["petsc"], indirect=True)
eigen_only = pytest.mark.parametrize("library", ["eigen"], indirect=True)


def error_of(u, exact):
    expected = Function(u.function_space).interpolate(exact).array
    return np.abs(u.array - expected).max() / np.abs(expected).max()


def parabola(x):
    return 1 + x[0] ** 2 + 2 * x[1] ** 2


class Diffusion:
    """-div(kappa grad u) + shift u = f in P2, whose solution is `size` times the parabola."""

    def __init__(self, n, kappa=1.0, size=1.0, shift=0.0, mesh=None):
        self.mesh = mesh = mesh or UnitSquareMesh(n, n)
        self.V = V = FunctionSpace(mesh, "Lagrange", 2)
        self.u = Function(V)
        self.exact = lambda x: size * parabola(x)
        self.kappa, self.shift = Constant(mesh, kappa), Constant(mesh, shift)
        self.f = Function(V).interpolate(lambda x: shift * self.exact(x) - 6 * kappa * size)
        u, self.v = TrialFunction(V), TestFunction(V)
        self.a = (self.kappa * inner(grad(u), grad(self.v)) + self.shift * u * self.v) * dx
        self.L = self.f * self.v * dx
        self.bcs = [DirichletBC(V, self.exact, "on_boundary")]

    def solve(self, **options):
        return solve(self.a == self.L, self.u, bcs=self.bcs, options=options)

    def error(self):
        return error_of(self.u, self.exact)


class Stokes:
    """Poiseuille flow, with the velocity given all round so that the pressure is free to shift."""

    def __init__(self, viscosity=1.0):
        mesh = UnitSquareMesh(6, 5)
        parts = [VectorElement("Lagrange", mesh.cell, 2), FiniteElement("Lagrange", mesh.cell, 1)]
        W = FunctionSpace(mesh, MixedElement(parts))
        (u, p), (v, q) = TrialFunctions(W), TestFunctions(W)
        a = (Constant(mesh, viscosity) * inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
        self.equation = a == dot(Constant(mesh, (0.0, 0.0)), v) * dx
        self.w, self.level = Function(W), Function(W)
        self.level.sub(1).interpolate(1.0)
        self.viscosity = viscosity
        self.bcs = [DirichletBC(W.sub(0), lambda x: (x[1] * (1 - x[1]), 0 * x[0]), "on_boundary")]

    def check(self, **arguments):
        report = solve(self.equation, self.w, bcs=self.bcs, **arguments)
        points = np.array([[0.3, 0.4], [0.8, 0.1]])
        assert self.w.sub(0).at(points) == pytest.approx(np.array([[0.24, 0], [0.09, 0]]), abs=1e-8)
        near, far = self.w.sub(1).at(points)
        assert (near - far) / self.viscosity == pytest.approx(1, abs=1e-7)
        return report


# Linear problems


@everywhere
@pytest.mark.parametrize("kappa, size", [(1, 1), (1e-20, 1), (2e11, 1e-9), (-1, 1e150), (1, 1e-170)])
def test_units_do_not_matter(kappa, size):
    problem = Diffusion(6, kappa, size)
    assert problem.solve().iterations == 1
    assert problem.error() < 1e-12


@everywhere
def test_a_penalty_does_not_hide_the_other_equations():
    problem = Diffusion(6)
    g, v = Function(problem.V).interpolate(parabola), problem.v
    solve(problem.a + 1e25 * TrialFunction(problem.V) * v * ds == problem.L + 1e25 * g * v * ds, problem.u)
    assert problem.error() < 1e-12


@everywhere
def test_ill_conditioning_is_not_taken_for_singularity():
    problem = Diffusion(6, shift=1e-8)
    problem.bcs = []
    problem.f.interpolate(1e-8)
    problem.solve()
    assert error_of(problem.u, 1.0) < 1e-4


@everywhere
@pytest.mark.parametrize("imbalance", [1, 1e-6])
def test_a_singular_system_without_a_solution_leaves_u_alone(imbalance):
    problem = Diffusion(6)
    problem.bcs = []
    problem.f.interpolate(lambda x: x[0] - 0.5 + imbalance)
    problem.u.interpolate(7.0)
    with pytest.raises(ConvergenceError, match="probably singular.*Dirichlet conditions.*nullspace"):
        problem.solve()
    assert (problem.u.array == 7).all()


@everywhere
def test_nan_is_named_and_the_solver_recovers():
    problem = Diffusion(3)
    solver = LinearSolver(problem.a == problem.L, problem.u, bcs=problem.bcs)
    problem.kappa.value = np.nan
    with pytest.raises(ConvergenceError, match="the matrix holds NaN"):
        solver.solve()
    problem.kappa.value = 1.0
    problem.f.array[5] = np.inf
    with pytest.raises(ConvergenceError, match="the right-hand side holds NaN"):
        solver.solve()
    assert not problem.u.array.any()
    problem.f.interpolate(-6.0)
    solver.solve()
    assert problem.error() < 1e-12


@everywhere
def test_the_matrix_is_assembled_when_its_inputs_change_and_only_then():
    mesh = UnitSquareMesh(4, 4)
    mesh.mark_cells(1, lambda x: x[0] < 0.6)
    V = FunctionSpace(mesh, "Lagrange", 1)
    u, v, solution = TrialFunction(V), TestFunction(V), Function(V)
    density, scale, load = Function(V).interpolate(1.0), Constant(mesh, 1.0), Constant(mesh, 1.0)
    view = density.array
    equation = scale * density * u * v * dx + u * v * dx(1) == load * v * dx
    solver = LinearSolver(equation, solution)

    def assemblies():
        count, fresh = solver.solve().assemblies, Function(V)
        solve(equation, fresh)
        assert solution.array == pytest.approx(fresh.array, rel=1e-12)
        return count

    assert [assemblies(), assemblies()] == [1, 0]
    load.value = 3.0
    assert assemblies() == 0
    for change in (
        lambda: setattr(scale, "value", 2.0),
        lambda: view.put(3, 5.0),
        lambda: mesh.move(lambda x: x + 0.2 * x**2),
        lambda: mesh.mark_cells(1, lambda x: x[1] < 0.6),
    ):
        change()
        assert [assemblies(), assemblies()] == [1, 0]


@everywhere
def test_a_large_definite_problem_is_iterated():
    problem = Diffusion(0, mesh=UnitCubeMesh(11, 11, 11))
    assert problem.solve().method == "matrix-free cg with mg over aggregation (weakform)"
    assert problem.error() < 1e-10


@everywhere
def test_a_direct_method_takes_over_where_iteration_fails():
    problem = Diffusion(0, mesh=UnitCubeMesh(60, 10, 2))
    assert problem.solve(ksp_max_it=2).method.startswith(("lu", "cholesky"))
    assert problem.error() < 1e-10


@everywhere
@pytest.mark.parametrize(
    "ksp, pc",
    [
        ("cg", "jacobi"),
        ("cg", "icc"),
        ("minres", "none"),
        ("bcgs", "ilu"),
        ("gmres", "lu"),
        ("preonly", "cholesky"),
    ],
)
def test_the_chosen_method_runs(ksp, pc):
    problem = Diffusion(6)
    method = problem.solve(ksp_type=ksp, pc_type=pc, ksp_rtol=1e-12).method
    assert method.startswith(pc if ksp == "preonly" else f"{ksp} with {pc}")
    assert problem.error() < 1e-9


@everywhere
def test_tolerance_and_guess_are_obeyed():
    problem = Diffusion(8)
    cg = {"ksp_type": "cg", "pc_type": "jacobi"}
    loose, tight = problem.solve(**cg, ksp_rtol=1e-3), problem.solve(**cg, ksp_rtol=1e-12)
    assert loose.iterations < tight.iterations
    assert loose.residual > 1e6 * tight.residual
    assert problem.solve(**cg, ksp_rtol=1e-8, ksp_initial_guess_nonzero=True).iterations == 0


@everywhere
@pytest.mark.parametrize(
    "options, kind, words",
    [
        ({"ksp_type": "cg", "pc_type": "none", "ksp_max_it": 2}, ConvergenceError, "after 2 iterations"),
        ({"ksp_type": "preonly", "pc_type": "jacobi"}, ConvergenceError, "found no solution"),
        ({"ksp_rtoll": 1e-3}, BackendError, "no use for the option ksp_rtoll"),
        ({"snes_rtol": 1e-3}, BackendError, "no use for the option snes_rtol"),
        ({"ksp_type": "cgg"}, BackendError, "cgg"),
        ({"pc_type": "multigrid"}, BackendError, "multigrid"),
        ({"ksp_type": "cg", "ksp_rtol": "tight"}, BackendError, "tight"),
        ({"-ksp_type cg": ""}, BackendError, "not the name of a solver option"),
    ],
)
def test_bad_options_are_named_quietly(options, kind, words, capfd):
    problem = Diffusion(4)
    with pytest.raises(kind, match=words):
        problem.solve(**options)
    assert not problem.u.array.any()
    assert capfd.readouterr() == ("", "")


@petsc_only
def test_options_for_a_method_that_is_not_running_are_let_be(library):
    options = {"ksp_rtol": 1e-8, "ksp_max_it": 9, "ksp_gmres_restart": 5, "pc_gamg_threshold": 0.01}
    assert "mumps" in Diffusion(2).solve(**options, mg_levels_ksp_type="richardson").method
    with pytest.raises(BackendError, match="no use for the option pc_gamg_treshold"):
        Diffusion(4).solve(pc_type="gamg", pc_gamg_treshold=0.01)


@eigen_only
def test_eigen_names_what_needs_petsc(library):
    with pytest.raises(BackendError, match="`gamg` needs PETSc"):
        Diffusion(2).solve(pc_type="gamg")


def test_the_unknown_must_be_in_the_trial_space():
    problem = Diffusion(2)
    with pytest.raises(FormError, match="trial"):
        solve(problem.a == problem.L, Function(FunctionSpace(problem.mesh, "Lagrange", 1)))


# Null spaces, rigid bodies and fields


@everywhere
@pytest.mark.parametrize("options", [{}, {"ksp_type": "cg", "pc_type": "jacobi", "ksp_rtol": 1e-13}])
def test_pure_neumann_problem(options):
    problem = Diffusion(6)
    x, one = SpatialCoordinate(problem.mesh), Function(problem.V).interpolate(1.0)
    L = problem.L + dot(grad(parabola(x)), FacetNormal(problem.mesh)) * problem.v * ds
    solve(problem.a == L, problem.u, nullspace=[one], options=options)
    exact = Function(problem.V).interpolate(parabola).array
    assert problem.u.array == pytest.approx(exact - 2, abs=1e-10)

    with pytest.raises(ConvergenceError, match="out of balance by 100%"):
        solve(problem.a == problem.L, problem.u, nullspace=[one], options=options)
    with pytest.raises(FormError, match="does not map function 0 of `nullspace` to zero"):
        solve(problem.a == L, problem.u, bcs=problem.bcs, nullspace=[one])
    with pytest.raises(FormError, match="dimension 1, not 2"):
        solve(problem.a == L, problem.u, nullspace=[one, one])


@everywhere
@pytest.mark.parametrize("viscosity", [1, 1e21, 1e-6])
def test_stokes_with_a_free_pressure(viscosity):
    flow = Stokes(viscosity)
    flow.check(nullspace=[flow.level])
    assert abs(assemble(flow.w.sub(1) * dx)) < 1e-9 * viscosity


@everywhere
def test_a_singular_system_that_has_solutions_gets_one():
    Stokes().check()


@petsc_only
@pytest.mark.parametrize("order", [{}, {"pc_fieldsplit_0_fields": 0, "pc_fieldsplit_1_fields": 1}])
def test_fieldsplit_finds_the_parts(library, order):
    flow = Stokes()
    options = order | {
        "ksp_type": "fgmres",
        "pc_type": "fieldsplit",
        "pc_fieldsplit_type": "schur",
        "fieldsplit_0_ksp_type": "cg",
        "fieldsplit_0_ksp_rtol": 1e-13,
        "fieldsplit_0_pc_type": "gamg",
        "fieldsplit_1_ksp_rtol": 1e-12,
        "fieldsplit_1_pc_type": "none",
    }
    # With exact solves for both blocks, the factorisation is the inverse.
    assert flow.check(nullspace=[flow.level], options=options).iterations <= 2


@petsc_only
def test_multigrid_bends_a_slender_beam_in_few_iterations(library):
    mesh = RectangleMesh((0, 0), (40, 1), (240, 6))
    V = FunctionSpace(mesh, "Lagrange", 1, shape=(2,))
    u, v, direct, iterated = TrialFunction(V), TestFunction(V), Function(V), Function(V)
    equation = inner(sym(grad(u)), sym(grad(v))) * dx == v[1] * dx
    bcs = [DirichletBC(V, (0.0, 0.0), lambda x: x[0] == 0)]
    solve(equation, direct, bcs=bcs)
    options = {"ksp_type": "cg", "pc_type": "gamg", "ksp_rtol": 1e-10}
    assert solve(equation, iterated, bcs=bcs, options=options).iterations < 40
    assert np.abs(iterated.array - direct.array).max() < 1e-7 * np.abs(direct.array).max()


@petsc_only
@pytest.mark.parametrize("first", ["petsc4py", "mpi4py", "weakform"])
def test_petsc_is_shared_with_the_program(library, first):
    script = f"""
        import signal
        if "{first}" == "mpi4py":
            from mpi4py import MPI
        if "{first}" == "petsc4py":
            from petsc4py import PETSc
            PETSc.Options()["ksp_type"] = "no such method"
        from test_solvers import Diffusion, LinearSolver

        problem = Diffusion(3)
        kept = LinearSolver(problem.a == problem.L, problem.u, bcs=problem.bcs, options={{"pc_type": "sor"}})
        kept.solve()
        if "{first}" != "petsc4py":
            signal.raise_signal(signal.SIGPIPE)  # Python ignores it, and PETSc's handler would abort
        from petsc4py import PETSc
        assert "pc_type" not in PETSc.Options()
        assert kept.solve().method == "gmres with sor (PETSc)" and problem.error() < 1e-7
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=__file__.rpartition("/")[0])
    assert (result.returncode, result.stderr) == (0, "")


# Nonlinear problems


class Conduction:
    """-div((1 + w^2) grad w) = f, whose solution is w = `size` (x + 2 y), in units of `size` and `kappa`."""

    def __init__(self, kappa=1.0, size=1.0):
        mesh = UnitSquareMesh(6, 6)
        V = FunctionSpace(mesh, "Lagrange", 1)
        self.u, v, x = Function(V), TestFunction(V), SpatialCoordinate(mesh)
        self.exact = lambda x: size * (x[0] + 2 * x[1])
        self.u.interpolate(lambda x: size * np.sin(9 * x[0]))
        self.guess = self.u.array.copy()
        w = self.u / Constant(mesh, size)
        self.F = (
            Constant(mesh, kappa) * ((1 + w**2) * inner(grad(w), grad(v)) + 10 * (x[0] + 2 * x[1]) * v) * dx
        )
        self.bcs = [DirichletBC(V, self.exact, "on_boundary")]

    def solve(self, **options):
        return solve(self.F == 0, self.u, bcs=self.bcs, options=options)


def pointwise(equation, start):
    """A function and the residual of equation(u) = 0 at every point."""
    V = FunctionSpace(UnitIntervalMesh(3), "Lagrange", 1)
    u = Function(V).interpolate(start)
    return u, equation(u) * TestFunction(V) * dx


@everywhere
@pytest.mark.parametrize("kappa, size", [(1, 1), (1e-25, 1), (1e12, 1e-18), (1, 1e12)])
def test_newton_finds_every_digit_in_any_units_and_then_rests(kappa, size):
    problem = Conduction(kappa, size)
    assert 3 <= problem.solve().iterations <= 10
    assert error_of(problem.u, problem.exact) < 1e-12
    assert problem.solve().iterations == 0


@everywhere
def test_newton_obeys_its_options():
    assert Conduction().solve(snes_rtol=1e-2).iterations < Conduction().solve().iterations
    problem = Conduction()
    problem.solve(ksp_type="gmres", pc_type="ilu", ksp_rtol=1e-3, snes_linesearch_type="basic")
    assert error_of(problem.u, problem.exact) < 1e-10

    problem = Conduction()
    with pytest.raises(ConvergenceError, match="after 2 steps.*snes_max_it"):
        problem.solve(snes_max_it=2)
    with pytest.raises(BackendError, match="snes_max_its"):
        problem.solve(snes_max_its=20)
    assert (problem.u.array == problem.guess).all()


@petsc_only
@pytest.mark.parametrize(
    "options",
    [
        {"snes_type": "newtontr"},
        {"snes_linesearch_type": "cp"},
        {"snes_mf_operator": True, "ksp_type": "gmres", "pc_type": "lu", "ksp_rtol": 1e-6},
        {"snes_lag_jacobian": 2},
        {"snes_type": "ngmres", "npc_snes_type": "newtonls"},
    ],
)
def test_other_snes_methods(library, options):
    problem = Conduction()
    problem.solve(**options)
    assert error_of(problem.u, problem.exact) < 1e-8


@everywhere
def test_a_linear_residual_takes_one_step_and_one_matrix():
    problem = Diffusion(5)
    solver = NonlinearSolver(action(problem.a, problem.u) - problem.L == 0, problem.u, bcs=problem.bcs)
    report = solver.solve()
    assert (report.iterations, report.assemblies) == (1, 1)
    assert problem.error() < 1e-12
    problem.f.interpolate(1.0)
    report = solver.solve()
    assert (report.iterations, report.assemblies) == (1, 0)

    problem.u.interpolate(0.0)
    with pytest.raises(ConvergenceError, match="singular"):
        solve(action(problem.a, problem.u) - problem.L == 0, problem.u)
    assert not problem.u.array.any()


@everywhere
@pytest.mark.parametrize(
    "equation, start, root",
    [
        (lambda u: atan(u - 1), 12.0, 1.0),  # whole steps diverge
        (lambda u: ln(u), 30.0, 1.0),  # the first whole step gives NaN
        (lambda u: exp(u) - 1, 35.0, 0.0),  # the residual falls by 1e12 long before the root
        (lambda u: (u + 0.1) + 0.2 - 0.3, 0.0, 0.0),  # the residual is nothing but rounding
        (lambda u: sin(u + 1) - sin(1 + 1e-13), 0.0, 1e-13),  # rounding is a thousandth of the root
    ],
)
def test_hard_starts(equation, start, root):
    u, F = pointwise(equation, start)
    solve(F == 0, u)
    assert u.array == pytest.approx(root, abs=1e-14, rel=1e-12)


@everywhere
@pytest.mark.parametrize(
    "equation, start, words",
    [
        (lambda u: u**2 + 1, 0.7, "better guess"),
        (lambda u: (1e20 * u) ** 2 + 1, 0.7e-20, "better guess"),  # small units are not rounding
        (lambda u: ln(u - 1), 0.7, "at the first guess"),
    ],
)
def test_newton_without_a_root_leaves_u_alone(equation, start, words):
    u, F = pointwise(equation, start)
    with pytest.raises(ConvergenceError, match=words):
        solve(F == 0, u)
    assert (u.array == start).all()


@everywhere
@pytest.mark.parametrize("stretch", [0.5, 3, 1 + 1e-9])
def test_a_boundary_may_move_further_than_a_cell_is_wide(stretch):
    mesh = UnitSquareMesh(12, 12)
    V = FunctionSpace(mesh, "Lagrange", 1, shape=(2,))
    u = Function(V)
    F = Identity(2) + grad(u)
    energy = (inner(F, F) / 2 - ln(det(F)) + ln(det(F)) ** 2) * dx
    bcs = [
        DirichletBC(V.sub(0), lambda x: (stretch - 1) * x[0], lambda x: (x[0] == 0) | (x[0] == 1)),
        DirichletBC(V.sub(1), 0.0, lambda x: x[1] == 0),
    ]
    solve(derivative(energy, u) == 0, u, bcs=bcs)
    # The deformation is uniform, and the free side bears no stress.
    along, across = 1 + u.at(np.array([[0.4, 0.7]]))[0] / [0.4, 0.7]
    assert along == pytest.approx(stretch, abs=1e-12)
    assert across**2 - 1 + 2 * np.log(along * across) == pytest.approx(0, abs=1e-12)


@everywhere
def test_a_beam_bends_under_a_load_that_is_tiny_or_defeats_the_line_search():
    mesh = RectangleMesh((0, 0), (10, 1), (30, 3))
    V = FunctionSpace(mesh, "Lagrange", 2, shape=(2,))
    u, load = Function(V), Constant(mesh, 0.0)
    F = Identity(2) + grad(u)
    energy = (inner(F, F) / 2 - ln(det(F)) + ln(det(F)) ** 2 - load * u[1]) * dx
    bcs = [DirichletBC(V, (0.0, 0.0), lambda x: x[0] == 0)]
    # A cantilever's tip sinks by q L^4 / 8 E I, and this material has E = 3 in plane strain.
    for weight in (1e-12, 2e-4):
        load.value = weight
        assert solve(derivative(energy, u) == 0, u, bcs=bcs).iterations < 10
        assert u.at(np.array([[10, 0.5]]))[0, 1] == pytest.approx(5000 * weight, rel=0.01)


@everywhere
def test_newton_with_a_null_space():
    mesh = UnitSquareMesh(5, 5)
    V = FunctionSpace(mesh, "Lagrange", 1)
    u, v, n = Function(V), TestFunction(V), FacetNormal(mesh)
    F = (1 + inner(grad(u), grad(u))) * inner(grad(u), grad(v)) * dx - 10 * n[0] * v * ds
    solve(F == 0, u, nullspace=[Function(V).interpolate(1.0)])
    assert error_of(u, lambda x: 2 * x[0] - 1) < 1e-12
