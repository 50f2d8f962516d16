"""Eigenproblems and interpolation matrices give a job what they give one process."""

import numpy as np
import pytest
from distributed import agree, left, probes, ripple, shuffled

from weakform import *


def sampled(modes, mesh):
    return [modes.values / abs(modes.values).max(), *(f.at(probes(mesh)) for f in modes.functions)]


def laplace(mesh, shape=()):
    V = FunctionSpace(mesh, "P", 2, shape)
    u, v = TrialFunction(V), TestFunction(V)
    return inner(grad(u), grad(v)) * dx, inner(u, v) * dx, [DirichletBC(V, 0.0, "on_boundary")]


@pytest.fixture(autouse=True)
def slepc():
    try:
        eigensolve(*laplace(UnitSquareMesh(2, 2, "quadrilateral")), n=1)
    except BackendError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(("cells", "n"), [(1, 1), (3, 2), (8, 2), (8, 6)])
def test_multiple_eigenvalues_have_the_same_modes(cells, n):
    def compute():
        mesh = shuffled("quadrilateral", cells) if cells > 1 else UnitSquareMesh(1, 3, "quadrilateral")
        return sampled(eigensolve(*laplace(mesh), n=n), mesh)

    agree(compute, 1e-7)


def test_rigid_modes():
    def compute():
        mesh = shuffled("triangle", 5)
        V = FunctionSpace(mesh, "P", 2, (2,))
        u, v = TrialFunction(V), TestFunction(V)
        return sampled(eigensolve(inner(sym(grad(u)), grad(v)) * dx, inner(u, v) * dx, n=5), mesh)

    agree(compute, 1e-7)


def test_an_enclosed_flow_and_too_many_modes():
    def compute():
        mesh = shuffled("triangle", 5)
        W = FunctionSpace(mesh, VectorElement("P", triangle, 2) * FiniteElement("P", triangle, 1))
        (u, p), (v, q) = TrialFunctions(W), TestFunctions(W)
        a = (inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx
        problem = a, inner(u, v) * dx, [DirichletBC(W.sub(0), (0.0, 0.0), "on_boundary")]
        with pytest.raises(FormError, match="has only 127"):
            eigensolve(*problem, n=128)
        return sampled(eigensolve(*problem, n=3), mesh)

    agree(compute, 1e-7)


def test_a_mass_that_some_ranks_have_no_part_of():
    def compute():
        mesh = RectangleMesh((0, 0), (8, 1), (9, 40), "quadrilateral")
        mesh.mark_facets("end", left)
        V = FunctionSpace(mesh, "P", 2)
        u, v = TrialFunction(V), TestFunction(V)
        return sampled(eigensolve(inner(grad(u), grad(v)) * dx, u * v * ds("end"), n=3), mesh)

    agree(compute, 1e-7)


def test_interpolation_matrices():
    def compute():
        mesh = shuffled("quadrilateral", 5)
        U, V = FunctionSpace(mesh, "N1curl", 2), FunctionSpace(mesh, "P", 2, (2,))
        kappa = Function(FunctionSpace(mesh, "DG", 0)).interpolate(ripple)
        f, g = Function(U).interpolate(lambda x: (ripple(x), x[0] ** 3)), Function(V)
        g.array = interpolation_matrix(kappa * TrialFunction(U), V) @ f
        np.testing.assert_allclose(g.array, Function(V).interpolate(kappa * f).array, atol=1e-12)
        return [g.at(probes(mesh))]

    agree(compute)


def test_bloch_waves():
    def compute():
        mesh = shuffled("quadrilateral", 6).periodic((1, 0), (0, 1))
        V = FunctionSpace(mesh, "P", 2, dtype=complex)
        u, v, k = TrialFunction(V), TestFunction(V), Constant(mesh, (1.0, 0.0))
        a = inner(grad(u) + 1j * k * u, grad(v) + 1j * k * v) * dx
        return sampled(eigensolve(a, inner(u, v) * dx, n=4), mesh)

    agree(compute, 1e-7)


def test_a_real_element_and_a_complex_target():
    def compute():
        mesh = shuffled("triangle", 5)
        W = FunctionSpace(mesh, FiniteElement("P", triangle, 2) * FiniteElement("Real", triangle, 0))
        (u, c), (v, d) = TrialFunctions(W), TestFunctions(W)
        a = (inner(grad(u), grad(v)) + 20 * (c * v - u * d)) * dx
        modes = eigensolve(a, (u * v + c * d) * dx, n=2, target=15j)
        assert modes.values[0] == pytest.approx(20j)
        return sampled(modes, mesh)

    agree(compute, 1e-7)
