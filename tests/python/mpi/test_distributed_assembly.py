"""Every family and kind of integral gives a job what it gives one process."""

import os

import numpy as np
import pytest
from distributed import agree, box, left, probes, ripple, shuffled
from emulator_counters import counters

from weakform import *
from weakform import _core

BACKEND = os.environ.get("WEAKFORM_TEST_BACKEND")
FAMILIES = [
    ("interval", 9, "P", 3),
    ("triangle", 6, "P", 1),
    ("triangle", 5, "DG", 1),
    ("triangle", 5, "CR", 1),
    ("triangle", 5, "BDM", 1),
    ("quadrilateral", 5, "Q", 3),
    ("tetrahedron", 3, "N1curl", 1),
    ("hexahedron", 3, "RT", 1),
]
MORE_FAMILIES = [
    ("triangle", 5, "Regge", 1),
    ("triangle", 5, "N2curl", 2),
    ("triangle", 5, "Bubble", 3),
    ("tetrahedron", 3, "P", 3),
    ("tetrahedron", 3, "RT", 2),
    ("hexahedron", 3, "Q", 3),
    ("hexahedron", 3, "N1curl", 2),
]


def smooth(V):
    shape = Function(V).ufl_shape
    return Function(V).interpolate(
        lambda x: np.multiply.outer(1 + np.arange(np.prod(shape)).reshape(shape), ripple(x))
    )


def every_integral(u, v):
    # The last term tells the sides apart, so ranks must agree on which is which.
    return inner(u, v) * dx + inner(u, v) * ds + (inner(jump(u), jump(v)) + inner(u("+"), v("-")) / 4) * dS


def integrals_in(V, strategy=None):
    f, u, v = smooth(V), TrialFunction(V), TestFunction(V)
    # Only owned values are written, so the ghosts are now wrong.
    f.array[:] *= 2
    how = {"backend": BACKEND, "strategy": strategy}
    A, b = assemble(every_integral(u, v), **how), assemble(every_integral(f, v), **how)
    energy = assemble(every_integral(f, f), **how)
    assert ranks.sum(b.array * f.array) == pytest.approx(energy, rel=1e-11)
    assert ranks.max(abs(A @ f - b.array)) < 1e-11 * ranks.max(abs(b.array))
    return V.dim, A.shape, energy, ranks.sum(b.array**2), ranks.sum(A.to_scipy().data ** 2)


@pytest.mark.parametrize(
    ("cell", "n", "family", "degree"),
    FAMILIES[1:2] + FAMILIES[6:7]
    if BACKEND
    else FAMILIES + (MORE_FAMILIES if "WEAKFORM_TEST_FULL" in os.environ else []),
)
def test_integrals_and_solutions(cell, n, family, degree):
    def compute():
        V = FunctionSpace(shuffled(cell, n), family, degree)
        f, uh, u, v = smooth(V), Function(V), TrialFunction(V), TestFunction(V)
        bcs = [] if family in ("DG", "Bubble") else [DirichletBC(V, Function(V).assign(f), left)]
        f.array[:] *= 3
        solve(every_integral(u, v) == every_integral(f, v), uh, bcs, backend=BACKEND)
        return *integrals_in(V), uh.at(probes(V.mesh))

    agree(compute)


@pytest.mark.parametrize("strategy", ["search", "lookup", "rowwise", "patch"])
def test_strategies(strategy):
    agree(lambda: integrals_in(FunctionSpace(box("triangle", 24), "P", 1), strategy))


def test_a_rank_may_have_no_cells():
    def compute(mesh):
        V = FunctionSpace(mesh, "P", 1)
        f, uh, u, v = smooth(V), Function(V), TrialFunction(V), TestFunction(V)
        solve(every_integral(u, v) == every_integral(f, v), uh, DirichletBC(V, ripple, left), backend=BACKEND)
        return *integrals_in(V), uh.at([[0.25, 0.25]])

    assert ranks.min(box("triangle", 1).num_owned_cells) == (2 if ranks.size == 1 else 0)
    agree(lambda: compute(box("triangle", 1)))
    agree(lambda: compute(Mesh([[0, 0], [1, 0], [0, 1]], [[0, 1, 2]], "triangle")))


