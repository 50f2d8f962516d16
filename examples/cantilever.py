"""Finds the stiffest cantilever that a given amount of material can make.

Each cell has a density between 0 and 1. It is smoothed by a Helmholtz filter, and the stiffness goes with
its cube, so that grey material does not pay. A tape gives the gradient of the compliance through both solves.
"""

import numpy as np
from support import check, check_error, command_line

from weakform import *

args = command_line(__doc__, cells=40, fraction=0.45, steps=60)
length, nu, void, on = 3.0, 0.3, 1e-4, args.backend

mesh = RectangleMesh((0, -0.5), (length, 0.5), (3 * args.cells, args.cells), cell="quadrilateral")
mesh.mark_facets("tip", lambda x: np.isclose(x[0], length))
V, Q = FunctionSpace(mesh, "Lagrange", 1, shape=(2,)), FunctionSpace(mesh, "Lagrange", 1)
design = Function(FunctionSpace(mesh, "DG", 0)).interpolate(args.fraction)
density, displacement = Function(Q, name="density"), Function(V)
dx = dx(degree=3)

p, q, radius = TrialFunction(Q), TestFunction(Q), 0.5 / args.cells
smoothing = LinearSolver(
    (p * q + radius**2 * inner(grad(p), grad(q))) * dx == design * q * dx, density, backend=on
)

u, v, y = TrialFunction(V), TestFunction(V), SpatialCoordinate(mesh)[1]
plane_stress = (sym(grad(u)) + nu / (1 - nu) * div(u) * Identity(2)) / (1 + nu)
load = -1.5 * (1 - 4 * y**2) * v[1] * ds("tip")
wall = DirichletBC(V, 0.0, lambda x: np.isclose(x[0], 0))
bending = LinearSolver(
    (void + density**3) * inner(plane_stress, grad(v)) * dx == load, displacement, wall, backend=on
)


def compliance():
    smoothing.solve()
    bending.solve()
    return assemble(action(load, displacement), backend=on)


def improved(values, gradient):
    """By optimality criteria: material goes where it gains most, at a price that keeps its amount."""
    gain = np.maximum(-gradient, 0)
    low, high = 0.0, ranks.max(gain) / args.fraction**2
    for _ in range(60):
        price = (low + high) / 2
        new = np.clip(np.clip(values * np.sqrt(gain / price), values - 0.2, values + 0.2), 1e-3, 1)
        low, high = (price, high) if ranks.sum(new) > args.fraction * mesh.num_cells else (low, price)
    return new


uniform = compliance()
timoshenko = (4 * length**3 + 2.4 * (1 + nu) * length) / (void + args.fraction**3)
check("Compliance of the uniform beam", uniform, timoshenko, 0.03)
check("Order of the Taylor remainder", taylor_test(compliance, design), 2, 0.02)

for _ in progress(range(args.steps)):
    with Tape() as tape:
        J = compliance()
    design.array = improved(design.array, tape.gradient(J, design).array)

check("Share of material", assemble(design * dx, backend=on) / length, args.fraction, 1e-6)
check_error("Compliance, as a share of the uniform beam's", compliance() / uniform, 0.3)

if args.picture:
    plot(density, path="cantilever.png", title="Density")
