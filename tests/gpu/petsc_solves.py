"""KSP and SNES with GAMG stay where they assemble, and find solutions that lie in the space.

The argument is the back end. With `openmp` this tries the bundle's PETSc on a machine that has no GPU.
"""

import sys

from numpy.testing import assert_allclose

from weakform import *

backend = sys.argv[1]
mesh = UnitCubeMesh(24, 24, 24)
V = FunctionSpace(mesh, "Lagrange", 1)
u, v, x = TrialFunction(V), TestFunction(V), SpatialCoordinate(mesh)
g = 1 + x[0] + 2 * x[1]
exact = Function(V).interpolate(g)
bc = DirichletBC(V, exact, "on_boundary")
linear, nonlinear = Function(V), Function(V)

for equation, solution in [
    ((inner(grad(u), grad(v)) + u * v) * dx == g * v * dx, linear),
    ((inner(grad(nonlinear), grad(v)) + (nonlinear**3 - g**3) * v) * dx == 0, nonlinear),
]:
    report = solve(equation, solution, bc, {"ksp_type": "cg", "pc_type": "gamg"}, backend=backend)
    print(report)
    assert_allclose(solution.array, exact.array, atol=1e-6)
    assert set(report.stages.values()) == {"device" if backend == "cuda" else "host"}
