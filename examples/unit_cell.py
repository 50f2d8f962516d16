"""Finds the effective conductivity of a square array of round fibres, and checks it against Rayleigh's.

    div k (e + grad u) = 0,    u periodic,    the mean of u is 0

The mean gradient is the unit vector e, so the mean flux along e is the effective conductivity. A Real unknown
holds the mean of u.
"""

import numpy as np
from support import check, command_line

from weakform import *

args = command_line(__doc__, cells=64, contrast=10.0)
radius, n = 0.35, 4 * (args.cells // 4)


def round_off(x):
    """Takes the square of half the cell's width to the fibre's edge, and leaves the cell's sides alone."""
    level = np.maximum(abs(x).max(axis=0), 1e-12)
    on_circle = radius * x / np.maximum(np.hypot(*x), 1e-12)
    outwards = 4 * level - 1
    return np.where(
        outwards < 0, 4 * level * on_circle, (1 - outwards) * on_circle + outwards * x / (2 * level)
    )


square = RectangleMesh((-0.5, -0.5), (0.5, 0.5), (n, n), "quadrilateral")
square.mark_cells("fibre", lambda x: abs(x).max(axis=0) < 0.25 + 1e-9)
square.move(round_off)
mesh = square.periodic((1, 0), (0, 1))

k = Function(FunctionSpace(mesh, "DG", 0)).interpolate(1.0).interpolate(args.contrast, cells="fibre")
W = MixedFunctionSpace(FunctionSpace(mesh, "Lagrange", 2), FunctionSpace(mesh, "Real", 0))
(u, mean), (v, d), w = TrialFunctions(W), TestFunctions(W), Function(W)
a = (k * inner(grad(u), grad(v)) + mean * v + u * d) * dx
solve(a == -k * v.dx(0) * dx, w, backend=args.backend)
effective = assemble(k * (1 + w.sub(0).dx(0)) * dx, backend=args.backend)

# Rayleigh's series, with the coefficients of Perrins, McKenzie and McPhedran (1979).
f, t = assemble(1 * dx("fibre", domain=mesh)), (args.contrast + 1) / (args.contrast - 1)
series = t - f - 0.305827 * f**4 * t / (t**2 - 1.402958 * f**8) - 0.013362 * f**8 / t
check("The effective conductivity", effective, 1 + 2 * f / series, 1e-4)

if args.picture:
    plot(w.sub(0), path="unit_cell.png", title="The periodic part of the temperature")
