"""Powers and lengths: their quadrature rules, and their derivatives at zero and below."""

import math

import numpy as np
import pytest

from weakform import *

cell = UnitIntervalMesh(1)
u = Function(FunctionSpace(cell, "DG", 0))
g = Function(FunctionSpace(cell, "DG", 0, shape=(2,)))
c, one = Constant(cell, 0.0), Constant(cell, 1.0)
length = sqrt(inner(g, g))


def nth_derivative(e, n, wrt=u, direction=one):
    for _ in range(n):
        e = derivative(e, wrt, direction)
    return assemble(e * dx)


def hessian(e):
    return assemble(derivative(derivative(e * dx, g), g)).to_scipy().toarray()


@pytest.mark.parametrize("n", [64, 65, 100])
def test_a_whole_power_is_integrated_exactly(n):
    x = SpatialCoordinate(UnitIntervalMesh(2))[0]
    assert assemble((x - 1) ** n * dx) == pytest.approx((-1) ** n / (n + 1), rel=1e-12)


@pytest.mark.parametrize("n", [101, 1e300])
def test_a_power_beyond_the_highest_rule_is_refused(n):
    with pytest.raises(FormError, match="beyond degree 100"):
        assemble(SpatialCoordinate(cell)[0] ** n * dx)


@pytest.mark.parametrize("shape", ["tetrahedron", "hexahedron"])
def test_the_rule_of_a_functional_resolves_a_product_of_waves(shape):
    x = SpatialCoordinate(UnitCubeMesh(2, 2, 2, shape))
    wave = sin(2 * pi * x[0]) * sin(2 * pi * x[1]) * sin(2 * pi * x[2])
    assert assemble(wave**2 * dx) == pytest.approx(1 / 8, rel=1e-6)


def test_the_action_of_a_linear_form_is_the_product_with_its_vector():
    mesh = UnitIntervalMesh(1)
    V, x = FunctionSpace(mesh, "P", 1), SpatialCoordinate(mesh)[0]
    f, L = Function(V).interpolate(1 + x), sin(9 * x) ** 4 * TestFunction(V) * dx
    assert assemble(action(L, f)) == pytest.approx(assemble(L).array @ f.array, rel=1e-13)


@pytest.mark.parametrize("order", range(5))
def test_derivatives_of_a_power_with_a_constant_exponent(order):
    for at in 0, -2, 3:
        for c.value in range(5):
            u.array[:], n = at, int(c.value)
            exact = math.perm(n, order) * at ** max(n - order, 0)
            assert nth_derivative(u**c, order) == pytest.approx(exact, rel=1e-13)


def test_derivatives_by_the_exponent():
    u.array[:], c.value = 0, 2
    assert nth_derivative(u**c, 1, c) == nth_derivative(u**c, 2, c) == 0
    u.array[:], c.value = 4, 0
    assert nth_derivative(derivative(u**c, u, one), 1, c) == pytest.approx(1 / 4)


@pytest.mark.parametrize(
    ("e", "exponent", "at_zero", "at_minus_two"),
    [
        (abs(u), 0, [0], [-1]),
        (abs(u) ** 2, 0, [0, 2, 0], [-4, 2, 0]),
        (3 * abs(u) * abs(u) / 6, 0, [0, 1], [-2, 1]),
        (abs(u) ** 3, 0, [0, 0], [-12, 12]),
        (abs(u) ** c, 2, [0, 2, 0], [-4, 2, 0]),
        (abs(u) ** c, 4, [0, 0, 0, 24], [-32, 48, -48, 24]),
        (abs(u) ** c, 2.5, [0, 0], [-2.5 * 2**1.5, 3.75 * 2**0.5]),
        (abs(u) ** (c - 2) * u, 2, [1], [1]),
        (abs(u) ** (c - 2) * u, 2.5, [0], [1.5 * 2**0.5]),
        (sqrt(abs(u)) * u, 0, [0], [1.5 * 2**0.5]),
    ],
)
def test_derivatives_of_absolute_values(e, exponent, at_zero, at_minus_two):
    c.value = exponent
    for u.array[:], exact in (0, at_zero), (-2, at_minus_two):
        assert [nth_derivative(e, n + 1) for n in range(len(exact))] == pytest.approx(exact, rel=1e-13)


@pytest.mark.parametrize(
    ("e", "p"),
    [(length**2, 2), (length**3, 3), (length**5, 5), (length**2.5, 2.5), (inner(g, g) ** 1.5, 3)]
    + [(e, p) for e in (length**c, inner(g, g) ** (c / 2)) for p in (2, 2.5, 3, 4)],
)
def test_the_hessian_of_a_power_of_a_length(e, p):
    g.array[:], c.value = 0, p
    assert hessian(e) == pytest.approx(2 * (p == 2) * np.eye(2))
    g.array[:] = at = np.array([-3.0, 4.0])
    assert hessian(e) == pytest.approx(p * 5 ** (p - 2) * (np.eye(2) + (p - 2) * np.outer(at, at) / 25))


@pytest.mark.parametrize(("scale", "p"), [(0.5, 2), (3, 2.5), (-3, 3)])
def test_a_power_of_a_scaled_length(scale, p):
    e = (length / Constant(cell, scale)) ** c
    g.array[:], c.value = 0, p
    assert hessian(e) == pytest.approx(2 * (p == 2) / scale**2 * np.eye(2))
    g.array[:] = -3, 4
    assert assemble(e * dx) == pytest.approx((5 / scale) ** p)


def test_a_length_has_a_slope_at_zero_and_no_curvature():
    g.array[:] = 0
    drag = (1 + length) * inner(g, TestFunction(g.function_space)) * dx
    assert assemble(derivative(drag, g)).to_scipy().toarray() == pytest.approx(np.eye(2))
    assert np.isnan(hessian(length)).all()


@pytest.mark.parametrize("part", [lambda S: S[0, 1], lambda S: S[1, 0], lambda S: S.sub(1)])
def test_the_derivative_by_a_part_of_a_symmetric_tensor(part):
    mesh = UnitSquareMesh(1, 1)
    S = Function(FunctionSpace(mesh, TensorElement("DG", triangle, 0, symmetry=True)))
    S.interpolate(as_matrix([[2, 3], [3, 5]]))
    energy = (det(S) + S[1, 0]) * dx
    slope = 1 - 2 * 3
    assert assemble(derivative(energy, part(S), Constant(mesh, 1.0))) == pytest.approx(slope)
    assert assemble(derivative(energy, part(S))).array == pytest.approx([0, slope / 2, 0] * 2)
