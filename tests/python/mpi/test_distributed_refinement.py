"""A job refines a mesh as one process does, to the last bit and number."""

import numpy as np
import pytest
from distributed import agree, probes, ripple
from mpi4py import MPI
from refinement_cases import CELLS, SIMPLICES, curved, finer, irregular, torus, with_fields

from weakform import *


def by_input(mesh):
    """The points, and the nodes of the cells."""

    def gathered(numbers, rows, owned):
        pairs = [(numbers[:owned], rows[:owned])]
        numbers, rows = map(
            np.concatenate, zip(*(MPI.COMM_WORLD.allgather(*pairs) if ranks.size > 1 else pairs), strict=True)
        )
        return rows[np.argsort(numbers)]

    return (
        gathered(mesh.input_node_index, mesh.points, mesh.num_owned_nodes),
        gathered(mesh.input_cell_index, mesh.input_node_index[mesh.cells], mesh.num_owned_cells),
    )


@pytest.mark.parametrize("n", [1, 3])
@pytest.mark.parametrize("cell", CELLS)
def test_the_mesh_is_the_same(cell, n):
    def compute():
        mesh = refine(irregular(cell, n))
        for seed in range(3 if cell in SIMPLICES else 1):
            mesh = finer(mesh, seed)
        return by_input(mesh)

    agree(compute, tolerance=0)


@pytest.mark.parametrize("cell", ["tetrahedron", "hexahedron"])
def test_curved_cells(cell):
    agree(lambda: by_input(finer(curved(cell, 3))), tolerance=0)


@pytest.mark.parametrize("cell", ["triangle", "tetrahedron"])
def test_adapting_to_a_corner_keeps_balance_tags_and_functions(cell):
    def compute():
        mesh = irregular(cell)
        mesh.mark_cells("few", [0, 2, 9])
        mesh.mark_facets("patch", lambda x: x[0] + 0.3 * x[-1] < 0.65)
        f = Function(FunctionSpace(mesh, "N1curl", 2)).interpolate(lambda x: [ripple(x)] * len(x))
        for _ in range(12):
            indicator = Function(FunctionSpace(mesh, "DG", 0)).interpolate(lambda x: 1 / x.sum(axis=0))
            mesh = refine(mesh, indicator, fraction=0.4)
        assert ranks.max(mesh.num_owned_cells) < 1.1 * mesh.num_cells / ranks.size
        g = Function(FunctionSpace(mesh, "N1curl", 2)).interpolate(f)
        assert g.at(probes(mesh) ** 3) == pytest.approx(f.at(probes(mesh) ** 3))
        x = 1 + SpatialCoordinate(mesh)[0]
        return *by_input(mesh), *map(assemble, [x * dx("few"), x * ds("patch"), avg(x) * dS("patch")])

    agree(compute, tolerance=1e-14)


def test_a_function_moves_over_many_generations_that_only_one_rank_keeps():
    mesh, kept = irregular("triangle", 8), []
    f = Function(FunctionSpace(mesh, "DG", 2)).interpolate(ripple)
    for step in range(30):
        mesh = refine(mesh, mesh.cell_function(np.arange(mesh.num_cells) == step))
        if ranks.rank == 0 and step == 14:
            kept.append(mesh)
    g = Function(FunctionSpace(mesh, "DG", 2)).interpolate(f)
    assert g.at(probes(mesh, 99)) == pytest.approx(f.at(probes(mesh, 99)), rel=1e-12)


def test_fields(tmp_path):
    def compute():
        fine = refine(refine(with_fields(tmp_path / "m.msh")), "lower")
        return [np.nan_to_num(field.at(probes(fine)), nan=-1) for field in fine.fields.values()]

    agree(compute)


def test_a_mesh_of_one_process_stays_there_and_a_bad_value_stops_all():
    with ranks.alone():
        own = UnitSquareMesh(2, 1 + MPI.COMM_WORLD.rank)
    assert refine(own).num_owned_cells == 4 * own.num_cells
    mesh = UnitIntervalMesh(9)
    with pytest.raises(FormError, match="cell 8 has -1"):
        refine(mesh, mesh.cell_function([1] * 8 + [-1]), fraction=0.5)


@pytest.mark.parametrize(
    ("cell", "n"), [("triangle", 1), ("triangle", 5), ("tetrahedron", 2), ("hexahedron", 2)]
)
def test_periodic_meshes(cell, n):
    def compute():
        mesh = torus(cell, n)
        for seed in range(5 if cell in SIMPLICES else 1):
            mesh = finer(mesh, seed)
        return *by_input(mesh), FunctionSpace(mesh, "P", 2).dim, assemble(1 * dS("left", domain=mesh))

    agree(compute, tolerance=1e-14)


def test_history_and_real_values_on_a_submesh():
    def compute():
        mesh = irregular("triangle", 4)
        mesh.mark_cells("corner", lambda x: x.max(axis=0) < 0.6)
        coarse = mesh.submesh(cells="corner")
        fine, moments = finer(refine(coarse)), []
        for family, degree in ("Quadrature", 2), ("Real", 0):
            f = Function(FunctionSpace(coarse, family, degree)).interpolate(ripple)
            moments.append(assemble(Function(FunctionSpace(fine, family, degree)).interpolate(f) * dx))
        return *by_input(fine), moments

    agree(compute)
