"""Eigenproblems, against exact spectra and against LAPACK on the same matrices, with SLEPc and with SciPy."""

import numpy as np
import pytest
import scipy.linalg
from pytest import approx

from weakform import *


@pytest.fixture(autouse=True, params=["default", "eigen"])
def library(request, monkeypatch):
    if request.param == "eigen":
        monkeypatch.setenv("WEAKFORM_SOLVER", "eigen")


def arguments(mesh, *element):
    V = FunctionSpace(mesh, *element)
    return V, TrialFunction(V), TestFunction(V)


def laplace(mesh, degree=2, stiffness=1.0, density=1.0):
    V, u, v = arguments(mesh, "P", degree)
    a = Constant(mesh, stiffness) * inner(grad(u), grad(v)) * dx
    return a, Constant(mesh, density) * u * v * dx, [DirichletBC(V, 1.0, "on_boundary")]


def nearest_by_lapack(a, m, bcs, n, target=0.0):
    A, M = (assemble(form).to_scipy().toarray() for form in (a, m))
    free = np.setdiff1d(np.arange(len(A)), [dof for bc in bcs for dof in bc.dofs])
    values = scipy.linalg.eigvals(A[np.ix_(free, free)], M[np.ix_(free, free)])
    return np.sort_complex(values[np.argsort(abs(values - target))[:n]].round(9))


def assert_pairs(modes, a, m, bcs=(), orthogonal=True):
    A, M = (assemble(form).to_scipy() for form in (a, m))
    X = np.transpose([f.array for f in modes.functions])
    residuals = A @ X - M @ X * modes.values
    for bc in bcs:
        assert not X[bc.dofs].any()
        residuals[bc.dofs] = 0
    assert abs(residuals).max() < 1e-8 * abs(A).max() * abs(X).max()
    gram = abs(X.conj().T @ M @ X)
    assert (gram if orthogonal else np.diag(np.diag(gram))) == approx(np.eye(len(gram)), abs=1e-8)


def test_every_copy_of_a_multiple_eigenvalue():
    cells = 7
    a, m, bcs = laplace(UnitCubeMesh(cells, cells, cells, "hexahedron"), 1)
    cosines = np.cos(np.arange(1, cells) * np.pi / cells)
    line = 6 * cells**2 * (1 - cosines) / (2 + cosines)
    exact = np.sort(sum(np.meshgrid(line, line, line)).ravel())
    for n in 17, 13:  # the last is sixfold, whole and then cut
        modes = eigensolve(a, m, bcs, n)
        assert modes.values == approx(exact[:n], rel=1e-11)
        assert_pairs(modes, a, m, bcs)
    assert modes.functions[0].array.min() >= 0
    assert eigensolve(a, m, bcs, 7, target=exact[11]).values == approx(exact[10:17], rel=1e-11)
    assert eigensolve(a, m, bcs, len(exact)).values == approx(exact, rel=1e-11)


def test_modes_depend_on_neither_the_ordering_nor_the_target():
    grid, found = UnitCubeMesh(7, 7, 7, "hexahedron"), []
    for ordering, n, target in ("hilbert", 3, 0.0), ("rcm", 6, 31.0):
        modes = eigensolve(*laplace(Mesh(grid.points, grid.cells, "hexahedron", ordering), 1), n, target)
        found.append(np.array([f.at([[0.2, 0.3, 0.6], [0.7, 0.4, 0.1]]) for f in modes.functions[:3]]))
    assert found[0] == approx(found[1], abs=1e-7)


@pytest.mark.parametrize(("stiffness", "density", "length"), [(1e11, 1e-9, 1e-6), (1e-30, 1e20, 1e5)])
@pytest.mark.parametrize("clamped", [False, True])
def test_any_units(stiffness, density, length, clamped):
    a, m, bcs = laplace(IntervalMesh(0, length, 200), 2, stiffness, density)
    modes = eigensolve(a, m, bcs * clamped, n=4)
    unit = stiffness / density * (np.pi / length) ** 2
    assert modes.values / unit == approx((np.arange(4) + clamped) ** 2, rel=1e-6, abs=1e-9)
    assert_pairs(modes, a, m, bcs * clamped)


