"""What moves between host and device after set-up, by the emulator's own count."""

from pathlib import Path

import numpy as np
import pytest
from emulator_counters import count

from weakform import *

# A launch takes its constants and the addresses of its coefficients to the device.
SCALARS = 256


def counted(work):
    """The result of `work`, the bytes that it moved up and down, and its number of launches."""
    result, counts = count(work)
    return result, counts.up, counts.down, counts.launches


class Problem:
    """-div((1 + k u^2) grad u) = f, whose solution is `exact`."""

    def __init__(self, n=8):
        mesh = UnitSquareMesh(n, n)
        self.V = V = FunctionSpace(mesh, "Lagrange", 2)
        self.exact = exact = Function(V).interpolate(lambda x: 1 + x[0] * x[1])
        self.u, self.k = u, k = Function(V), Constant(mesh, 0.1)
        self.F = inner((1 + k * u**2) * grad(u) - (1 + exact**2) * grad(exact), grad(TestFunction(V))) * dx
        self.J = derivative(self.F, u)
        self.bcs = [DirichletBC(V, exact, "on_boundary")]
        self.vector_bytes = 8 * V.dim

    def newton_again(self, **arguments):
        """Counts a second solve, for a larger k."""
        solver = NonlinearSolver(self.F == 0, self.u, self.bcs, backend="cuda", **arguments)
        solver.solve()
        self.k.value = 1
        result = counted(solver.solve)
        assert self.u.array == pytest.approx(self.exact.array, abs=1e-11)
        assert result[0].iterations > 2
        return result


def test_reassembly_moves_only_scalars():
    p = Problem()
    energy = p.k * p.exact**2 * dx
    A, b = assemble(p.J, p.bcs, backend="cuda"), assemble(p.F, backend="cuda")
    assemble(energy, backend="cuda")
    p.k.value = 1
    for work, result_bytes in [
        (lambda: assemble(p.J, p.bcs, out=A, backend="cuda"), 0),
        (lambda: assemble(p.F, out=b, backend="cuda"), 0),
        (lambda: assemble(energy, backend="cuda"), 8),
    ]:
        _, up, down, launches = counted(work)
        assert up <= SCALARS and down == result_bytes and launches > 0
    assert abs(A.to_scipy() - assemble(p.J, p.bcs).to_scipy()).max() < 1e-12
    assert b.array == pytest.approx(assemble(p.F).array, abs=1e-12)


@pytest.mark.parametrize("constrained", [False, True])
def test_a_product_moves_only_what_the_caller_reads(constrained):
    p = Problem()
    bcs = p.bcs if constrained else []
    A, matrix = operator(p.J, bcs, backend="cuda"), assemble(p.J, bcs).to_scipy()
    once = A.apply(p.exact)
    twice, up, down, _ = counted(lambda: A.apply(once))
    assert up <= SCALARS and down == 0
    values, _, down, _ = counted(lambda: twice.array)
    assert down == p.vector_bytes
    assert values == pytest.approx(matrix @ (matrix @ p.exact.array), abs=1e-11)

    x = np.arange(p.V.dim, dtype=float)
    values, up, down, _ = counted(lambda: A @ x)
    assert up <= p.vector_bytes + SCALARS and down == p.vector_bytes
    assert values == pytest.approx(matrix @ x, abs=1e-10)
    assert A.diagonal() == pytest.approx(matrix.diagonal())


def test_a_newton_solve_that_stays_on_the_device_moves_only_scalars(monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", "eigen")
    # The tolerances are so loose that one stray vector would outweigh all the scalars.
    p = Problem(24)
    options = {"pc_type": "jacobi", "ksp_rtol": 0.9, "snes_rtol": 0.5}
    solver = NonlinearSolver(p.F == 0, p.u, p.bcs, options, backend="cuda", matrix_free=True)
    solver.solve()
    p.k.value = 1
    report, up, down, _ = counted(solver.solve)
    assert report.iterations > 0 and report.assemblies > 0
    assert set(report.stages.values()) == {"device"}
    assert up + down < p.vector_bytes / 2


@pytest.mark.parametrize("library", ["", "eigen"], ids=["default", "eigen"])
def test_a_solver_on_the_host_gets_the_matrix_once_for_each_step(library, monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", library)
    p = Problem()
    matrix_bytes = 8 * assemble(p.J).nnz
    report, up, down, _ = p.newton_again()
    assert report.stages == {"assembly": "device", "residuals": "device", "linear solver": "host"}
    # Each step brings down its residual, and for Eigen the sizes of its rows.
    vectors = (report.iterations + 1) * p.vector_bytes
    assert 0 < down - report.assemblies * matrix_bytes <= 2 * vectors
    assert up <= 4 * vectors


@pytest.mark.parametrize("library", ["", "eigen"], ids=["default", "eigen"])
def test_multigrid_on_the_device(library, monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", library)
    report = Problem(3).newton_again(matrix_free=True)[0]
    assert report.stages["coarse solver"] == "host"


def test_a_null_space_on_the_device():
    p = Problem()
    v, level, expected = TestFunction(p.V), Function(p.V).interpolate(1.0), Function(p.V)
    a = inner(grad(TrialFunction(p.V)), grad(v)) * dx
    solve(a == action(a, p.exact), expected, nullspace=[level], backend="cuda")
    assert expected.array == pytest.approx(p.exact.array - 1.25, abs=1e-11)


@pytest.mark.parametrize("library", ["", "eigen"], ids=["default", "eigen"])
@pytest.mark.parametrize("method", ["cg", "gmres"])
def test_jacobi_keeps_an_assembled_matrix_on_the_device(library, method, monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", library)
    p = Problem(3)
    # The Jacobian is not symmetric, so conjugate gradients get the part of it that is.
    J = (
        inner((1 + p.u**2) * grad(TrialFunction(p.V)), grad(TestFunction(p.V))) * dx
        if method == "cg"
        else None
    )
    report = p.newton_again(J=J, options={"ksp_type": method, "pc_type": "jacobi"})[0]
    assert set(report.stages.values()) == {"device"}


def test_an_option_that_only_the_library_knows_takes_the_solve_to_it(monkeypatch):
    monkeypatch.setenv("WEAKFORM_SOLVER", "eigen")
    report = Problem(3).newton_again(
        options={"ksp_type": "gmres", "pc_type": "jacobi", "snes_type": "newtonls"}
    )[0]
    assert report.stages["linear solver"] == "host"


def test_a_heartbeat_stays_on_the_device(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples")
    from monodomain import Tissue, stimulus, ventricle

    mesh, fibre = ventricle(36)
    heart, on_host = (Tissue(mesh, fibre, stimulus, 0.5, backend) for backend in ("cuda", "openmp"))
    heart.advance(0.5)
    _, up, down, _ = counted(lambda: heart.advance(1.5))
    # Three steps together move less than a tenth of one function's values.
    assert up + down < 0.1 * 8 * heart.u.function_space.dim
    on_host.advance(2)
    assert heart.u.array.max() > 0.5
    assert heart.u.array == pytest.approx(on_host.u.array, abs=1e-4)
