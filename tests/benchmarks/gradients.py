"""What recording and a gradient cost, as multiples of the run without a tape. Kernels are compiled first."""

import time

from weakform import *


def left(x):
    return x[0] < 1e-12


def diffusion(degree=1, n=32, drift=0.0):
    mesh = UnitCubeMesh(n, n, n)
    V, k = (
        FunctionSpace(mesh, "P", degree),
        Function(FunctionSpace(mesh, "P", 1)).interpolate(lambda x: 1 + x[1]),
    )
    u, v, uh, bc = TrialFunction(V), TestFunction(V), Function(V), DirichletBC(V, 0.0, left)

    def run():
        uh.assign(0.0)
        solve((k * inner(grad(u), grad(v)) + drift * u.dx(0) * v) * dx == v * dx, uh, bc)
        return assemble(uh**2 * dx)

    return run, k


def shape():
    run, k = diffusion()
    return run, k.function_space.mesh


def rubber():
    mesh = UnitCubeMesh(12, 12, 12)
    V, mu = FunctionSpace(mesh, "P", 1, shape=(3,)), Function(FunctionSpace(mesh, "DG", 0)).interpolate(1.0)
    u = Function(V)
    F = Identity(3) + grad(u)
    energy = (mu / 2 * (inner(F, F) - 3) - mu * ln(det(F)) + 2 * ln(det(F)) ** 2 + 0.2 * u[2]) * dx
    solver = NonlinearSolver(derivative(energy, u) == 0, u, DirichletBC(V, 0.0, left))

    def run():
        u.assign(0.0)
        solver.solve()
        return assemble(u**2 * dx)

    return run, mu


def loop(kind, n=128, steps=40):
    mesh = UnitSquareMesh(n, n)
    V = FunctionSpace(mesh, "P", 1)
    k = Function(V).interpolate(lambda x: 1 + x[0] * x[1])
    u, old, new, v = Function(V), Function(V), TrialFunction(V), TestFunction(V)
    if kind == "nonlinear":
        solver = NonlinearSolver(
            ((u - old) * v + 1e-3 * k * (1 + u**2) * inner(grad(u), grad(v))) * dx == 0, u
        )
    else:
        solver = LinearSolver((new * v + 1e-3 * k * inner(grad(new), grad(v))) * dx == old * v * dx, u)
    update, misfit = u + 0.1 * k * u * (1 - u) if kind == "reaction" else u, u**2 * dx

    def run():
        J = 0
        u.assign(k)
        for _ in range(steps):
            old.assign(update)
            solver.solve()
            J += assemble(misfit)
        return J

    return run, k


def interpolation(family, degree):
    mesh = UnitCubeMesh(24, 24, 24)
    k = Function(FunctionSpace(mesh, "P", 1)).interpolate(lambda x: x[0] * x[1])
    slope = Function(FunctionSpace(mesh, family, degree))
    e, functional = inner(grad(k), grad(k)), slope**2 * dx

    def run():
        slope.interpolate(e)
        return assemble(functional)

    return run, k


CASES = {
    "Poisson P1": diffusion,
    "Poisson P2": lambda: diffusion(2, 16),
    "advection-diffusion": lambda: diffusion(drift=5.0),
    "Poisson P1, by the mesh": shape,
    "hyperelasticity": rubber,
    "heat, 40 steps": lambda: loop("heat"),
    "reaction-diffusion, 40 steps": lambda: loop("reaction"),
    "nonlinear heat, 20 steps": lambda: loop("nonlinear", 96, 20),
    "heat, 200 steps of 81 unknowns": lambda: loop("heat", 8, 200),
    "no solve: a slope into DG0": lambda: interpolation("DG", 0),
    "no solve: a slope into P1": lambda: interpolation("P", 1),
}


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def measure(run, control):
    plain, _ = timed(run)
    with Tape() as tape:
        recorded, J = timed(run)
    return plain, recorded, timed(lambda: tape.gradient(J, control))[0]


if __name__ == "__main__":
    print(f"{'':32}{'run, s':>8}{'recorded':>10}{'gradient':>10}")
    for name, make in CASES.items():
        case = make()
        plain, recorded, gradient = map(min, zip(*(measure(*case) for _ in range(3)), strict=True))
        print(f"{name:32}{plain:8.3f}{recorded / plain:10.2f}{gradient / plain:10.2f}", flush=True)
