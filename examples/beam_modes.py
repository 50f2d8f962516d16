"""Finds the modes in which a steel cantilever vibrates, and checks their frequencies against beam theory.

    -div sigma(u) = omega^2 rho u,    u = 0 at the clamped end

A slender beam bends at omega = (beta L)^2 sqrt(E I / (rho A L^4)), where cos(beta L) cosh(beta L) = -1. That
neglects shear, and the stiffening where the clamp keeps the section from contracting.
"""

import numpy as np
from support import check, command_line

from weakform import *

args = command_line(__doc__, cells=60)
length, width, height = 1.0, 0.02, 0.012
E, nu, rho = 210e9, 0.3, 7850.0
mu, lam = E / (2 * (1 + nu)), E * nu / ((1 + nu) * (1 - 2 * nu))

mesh = BoxMesh((0, 0, 0), (1, width, height), (args.cells, 2, 2), cell="hexahedron")
mesh.move(lambda x: (length * x[0] ** 1.5, x[1], x[2]))  # finer towards the clamp
V = FunctionSpace(mesh, "Lagrange", 2, shape=(3,))
u, v = TrialFunction(V), TestFunction(V)
stiffness = (2 * mu * inner(sym(grad(u)), grad(v)) + lam * div(u) * div(v)) * dx
clamp = DirichletBC(V, (0.0, 0.0, 0.0), lambda x: x[0] < 1e-12)

modes = eigensolve(stiffness, rho * dot(u, v) * dx, [clamp], n=5, backend=args.backend)

roots = [1.875104, 4.694091, 7.854757]
theory = sorted(
    root**2 * thickness * np.sqrt(E / (12 * rho)) / length**2
    for root in roots
    for thickness in (width, height)
)
for k, (value, omega) in enumerate(zip(modes.values, theory, strict=False)):
    check(f"Frequency {k + 1}, Hz", np.sqrt(value) / (2 * pi), omega / (2 * pi), 5e-3)

# Every mode of a cantilever with unit modal mass moves its tip by 2 / sqrt(mass).
tip = np.linalg.norm(modes.functions[0].at([length, width / 2, height / 2]))
check("The first mode at the tip", tip, 2 / np.sqrt(rho * length * width * height), 2e-3)

if args.picture:
    mode = modes.functions[4]
    plot(mode, warp=0.05 / tip * mode, path="beam_modes.png", title="The fifth mode of a cantilever")
