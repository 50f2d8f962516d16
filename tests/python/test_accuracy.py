"""An answer is accepted by its estimated error in each field, whatever the units."""

import numpy as np
import pytest
from test_solvers import Conduction, Diffusion, error_of, everywhere, library, pointwise  # noqa: F401

from weakform import *

P1 = FiniteElement("Lagrange", triangle, 1)


def units(seed, count, digits=9):
    """Random powers of ten, or ones for the seed None."""
    return (
        [1.0] * count if seed is None else 10 ** np.random.default_rng(seed).uniform(-digits, digits, count)
    )


def assert_same(found, expected, tolerance=1e-8):
    for a, b in zip(found, expected, strict=True):
        assert np.abs(a - b).max() <= tolerance * np.abs(b).max()


def reacting_species(seed, n):
    """A species that a pressure drives and that decays, with both fields and equations in random units."""
    length, *scales = units(seed, 5)
    mesh = RectangleMesh((0, 0), (length, length), (n, n))
    W = FunctionSpace(mesh, P1 * P1)
    w, (q, d) = Function(W), TestFunctions(W)
    L, P, C, first, second = (Constant(mesh, value) for value in (length, *scales))
    p, c = split(w)[0] / P, split(w)[1] / C
    F = first * ((1 + p**2) * L**2 * inner(grad(p), grad(q)) - 5 * q) * dx
    F += second * (L**2 * inner(grad(c) + c * grad(p), grad(d)) + 300 * c**2 * d) * dx
    bcs = [DirichletBC(W.sub(0), P, "on_boundary"), DirichletBC(W.sub(1), C, "on_boundary")]
    w.interpolate((scales[0], scales[1]))
    report = solve(F == 0, w, bcs)
    assert report.error <= 1e-10
    return [w.sub(i).collapse().array / scales[i] for i in range(2)], report.iterations


@everywhere
@pytest.mark.parametrize("seed", range(8))
def test_newton_takes_the_same_steps_in_any_units(seed):
    (found, steps), (expected, expected_steps) = reacting_species(seed, 8), reacting_species(None, 8)
    assert_same(found, expected)
    assert abs(steps - expected_steps) <= 1


def channel(seed, n, **how):
    """Stokes flow, with lengths, both fields and both equations in random units."""
    length, *scales = units(seed, 5, digits=6)
    mesh = BoxMesh((0, 0, 0), (length,) * 3, (n,) * 3)
    W = FunctionSpace(mesh, VectorElement("P", tetrahedron, 2) * FiniteElement("P", tetrahedron, 1))
    (u, p), (v, q), w = TrialFunctions(W), TestFunctions(W), Function(W)
    L, U, P, first, second = (Constant(mesh, value) for value in (length, *scales))
    x = SpatialCoordinate(mesh) / L
    a = (first * (L**2 * inner(grad(u / U), grad(v)) - L * p / P * div(v)) + second * L * q * div(u / U)) * dx
    walls = DirichletBC(W.sub(0), (0, 0, 0), lambda x: x[2] < 0.9 * length)
    report = solve(a == first * (x[0] * v[2] - x[1] * v[0]) * dx, w, walls, **how)
    return [w.sub(i).collapse().array / scales[i] for i in range(2)], report


@pytest.mark.parametrize("seed", range(4))
def test_a_saddle_point_is_iterated_alike_in_any_units(seed):
    (found, report), (expected, plain) = (
        channel(seed, 3, matrix_free=True),
        channel(None, 3, matrix_free=True),
    )
    assert_same(found, channel(None, 3)[0])
    assert_same(channel(seed, 3)[0], expected)
    assert "Schur" in report.method and report.iterations <= 1.2 * plain.iterations


@pytest.mark.parametrize("seed", range(3))
def test_a_small_component_is_converged_to_its_own_size(seed):
    V = FunctionSpace(UnitCubeMesh(15, 15, 15), "P", 1, shape=(3,))
    u, v, uh, sizes = TrialFunction(V), TestFunction(V), Function(V), units(seed, 3)
    exact = Function(V).interpolate(lambda x: np.sin(3 * x[::-1]) * sizes[:, None])
    a = (u[0] * v[0] + 1e-4 * inner(grad(u[0]), grad(v[0]))) * dx
    a += sum(inner(grad(u[i]), grad(v[i])) for i in (1, 2)) * dx
    assert "aggregation" in solve(a == action(a, exact), uh, DirichletBC(V, exact, "on_boundary")).method
    assert_same(uh.array.reshape(-1, 3).T, exact.array.reshape(-1, 3).T, 1e-10)


