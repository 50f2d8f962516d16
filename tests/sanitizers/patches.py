"""Assembles each kind of tensor by patches on several numbers of threads, for a sanitizer to watch."""

import ctypes
import os

import numpy as np

from weakform import *

# The compiler is not to run under the sanitizer.
os.environ.pop("LD_PRELOAD", None)
set_threads = ctypes.CDLL("libgomp.so.1").omp_set_num_threads


def forms():
    """Each with the sum of its tensor's entries, which is a plain integral since a basis sums to 1."""
    mesh = UnitSquareMesh(96, 96)
    V = FunctionSpace(mesh, "P", 1)
    u, v, x = TrialFunction(V), TestFunction(V), Function(V).interpolate(lambda x: x[0])
    yield "functional", x * dx, 1 / 2
    yield "vector", x * v * dx, 1 / 2
    yield "scalar matrix", u * v * dx, 1

    V = FunctionSpace(mesh, "P", 1, shape=(2,))
    u, v = TrialFunction(V), TestFunction(V)
    yield "blocks", (inner(u, v) + u[0] * v[1]) * dx, 3

    mesh = UnitSquareMesh(48, 48)
    W = FunctionSpace(mesh, VectorElement("P", triangle, 2) * FiniteElement("P", triangle, 1))
    (u, p), (v, q) = TrialFunctions(W), TestFunctions(W)
    yield "mixed", (inner(u, v) + p * v[0] + q * u[0]) * dx, 4

    V = FunctionSpace(mesh, "DG", 1)
    yield "interior facets", avg(TrialFunction(V)) * avg(TestFunction(V)) * dS, 2 * 47 + 48 * np.sqrt(2)

    V = FunctionSpace(UnitCubeMesh(6, 6, 6, "hexahedron"), "Q", 3)
    yield "large tensor", TrialFunction(V) * TestFunction(V) * dx, 1


def values_of(form, threads):
    set_threads(threads)
    tensor = assemble(form, strategy="patch")
    if isinstance(tensor, float):
        return np.array([tensor])
    # The second time overwrites, with the launch that the first prepared.
    assemble(form, out=tensor, strategy="patch")
    return tensor.to_scipy().data if isinstance(tensor, Matrix) else tensor.array.copy()


for name, form, total in forms():
    first, *others = (values_of(form, threads) for threads in (8, 3, 2, 1))
    np.testing.assert_allclose(first.sum(), total, rtol=1e-11, err_msg=name)
    for values in others:
        np.testing.assert_array_equal(values, first, err_msg=name)
    print(f"{name}: the same bits on 1, 2, 3 and 8 threads", flush=True)
