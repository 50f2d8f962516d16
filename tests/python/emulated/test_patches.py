"""`patch` on CUDA, where blocks and threads run in an order that the emulator shuffles."""

import os
import subprocess
import sys

import numpy as np
import pytest
from emulator_counters import count

from weakform import *


def many_patches():
    """Its passes do not all fit in shared memory at once, and its second integral adds to the first."""
    mesh = UnitCubeMesh(4, 4, 3)
    V = FunctionSpace(mesh, "Lagrange", 2, (3,))
    u, v, x = TrialFunction(V), TestFunction(V), SpatialCoordinate(mesh)
    return exp(x[0]) * inner(sym(grad(u)), grad(v)) * dx(degree=3) + inner(u, v) * ds


def assert_same_as_host(a):
    device, host = assemble(a, backend="cuda", strategy="patch").to_scipy(), assemble(a).to_scipy()
    assert abs(device - host).max() <= 1e-12 * abs(host).max()


def test_many_patches_give_the_hosts_matrix():
    assert_same_as_host(many_patches())


def mixed_with_facets():
    """It lacks a pair of fields, and the two cells of a facet share dofs."""
    W = FunctionSpace(UnitSquareMesh(9, 7), VectorElement("P", triangle, 2) * FiniteElement("P", triangle, 1))
    (u, p), (v, q) = TrialFunctions(W), TestFunctions(W)
    return (
        (inner(grad(u), grad(v)) + p * div(v)) * dx + inner(jump(grad(u)), jump(grad(v))) * dS + q * u[0] * ds
    )


def with_signs():
    V = FunctionSpace(UnitSquareMesh(12, 11, "quadrilateral"), "N1curl", 1)
    return inner(TrialFunction(V), TestFunction(V)) * dx


@pytest.mark.parametrize("form", [many_patches, mixed_with_facets, with_signs])
@pytest.mark.parametrize("kilobytes, threads", [(1, 32), (12, 96), (227, 1024)])
def test_any_size_of_patch_and_block(form, kilobytes, threads, monkeypatch):
    monkeypatch.setenv("WEAKFORM_PATCH_KB", str(kilobytes))
    monkeypatch.setenv("WEAKFORM_PATCH_THREADS", str(threads))
    assert_same_as_host(form())


def test_a_block_is_whole_warps(monkeypatch):
    monkeypatch.setenv("WEAKFORM_PATCH_THREADS", "100")
    with pytest.raises(BackendError, match="WEAKFORM_PATCH_THREADS is `100`.*multiple of 32"):
        assemble(with_signs(), backend="cuda")


def test_a_vector_on_hexahedra_is_the_hosts():
    V = FunctionSpace(UnitCubeMesh(3, 2, 2, "hexahedron"), "Q", 3)
    L = inner(grad(Function(V).interpolate(lambda x: np.sin(x[0] + x[1] * x[2]))), grad(TestFunction(V))) * dx
    assert assemble(L, backend="cuda").array == pytest.approx(assemble(L).array, abs=1e-14)


def test_a_row_too_long_for_shared_memory_is_summed_in_place():
    n = 20_000
    angle = 2 * np.pi * np.arange(n) / n
    points = np.vstack([[0.0, 0.0], np.column_stack([np.cos(angle), np.sin(angle)])])
    cells = np.column_stack([np.zeros(n, int), 1 + np.arange(n), 1 + (np.arange(n) + 1) % n])
    V = FunctionSpace(Mesh(points, cells, "triangle"), "Lagrange", 1)
    assert_same_as_host(TrialFunction(V) * TestFunction(V) * dx)


def test_only_search_and_lookup_use_atomics():
    V = FunctionSpace(UnitSquareMesh(9, 9), "Lagrange", 1)
    a = TrialFunction(V) * TestFunction(V) * dx
    strategies = [None, "patch", "rowwise", "lookup", "search"]
    counts = [
        count(lambda s=s: assemble(a, backend="cuda", strategy=s).to_scipy())[1].atomics for s in strategies
    ]
    assert counts == [0, 0, 0, 9 * 162, 9 * 162]


@pytest.mark.parametrize("strategy", ["patch", "rowwise"])
def test_the_order_of_blocks_and_threads_changes_no_bit(strategy):
    def bits(seed):
        environment = os.environ | {"WEAKFORM_EMULATOR_SEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.check_output([sys.executable, __file__, strategy], env=environment)

    assert bits("1") == bits("2") != b""


if __name__ == "__main__":
    A = assemble(many_patches(), backend="cuda", strategy=sys.argv[1])
    sys.stdout.buffer.write(A.to_scipy().data.tobytes())