@pytest.mark.parametrize("how", [{}, {"matrix_free": True}, {"rtol": 1e-9}])
def test_a_field_that_is_zero_is_measured_against_what_drives_it(how):
    mesh = UnitSquareMesh(6, 6)
    W = FunctionSpace(mesh, VectorElement("P", triangle, 2) * P1)
    (u, p), (v, q), w = TrialFunctions(W), TestFunctions(W), Function(W)
    a = (1e-3 * inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
    walls = DirichletBC(W.sub(0), (0, 0), lambda x: (x[0] * (1 - x[0]) * x[1]) == 0)
    assert solve(a == -9810 * v[1] * dx, w, walls, **how).error <= 1e-9
    assert w.sub(1).at([0.3, 0.25]) == pytest.approx(9810 * 0.75, rel=1e-9)
    assert np.abs(w.sub(0).collapse().array).max() < 1e-4


@pytest.mark.parametrize("how", [{"matrix_free": True}, {"options": {"ksp_type": "cg", "pc_type": "jacobi"}}])
def test_rtol_bounds_the_error_and_saves_iterations(how):
    counts = []
    for rtol in 1e-3, 1e-7, 1e-12:
        problem = Diffusion(24)
        report = solve(problem.a == problem.L, problem.u, problem.bcs, rtol=rtol, **how)
        assert problem.error() <= max(3 * report.error, 1e-13) and report.error <= rtol
        counts.append(report.iterations)
    assert counts == sorted(set(counts))


@everywhere
def test_rtol_in_newtons_method():
    loose, tight = Conduction(), Conduction()
    reports = [solve(p.F == 0, p.u, p.bcs, rtol=rtol) for p, rtol in ((loose, 1e-2), (tight, 1e-12))]
    assert reports[0].iterations < reports[1].iterations
    assert error_of(loose.u, loose.exact) <= reports[0].error <= 1e-2
    assert error_of(tight.u, tight.exact) <= 1e-12


@everywhere
def test_an_rtol_that_rounding_forbids_is_refused_and_the_default_gives_way():
    problem = Diffusion(6, shift=1e-7)
    problem.f.interpolate(lambda x: 1e-7 * (1 + x[0]))
    equation = problem.a == problem.L
    with pytest.raises(ConvergenceError, match="rtol = 1e-12 cannot be reached"):
        solve(equation, problem.u, rtol=1e-12)
    assert not problem.u.array.any()
    assert 1e-10 < solve(equation, problem.u).error < 1e-4
    assert error_of(problem.u, 1.5) < 1e-4


@everywhere
def test_the_same_for_strains_that_vanish_beside_the_identity():
    V = FunctionSpace(UnitSquareMesh(5, 5), "P", 1, shape=(2,))
    u, clamp = Function(V), DirichletBC(V, (0, 0), lambda x: x[0] == 0)
    F = Identity(2) + grad(u)
    equation = derivative((inner(F, F) / 2 - ln(det(F)) - 1e-9 * u[1]) * dx, u) == 0
    with pytest.raises(ConvergenceError, match="rtol = 1e-10 cannot be reached"):
        solve(equation, u, clamp, rtol=1e-10)
    assert 1e-10 < solve(equation, u, clamp).error < 1e-4


@pytest.mark.parametrize("rtol", [0, 1, -1e-3, np.nan, "tight"])
def test_an_rtol_that_is_no_accuracy(rtol):
    problem = Diffusion(2)
    with pytest.raises(BackendError, match="rtol.*between 0 and 1"):
        solve(problem.a == problem.L, problem.u, problem.bcs, rtol=rtol)


@pytest.mark.parametrize("contrast", [1e4, 1e8, 1e11])
@pytest.mark.parametrize(
    "how", [{}, {"rtol": 1e-3}, {"options": {"ksp_type": "gmres", "pc_type": "ilu", "ksp_max_it": 300}}]
)
def test_grains_that_float_are_found_or_the_solve_fails(contrast, how):
    n = 22
    mesh = UnitCubeMesh(n, n, n)
    V = FunctionSpace(mesh, "P", 1)
    grain = np.random.default_rng(0).random((n, n, n)) < 0.03
    k = Function(FunctionSpace(mesh, "DG", 0))
    k.interpolate(lambda x: np.where(grain[tuple((x * n).astype(int))], contrast, 1))
    bcs = [DirichletBC(V, 0.0, lambda x: x[0] == 0), DirichletBC(V, 1.0, lambda x: x[0] == 1)]
    a, found, expected = (
        k * inner(grad(TrialFunction(V)), grad(TestFunction(V))) * dx,
        Function(V),
        Function(V),
    )
    try:
        solve(a == 0, found, bcs, **how)
    except ConvergenceError:
        assert "options" in how
        return
    solve(a == 0, expected, bcs, {"pc_type": "lu"})
    assert np.abs(found.array - expected.array).max() < max(how.get("rtol", 1e-9), 1e-14 * contrast)


@everywhere
def test_a_small_rise_on_a_large_offset():
    mesh = UnitSquareMesh(40, 40)
    V = FunctionSpace(mesh, "P", 1)
    T, v, x = Function(V), TestFunction(V), SpatialCoordinate(mesh)
    inside = conditional(And(abs(x[0] - 0.5) < 0.25, abs(x[1] - 0.5) < 0.25), 1, 0)
    F = ((1 + 1e9 * inside) * inner(grad(T), grad(v)) - inside * v) * dx
    rises = []
    for wall in 0.0, 293.15:
        solve(F == 0, T.interpolate(wall), DirichletBC(V, wall, "on_boundary"), rtol=1e-4)
        rises.append(T.at([0.5, 0.5]) - wall)
    assert rises[1] == pytest.approx(rises[0], rel=0.1)


@everywhere
@pytest.mark.parametrize("smallest", [1e-9, 1e-13, 1e-20])
def test_newton_goes_on_until_a_region_of_small_values_has_its_root(smallest):
    V = FunctionSpace(UnitIntervalMesh(8), "DG", 0)
    root = Function(V).interpolate(lambda x: np.where(x[0] < 0.5, 1, smallest))
    u = Function(V).interpolate(lambda x: np.where(x[0] < 0.5, 2, 1e7 * smallest))
    solve((u**2 - root**2) * TestFunction(V) * dx == 0, u)
    assert u.array / root.array == pytest.approx(1, abs=1e-7)


@everywhere
@pytest.mark.parametrize("load", [1 + 1e-7, 1.01, 3])
@pytest.mark.parametrize("size", [1, 1e-15])
def test_no_root_beyond_saturation(load, size):
    V = FunctionSpace(UnitIntervalMesh(8), "P", 1)
    u, v, f, unit = Function(V), TestFunction(V), Constant(V.mesh, load), Constant(V.mesh, size)
    strain = u.dx(0) / unit
    bar = strain / sqrt(1 + strain**2) * v.dx(0) * dx - f * v * ds
    for F, bcs in ((tanh(u / unit) - f) * v * dx, []), (bar, DirichletBC(V, 0.0, lambda x: x[0] == 0)):
        with pytest.raises(ConvergenceError):
            solve(F == 0, u, bcs)


@everywhere
@pytest.mark.parametrize(
    "equation, start, root",
    [
        (lambda u: sqrt(u - 1 + 1e-30) - 1, 1.0, 2.0),  # the first step is below rounding's reach
        (lambda u: (u - 1) ** 2, 3.0, 1.0),  # the steps only halve
        (
            lambda u: u + 10 * min_value(max_value(20 * u, 0), 1) - 5,
            -3.0,
            5 / 201,
        ),  # whole steps go in a circle
    ],
)
def test_steps_that_mislead(equation, start, root):
    u, F = pointwise(equation, start)
    solve(F == 0, u)
    assert u.array == pytest.approx(root, rel=1e-9)


@everywhere
def test_plasticity_takes_no_more_steps_than_whole_ones_do():
    mesh = RectangleMesh((0, 0), (4, 1), (24, 6))
    V = FunctionSpace(mesh, "P", 2, shape=(2,))
    u, v = Function(V), TestFunction(V)
    shear = dev(sym(grad(u)))
    size = sqrt(inner(shear, shear) + 1e-30)
    stress = conditional(size < 1e-3, 1, 0.01 + 0.99e-3 / size) * shear + 2 * div(u) * Identity(2)
    F = (inner(stress, grad(v)) + 6e-5 * v[1]) * dx(degree=2)
    clamp = DirichletBC(V, (0, 0), lambda x: x[0] == 0)
    whole = solve(F == 0, u, clamp, {"snes_linesearch_type": "basic"})
    expected = u.array.copy()
    assert 4 < solve(F == 0, u.assign(0.0), clamp).iterations <= whole.iterations
    assert_same([u.array], [expected])


class Insulated:
    """A pure Neumann problem on a graded mesh."""

    def __init__(self, **how):
        mesh = UnitSquareMesh(12, 12)
        mesh.move(lambda x: x**2)
        V = FunctionSpace(mesh, "P", 2)
        self.u, self.v, self.x = Function(V), TestFunction(V), SpatialCoordinate(mesh)
        self.a = inner(grad(TrialFunction(V)), grad(self.v)) * dx
        self.how = how | {"nullspace": [Function(V).interpolate(1.0)]}

    def solve(self, L, nonlinear=False, **how):
        equation = action(self.a, self.u) - L == 0 if nonlinear else self.a == L
        solve(equation, self.u, **self.how, **how)


@everywhere
@pytest.mark.parametrize("matrix_free", [False, True])
@pytest.mark.parametrize("nonlinear", [False, True])
def test_an_imbalance_is_refused_unless_it_is_to_be_removed(matrix_free, nonlinear):
    p = Insulated(matrix_free=matrix_free)
    L = (0.3 + pi**2 * cos(pi * p.x[0])) * p.v * dx
    with pytest.raises(ConvergenceError, match="out of balance.*balance=True"):
        p.solve(L, nonlinear)
    p.solve(L, nonlinear, balance=True)
    assert errornorm(cos(pi * p.x[0]), p.u) < 1e-3
    assert assemble(p.u * dx) == pytest.approx(0, abs=1e-13)


def test_only_quadrature_excuses_the_imbalance_of_a_written_load():
    p = Insulated()
    p.solve(pi**2 * cos(pi * p.x[0]) * p.v * dx(degree=2))
    assert errornorm(cos(pi * p.x[0]), p.u) < 1e-3
    with pytest.raises(ConvergenceError, match="out of balance by 0.0021%"):
        p.solve(p.v * dx - 0.24999 * p.v * ds)
    with pytest.raises(FormError, match="`nullspace`"):
        solve(p.a == p.v * dx, p.u, balance=True)


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral"])
def test_a_free_body_keeps_its_momentum_and_angular_momentum(cell):
    mesh = UnitSquareMesh(4, 3, cell)
    mesh.move(lambda x: x + 0.2 * x * x[::-1])
    V = FunctionSpace(mesh, "P", 2, shape=(2,))
    u, v, uh, x = TrialFunction(V), TestFunction(V), Function(V), SpatialCoordinate(mesh)
    motions = [Function(V).interpolate(m) for m in ((1, 0), (0, 1), perp(x))]
    solve(inner(sym(grad(u)), grad(v)) * dx == x[1] ** 2 * v[0] * dx, uh, nullspace=motions, balance=True)
    assert norm(uh) > 1e-3
    assert [assemble(dot(uh, m) * dx) for m in motions] == pytest.approx([0, 0, 0], abs=1e-14)


@everywhere
@pytest.mark.parametrize(
    "options",
    [
        {"snes_monitor": True},
        {"snes_monitor": False},
        {"ksp_max_it": 1e4},
        {"ksp_initial_guess_nonzero": True},
    ],
)
def test_options_take_truth_values_and_whole_floats(options, capfd):
    problem = Conduction()
    problem.solve(**options)
    assert error_of(problem.u, problem.exact) < 1e-10
    assert ("SNES Function norm" in capfd.readouterr().out) == (options.get("snes_monitor") is True)
