"""What is timed: forms, and meshes of a fitting size for them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from weakform import *
from weakform import _core

from .._form_file import FormFile
from ..language._mesh import DEFAULT_ORDERING

STRATEGIES = ("search", "lookup", "rowwise", "patch")


@dataclass(frozen=True)
class Settings:
    backend: str
    strategy: str | None
    form_file: FormFile | None
    mesh_file: Path | None
    cells: int | None

    def strategies(self) -> list[str]:
        return (
            [self.strategy] if self.strategy else [s for s in STRATEGIES if _core.supports(self.backend, s)]
        )

    def machine(self) -> str:
        if self.backend == "cuda":
            return _core.describe_device()
        return f"{_core.threads()} {self.backend} thread(s)"

    def cells_for(self, entries_per_cell: int) -> int:
        """Enough to outgrow the caches and fill a GPU, as far as memory, time and 32-bit indices allow."""
        if self.backend == "cuda":
            most_cells, most_entries = 6_000_000, min(2_000_000_000, _core.device_memory() // 24)
        else:
            most_cells, most_entries = 1_500_000, 60_000_000
        return self.cells or max(1, min(most_cells, most_entries // entries_per_cell))


@dataclass(frozen=True)
class Workload:
    """A form on an abstract mesh, and how to make a real one in a given ordering."""

    name: str
    abstract: Form
    mesh_name: str
    make_mesh: Callable[[str], Mesh]

    def on(self, mesh: Mesh) -> Form:
        return Form(_core.with_sample_data(self.abstract._cpp, mesh._cpp))

    def form(self) -> Form:
        return self.on(self.make_mesh(DEFAULT_ORDERING))


def poisson(mesh: Mesh, degree: int) -> Form:
    V = FunctionSpace(mesh, "Lagrange", degree)
    return inner(grad(TrialFunction(V)), grad(TestFunction(V))) * dx


def elasticity(mesh: Mesh, degree: int) -> Form:
    V = FunctionSpace(mesh, "Lagrange", degree, shape=(mesh.gdim,))
    u, v = TrialFunction(V), TestFunction(V)
    return (2 * Constant(mesh) * inner(sym(grad(u)), sym(grad(v))) + Constant(mesh) * div(u) * div(v)) * dx


def load_vector(mesh: Mesh, degree: int) -> Form:
    V = FunctionSpace(mesh, "Lagrange", degree)
    return Coefficient(V) * TestFunction(V) * dx


def _forms(settings: Settings) -> dict[str, Form]:
    if settings.form_file:
        return settings.form_file.forms
    if settings.mesh_file:
        mesh = Mesh(read_mesh(settings.mesh_file).ufl_coordinate_element())
    else:
        mesh = Mesh(VectorElement("Lagrange", "tetrahedron", 1))
    return {
        "Poisson P1": poisson(mesh, 1),
        "Poisson P2": poisson(mesh, 2),
        "elasticity P1": elasticity(mesh, 1),
        "elasticity P2": elasticity(mesh, 2),
        "load vector P1": load_vector(mesh, 1),
    }


def regular_cube(cells: int) -> Mesh:
    n = max(1, round((cells / 6) ** (1 / 3)))
    return UnitCubeMesh(n, n, n)


def _meshes(settings: Settings, form: Form, regular: bool) -> dict[str, Callable[[str], Mesh]]:
    if path := settings.mesh_file:
        return {path.name: lambda ordering: read_mesh(path, ordering)}
    entries = math.prod(argument.ufl_element().dim for argument in form.arguments())
    if _core.has_interior_facets(form._cpp):
        entries *= 1 + 2 * form.ufl_domain().tdim  # A cell is joined to at most so many.
    cells = settings.cells_for(entries)

    def sample(ordering: str) -> Mesh:
        return Mesh._of(_core.sample_mesh(form._cpp, cells, ordering))

    meshes: dict[str, Callable[[str], Mesh]] = {"cube": lambda _: regular_cube(cells)} if regular else {}
    meshes["unstructured" if form.ufl_domain().cell == "tetrahedron" else "grid"] = sample
    return meshes


def workloads(settings: Settings, with_regular_cube: bool = False) -> Iterator[Workload]:
    for name, form in _forms(settings).items():
        for mesh_name, make_mesh in _meshes(settings, form, with_regular_cube).items():
            yield Workload(name, form, mesh_name, make_mesh)