@pytest.mark.parametrize(("length", "rollers"), [(2, False), (2, True), (300, False)])
def test_rigid_modes(length, rollers):
    mesh = RectangleMesh((0, 0), (length, 1), (20, 2))
    V, u, v = arguments(mesh, "P", 2, (2,))
    a, m = inner(sym(grad(u)), grad(v)) * dx, inner(u, v) * dx
    bcs = [DirichletBC(V.sub(0), 0.0, lambda x: x[0] < 1e-9)] * rollers
    rigid, modes = 1 if rollers else 3, eigensolve(a, m, bcs)
    assert abs(modes.values[:rigid]).max() < 1e-4 * modes.values[rigid]
    if length > 100:  # Euler and Bernoulli
        assert modes.values[3] == approx(4.730041**4 / 12 / length**4, rel=1e-2)
    else:
        assert modes.values == approx(nearest_by_lapack(a, m, bcs, 6).real, abs=1e-8)
    assert_pairs(modes, a, m, bcs)


def test_maxwells_kernel():
    V, u, v = arguments(RectangleMesh((0, 0), (pi, pi), (12, 12)), "N1curl", 2)
    a, m, bcs = curl(u) * curl(v) * dx, inner(u, v) * dx, [DirichletBC(V, (0.0, 0.0), "on_boundary")]
    for target, expected in (0.0, [0, 0, 0, 0]), (0.9, [0, 0, 1, 1]), (2.4, [1, 1, 2, 4]):
        modes = eigensolve(a, m, bcs, n=4, target=target)
        assert modes.values == approx(expected, rel=1e-3, abs=1e-9)
        assert_pairs(modes, a, m, bcs)


