"""Refines an L-shaped room where the error is, and so wins back the rate that its inner corner costs.

    -div(grad u) = 0,    u = r^(2/3) sin(2 theta / 3)

The gradient is infinite at the corner. With N unknowns of degree 2, the error in it falls as N^(-1/3) on
uniform meshes, and as 1 / N, the best that the degree allows, on adapted ones.
"""

import numpy as np
from support import check, command_line

from weakform import *

args = command_line(__doc__, cells=2, dofs=30_000)


def l_shape(n):
    """(-1, 1)^2 without the quadrant x > 0, y < 0."""
    with ranks.alone():
        square = RectangleMesh((-1, -1), (1, 1), (2 * n, 2 * n))
    x, y = square.points[square.cells].mean(axis=1).T
    return Mesh(square.points, square.cells[(x < 0) | (y > 0)], "triangle")


def solve_on(mesh):
    """The solution, the error in its gradient, and each cell's share in the square of an estimate of that."""
    V, cells = FunctionSpace(mesh, "Lagrange", 2), FunctionSpace(mesh, "DG", 0)
    u, v, uh = TrialFunction(V), TestFunction(V), Function(V, name="u")
    x, y = SpatialCoordinate(mesh)
    theta = atan2(-x - y, y - x) + 3 * pi / 4  # It jumps in the missing quadrant.
    exact = (x**2 + y**2) ** (1 / 3) * sin(2 * theta / 3)
    bcs = [DirichletBC(V, exact, "on_boundary")]
    solve(inner(grad(u), grad(v)) * dx == Constant(mesh, 0.0) * v * dx, uh, bcs, backend=args.backend)
    error = assemble(inner(grad(uh - exact), grad(uh - exact)) * dx(degree=8), backend=args.backend) ** 0.5

    h, n, w = CellDiameter(mesh), FacetNormal(mesh), TestFunction(cells)
    residuals = h**2 * div(grad(uh)) ** 2 * w * dx + avg(h * w) * jump(grad(uh), n) ** 2 * dS
    indicator = Function(cells)
    indicator.array[:] = assemble(residuals, backend=args.backend).array
    return uh, error, indicator


def converge(adapt):
    """The last solution, and the number of unknowns and the error on each mesh."""
    mesh, history = l_shape(args.cells), []
    while True:
        uh, error, indicator = solve_on(mesh)
        history.append((uh.function_space.dim, error))
        if uh.function_space.dim > (args.dofs if adapt else args.dofs / 2):
            return uh, np.array(history)
        mesh = refine(mesh, indicator, fraction=0.5) if adapt else refine(mesh)


def rate(history):
    return -np.polyfit(*np.log(history[history[:, 0] > 300]).T, 1)[0]


_, uniform = converge(adapt=False)
uh, adapted = converge(adapt=True)
check("Rate on uniform meshes", rate(uniform), 1 / 3, 0.05)
check("Rate on adapted meshes", rate(adapted), 1, 0.05)

if args.picture:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot(uh, ax=left, edges=True, title=f"u on {uh.function_space.mesh.num_cells:,} cells")
    for name, history in ("Uniform", uniform), ("Adapted", adapted):
        right.loglog(*history.T, "o-", markersize=3, label=f"{name}: rate {rate(history):.2f}")
    right.set(xlabel="Unknowns", ylabel="Error in the gradient")
    right.legend()
    if ranks.rank == 0:
        figure.savefig("adaptive.png", dpi=110)
