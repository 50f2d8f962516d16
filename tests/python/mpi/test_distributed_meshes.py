"""What each rank holds of a mesh, a space and a matrix, and errors that all ranks must share."""

import numpy as np
import pytest
import scipy.sparse
from distributed import agree, box, probes, ripple, shuffled
from mpi4py import MPI

from weakform import *


def joined(values):
    return np.concatenate(MPI.COMM_WORLD.allgather(np.asarray(values)))


@pytest.mark.parametrize("make", [box, shuffled])
@pytest.mark.parametrize("cell", ["interval", "triangle", "hexahedron"])
def test_each_cell_and_node_has_one_owner(make, cell):
    mesh = make(cell, {"interval": 30, "triangle": 18, "hexahedron": 12}[cell])
    assert sorted(joined(mesh.input_cell_index[: mesh.num_owned_cells])) == list(range(mesh.num_cells))
    assert sorted(joined(mesh.input_node_index[: mesh.num_owned_nodes])) == list(range(mesh.num_nodes))
    assert mesh.num_owned_cells <= 1.05 * mesh.num_cells / ranks.size
    assert len(mesh.cells) < 0.8 * mesh.num_cells
    with ranks.alone():
        whole = make(cell, {"interval": 30, "triangle": 18, "hexahedron": 12}[cell])
    same = np.argsort(whole.input_cell_index)[mesh.input_cell_index]
    np.testing.assert_array_equal(mesh.points[mesh.cells], whole.points[whole.cells[same]])


def test_only_the_first_ranks_arrays_are_used():
    arrays = ([0.0, 1, 3, 7], [[0, 1], [2, 1], [2, 3]]) if ranks.rank == 0 else (None, None)
    assert assemble(1 * dx(domain=Mesh(*arrays, "interval"))) == pytest.approx(7)


def test_lists_of_cells_and_facets_may_come_from_any_ranks():
    mesh = UnitSquareMesh(4, 4)
    mesh.mark_cells(1, [0, 1, 31])
    mesh.mark_cells(2, [ranks.rank])
    mesh.mark_facets(1, [[0, 1], [24, 23], [6, 7]])
    mesh.mark_facets(2, [[20 + ranks.rank, 21 + ranks.rank]])
    areas = [assemble(1 * measure(domain=mesh)) for measure in (dx(1), dx(2), ds(1), ds(2), dS(1))]
    assert areas == pytest.approx([3 / 32, ranks.size / 32, 0.5, ranks.size / 4, 0.25])
    with pytest.raises(MeshError, match="covers nothing"):
        assemble(1 * dS(2, domain=mesh))


def test_data_by_input_number_and_moving():
    def compute():
        mesh = shuffled("triangle", 6)
        on_nodes, on_cells = mesh.node_function(np.arange(49.0)), mesh.cell_function(np.arange(72.0))
        mesh.move(lambda x: 1.5 * x + 0.1 * x[::-1] ** 2 - 0.2)
        return on_nodes.at(probes(mesh)), on_cells.at(probes(mesh))

    agree(compute)


def test_a_random_move_leaves_the_mesh_whole():
    mesh = UnitSquareMesh(6, 6)
    random = np.random.default_rng(ranks.rank)
    mesh.move(lambda x: x + 0.1 * random.uniform(size=x.shape) * x * (1 - x))
    assert assemble(1 * dx(domain=mesh)) == pytest.approx(1, rel=1e-13)


def test_each_rank_may_ask_for_its_own_points():
    f = Function(FunctionSpace(shuffled("triangle", 6), "P", 2)).interpolate(lambda x: x[0] * x[1])
    points = np.random.default_rng(ranks.rank).uniform(size=(5 * ranks.rank, 2))
    assert f.at(points) == pytest.approx(points.prod(axis=1))


def test_fluxes_on_a_surface():
    def compute():
        mesh = shuffled("triangle", 6, lambda x: np.column_stack([x, x[:, 0] ** 2]))
        f = project(SpatialCoordinate(mesh), FunctionSpace(mesh, "RT", 1))
        return [assemble(inner(jump(f), jump(f)) * dS)]

    agree(compute)


def test_matrices_have_owned_rows_and_global_columns():
    mesh = shuffled("triangle", 6)
    V, Q = FunctionSpace(mesh, "P", 2, shape=(2,)), FunctionSpace(mesh, "P", 1)
    a = div(TrialFunction(V)) * TestFunction(Q) * dx
    A, f = assemble(a), Function(V).interpolate(lambda x: (ripple(x), x[0]))
    assert f.array[::2] == pytest.approx(ripple(V.dof_coordinates().T))
    assert A.shape == (Q.dim, V.dim)
    assert A.to_scipy() @ joined(f.array) == pytest.approx(A @ f)
    for matrix in A.to_petsc(), operator(a).to_petsc():
        x, y = matrix.createVecs()
        x.array[:] = f.array
        matrix.mult(x, y)
        assert y.array == pytest.approx(A @ f)

    values, rows, columns = element_tensors(a)
    entries = [
        joined(part.ravel()) for part in np.broadcast_arrays(values, rows[..., None], columns[:, None])
    ]
    assert scipy.sparse.coo_matrix((entries[0], entries[1:])) @ joined(f.array) == pytest.approx(
        joined(A @ f)
    )