def stokes(cells, viscosity=1.0):
    mesh = UnitSquareMesh(cells, cells)
    W = FunctionSpace(mesh, VectorElement("P", triangle, 2) * FiniteElement("P", triangle, 1))
    (u, p), (v, q) = TrialFunctions(W), TestFunctions(W)
    a = (Constant(mesh, viscosity) * inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
    return a, inner(u, v) * dx, [DirichletBC(W.sub(0), (0.0, 0.0), "on_boundary")]


@pytest.mark.parametrize("viscosity", [1.0, 1e12])
def test_an_enclosed_flow_has_no_modes_from_its_pressure(viscosity):
    modes = eigensolve(*stokes(12, viscosity), n=3)
    assert modes.values / viscosity == approx([52.3447, 92.1244, 92.1244], rel=3e-3)
    pressure = modes.functions[0].sub(1)
    assert abs(assemble(pressure * dx)) < 1e-9 * norm(pressure)


@pytest.mark.parametrize("cells", [2, 5])
def test_more_modes_than_there_are(cells):
    count = 2 * (2 * cells - 1) ** 2 - (cells + 1) ** 2 + 1  # the velocities that have no divergence
    a, m, bcs = stokes(cells)
    assert_pairs(eigensolve(a, m, bcs, n=count), a, m, bcs)
    with pytest.raises(FormError, match=f"has only {count}\\b"):
        eigensolve(a, m, bcs, n=count + 1)
    with pytest.raises(FormError, match="has at most 9\\b"):
        eigensolve(*laplace(UnitIntervalMesh(5)), n=10)


def test_an_indefinite_mass_and_one_on_the_boundary():
    mesh = UnitIntervalMesh(100)
    a, _, bcs = laplace(mesh)
    V, u, v = arguments(mesh, "P", 2)
    m = (SpatialCoordinate(mesh)[0] - 0.5) * u * v * dx
    modes = eigensolve(a, m, bcs, n=5)
    lowest = nearest_by_lapack(a, m, bcs, 6).real
    assert modes.values == approx(lowest[1:], rel=1e-8)  # of two opposites, the positive one
    assert_pairs(modes, a, m, bcs)
    assert eigensolve(a, u * v * ds, n=2).values == approx([0, 2], abs=1e-9)


def test_convection_has_real_eigenvalues():
    mesh = UnitIntervalMesh(200)
    a, m, bcs = laplace(mesh)
    V, u, v = arguments(mesh, "P", 2)
    a += 10 * u.dx(0) * v * dx
    modes = eigensolve(a, m, bcs, n=4)
    assert modes.values.dtype == float
    assert modes.values == approx(25 + (np.pi * np.arange(1, 5)) ** 2, rel=1e-6)
    assert_pairs(modes, a, m, bcs, orthogonal=False)


def test_options_choose_the_linear_solver():
    a, m, bcs = laplace(UnitIntervalMesh(60))
    modes = eigensolve(a, m, bcs, 2, options={"st_ksp_type": "cg", "pc_type": "jacobi", "eps_ncv": 12})
    assert modes.method.startswith("cg with jacobi")
    assert modes.values == approx([np.pi**2, 4 * np.pi**2], rel=1e-6)
    with pytest.raises(ConvergenceError):
        eigensolve(a, m, bcs, 2, options={"ksp_type": "preonly", "pc_type": "jacobi"})


def test_what_is_refused():
    mesh = UnitIntervalMesh(60)
    a, m, bcs = laplace(mesh)
    V, u, v = arguments(mesh, "P", 2)
    for error, words, arguments_ in [
        (FormError, "only a test function", (a, v * dx)),
        (FormError, "one space", (a, laplace(UnitIntervalMesh(3))[1])),
        (FormError, "at least one", (a, m, bcs, 0)),
        (FormError, "an integer", (a, m, bcs, 2.5)),
        (FormError, "finite", (a, m, bcs, 2, np.nan)),
        (FormError, "a number", (a, m, bcs, 2, "lowest")),
        (FormError, "at most 0", laplace(mesh, density=0.0)),
        (ConvergenceError, "NaN", laplace(mesh, stiffness=np.inf)),
        (BackendError, "eps_nev", (a, m, bcs, 2, 0, {"eps_nev": 3})),
        (BackendError, "eps_toll", (a, m, bcs, 2, 0, {"eps_toll": 1e-3})),
        (BackendError, "pc_typo", (a, m, bcs, 2, 0, {"pc_typo": "lu"})),
    ]:
        with pytest.raises(error, match=words):
            eigensolve(*arguments_)


def test_a_flow_that_slips_along_its_walls():
    a, m, bcs = stokes(8)
    modes = eigensolve(a, m, [SlipBC(bcs[0].function_space, "on_boundary")], n=3)
    assert modes.values / np.pi**2 == approx([2, 5, 5], rel=1e-2)
    assert abs(assemble(modes.functions[0].sub(1) * dx)) < 1e-12


def test_a_slipping_wall():
    mesh = UnitSquareMesh(8, 8)
    mesh.move(lambda x: (0.8 * x[0] - 0.6 * x[1], 0.6 * x[0] + 0.8 * x[1]))
    V, u, v = arguments(mesh, "P", 2, (2,))
    modes = eigensolve(inner(grad(u), grad(v)) * dx, inner(u, v) * dx, [SlipBC(V, "on_boundary")])
    assert modes.values / np.pi**2 == approx([1, 1, 2, 2, 4, 4], rel=1e-3)


@pytest.mark.parametrize("unit", [1.0, 1e8])
def test_a_damped_string_has_conjugate_pairs(unit):
    mesh = UnitIntervalMesh(100)
    W = FunctionSpace(mesh, FiniteElement("P", interval, 2) * FiniteElement("P", interval, 2))
    (u, w), (v, z), c = TrialFunctions(W), TestFunctions(W), Constant(mesh, unit)
    a, m = (w * v - c**2 * u.dx(0) * z.dx(0) - 2 * c * w * z) * dx, (u * v + w * z) * dx
    bcs = [DirichletBC(W, (0.0, 0.0), "on_boundary")]
    exact = -1 + 1j * np.sqrt((np.pi * np.arange(1, 12)) ** 2 - 1)

    modes = eigensolve(a, m, bcs, n=3)
    assert modes.values / unit == approx([exact[0].conjugate(), exact[0], exact[1]], rel=1e-6)
    for value, mode in zip(modes.values, modes.functions, strict=True):
        displacement, velocity = mode.at(0.3)
        assert velocity == approx(value * displacement, rel=1e-8)
    high = eigensolve(a, m, bcs, n=2, target=30j * unit)
    assert high.values / unit == approx(exact[8:10], rel=1e-4)
    assert high.solves < 150


@pytest.mark.parametrize("k", [(0.0, 0.0), (0.7, -0.2), (np.pi, np.pi)])
def test_bloch_waves_in_an_empty_lattice(k):
    cell = UnitSquareMesh(8, 8, "quadrilateral").periodic((1, 0), (0, 1))
    V = FunctionSpace(cell, "P", 3, dtype=complex)
    u, v, wave = TrialFunction(V), TestFunction(V), Constant(cell, k)
    a, m = inner(grad(u) + 1j * wave * u, grad(v) + 1j * wave * v) * dx, inner(u, v) * dx
    steps = 2 * np.pi * np.arange(-3, 4)
    exact = np.sort(np.add.outer((k[0] + steps) ** 2, (k[1] + steps) ** 2).ravel())
    modes = eigensolve(a, m, n=6)
    assert modes.values.dtype == float
    assert modes.values == approx(exact[:6], rel=1e-4, abs=1e-9)
    assert_pairs(modes, a, m)


def test_the_band_gap_of_a_laminate():
    cell, k = UnitIntervalMesh(60).periodic((1,)), 2.0
    V = FunctionSpace(cell, "P", 3, dtype=complex)
    u, v = TrialFunction(V), TestFunction(V)
    density = conditional(lt(SpatialCoordinate(cell)[0], 0.5), 1, 9)
    # This is Hermitian only after integration by parts.
    a = (inner(grad(u), grad(v)) + inner(k**2 * u - 2j * k * u.dx(0), v)) * dx
    values = eigensolve(a, density * inner(u, v) * dx, n=4).values
    assert values.dtype == float and (np.diff(values) > 1).all()
    slow, fast = 1.5 * np.sqrt(values), 0.5 * np.sqrt(values)  # Rytov's dispersion relation
    assert np.cos(slow) * np.cos(fast) - 5 / 3 * np.sin(slow) * np.sin(fast) == approx(np.cos(k), abs=1e-7)


def test_the_resonances_of_a_slab_behind_an_absorbing_layer():
    mesh = IntervalMesh(0, 3, 150)
    V = FunctionSpace(mesh, "P", 3, dtype=complex)
    u, v, x = TrialFunction(V), TestFunction(V), SpatialCoordinate(mesh)[0]
    stretch, index = 1 + 4j * conditional(gt(x, 2), 1, 0), conditional(lt(x, 1), 3, 1)
    a, m = inner(grad(u) / stretch, grad(v)) * dx, index**2 * stretch * inner(u, v) * dx
    bcs = [DirichletBC(V, 0.0, "on_boundary")]
    exact = ((np.pi * (np.array([4, 5]) + 0.5) - 0.5j * np.log(2)) / 3) ** 2
    modes = eigensolve(a, m, bcs, n=2, target=28 - 1j)
    assert modes.values == approx(exact, rel=1e-5)
    assert_pairs(modes, a, m, bcs, orthogonal=False)


def test_a_complex_target_for_a_real_problem_that_slips():
    mesh = UnitSquareMesh(6, 6)
    mesh.move(lambda x: (0.8 * x[0] - 0.6 * x[1], 0.6 * x[0] + 0.8 * x[1]))
    V, u, v = arguments(mesh, "P", 2, (2,))
    problem = (
        (inner(grad(u), grad(v)) + 30 * dot(perp(u), v)) * dx,
        inner(u, v) * dx,
        [SlipBC(V, "on_boundary")],
    )
    many = eigensolve(*problem, n=16).values
    value = many[many.imag.argmax()]
    assert value.imag > 1
    assert eigensolve(*problem, n=1, target=value + 0.1j).values == approx([value], rel=1e-9)


def test_a_real_element_and_a_submesh():
    mesh = UnitIntervalMesh(80)
    W = FunctionSpace(mesh, FiniteElement("P", interval, 2) * FiniteElement("Real", interval, 0))
    (u, c), (v, d) = TrialFunctions(W), TestFunctions(W)
    modes = eigensolve((u.dx(0) * v.dx(0) + c * v + u * d) * dx, u * v * dx, n=2)  # with a mean of zero
    assert modes.values / np.pi**2 == approx([1, 4], rel=1e-6)

    mesh.mark_cells("half", lambda x: x[0] < 0.501)
    half = mesh.submesh(cells="half")
    W = MixedFunctionSpace(FunctionSpace(mesh, "P", 2), FunctionSpace(half, "P", 2))
    (u, p), (v, q), on_half = TrialFunctions(W), TestFunctions(W), dx(domain=half)
    a = u.dx(0) * v.dx(0) * dx(domain=mesh) + p.dx(0) * q.dx(0) * on_half
    problem = a, u * v * dx(domain=mesh) + p * q * on_half
    for target in 0, 1j:
        assert eigensolve(*problem, n=5, target=target).values / np.pi**2 == approx([0, 0, 1, 4, 4], abs=1e-5)
