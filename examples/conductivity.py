"""Recovers the conductivity of a plate from temperatures at a few points.

The plate is heated evenly, and cooled at each of its sides in turn. The readings come from a finer mesh, with
noise. SciPy minimises their misfit plus a penalty on roughness, with gradients from a tape.
"""

import numpy as np
from scipy.optimize import minimize
from support import check, check_error, command_line

from weakform import *

args = command_line(__doc__, cells=32, sensors=8, noise=1e-4, penalty=2e-8, steps=80)
on = args.backend
row = (np.arange(args.sensors) + 0.5) / args.sensors
sensors = np.stack(np.meshgrid(row, row), axis=-1).reshape(-1, 2)


def truth(x):
    """The logarithm of the conductivity: one spot conducts well, and one badly."""
    return sum(
        sign * np.exp(-25 * ((x[0] - a) ** 2 + (x[1] - b) ** 2))
        for sign, a, b in [(1, 0.35, 0.6), (-1, 0.7, 0.3)]
    )


def experiments(log_k, degree):
    """A solver for each side that is cooled."""
    V = FunctionSpace(log_k.function_space.mesh, "Lagrange", degree)
    u, v = TrialFunction(V), TestFunction(V)
    heat = exp(log_k) * inner(grad(u), grad(v)) * dx(degree=2 * degree) == v * dx
    sides = [lambda x, axis=axis, end=end: np.isclose(x[axis], end) for axis in (0, 1) for end in (0, 1)]
    return [LinearSolver(heat, Function(V), DirichletBC(V, 0.0, side), backend=on) for side in sides]


fine, mesh = UnitSquareMesh(48, 48), UnitSquareMesh(args.cells, args.cells)
readings, random = [], np.random.default_rng(0)
for solver in experiments(Function(FunctionSpace(fine, "Lagrange", 1)).interpolate(truth), 2):
    solver.solve()
    readings.append(solver.u.at(sensors) + random.normal(0, args.noise, len(sensors)))

log_k = Function(FunctionSpace(mesh, "Lagrange", 1), name="log conductivity")
solvers = experiments(log_k, 2)
squares = sum(
    (solver.u - value) ** 2 * dP([point])
    for solver, values in zip(solvers, readings, strict=True)
    for point, value in zip(sensors, values, strict=True)
) / np.size(readings)
cost = (squares + args.penalty * inner(grad(log_k), grad(log_k)) * dx) / args.noise**2


def misfit():
    for solver in solvers:
        solver.solve()
    return assemble(cost, backend=on)


check("Order of the Taylor remainder", taylor_test(misfit, log_k), 2, 0.02)
objective = Objective(misfit, log_k)
result = minimize(objective, objective.x0, jac=True, method="L-BFGS-B", options={"maxiter": args.steps})
objective.assign(result.x)
misfit()

exact = Function(log_k.function_space, name="truth").interpolate(truth)
check_error("Misfit, in units of the noise", sqrt(assemble(squares, backend=on)) / args.noise, 3)
check_error("Error of the logarithm, in L2", errornorm(exact, log_k) / norm(exact), 0.25)

if args.picture:
    plot({"Truth": exact, "Recovered": log_k}, path="conductivity.png", limits=(-1, 1), cmap="RdBu_r")
