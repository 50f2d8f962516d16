"""Inflates a thick, perfectly plastic cylinder and lets it go, and checks its stresses against Hill's.

    div sigma = 0,    |dev sigma| <= sqrt(2) k,    sigma n = -p n on the bore

In plane strain, an incompressible wall between the radii a and b yields out to the radius c when
p = k (1 - c^2 / b^2 + 2 ln(c / a)). The plastic strain is a history: it lives at the quadrature points, and
takes its new value once a step has converged.
"""

import numpy as np
from support import check, command_line

from weakform import *

args = command_line(__doc__, cells=24, steps=5)
a, b, c = 1.0, 2.0, 1.5
G, K, k = 80e3, 80e5, 150.0  # in MPa; nearly incompressible
highest = k * (1 - c**2 / b**2 + 2 * np.log(c / a))

mesh = RectangleMesh((a, 0), (b, 1), (args.cells, args.cells), "quadrilateral")
for tag, axis, position in ("bore", 0, a), ("floor", 1, 0), ("wall", 1, 1):
    mesh.mark_facets(tag, lambda x, axis=axis, position=position: np.isclose(x[axis], position))
mesh.move(lambda x: (x[0] * np.cos(pi / 2 * x[1]), x[0] * np.sin(pi / 2 * x[1])))

# Eight nodes and four points to a cell, which does not lock.
V = FunctionSpace(mesh, "Serendipity", 2, shape=(2,))
Q = FunctionSpace(mesh, TensorElement("Quadrature", mesh.cell, 3, (3, 3), symmetry=True))
u, v, plastic, pressure = Function(V), TestFunction(V), Function(Q), Constant(mesh, 0.0)


def strain(u):
    e = sym(grad(u))
    return as_matrix([[e[0, 0], e[0, 1], 0], [e[1, 0], e[1, 1], 0], [0, 0, 0]])


# The radial return: what the trial stress has beyond the yield surface becomes plastic strain.
trial = 2 * G * (dev(strain(u)) - plastic)
size = sqrt(inner(trial, trial))
excess = conditional(size > sqrt(2) * k, 1 - sqrt(2) * k / size, 0)
stress = K * div(u) * Identity(3) + (1 - excess) * trial
updated = plastic + excess * trial / (2 * G)

F = inner(stress, strain(v)) * dx + pressure * dot(FacetNormal(mesh), v) * ds("bore")
rollers = [DirichletBC(V.sub(1), 0.0, "floor"), DirichletBC(V.sub(0), 0.0, "wall")]
solver = NonlinearSolver(F == 0, u, rollers, backend=args.backend)


def load_to(pressures):
    for pressure.value in pressures:
        solver.solve()
        plastic.interpolate(updated, args.backend)


load_to(np.linspace(0.6, 1, args.steps) * highest)
check("The outer wall's displacement", u.at([b, 0])[0], k * c**2 / (2 * G * b), 2e-2)

# Unloading is elastic, so it takes Lame's solution away.
load_to([0.0])
springback = highest * a**2 * b / (2 * G * (b**2 - a**2))
check("What is left of it", u.at([b, 0])[0], k * c**2 / (2 * G * b) - springback, 5e-2)

if args.picture:
    x = SpatialCoordinate(mesh)
    around = as_vector([-x[1], x[0], 0]) / sqrt(dot(x, x))
    hoop = project(dot(around, stress * around), FunctionSpace(mesh, "DG", 0))
    plot(hoop, path="thick_cylinder.png", title="The hoop stress that is left, in MPa")
