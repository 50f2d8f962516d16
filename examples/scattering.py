"""Scatters a plane wave off a soft cylinder, and checks the scattered field against its Bessel series.

    div grad u + k^2 u = 0,    u = -exp(i k x) on the cylinder,    u travels outwards

The mesh ends in a perfectly matched layer. There the radius is stretched into the complex plane, so that the
wave dies away with no reflection.
"""

import numpy as np
from scipy.special import hankel1, jv
from support import check_error, command_line

from weakform import *

args = command_line(__doc__, cells=24, wavenumber=6.0)
k, inner_radius, layer, outer_radius = args.wavenumber, 1.0, 3.0, 4.0

# A strip whose ends are joined, rolled up into a ring.
strip = RectangleMesh((inner_radius, 0), (outer_radius, 1), (args.cells, 8 * args.cells), "quadrilateral")
strip.mark_facets("cylinder", lambda x: x[0] < inner_radius + 1e-9)
mesh = strip.periodic((0, 1))
mesh.move(lambda x: (x[0] * np.cos(2 * pi * x[1]), x[0] * np.sin(2 * pi * x[1])))

x = SpatialCoordinate(mesh)
r = sqrt(dot(x, x))
depth = max_value(r - layer, 0) / (outer_radius - layer)
strength = 8 / k  # the wave loses a factor of exp(8) each way
along = 1 + 3j * strength * depth**2 / (outer_radius - layer)
around = 1 + 1j * strength * depth**3 / r
radial = outer(x, x) / r**2
stretch = around / along * radial + along / around * (Identity(2) - radial)

V = FunctionSpace(mesh, "Lagrange", 3, dtype=complex)
u, v, scattered = TrialFunction(V), TestFunction(V), Function(V)
a = (inner(stretch * grad(u), grad(v)) - k**2 * along * around * inner(u, v)) * dx(degree=7)
solve(a == 0, scattered, [DirichletBC(V, -exp(1j * k * x[0]), "cylinder")], backend=args.backend)

angles, orders = np.linspace(0, 2 * pi, 50), np.arange(-int(k) - 20, int(k) + 21)
amplitudes = -(1j**orders) * jv(orders, k * inner_radius) / hankel1(orders, k * inner_radius)
series = np.exp(1j * np.outer(angles, orders)) @ (amplitudes * hankel1(orders, 2 * k))
found = scattered.at(2 * np.column_stack([np.cos(angles), np.sin(angles)]))
check_error("The field at radius 2", np.linalg.norm(found - series) / np.linalg.norm(series), 1e-2)

if args.picture:
    total = real(scattered + (1 - depth) ** 3 * exp(1j * k * x[0]))  # faded out in the layer
    plot(total, path="scattering.png", title="The whole wave, and its shadow")
