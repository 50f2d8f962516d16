"""Compares the gradients of a tape with finite differences."""

import numpy as np
from pytest import approx

from weakform import *


def assert_gradients(run, controls, tolerance=2e-6, seed=0, **options):
    """Along a random direction for each control in turn, by differences of the fourth order."""
    objective, random = Objective(run, controls, **options), np.random.default_rng(seed)
    x0 = objective.x0
    _, gradient = objective(x0)
    start = 0
    for control in controls:
        size = len(Objective(run, control).x0)
        direction = np.zeros(len(x0))
        direction[start : start + size] = random.uniform(-1, 1, size)
        start += size
        h = 2e-4 if isinstance(control, Mesh) else 2e-3
        values = [objective.value(x0 + k * h * direction) for k in (-2, -1, 1, 2)]
        objective.assign(x0)
        expected = np.dot(values, [1, -8, 8, -1]) / (12 * h)
        assert abs(expected) > 1e-7, f"nothing depends on {control}"
        assert gradient @ direction == approx(expected, rel=tolerance), control


def noisy(V, seed=0, mean=0.0, spread=0.3):
    f = Function(V)
    f.array = mean + np.random.default_rng([seed, ranks.rank]).uniform(-spread, spread, len(f.array))
    return f


def bent(cell, n=2, gdim=None, degree=1):
    """A box with no two cells alike, whose side x = 0 has the tag "left". With `gdim`, it is a manifold."""
    with ranks.alone():
        if cell == "interval":
            box = UnitIntervalMesh(n)
        else:
            box = (
                UnitSquareMesh(n, n, cell)
                if cell in ("triangle", "quadrilateral")
                else UnitCubeMesh(n, n, n, cell)
            )
    x, cells = box.points, box.cells
    if degree == 2:
        ends = np.sort(cells[:, [[1, 2], [0, 2], [0, 1]]].reshape(-1, 2))
        edges, numbers = np.unique(ends, axis=0, return_inverse=True)
        x, cells = np.r_[x, x[edges].mean(axis=1)], np.c_[cells, len(x) + numbers.reshape(-1, 3)]
    x = np.pad(x, ((0, 0), (0, (gdim or box.gdim) - box.gdim)))
    mesh = Mesh(x, cells, cell)
    mesh.mark_facets("left", lambda x: x[0] < 1e-9)
    mesh.move(lambda x: x + 0.07 * np.sin(3 * x[::-1] + 2.3 * x[0] + np.arange(len(x))[:, None]))
    return mesh
