"""`weakform demo`: Poisson's equation from mesh to picture, checked against its exact solution."""

import contextlib
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import weakform as wf
from weakform import _core, div, dx, grad, inner

from ._convert import Reals, optional_module
from .language._mesh import unstructured_cube

CUBE_DIVISIONS = 29


class Problem:
    """-div(grad(u)) = f, with the f and the boundary values that make u a wave across the mesh."""

    def __init__(self, mesh: wf.Mesh, degree: int) -> None:
        self.V = wf.FunctionSpace(mesh, "Lagrange", degree)
        self.lower, upper = np.array([(wf.ranks.min(x), wf.ranks.max(x)) for x in mesh.points.T]).T
        self.frequency = 1.5 * np.pi / (upper - self.lower)
        # As constants, so that every mesh of this kind shares the kernels.
        offset = wf.SpatialCoordinate(mesh) - wf.Constant(mesh, self.lower)
        exact = math.prod(map(wf.sin, wf.elem_mult(wf.Constant(mesh, self.frequency), offset)))

        u, v, self.uh = wf.TrialFunction(self.V), wf.TestFunction(self.V), wf.Function(self.V, name="u")
        self.a = inner(grad(u), grad(v)) * dx
        self.L = -div(grad(exact)) * v * dx(degree=2 * degree)
        self.bcs = [wf.DirichletBC(self.V, self.exact, "on_boundary")]
        self.error, self.norm = ((f**2) * dx(degree=2 * degree + 2) for f in (self.uh - exact, exact))

    def exact(self, x: Reals) -> Reals:
        return np.sin(self.frequency * (x.T - self.lower)).prod(axis=1)


def _say(text: str) -> None:
    if wf.ranks.rank == 0:
        print(text, flush=True)


class Stages:
    """Prints a table, a row as each stage ends."""

    def __init__(self, backend: str) -> None:
        self.backend, self.rows = backend, list[tuple[str, float, bool]]()

    @contextlib.contextmanager
    def __call__(self, name: str, rated: bool = True) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.backend == "cuda":
            _core.synchronize()
        self.rows.append((name, time.perf_counter() - start, rated))

    def show(self, dofs: int) -> None:
        for name, seconds, rated in self.rows:
            _say(f"{name:28}{seconds:9.4f}" + (f"{dofs / seconds / 1e6:10.2f}" if rated else ""))
        self.rows.clear()


def _compile_kernels(mesh: wf.Mesh, degree: int, backend: str) -> None:
    """On one of the mesh's cells, so that compiling is timed apart from assembling."""
    with wf.ranks.alone():
        for nodes in mesh.points[mesh.cells[:1]]:
            small = Problem(wf.Mesh(nodes, [range(len(nodes))], mesh.cell), degree)
            for form in small.a, small.L, small.error, small.norm:
                wf.assemble(form, backend=backend)


def run(mesh_file: Path | None, degree: int, backend: str, folder: Path) -> None:
    optional_module("matplotlib", "the demo's picture", "Matplotlib")
    folder.mkdir(parents=True, exist_ok=True)
    stage = Stages(backend)
    with stage("read the mesh" if mesh_file else "make the mesh"):
        mesh = wf.read_mesh(mesh_file) if mesh_file else unstructured_cube(CUBE_DIVISIONS)
    if mesh.tdim != mesh.gdim or mesh.tdim == 1:
        raise wf.MeshError(
            f"{mesh_file}: the demo needs a plane or a solid mesh, and this has {mesh.cell} cells in "
            f"{mesh.gdim}D. For a solid, mesh it in 3D and put its volumes in a physical group."
        )
    with stage("compile", rated=False):
        _compile_kernels(mesh, degree, backend)
    with stage("space and conditions"):
        problem = Problem(mesh, degree)
    dofs, uh = problem.V.dim, problem.uh
    title = f"Lagrange {degree} on {mesh.num_cells:,} {mesh.cell} cells, {dofs:,} unknowns"
    _say(f"Poisson's equation: {title}, {backend}\n\n{'stage':28}{'seconds':>9}{'Mdof/s':>10}")

    with stage("plan and assemble matrix"):
        A = wf.assemble(problem.a, backend=backend)
    with stage("assemble matrix again"):
        wf.assemble(problem.a, out=A, backend=backend)
    with stage("plan and assemble vector"):
        wf.assemble(problem.L, backend=backend)
    del A
    stage.show(dofs)
    with stage("solve"):
        report = wf.solve(problem.a == problem.L, uh, problem.bcs, backend=backend)
    with stage("measure the error"):
        error = math.sqrt(
            wf.assemble(problem.error, backend=backend) / wf.assemble(problem.norm, backend=backend)
        )
    stage.show(dofs)

    vtu, png = folder / "demo.vtu", folder / "demo.png"
    difference = wf.Function(problem.V, name="error").interpolate(problem.exact)
    difference.array = uh.array - difference.array
    with stage("write .vtu"):
        wf.write(vtu, uh, difference)
    with stage("draw", rated=False):
        panels = {"Solution": uh, "Error at the nodes": difference}
        wf.plot(panels, png, f"Poisson's equation\n{title}", cut=mesh.tdim == 3, edges=dofs < 100_000)
    stage.show(dofs)
    _say(f"\nSolved by {report.method} in {report.iterations} iteration(s); residual {report.residual:.1e}")
    _say(f"Relative L2 error against the exact solution: {error:.3e}")
    _say(f"Wrote {vtu} and {png}")
