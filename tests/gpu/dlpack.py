"""Another library reads and writes our arrays on the GPU: python dlpack.py cupy|torch."""

import importlib
import sys

from weakform import *

library = importlib.import_module(sys.argv[1])
V = FunctionSpace(UnitCubeMesh(8, 8, 8), "Lagrange", 2)
u, v, f = TrialFunction(V), TestFunction(V), Function(V)

assert abs(float(library.from_dlpack(assemble(v * dx, backend="cuda")).sum()) - 1) < 1e-12
values, _, starts = map(library.from_dlpack, on_device(assemble(u * v * dx, backend="cuda")))
assert abs(float(values.sum()) - 1) < 1e-12 and int(starts[-1]) == len(values)

library.from_dlpack(on_device(f))[:] = 3
for backend in "cuda", "openmp":
    assert abs(assemble(f * dx, backend=backend) - 3) < 1e-12
