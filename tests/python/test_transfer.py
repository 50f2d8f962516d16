"""Functions read at points, and from one mesh on another."""

import numpy as np
import pytest

from weakform import *


def box(cell, n):
    return (
        UnitSquareMesh(n, n, cell) if cell in ("triangle", "quadrilateral") else UnitCubeMesh(n, n, n, cell)
    )


def bent(cell, n):
    mesh = box(cell, n)
    mesh.move(lambda x: x + 0.05 * np.sin(3 * np.roll(x, 1, axis=0) + 2 * x))
    return mesh


def ring(n, outer=2.0, cell="triangle"):
    mesh = RectangleMesh((1, 0), (outer, 6), (n, 6 * n), cell)
    mesh.move(lambda x: (x[0] * np.cos(x[1]), x[0] * np.sin(x[1])))
    return mesh


def noise(V):
    f = Function(V)
    f.array = np.random.default_rng(0).uniform(-1, 1, len(f.array))
    return f


def step(x):
    return np.where(x[0] < 0.5, 1.0, 0.0)


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral", "tetrahedron", "hexahedron"])
@pytest.mark.parametrize("family, degree", [("DG", 1), ("DG", 2), ("RT", 2), ("N1curl", 2)])
def test_a_function_that_jumps_goes_unchanged_to_a_twin_mesh(cell, family, degree):
    f = noise(FunctionSpace(bent(cell, 2), family, degree))
    twin = Function(FunctionSpace(bent(cell, 2), family, degree)).assign(f)
    assert twin.array == pytest.approx(f.array, abs=1e-11)


def test_a_twin_may_have_been_rounded_by_a_file():
    mesh, rounded = bent("triangle", 4), bent("triangle", 4)
    rounded.move(lambda x: x.round(9))
    f = noise(FunctionSpace(mesh, "DG", 1))
    assert Function(FunctionSpace(rounded, "DG", 1)).assign(f).array == pytest.approx(f.array, abs=1e-7)


def test_a_nested_mesh_reads_each_cell_from_inside():
    coarse = noise(FunctionSpace(box("tetrahedron", 2), "DG", 1))
    fine = Function(FunctionSpace(box("tetrahedron", 4), "DG", 1)).interpolate(coarse)
    points = np.random.default_rng(1).random((200, 3))
    assert fine.at(points) == pytest.approx(coarse.at(points), abs=1e-12)


def test_errors_and_projections_see_jumps():
    coarse, fine = (Function(FunctionSpace(box("triangle", n), "DG", 0)).interpolate(step) for n in (4, 8))
    for other in coarse, step:
        assert errornorm(other, fine) < 1e-13
        assert project(other, fine.function_space).array == pytest.approx(fine.array, abs=1e-13)
    assert errornorm(lambda x: 3 * step(x), fine) == pytest.approx(2**0.5)


def test_errors_and_projections_of_mapped_functions_on_cells_that_are_not_affine():
    f, twin = (noise(FunctionSpace(bent("quadrilateral", 3), "RT", 1)) for _ in range(2))
    assert errornorm(f, twin, "Hdiv") < 1e-11 * norm(f, "Hdiv")
    assert project(f, twin.function_space).array == pytest.approx(f.array, abs=1e-12)


def test_a_callable_is_never_read_where_it_is_singular():
    V = FunctionSpace(UnitIntervalMesh(50), "DG", 0)
    assert assemble(project(lambda x: np.log(x[0]), V) * dx) == pytest.approx(-1, abs=1e-3)


@pytest.mark.parametrize("outer", [2.0, 1.05])
def test_a_polynomial_is_extended_between_two_meshes_of_a_ring(outer):
    coarse = Function(FunctionSpace(ring(4, outer), "P", 2)).interpolate(lambda x: x[0] * x[1])
    V = FunctionSpace(ring(7, outer), "P", 2)
    assert Function(V).interpolate(coarse).array == pytest.approx(V.dof_coordinates().prod(axis=1), abs=1e-11)


def test_the_extension_ends_a_quarter_of_a_diameter_away():
    f = Function(FunctionSpace(UnitIntervalMesh(5), "P", 1)).interpolate(lambda x: 2 * x[0])
    near = Function(FunctionSpace(IntervalMesh(0, 1.049, 3), "P", 1)).interpolate(f)
    assert near.at(1.049) == pytest.approx(2.098)
    with pytest.raises(MeshError, match=r"\(1.051\) is outside .* a quarter of a cell"):
        Function(FunctionSpace(IntervalMesh(0, 1.051, 3), "P", 1)).interpolate(f)


def test_two_meshes_of_a_curved_surface():
    def dome(n):
        flat = box("triangle", n)
        return Mesh(np.c_[flat.points, 0.3 * np.sin(3 * flat.points).prod(axis=1)], flat.cells, "triangle")

    f = Function(FunctionSpace(dome(16), "P", 1)).interpolate(lambda x: x[0] + x[1])
    V = FunctionSpace(dome(23), "P", 1)
    assert Function(V).interpolate(f).array == pytest.approx(V.dof_coordinates()[:, :2].sum(axis=1), abs=3e-3)


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral", "tetrahedron", "hexahedron"])
def test_points_outside(cell):
    mesh = box(cell, 3)
    f = Function(FunctionSpace(mesh, "P", 1, (mesh.gdim,))).interpolate(lambda x: x)
    points = np.random.default_rng(2).uniform(-1, 2, (300, mesh.gdim))
    inside = (points == points.clip(0, 1)).all(axis=1)
    assert f.at(points, outside="nearest") == pytest.approx(points.clip(0, 1), abs=1e-12)
    assert (np.isnan(f.at(points, outside="nan")) == ~inside[:, None]).all()
    with pytest.raises(MeshError, match="outside the mesh"):
        f.at(points)
    with pytest.raises(MeshError, match="no nearest point"):
        f.at([np.nan] * mesh.gdim, outside="nearest")
    with pytest.raises(FormError, match='"raise", "nan" or "nearest"'):
        f.at(points, outside="zero")


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral", "tetrahedron", "hexahedron"])
@pytest.mark.parametrize("thin, offset", [(1e-3, 0), (1e-6, 100), (1e-9, 0)])
def test_points_on_the_walls_of_thin_cells(cell, thin, offset):
    mesh, random = box(cell, 3), np.random.default_rng(3)
    turn = np.linalg.qr(random.normal(size=(mesh.gdim,) * 2))[0]
    scale = np.r_[np.ones(mesh.gdim - 1), thin]
    f = Function(FunctionSpace(mesh, "P", 1)).interpolate(lambda x: x[0])
    mesh.move(lambda x: turn @ (scale[:, None] * x) + offset)
    points = random.random((200, mesh.gdim))
    points[:, -1] = points[:, -1].round()
    assert f.at(scale * points @ turn.T + offset) == pytest.approx(points[:, 0], abs=1e-6)


@pytest.mark.parametrize("ordering", ["hilbert", "rcm", "input"])
def test_where_cells_disagree_the_lowest_input_number_decides(ordering):
    grid = box("triangle", 4)
    cells = np.random.default_rng(4).permutation(grid.cells)
    mesh = Mesh(grid.points, cells, "triangle", ordering)
    number = mesh.cell_function(np.arange(len(cells)))
    lowest = [np.flatnonzero((cells == node).any(axis=1))[0] for node in range(len(grid.points))]
    assert number.at(grid.points).tolist() == lowest
    for value in number, 1 * number + 0:
        spread = Function(FunctionSpace(mesh, "P", 1)).interpolate(value)
        assert spread.at(grid.points) == pytest.approx(lowest, abs=1e-12)