def test_tags_that_most_ranks_lack():
    def compute():
        mesh = shuffled("triangle", 6)
        mesh.mark_cells("corner", lambda x: x[0] + x[1] < 0.4)
        mesh.mark_facets("corner", lambda x: x[0] + x[1] < 0.4)
        V = FunctionSpace(mesh, "P", 1)
        f, uh, u, v = smooth(V), Function(V), TrialFunction(V), TestFunction(V)
        bc = DirichletBC(V, lambda x: -f.at(x.T), "corner")
        solve(every_integral(u, v) == every_integral(f, v), uh, bc, backend=BACKEND)
        measures = dx("corner"), ds("corner"), dS("corner")
        return [assemble(f * measure, backend=BACKEND) for measure in measures], uh.at(probes(mesh))

    agree(compute)


@pytest.mark.parametrize("exchange", ["blocking", "one-sided"])
def test_exchanges_give_the_same_bits(exchange):
    V = FunctionSpace(shuffled("triangle", 6), "P", 1)
    f, u, v = smooth(V), TrialFunction(V), TestFunction(V)
    A = assemble(every_integral(u, v), backend=BACKEND)

    def results():
        g, y = Function(V), np.ones(len(f.array))
        for scale in 1, 2:
            g.array[:] = scale * f.array
            b = assemble(every_integral(g, v), backend=BACKEND)
            A.multiply_add(-0.5, g, y)
        return np.hstack([b.array, y])

    expected = results()
    np.testing.assert_allclose(expected[len(f.array) :], 1 - 1.5 * (A @ f), rtol=1e-13)
    ranks.exchange = exchange
    try:
        np.testing.assert_array_equal(results(), expected)
    finally:
        ranks.exchange = "overlapped"


def test_a_form_compiles_on_the_first_rank_alone():
    mesh = box("triangle", 4)
    before = _core.compilations()
    # A number that no earlier run has put in the cache.
    fresh = ranks.max(np.random.default_rng().uniform(1, 2))
    assert assemble(fresh * dx(domain=mesh), backend=BACKEND) == pytest.approx(fresh)
    assert _core.compilations() - before == (1 if ranks.rank == 0 else 0)


def test_interpolation_reads_current_ghosts():
    def compute():
        mesh = shuffled("triangle", 6)
        f = smooth(FunctionSpace(mesh, "P", 1))
        f.array[:] **= 2
        slope = Function(FunctionSpace(mesh, "DG", 0)).interpolate(f.dx(0), backend=BACKEND)
        f.array[:] += 1
        finer = Function(FunctionSpace(mesh, "P", 2)).interpolate(f)
        f.array[:] += 1
        elsewhere = Function(FunctionSpace(box("quadrilateral", 3), "Q", 2)).interpolate(f)
        return [g.at(probes(mesh)) for g in (slope, finer, elsewhere)]

    agree(compute)


if BACKEND == "cuda":

    def test_only_the_rim_leaves_the_device():
        V = FunctionSpace(box("triangle", 96), "P", 1)
        f, g, v = Function(V), smooth(V), TestFunction(V)
        L = every_integral(f, v)
        b = assemble(L, backend=BACKEND)
        for _ in range(2):
            before = counters()
            assemble(L, out=b, backend=BACKEND)
            f.interpolate(f + g, backend=BACKEND)
            assemble(L, out=b, backend=BACKEND)
        after = counters()
        moved = after.up + after.down - before.up - before.down
        assert (
            after.pinned - before.pinned == moved < 8 * V.dim / 4 and after.allocations == before.allocations
        )
        assert b.array == pytest.approx(2 * assemble(every_integral(g, v), backend=BACKEND).array)
