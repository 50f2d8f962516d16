"""Uses MPI, METIS, SLEPc and HDF5 in ways that fail without them. Run it on two ranks."""

import numpy as np

from weakform import *

assert ranks.size == 2
with ranks.alone():
    square = UnitSquareMesh(12, 12)
mesh = Mesh(square.points, square.cells, "triangle", ordering="dissection")

V = FunctionSpace(mesh, "Lagrange", 2)
u, v = TrialFunction(V), TestFunction(V)
modes = eigensolve(inner(grad(u), grad(v)) * dx, u * v * dx, [DirichletBC(V, 0.0, "on_boundary")], n=1)
assert np.allclose(modes.values, 2 * pi**2, rtol=1e-3)

save("state.h5", mesh, lowest=float(modes.values[0]))
assert np.isclose(load("state.h5").values["lowest"], modes.values[0])