def test_weights_decide_the_owners():
    with ranks.alone():
        whole = UnitSquareMesh(12, 12)
        arrays = whole.points, whole.cells, "triangle"
        whole = Mesh(*arrays, ordering="input")
    x, y = whole.points[whole.cells].mean(axis=1).T
    channel = {"weights": "transmissibility", "coefficient": np.where(abs(y - 0.5) < 0.1, 1e6, 1)}
    plans = [partition(whole, ranks.size, **how).parts for how in ({}, channel)]
    assert (plans[0] != plans[1]).any()
    for how, parts in zip(({}, channel), plans, strict=True):
        mesh = Mesh(*arrays, "input", **how)
        assert set(parts[mesh.input_cell_index[: mesh.num_owned_cells]]) == {ranks.rank}


def test_what_one_rank_refuses_all_refuse():
    mesh = UnitSquareMesh(6, 6)
    V = FunctionSpace(mesh, "P", 1)
    with pytest.raises(MeshError, match="no volume"):
        Mesh([[0, 0], [1, 1], [2, 2]], [[0, 1, 2]], "triangle")
    with pytest.raises(MeshError, match="no cell 72"):
        mesh.mark_cells(1, [72 * (ranks.rank == 1)])
    with pytest.raises(MeshError, match=r"nodes \(0, 48\)"):
        mesh.mark_facets(1, [[0, 1], [0, 48]])
    with pytest.raises(MeshError, match="was not moved"):
        mesh.move(lambda x: np.maximum(x, 0.2 * (x.sum(axis=0) < 0.4)))
    with pytest.raises(MeshError, match=r"\(2, 2\) is outside"):
        Function(V).at([[2, 2]] if ranks.rank == 1 else [[0.5, 0.5]])
    with pytest.raises(FormError, match="NaN"):
        Function(V).interpolate(lambda x: np.where(x.sum(axis=0) == 2, np.nan, 0))
    with pytest.raises(MeshError, match="fixes nothing"):
        # Ghosts end along this line or beside it, and it is no boundary.
        DirichletBC(V, 0.0, lambda x: np.minimum(x, 1 - x).min(axis=0) > 0.1)
    assert assemble(1 * dx(domain=mesh)) == pytest.approx(1)


def spoiled(change):
    """The arrays of a square, with a fault in a late cell."""
    with ranks.alone():
        square = UnitSquareMesh(9, 9)
    points, cells = np.vstack([square.points, [np.nan, 0]]), np.array(square.cells)
    change(points, cells)
    return points, cells, "triangle"


@pytest.mark.parametrize(
    "change",
    [
        lambda points, cells: np.copyto(cells[150], cells[7, ::-1]),
        lambda points, cells: np.copyto(cells[150, :1], 101),
        lambda points, cells: np.copyto(cells[150, :1], 100),
        lambda points, cells: np.copyto(cells[150, :1], cells[150, 1]),
        lambda points, cells: np.copyto(cells[150], np.flatnonzero(points[:, 0] == 1)[:3]),
    ],
    ids=["listed twice", "no such node", "not finite", "collapsed", "flat"],
)
def test_bad_arrays_are_refused_in_the_words_of_one_process(change):
    arrays = spoiled(change)
    with ranks.alone(), pytest.raises(MeshError) as alone:
        Mesh(*arrays)
    with pytest.raises(MeshError) as together:
        Mesh(*arrays)
    assert str(together.value) == str(alone.value)


def test_a_point_that_no_cell_uses_may_be_anywhere():
    mesh = Mesh(*spoiled(lambda points, cells: None))
    assert mesh.num_nodes == 100
    assert assemble(mesh.node_function(np.ones(101)) * dx) == pytest.approx(1)


@pytest.mark.parametrize("weights", ["none", "uniform"])
def test_a_files_groups_and_sets_of_nodes_reach_the_ranks(weights, tmp_path):
    """A square of 8 by 8 cells, with a set of nodes along the line x = 3 and around the corner at y = 0."""
    number = np.arange(1, 82).reshape(9, 9)
    lines = ["*NODE", *(f"{number[j, i]}, {i}, {j}" for j in range(9) for i in range(9))]
    for name, columns in ("left", range(5)), ("right", range(5, 8)):
        lines.append(f"*ELEMENT, TYPE=CPS4, ELSET={name}")
        for i, j in np.ndindex(8, 8):
            if i in columns:
                corners = number[j, i], number[j, i + 1], number[j + 1, i + 1], number[j + 1, i]
                lines.append(", ".join(map(str, (1 + 8 * j + i, *corners))))
    lines += [
        "*ELEMENT, TYPE=T2D2, ELSET=wall",
        *(f"{100 + i}, {number[4, i]}, {number[4, i + 1]}" for i in range(7)),
    ]
    lines += ["*NSET, NSET=hook", *map(str, {*number[:, 3], *number[0, :4]})]
    path = tmp_path / f"square{ranks.rank}.inp"
    path.write_text("\n".join(lines) + "\n")

    mesh = read_mesh(path, weights=weights)
    one, measures = Constant(mesh, 1.0), (dx("left"), dx("right"), dS("wall"), ds("hook"))
    assert [assemble(one * measure) for measure in measures] == pytest.approx([40, 24, 7, 3])
    # A set of nodes stands for exterior facets alone.
    with pytest.raises(MeshError, match="covers nothing"):
        assemble(one * dS("hook"))
