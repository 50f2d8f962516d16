"""Problems of each kind that has a derived method, with solutions that are known."""

import numpy as np

from weakform import *


def bottom(x):
    return x[-1] == 0


def cube(n, cell="tetrahedron"):
    mesh = UnitCubeMesh(n, n, n, cell)
    mesh.move(lambda x: x + 0.1 * x * np.roll(x, 1, axis=0))
    return mesh


def smooth(V):
    shape = Function(V).ufl_shape
    waves = np.arange(1, 1 + int(np.prod(shape)))[:, None]
    return Function(V).interpolate(lambda x: np.cos(waves * x[0] + 2 * x[1] - x[-1]).reshape(*shape, -1))


class Known:
    """A problem whose load is made from a known discrete solution."""

    def __init__(self, V, bilinear, fixed=lambda V: V, where=bottom, **how):
        self.exact, self.u = smooth(V), Function(V)
        self.a = bilinear(TrialFunction(V), TestFunction(V))
        part = fixed and fixed(V)
        self.bcs = [DirichletBC(part, fixed(self.exact), where)] if fixed else []
        self.set_up(**how)

    def set_up(self, **how):
        self.solver = LinearSolver(self.a == action(self.a, self.exact), self.u, self.bcs, **how)
        return self

    def solve(self):
        report = self.solver.solve()
        assert ranks.max(abs(self.u.array - self.exact.array)) <= 1e-9 * ranks.max(abs(self.exact.array))
        assert report.error <= 1e-10
        return report


def laplace(u, v):
    return inner(grad(u), grad(v)) * dx


def elastic(u, v):
    return (inner(sym(grad(u)), grad(v)) + div(u) * div(v)) * dx


def poisson(n, degree=1, cell="tetrahedron", family="P"):
    return Known(FunctionSpace(cube(n, cell), family, degree), laplace)


def elasticity(n, degree=1):
    return Known(FunctionSpace(cube(n), "P", degree, shape=(3,)), elastic)


def drift(n, degree=1):
    return Known(FunctionSpace(cube(n), "P", degree), lambda u, v: laplace(u, v) + 5 * u.dx(2) * v * dx)


def interior_penalty(n):
    mesh = cube(n)
    normal, penalty = FacetNormal(mesh), 20 / CellDiameter(mesh)

    def form(u, v):
        consistency = dot(avg(grad(u)), jump(v, normal)) + dot(avg(grad(v)), jump(u, normal))
        return laplace(u, v) + (avg(penalty) * jump(u) * jump(v) - consistency) * dS + u * v * ds

    return Known(FunctionSpace(mesh, "DG", 1), form, None)


def piola(n, family, degree=1, cell="tetrahedron"):
    d = curl if "curl" in family else div
    return Known(
        FunctionSpace(cube(n, cell), family, degree), lambda u, v: (inner(d(u), d(v)) + dot(u, v)) * dx
    )


def mixed(n, elements, integrand, fixed=lambda W: W.sub(0)):
    W = FunctionSpace(
        cube(n), MixedElement([FiniteElement(f, tetrahedron, k, shape=s) for f, k, s in elements])
    )
    return Known(W, lambda w, z: integrand(*split(w), *split(z)) * dx, fixed)


def flow(n, inertia=0.0, wind=0.0):
    def integrand(u, p, v, q):
        return inner(grad(u), grad(v)) + dot(inertia * u + wind * u.dx(2), v) - p * div(v) - q * div(u)

    return mixed(n, [("P", 2, (3,)), ("P", 1, ())], integrand)


def darcy(n):
    return mixed(n, [("RT", 1, ()), ("DG", 0, ())], lambda u, p, v, q: dot(u, v) - p * div(v) - q * div(u))


CASES = {
    "P1": (poisson, (22, 40), "cg with aggregation"),
    "P2": (lambda n: poisson(n, 2), (11, 22), "matrix-free cg with mg"),
    "Q3": (lambda n: poisson(n, 3, "hexahedron"), (7, 14), "matrix-free cg with mg"),
    "CR": (lambda n: poisson(n, family="CR"), (10, 18), "cg with aggregation"),
    "DG1": (interior_penalty, (8, 15), "matrix-free cg with mg"),
    "elasticity P1": (elasticity, (15, 26), "cg with aggregation"),
    "elasticity P2": (lambda n: elasticity(n, 2), (7, 14), "matrix-free cg with mg"),
    "drift P1": (drift, (22, 40), "gmres with aggregation"),
    "drift P2": (lambda n: drift(n, 2), (11, 22), "matrix-free gmres with mg"),
    "N1curl": (lambda n: piola(n, "N1curl"), (11, 20), "cg with auxiliary spaces"),
    "N1curl 2": (lambda n: piola(n, "N1curl", 2), (7, 11), "cg with auxiliary spaces"),
    "N1curl on hexahedra": (lambda n: piola(n, "N1curl", 1, "hexahedron"), (15, 24), "cg with auxiliary"),
    "RT": (lambda n: piola(n, "RT"), (10, 17), "cg with auxiliary spaces"),
    "Stokes": (flow, (7, 12), "matrix-free minres with blocks"),
    "a short step of Stokes": (lambda n: flow(n, inertia=1e4), (7, 12), "matrix-free minres with blocks"),
    "Oseen": (lambda n: flow(n, wind=5.0), (7, 12), "matrix-free gmres with blocks"),
    "Darcy": (darcy, (9, 16), "minres with blocks"),
}
