"""Assembly rates on a GPU, a line at a time: python rates.py first|strategies|sweep SCALE."""

import itertools
import os
import sys

import numpy as np

from weakform import *
from weakform import _core
from weakform.bench.timing import time_assembly
from weakform.bench.workloads import STRATEGIES, elasticity, poisson

# The form, its degree, and how many cells fill a GPU.
WORKLOADS = {
    "poisson-p1": (poisson, 1, 6e6),
    "poisson-p2": (poisson, 2, 1.5e6),
    "elasticity-p1": (elasticity, 1, 3e6),
    "elasticity-p2": (elasticity, 2, 4e5),
}


def form_of(name, scale):
    build, degree, cells = WORKLOADS[name]
    abstract = build(Mesh(VectorElement("Lagrange", "tetrahedron", 1)), degree)._cpp
    return Form(_core.with_sample_data(abstract, _core.sample_mesh(abstract, int(cells * scale), "hilbert")))


def report(name, form, strategy, setting=""):
    matrix, seconds = time_assembly(form, "cuda", strategy)
    rate = matrix.shape[0] / seconds / 1e6
    print(f"{name:14} {strategy:8} {setting:20} {seconds * 1e3:9.3f} ms {rate:9.2f} Mdof/s")
    return matrix


def first(scale):
    form = form_of("poisson-p1", scale)
    matrix = report("poisson-p1", form, "patch")
    x = np.sin(np.arange(matrix.shape[1]))
    np.testing.assert_allclose(matrix @ x, assemble(form) @ x, atol=1e-11)


def strategies(scale):
    for name in WORKLOADS:
        form = form_of(name, scale)
        for strategy in reversed(STRATEGIES):
            report(name, form, strategy)


def sweep(scale):
    for name in WORKLOADS:
        form = form_of(name, scale)
        for kilobytes, threads in itertools.product((36, 56, 74, 113, 226), (128, 256, 512)):
            os.environ.update(WEAKFORM_PATCH_KB=str(kilobytes), WEAKFORM_PATCH_THREADS=str(threads))
            report(name, form, "patch", f"{kilobytes} KiB, {threads} threads")


if __name__ == "__main__":
    {"first": first, "strategies": strategies, "sweep": sweep}[sys.argv[1]](float(sys.argv[2]))
