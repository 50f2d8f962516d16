"""The tests in this folder hold on any back end and on any number of ranks, and run on several."""

import functools
import os

import numpy as np
from distributed import shuffled

import weakform
from weakform import *

BACKEND = os.environ.get("WEAKFORM_TEST_BACKEND")
CELLS = ["interval", "triangle", "quadrilateral", "tetrahedron", "hexahedron"]

assemble = functools.partial(weakform.assemble, backend=BACKEND)
solve = functools.partial(weakform.solve, backend=BACKEND)
operator = functools.partial(weakform.operator, backend=BACKEND)


def some_of(cases, *quick):
    """Each kernel takes time to compile, so only the full tests run all cases."""
    return list(dict.fromkeys([*quick, *cases] if "WEAKFORM_TEST_FULL" in os.environ else quick))


ALL_STRATEGIES = some_of(["search", "lookup", "rowwise"], None)


def unit_box(cell, n=None):
    return shuffled(cell, n or (2 if cell.endswith("hedron") else 4))


def near(axis, position):
    return lambda x: np.isclose(x[axis], position)


def wavy(V, seed=0):
    """A member of any space, which is the same on any number of ranks."""
    random = np.random.default_rng(seed)

    def values(x):
        phases = random.normal(size=(*V.value_shape, len(x))) @ x * 3 + 0.3
        return np.exp(1j * phases) if V.dtype == complex else np.sin(phases)

    f = Function(V)
    if V.element.family != "Mixed":
        return f.interpolate(values)
    for k, part in enumerate(f.split()):
        part.assign(wavy(part.function_space.collapse(), seed + 100 * (k + 1)))
    return f


def pair(f, values):
    """The sum over all ranks of the conjugates of a function's dofs times these values."""
    product = np.vdot(f.array, values)
    return ranks.sum(product.real) + 1j * ranks.sum(product.imag)


def check_tensors(bilinear, U, V=None, strategies=(None,)):
    """A form's matrix, operator and vector give what its functional does. Returns that."""
    V = V or U
    f, g = wavy(U, 1), wavy(V, 2)
    expected = assemble(bilinear(f, g))
    assert abs(expected) > 1e-8
    a = bilinear(TrialFunction(U), TestFunction(V))
    products = [operator(a) @ f]
    for strategy in strategies:
        products += [assemble(a, strategy=strategy) @ f]
        products += [assemble(bilinear(f, TestFunction(V)), strategy=strategy).array]
    np.testing.assert_allclose([pair(g, product) for product in products], expected, rtol=1e-10)
    return expected
