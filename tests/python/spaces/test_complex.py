"""Complex values, against NumPy and against the same forms written in real and imaginary parts."""

import numpy as np
import pytest
from anywhere import *
from pytest import approx

import weakform

Z, W = 0.7 - 0.4j, -1.3 + 0.8j
FUNCTIONS = {
    "sqrt": np.sqrt, "exp": np.exp, "ln": np.log, "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "conj": np.conj, "real": np.real, "imag": np.imag,
}  # fmt: skip


@pytest.mark.parametrize("name", some_of(FUNCTIONS, "sqrt", "ln", "tanh", "asin", "conj"))
def test_functions_and_their_derivatives(name):
    mesh = UnitIntervalMesh(3)
    V, ours, numpys = FunctionSpace(mesh, "P", 1, dtype=complex), getattr(weakform, name), FUNCTIONS[name]
    f, direction = Function(V), Function(V).interpolate(W)
    M = ours(f) * dx
    slope = derivative(M, f, direction)
    for z in Z, -Z, W, -W, 0.3, 0.2j:
        f.interpolate(z)
        assert assemble(M) == approx(numpys(complex(z)), abs=1e-14)
        assert complex(ours(z)) == approx(numpys(complex(z)), abs=1e-14)
        assert assemble(slope) == approx((numpys(z + 1e-6 * W) - numpys(z - 1e-6 * W)) / 2e-6, rel=1e-7)


def test_arithmetic_of_constants():
    mesh = UnitIntervalMesh(3)
    z, A = Constant(mesh, 0.0, dtype=complex), Constant(mesh, [[Z, 2], [1j, W]])
    z.value = Z
    e = z**W + 2**z + z**-3 + abs(z) / (z + W) + det(A) + inv(A)[0, 1] + inner(A[0], A[1]) + dot(A[0], A[1])
    a = A.value
    expected = Z**W + 2**Z + Z**-3 + abs(Z) / (Z + W) + np.linalg.det(a) + np.linalg.inv(a)[0, 1]
    assert assemble(e * dx) == approx(expected + np.vdot(a[1], a[0]) + a[0] @ a[1])
    assert isinstance(assemble(abs(z) * dx), float)


@pytest.mark.parametrize(
    "cell, family, shape",
    some_of([("triangle", "DG", (2,)), ("hexahedron", "N1curl", ())], ("quadrilateral", "RT", ())),
)
def test_tensors(cell, family, shape):
    mesh = unit_box(cell)
    V = FunctionSpace(mesh, family, 2, shape, dtype=complex)
    k = wavy(FunctionSpace(mesh, "P", 1, dtype=complex))

    def bilinear(u, v):
        return k * inner(u.dx(0), v) * dx + 2j * inner(u, v) * ds + Z * inner(u("+"), v("-")) * dS

    check_tensors(bilinear, V, strategies=ALL_STRATEGIES)


def test_a_matrix_is_its_real_part_plus_i_times_its_imaginary_part():
    mesh = unit_box("triangle")
    V, R = FunctionSpace(mesh, "P", 2, dtype=complex), FunctionSpace(mesh, "P", 2)
    u, v, s, t = TrialFunction(V), TestFunction(V), TrialFunction(R), TestFunction(R)
    a = inner(u.dx(0), v) * dx + W * inner(u, v) * ds
    A = assemble(a)
    expected = (assemble(s.dx(0) * t * dx).to_scipy() + W * assemble(s * t * ds).to_scipy()).toarray()
    assert A.shape == (R.dim, R.dim) == (V.dim, V.dim)
    assert A.to_scipy().toarray() == approx(expected)
    f, g = wavy(V, 1), wavy(V, 2)
    assert pair(f, assemble(adjoint(a)) @ g) == approx(np.conj(pair(g, A @ f)))
    with pytest.raises(FormError, match="conjugate"):
        assemble(inner(conj(u), v) * dx).to_scipy()


def test_values_come_in_and_go_out():
    mesh = unit_box("triangle")
    V, x = FunctionSpace(mesh, "P", 2, (2,), dtype=complex), SpatialCoordinate(mesh)
    exact = as_vector([Z * x[0] ** 2, 1j + x[1]])
    f = Function(V).interpolate(lambda x: (Z * x[0] ** 2, 1j + x[1]))
    assert f.array.dtype == complex and f.at([0.5, 0.25]) == approx([Z / 4, 0.25 + 1j])
    assert norm(f.sub(1)) ** 2 == approx(4 / 3)
    others = (
        Function(V).interpolate(exact, BACKEND),
        project(f, FunctionSpace(unit_box("quadrilateral"), "P", 2, (2,), dtype=complex)),
    )
    assert max(errornorm(g, f, "H1") for g in others) < 1e-9
    assert errornorm(lambda x: (Z * x[0] ** 2, x[1]), f) == approx(1)
    bc = DirichletBC(V.sub(1), Constant(mesh, W), "on_boundary")
    assert ranks.sum(len(bc.dofs)) == 32 and (bc.dofs % 2 == 1).all() and bc.values() == approx(W)
    assert f.interpolate(2.0).array == approx(2)


def test_newton_with_a_term_that_is_not_holomorphic():
    mesh = UnitIntervalMesh(6)
    V, x = FunctionSpace(mesh, "P", 2, dtype=complex), SpatialCoordinate(mesh)
    u, v, exact = Function(V), TestFunction(V), Z * x[0] ** 2 + W * x[0]

    def residual(u):
        return (inner(grad(u), grad(v)) + 3j * inner(abs(u) ** 2 * u, v)) * dx(degree=8)

    report = solve(residual(u) - residual(exact) == 0, u, DirichletBC(V, exact, "on_boundary"))
    assert errornorm(exact, u) < 1e-10 and report.iterations < 8


def test_all_at_once():
    """A complex, periodic field, held on a wall by a multiplier there, and a real unknown."""
    mesh = unit_box("triangle").periodic((1, 0))
    mesh.mark_facets("floor", near(1, 0))
    meshes = (mesh, "P", 2), (mesh.submesh(facets="floor"), "P", 2), (mesh, "Real", 0)
    M = MixedFunctionSpace([FunctionSpace(*part, dtype=complex) for part in meshes])
    (u, flux, c), (v, m, d), w = TrialFunctions(M), TestFunctions(M), Function(M)
    floor = ds("floor", domain=mesh)
    a = (inner(grad(u), grad(v)) - inner(c, v) + inner(u, d)) * dx + (inner(flux, v) + inner(u, m)) * floor
    solve(a == inner(Z, m) * floor + inner(W, d) * dx, w)
    assert w.sub(2).at([0.5, 0.5]) == approx(3 * (W - Z))


def test_what_has_no_meaning_for_complex_numbers_is_refused():
    mesh = unit_box("triangle")
    V, R = FunctionSpace(mesh, "P", 1, dtype=complex), FunctionSpace(mesh, "P", 1)
    f = Function(V)
    refused = [
        lambda: f < 1,
        lambda: max_value(f, 0),
        lambda: assemble(f * TestFunction(V) * dx),
        lambda: assemble(1j * TestFunction(R) * dx),
        lambda: assemble(inner(TrialFunction(R), TestFunction(V)) * dx),
        lambda: Function(R).interpolate(f),
        lambda: Function(R).interpolate(lambda x: 1j * x[0]),
        lambda: Constant(mesh, 1.0).assign(1j),
        lambda: MixedFunctionSpace(V, R),
        lambda: FunctionSpace(mesh, "P", 1, dtype=np.complex64),
    ]
    for attempt in refused:
        with pytest.raises(FormError, match=r"complex|conj"):
            attempt()
