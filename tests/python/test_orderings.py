"""An ordering changes where things are stored, and nothing else."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse.linalg

import weakform as wf
from weakform import _core, avg, dS, ds, dx, grad, inner, jump
from weakform.language._mesh import unstructured_cube

MESHES = Path(__file__).resolve().parent.parent / "conformance/meshes"
ORDERINGS = [name for name, available in _core.orderings().items() if available]


def laplacian(mesh):
    V = wf.FunctionSpace(mesh, "Lagrange", 1)
    return wf.assemble(inner(grad(wf.TrialFunction(V)), grad(wf.TestFunction(V))) * dx).to_scipy()


def in_input_order(mesh):
    order = np.argsort(mesh.input_node_index)
    return laplacian(mesh)[order][:, order]


@pytest.mark.parametrize("ordering", ORDERINGS)
def test_the_matrix_is_the_same_over_many_patches(ordering):
    difference = in_input_order(unstructured_cube(16, ordering)) - laplacian(unstructured_cube(16, "input"))
    assert abs(difference).max() < 1e-14


@pytest.mark.parametrize("name", ["plate_quads_22_ascii", "rod_tets_order2_41_binary"])
def test_tags_facets_and_curved_cells_follow(name):
    def energy(ordering):
        mesh = wf.read_mesh(MESHES / f"{name}.msh", ordering=ordering)
        V = wf.FunctionSpace(mesh, "Lagrange", 3)
        u, v, f = wf.TrialFunction(V), wf.TestFunction(V), wf.Function(V)
        k = mesh.cell_function(1.0 + np.arange(mesh.num_cells))
        a = k * u * v * dx + jump(k) ** 2 * avg(u) * avg(v) * dS + u * v * ds(mesh.facet_tags[0])
        return f.interpolate(lambda x: np.sin(x[0] + 2 * x[1])).array @ (wf.assemble(a) @ f)

    assert [energy(o) for o in ORDERINGS] == pytest.approx([energy("input")] * len(ORDERINGS), rel=1e-12)


@pytest.mark.parametrize("ordering", ORDERINGS)
@pytest.mark.parametrize("pieces", [1, 200])
def test_cells_that_do_not_touch_and_unused_nodes(ordering, pieces):
    used = 1 + 3 * np.arange(pieces)[:, None] + np.arange(2)
    mesh = wf.Mesh(np.arange(3.0 * pieces), used, "interval", ordering=ordering)
    assert np.array_equal(mesh.input_node_index[mesh.cells], used[mesh.input_cell_index])
    assert mesh.num_nodes == 2 * pieces


def test_input_keeps_the_given_order():
    mesh = unstructured_cube(4, "input")
    assert np.array_equal(mesh.input_node_index, np.arange(mesh.num_nodes))
    assert np.array_equal(mesh.input_cell_index, np.arange(mesh.num_cells))


def test_rcm_straightens_a_shuffled_line():
    nodes = np.random.default_rng(1).permutation(500)
    mesh = wf.Mesh(np.argsort(nodes), np.column_stack([nodes[:-1], nodes[1:]]), "interval", ordering="rcm")
    assert np.all(np.abs(np.diff(mesh.points[:, 0])) == 1)


def test_dissection_keeps_the_factor_sparse_or_names_metis():
    def fill(ordering):
        A = laplacian(wf.Mesh(grid.points, grid.cells, "triangle", ordering=ordering))
        return scipy.sparse.linalg.splu((A + scipy.sparse.eye(A.shape[0])).tocsc(), "NATURAL").L.nnz

    grid = wf.UnitSquareMesh(80, 80)
    if "dissection" in ORDERINGS:
        assert fill("dissection") < 0.6 * fill("rcm")
    else:
        with pytest.raises(wf.MeshError, match='"dissection" needs METIS'):
            fill("dissection")


def test_an_unknown_ordering_lists_the_known():
    with pytest.raises(wf.MeshError, match='no ordering "morton". Choose from: input, rcm, hilbert'):
        wf.read_mesh(MESHES / "plate_41_ascii.msh", ordering="morton")
