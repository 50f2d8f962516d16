"""Meshes and functions of many kinds, which are the same on any number of ranks.

As a program, it checks the checkpoints in one folder and writes checkpoints and pictures to another.
"""

import resource
import sys
from pathlib import Path

import numpy as np

from weakform import *

MESHES = Path(__file__).parents[2] / "cpp/io/meshes"


def shuffled_hexahedra():
    """Their edges and faces are turned every way, and some nodes are not used."""
    with ranks.alone():
        box = UnitCubeMesh(3, 2, 2, "hexahedron")
    numbers = np.random.default_rng(1).permutation(len(box.points) + 3)[3:]
    points = np.zeros((len(numbers) + 3, 3))
    points[numbers] = box.points
    return Mesh(points, numbers[box.cells], "hexahedron")


def surface():
    """Flat, since across a fold the flux to interpolate depends on the side from which it is taken."""
    with ranks.alone():
        square = UnitSquareMesh(4, 3)
    return Mesh(np.column_stack([square.points, 2 * square.points[:, 0]]), square.cells, "triangle")


def cases():
    P, bubble = FiniteElement("P", triangle, 1), FiniteElement("Bubble", triangle, 3)
    stress = TensorElement("DG", triangle, 1, symmetry=True)
    yield "plate", read_mesh(MESHES / "views_41_text.msh"), [P + bubble, stress, ("CR", 1), ("Regge", 1)]
    yield "curved", read_mesh(MESHES / "tetrahedron_order5.msh"), [("P", 3, (3,)), ("N2curl", 2), ("DG", 0)]
    mixed = FiniteElement("RT", hexahedron, 2) * (
        FiniteElement("P", hexahedron, 1) * VectorElement("DG", hexahedron, 0)
    )
    yield "bricks", shuffled_hexahedra(), [("P", 3), ("N1curl", 2), mixed]
    yield "surface", surface(), [("RT", 2)]
    # More ranks than cells.
    variant = FiniteElement("P", interval, 4, lagrange_variant="equispaced", discontinuous=True)
    yield "segment", UnitIntervalMesh(1), [("P", 1), variant]


def make():
    for name, mesh, elements in cases():
        mesh.mark_cells("near", lambda x: x[0] < 0.7, allow_empty=True)
        mesh.mark_facets(-2, lambda x: x[0] > 0.3)
        mesh.mark_facets("nothing", lambda x: x[0] > 5, allow_empty=True)
        functions = []
        for i, element in enumerate(elements):
            V = FunctionSpace(mesh, *element) if isinstance(element, tuple) else FunctionSpace(mesh, element)
            k = np.arange(1, 1 + np.prod(V.value_shape, dtype=int))
            f = Function(V, name=f"f/{i}")
            functions.append(f.interpolate(lambda x, k=k: np.sin(np.outer(k, x[0] + 2 * x[-1]))))
        yield name, mesh, functions


def probes(mesh):
    """A point inside each cell that this rank owns."""
    vertices = mesh.points[mesh.cells[: mesh.num_owned_cells, : mesh.tdim + 1]]
    if mesh.cell == "hexahedron":
        vertices = mesh.points[mesh.cells[: mesh.num_owned_cells]]
    return np.average(vertices, axis=1, weights=np.arange(2, 2 + vertices.shape[1]))


def on_facets(form):
    """A tag may have only exterior facets, or only interior ones, and the other measure is then refused."""
    try:
        return assemble(form)
    except MeshError as error:
        assert "covers nothing" in str(error)
        return 0


def measures(mesh):
    x = SpatialCoordinate(mesh)[0]
    if mesh.cell != "triangle" or mesh.gdim != 2:  # Each kind of mesh would compile its own forms.
        return []
    of_cells = [assemble(x * dx(tag)) for tag in mesh.cell_tags]
    return of_cells + [on_facets((1 + x) * ds(tag)) + on_facets(avg(x) * dS(tag)) for tag in mesh.facet_tags]


def check(path, mesh, functions):
    x = probes(mesh)
    for loaded in (load(path), load(path, mesh), load(path, ordering="input")):
        assert (loaded.mesh.cell_tags, loaded.mesh.facet_tags) == (mesh.cell_tags, mesh.facet_tags)
        np.testing.assert_allclose(measures(loaded.mesh), measures(mesh), atol=1e-13)
        assert list(loaded.mesh.fields) == list(mesh.fields)
        pairs = [(loaded.mesh.fields[name], field) for name, field in mesh.fields.items()]
        for found, expected in pairs + [(loaded.functions[f.name], f) for f in functions]:
            assert found.function_space.element == expected.function_space.element
            np.testing.assert_allclose(found.at(x), expected.at(x), atol=1e-10)
        assert loaded.values == {"rank": 0}


def store(folder, name, mesh, functions):
    save(folder / f"{name}.h5", mesh, *functions, rank=ranks.rank)
    write(folder / f"{name} mesh.vtu", mesh)
    write(folder / f"{name}.vtu", *functions)
    write(folder / f"{name}.xdmf", functions[0], *mesh.fields.values())


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    for name, mesh, functions in make():
        check(source / f"{name}.h5", mesh, functions)
        store(target, name, mesh, functions)
    assert read_mesh(source / "plate.xdmf").fields["heat"].at([0.3, 0.6]).round(9) == 0.9

    mesh, series = UnitSquareMesh(3, 3), TimeSeries(target / "series.xdmf")
    u = Function(FunctionSpace(mesh, "P", 2), name="u")
    for t in range(3):
        if t == 1:
            mesh.move(lambda x: 2 * x)
        series.write(t, u.interpolate(lambda x, t=t: t * x[0]))

    # What fails on one rank is raised on all, and the job goes on.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if ranks.rank == ranks.size - 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    failures = 0
    for call in (
        lambda: save(target / "plate.h5", mesh),
        lambda: write(target / "plate.vtu", mesh),
        lambda: write(target / "absent" / "u.vtu", mesh),
        lambda: series.write(3, u),
        lambda: read_mesh(source / "absent.inp"),
        lambda: load(source / "plate.vtu"),
    ):
        try:
            call()
        except Error:
            failures += 1
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failures == 6
