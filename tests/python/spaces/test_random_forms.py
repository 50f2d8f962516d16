"""Seeded random forms over every kind of space at once, against the same polynomials as expressions of x."""

import numpy as np
import pytest
from anywhere import *
from pytest import approx

RULES = [
    lambda a, b: a * b,
    lambda a, b: a - 2 * b,
    lambda a, b: a / (3 + abs(b) ** 2),
    lambda a, b: sin(a / 3) + conj(b),
    lambda a, b: exp(-(abs(a) ** 2)) * b,
    lambda a, b: conditional(real(a) < imag(b) + 0.37, a, -b),
    lambda a, b: -(a / (2 + abs(b))) * -a,
]


def grown(seed, leaves, depth=3):
    random = np.random.default_rng(seed)

    def grow(depth):
        if depth == 0:
            return leaves[random.integers(len(leaves))]
        return RULES[random.integers(len(RULES))](grow(depth - 1), grow(depth - 1))

    return grow(depth)


@pytest.mark.parametrize("seed", some_of(range(24), 0, 1))
def test_a_random_form(seed):
    random = np.random.default_rng(seed)
    plain = unit_box(CELLS[1 + seed % 4])
    plain.mark_cells("part", lambda x: x[0] < 0.501)
    plain.mark_facets("wall", near(0, 0))
    mesh = plain.periodic(np.eye(plain.gdim)[1]) if random.integers(2) else plain
    dtype, unit = (complex, 1j) if seed % 3 != 1 else (float, 0.5)
    on_wall = seed % 2 == seed // 4 % 2
    weights = random.normal(size=(5, 3))

    def polynomials(x):
        """They are periodic along the second axis."""
        return [a + b * x[0] + unit * c * x[1] * (1 - x[1]) * (k != 3) for k, (a, b, c) in enumerate(weights)]

    part = mesh.submesh(cells="part")
    homes = [(mesh, "P", 2), (part, "DG", 2), (part, "P", 3)]
    homes += [
        (mesh, "Real", 0),
        (mesh.submesh(facets="wall"), "P", 2) if on_wall else (mesh, "Quadrature", 4),
    ]
    weights[3, 1] = 0
    W = MixedFunctionSpace([FunctionSpace(*home, dtype=dtype) for home in homes])
    w = Function(W)
    for k, field in enumerate(w.split()):
        field.interpolate(lambda x, k=k: polynomials(x)[k])

    def integrand(fields):
        return grown(seed, [*fields, fields[0].dx(0), fields[1].dx(1)]) * fields[2] * fields[4]

    measure = ds("wall", domain=mesh, degree=4) if on_wall else dx("part", domain=mesh, degree=4)
    x = SpatialCoordinate(mesh)
    M = integrand(split(w)) * measure
    assert assemble(M) == approx(assemble(integrand(polynomials(x)) * measure), rel=1e-9)

    F = sum(inner(grown(seed + k, split(w), 2), v) for k, v in enumerate(TestFunctions(W))) * measure
    direction, before, sides = wavy(W), w.array.copy(), []
    product = assemble(derivative(F, w)) @ direction
    for step in 1e-7, -1e-7:
        w.array = before + step * direction.array
        sides.append(assemble(F).array)
    assert product == approx((sides[0] - sides[1]) / 2e-7, abs=1e-6 * ranks.max(abs(product)))
