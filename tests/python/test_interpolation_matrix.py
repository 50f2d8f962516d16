"""An interpolation matrix does what interpolation does, on every dof."""

import numpy as np
import pytest

from weakform import *


def bent(cell):
    mesh = (
        UnitSquareMesh(3, 2, cell) if cell in ("triangle", "quadrilateral") else UnitCubeMesh(2, 2, 1, cell)
    )
    mesh.move(lambda x: x + 0.1 * np.sin(2 * np.roll(x, 1, axis=0) + x))
    return mesh


def at_random(V):
    f = Function(V)
    numbers = f.array.view(float)
    numbers[:] = np.random.default_rng(V.dim).normal(size=len(numbers))
    return f


def assert_interpolates(expression, U, V):
    f, matrix = at_random(U), interpolation_matrix(expression(TrialFunction(U)), V)
    expected = Function(V).interpolate(expression(f)).array
    assert matrix.shape == (V.dim, U.dim)
    assert matrix @ f == pytest.approx(expected, abs=1e-12 * abs(expected).max())
    assert matrix.to_scipy() @ f.array == pytest.approx(matrix @ f)


@pytest.mark.parametrize(("cell", "degree"), [("tetrahedron", 1), ("hexahedron", 2)])
def test_the_curl_of_a_gradient_vanishes(cell, degree):
    mesh = bent(cell)
    nodes, edges, faces = (FunctionSpace(mesh, family, degree) for family in ("P", "N1curl", "RT"))
    G = interpolation_matrix(grad(TrialFunction(nodes)), edges).to_scipy()
    C = interpolation_matrix(curl(TrialFunction(edges)), faces).to_scipy()
    assert abs(C @ G).max() < 1e-12 * abs(C).max() * abs(G).max()
    assert_interpolates(curl, edges, faces)
    if degree == 1:  # hypre's AMS wants just the two ends of each edge
        assert np.sort(G.data.reshape(edges.dim, 2)) == pytest.approx(np.tile([-1, 1], (edges.dim, 1)))


def test_a_value_that_jumps_comes_from_the_same_cell():
    mesh = bent("triangle")
    kappa, c = at_random(FunctionSpace(mesh, "DG", 0)), Constant(mesh, 3.0)
    U, V = FunctionSpace(mesh, "P", 2, (2,)), FunctionSpace(mesh, "P", 3, (2, 2))
    assert_interpolates(lambda u: c * kappa * sym(grad(u)), U, V)


def test_mixed_spaces_in_units_far_apart():
    mesh = bent("quadrilateral")
    W = FunctionSpace(mesh, FiniteElement("RT", mesh.cell, 2) * FiniteElement("DG", mesh.cell, 1))
    V = FunctionSpace(mesh, FiniteElement("P", mesh.cell, 1) * FiniteElement("N1curl", mesh.cell, 2))

    def both(w):
        flux, p = split(w)
        return as_vector([1e20 * div(flux) + p, flux[1], p])

    matrix, w = interpolation_matrix(both(TrialFunction(W)), V), Function(W)
    w.sub(1).interpolate(lambda x: x[0] + 2)
    assert matrix @ w == pytest.approx(Function(V).interpolate(both(w)).array, abs=1e-12)
    assert_interpolates(both, W, V)


def test_an_expression_that_vanishes_and_what_is_refused():
    mesh = UnitSquareMesh(2, 2)
    V = FunctionSpace(mesh, "P", 1)
    u, v = TrialFunction(V), TestFunction(V)
    zero = interpolation_matrix(u.dx(0).dx(1), V)
    assert zero.nnz == 0 and not (zero @ at_random(V)).any()
    for e, words in [
        (u * u, "linear"),
        (u + 1, "linear"),
        (v, "has a test function"),
        (Function(V), "no trial function"),
        (grad(u), "shape"),
        (u("+"), "only one side"),
        (TrialFunction(FunctionSpace(UnitSquareMesh(1, 1), "P", 1)), "mesh"),
    ]:
        with pytest.raises(FormError, match=words):
            interpolation_matrix(e, V)
    with pytest.raises(FormError, match="no room"):
        assemble(u * v * dx, out=zero)


def test_a_periodic_mesh_whose_cells_meet_themselves():
    mesh = UnitSquareMesh(1, 3, "quadrilateral").periodic((1, 0))
    assert_interpolates(grad, FunctionSpace(mesh, "P", 2), FunctionSpace(mesh, "DG", 1, (2,)))


def test_a_strain_at_quadrature_points():
    mesh = bent("triangle")
    U, Q = FunctionSpace(mesh, "P", 2, (2,)), FunctionSpace(mesh, "Quadrature", 2, (2, 2))
    assert_interpolates(lambda u: sym(grad(u)), U, Q)


def test_complex_spaces():
    mesh = bent("triangle")
    U, V = FunctionSpace(mesh, "P", 2, dtype=complex), FunctionSpace(mesh, "N1curl", 2, dtype=complex)
    assert_interpolates(lambda u: grad(u) + as_vector([2j, 1]) * u, U, V)
    with pytest.raises(FormError, match="linear"):
        interpolation_matrix(conj(TrialFunction(U)), U)
    with pytest.raises(FormError, match="real or complex"):
        interpolation_matrix(TrialFunction(FunctionSpace(mesh, "P", 1)), U)


def test_restriction_to_a_submesh():
    mesh = UnitSquareMesh(4, 2)
    mesh.mark_cells("half", lambda x: x[0] > 0.4)
    whole, half = FunctionSpace(mesh, "P", 2), FunctionSpace(mesh.submesh(cells="half"), "P", 1)
    assert_interpolates(lambda u: 2 * u, whole, half)
    assert_interpolates(lambda w: w[0] - w[1], MixedFunctionSpace(whole, half), half)
    assert_interpolates(lambda w: w[1], MixedFunctionSpace(whole, half), half)
    with pytest.raises(FormError, match="does not cover"):
        interpolation_matrix(TrialFunction(half), whole)
