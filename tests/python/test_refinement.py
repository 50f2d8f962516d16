"""Refined meshes are conforming, nested and well shaped, and take over tags, fields and functions."""

import ctypes
import gc
import itertools

import numpy as np
import pytest
from pytest import approx
from refinement_cases import CELLS, SIMPLICES, curved, finer, irregular, some, torus, with_fields

from weakform import *
from weakform import _core


def corners(mesh):
    return mesh.points[mesh.cells]


def volumes(mesh):
    x = corners(mesh)
    return abs(np.linalg.det(x[:, 1:] - x[:, :1])) / [1, 2, 6][mesh.tdim - 1]


def worst_shape(mesh):
    x = corners(mesh)
    diameters = np.linalg.norm(x[:, :, None] - x[:, None], axis=-1).max(axis=(1, 2))
    return (volumes(mesh) / diameters**mesh.tdim).min()


def assert_fills_the_box(mesh):
    """With simplices. A facet that has one cell must be on a side."""
    facets = np.vstack([mesh.cells[:, k] for k in itertools.combinations(range(mesh.tdim + 1), mesh.tdim)])
    facets, counts = np.unique(np.sort(facets), axis=0, return_counts=True)
    x = mesh.points[facets[counts == 1]]
    assert counts.max() == 2
    assert ((x == 0).all(axis=1) | (x == 1).all(axis=1)).any(axis=1).all()
    assert volumes(mesh).sum() == approx(1)


def parents(fine, coarse):
    """The input number of each fine cell's ancestor, in the fine mesh's input order."""
    numbers = Function(FunctionSpace(fine, "DG", 0)).interpolate(
        coarse.cell_function(range(coarse.num_cells))
    )
    return np.rint(numbers.array[np.argsort(fine.cell_function(range(fine.num_cells)).array)]).astype(int)


def noise(V):
    f = Function(V)
    f.array[:] = np.random.default_rng(1).normal(size=len(f.array))
    return f


def inside(mesh):
    return np.random.default_rng(2).uniform(0.2, 0.8, (40, mesh.gdim))


@pytest.mark.parametrize("cell", CELLS)
def test_uniform_refinement_has_the_nodes_of_the_quadratic_space(cell):
    coarse = irregular(cell)
    fine = refine(coarse)
    assert fine.num_cells == 2**coarse.tdim * coarse.num_cells
    assert (parents(fine, coarse) == np.arange(fine.num_cells) // 2**coarse.tdim).all()
    middles = FunctionSpace(coarse, "P", 2).dof_coordinates()
    assert fine.num_nodes == len(middles)
    assert abs(fine.points[:, None] - middles).max(axis=2).min(axis=0).max() < 1e-14
    by_input = fine.points[np.argsort(fine.input_node_index)]
    assert (by_input[coarse.input_node_index] == coarse.points).all()
    if cell in SIMPLICES:
        assert_fills_the_box(fine)


@pytest.mark.parametrize("cell", SIMPLICES)
def test_local_refinement_is_conforming_and_cuts_what_is_marked(cell):
    mesh = irregular(cell)
    for seed in range(6):
        marked = np.random.default_rng(seed).random(mesh.num_cells) < 0.15
        coarse, mesh = mesh, refine(mesh, mesh.cell_function(-2.0 * marked))
        assert_fills_the_box(mesh)
        children = np.bincount(parents(mesh, coarse))
        assert (children[marked] > 1).all()
        assert (children == 1).any()


def test_a_cell_beside_thin_ones():
    """Its longest edge is their shortest, which is reached only after many bisections."""
    points = [(0, 0), (0, 1e-3), (-2e-4, 5e-4), (1, 0), (1, 1e-3)]
    coarse = Mesh(points, [(0, 1, 2), (0, 3, 1), (1, 3, 4)], "triangle")
    fine = refine(coarse, coarse.cell_function([1, 0, 0]))
    assert 20 < fine.num_cells < 200
    assert assemble(1 * ds(domain=fine)) == approx(assemble(1 * ds(domain=coarse)), rel=1e-13)


@pytest.mark.parametrize(("cell", "steps", "loss"), [("triangle", 40, 2), ("tetrahedron", 45, 4)])
def test_shapes_do_not_degrade_around_a_point(cell, steps, loss):
    mesh = irregular(cell)
    first = worst_shape(mesh)
    for _ in range(steps):
        distances = np.linalg.norm(corners(mesh).mean(axis=1) - 1 / np.e, axis=1)
        nearest = mesh.input_cell_index[np.argsort(distances)[:6]]
        mesh = refine(mesh, mesh.cell_function(np.isin(range(mesh.num_cells), nearest)))
        assert worst_shape(mesh) > first / loss
    assert volumes(mesh).min() < 1e-12
    assert mesh.num_cells < 400 * steps


def test_shapes_do_not_degrade_under_uniform_refinement():
    regular = UnitCubeMesh(1, 1, 1)
    assert worst_shape(refine(refine(refine(regular)))) == approx(worst_shape(regular))
    once = refine(irregular("tetrahedron", 2))
    assert worst_shape(refine(refine(once))) > 0.99 * worst_shape(once)


@pytest.mark.parametrize("cell", CELLS)
def test_tags_cover_the_same_points(cell):
    coarse = irregular(cell)
    coarse.mark_cells("few", [0, 2])
    coarse.mark_cells(3, [1, 2])
    coarse.mark_cells("none", [], allow_empty=True)
    coarse.mark_facets("patch", lambda x: x[0] + 0.3 * x[-1] < 0.65)
    fine = finer(finer(coarse))
    assert (fine.cell_tags, fine.facet_tags) == (coarse.cell_tags, coarse.facet_tags)

    def moments(mesh):
        x = 1 + SpatialCoordinate(mesh)[0]
        measures = dx("few"), dx(3), dx("none"), ds("patch"), ds
        return [*(assemble(x * measure) for measure in measures), assemble(avg(x) * dS("patch"))]

    assert moments(fine) == approx(moments(coarse), rel=1e-5 if cell == "hexahedron" else 1e-12)


def test_fields_and_the_names_of_tags(tmp_path):
    coarse = with_fields(tmp_path / "m.msh")
    coarse.fields["T"].array[:] += 1
    fine = refine(refine(coarse), "lower")
    T, k = fine.fields["T"], fine.fields["k"]
    assert T.array == approx(1 + T.function_space.dof_coordinates() @ [1, 2])
    lower = k.function_space.dof_coordinates().sum(axis=1) < 1
    assert lower.sum() >= 8
    np.testing.assert_array_equal(k.array, np.where(lower, 4.5, np.nan))
    assert (fine.cell_tags, fine.facet_tags) == ([7, 8, "lower"], [5, "floor"])
    assert assemble(1 * ds("floor", domain=fine)) == approx(1)


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("cell", CELLS)
def test_curved_cells_keep_their_shape(cell, degree):
    coarse = curved(cell, degree)
    fine = finer(finer(coarse) if cell != "hexahedron" else coarse, seed=3)
    assert fine.num_cells > coarse.num_cells
    assert fine.ufl_coordinate_element() == coarse.ufl_coordinate_element()
    assert len(np.unique(fine.points.round(9), axis=0)) == fine.num_nodes == fine.input_node_index.max() + 1
    # This function is a polynomial only in the reference cell, so it tells any shift within that.
    f = noise(FunctionSpace(coarse, "DG", 1))
    g = Function(FunctionSpace(fine, "DG", 1)).interpolate(f)
    assert g.at(inside(fine)) == approx(f.at(inside(fine)), abs=1e-9)


@pytest.mark.parametrize(
    ("cell", "family", "degree"),
    [
        ("interval", "P", 4),
        ("triangle", "BDM", 2),
        ("triangle", "Regge", 1),
        ("tetrahedron", "N1curl", 2),
        ("tetrahedron", "DG", 2),
        ("quadrilateral", "RT", 2),
        ("hexahedron", "N1curl", 1),
    ],
)
def test_a_function_moves_exactly_over_generations_that_are_gone(cell, family, degree):
    coarse = irregular(cell, 2)
    fine = finer(refine(finer(coarse) if cell in SIMPLICES else coarse))
    gc.collect()
    f = noise(FunctionSpace(coarse, family, degree))
    timings(reset=True)
    g = Function(FunctionSpace(fine, family, degree)).interpolate(f)
    assert timings().calls("read parent cells") == 1
    assert g.at(inside(fine)) == approx(f.at(inside(fine)), abs=1e-10)


def test_parts_and_boundary_values_move_too():
    coarse = irregular("triangle")
    fine = finer(coarse)
    element = VectorElement("P", triangle, 2) * FiniteElement("DG", triangle, 1)
    w, moved = noise(FunctionSpace(coarse, element)), Function(FunctionSpace(fine, element))
    moved.sub(1).interpolate(w.sub(1))
    assert moved.at(inside(fine)) == approx(w.at(inside(fine)) * [0, 0, 1])
    bc = DirichletBC(moved.function_space.sub(0), w.sub(0), "on_boundary")
    assert bc.values() == approx(moved.interpolate(w).array[bc.dofs])


def test_cells_that_overlap_in_space_keep_their_own_values():
    coarse = Mesh([0.0, 1.0, 0.0, 1.0], [(0, 1), (2, 3)], "interval")
    assert parents(refine(refine(coarse)), coarse).tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize("moved", range(3))
def test_after_a_move_a_function_is_read_by_position(moved):
    meshes = [UnitSquareMesh(2, 2)]
    for k in range(3):
        if k == moved == 1:
            meshes[k].move(lambda x: x**2)
        meshes.append(refine(meshes[k]))
    if moved != 1:
        meshes[moved].move(lambda x: x**2)
    f = Function(FunctionSpace(meshes[0], "P", 1)).interpolate(lambda x: x[0])
    V = FunctionSpace(meshes[2], "P", 1)
    assert Function(V).interpolate(f).array == approx(V.dof_coordinates()[:, 0])


class Heap(ctypes.Structure):
    """What glibc's mallinfo2 gives."""

    _fields_ = [("counts", ctypes.c_size_t * 10)]

    @staticmethod
    def megabytes():
        look = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs glibc")
        look.restype = Heap
        counts = look().counts
        return (counts[4] + counts[7]) / 1e6  # in use: mapped, and in the arenas


@pytest.mark.parametrize("keep_first", [False, True])
def test_memory_does_not_grow_with_the_generations(keep_first):
    mesh, megabytes = UnitIntervalMesh(20_000), []
    first = mesh if keep_first else None
    for _ in range(70):
        mesh = refine(mesh, Function(FunctionSpace(mesh, "DG", 0)))
        megabytes.append(Heap.megabytes())
    # Fifty parent maps would take 17 MB.
    assert max(megabytes[20:]) < max(megabytes[:20]) + 2
    assert first is None or (parents(mesh, first) == range(20_000)).all()


@pytest.mark.parametrize("cell", SIMPLICES)
def test_functions_move_from_each_ancestor_that_is_kept(cell):
    mesh, kept = irregular(cell), []
    for step in range(32):
        if step in (0, 15, 16):
            kept.append(noise(FunctionSpace(mesh, "DG", 1)))
        mesh = refine(mesh, mesh.cell_function(np.arange(mesh.num_cells) == 7 * step % mesh.num_cells))
    for f in kept:
        g = Function(FunctionSpace(mesh, "DG", 1)).interpolate(f)
        assert g.at(inside(mesh)) == approx(f.at(inside(mesh)))


@pytest.mark.skipif(not _core.hdf5_version(), reason="no HDF5")
def test_children_face_as_their_parents_and_a_restart_changes_nothing(tmp_path):
    h5py = pytest.importorskip("h5py")

    def as_listed(mesh):
        save(tmp_path / "m.h5", mesh)
        with h5py.File(tmp_path / "m.h5") as file:
            return file["mesh/points"][()][file["mesh/cells"][()]]

    for cell in SIMPLICES:
        coarse = irregular(cell)
        fine = finer(refine(coarse))
        before, after = (np.linalg.det(x[:, 1:] - x[:, :1]) > 0 for x in map(as_listed, (coarse, fine)))
        assert (after == before[parents(fine, coarse)]).all()
        restarted = load(tmp_path / "m.h5", ordering="rcm").mesh
        assert (as_listed(finer(restarted)) == as_listed(finer(fine))).all()


def test_a_surface_that_branches():
    points = [(0, 0, 0), (0, 0, 2), (1, 0, 1), (0, 1, 1), (-1, -1, 1)]
    coarse = Mesh(points, [(0, 1, 2), (1, 0, 3), (0, 1, 4)], "triangle")
    fine = refine(coarse, coarse.cell_function([1, 0, 0]))
    assert (fine.num_cells, fine.num_nodes) == (6, 6)


@pytest.mark.parametrize(
    ("values", "fraction", "chosen"),
    [
        ([1, 5, 0, 3, 1], 0.5, [1]),
        ([1, 5, 0, 3, 1], 0.51, [1, 3]),
        ([1, 5, 0, 3, 1 + 1e-13], 0.85, [0, 1, 3]),
        ([1e-300, 5, 0, 3, 1], 1, [0, 1, 3, 4]),
        ([1e308, 1.5e308, 0, 1e307, 1], 0.9, [0, 1]),
        ([0.1] * 30, 0.1, [0, 1, 2]),
        ([0, 0], 0.5, []),
    ],
)
def test_the_fewest_cells_that_hold_a_fraction(values, fraction, chosen):
    coarse = UnitIntervalMesh(len(values))
    fine = refine(coarse, coarse.cell_function(values), fraction=fraction)
    assert np.flatnonzero(np.bincount(parents(fine, coarse)) == 2).tolist() == chosen


def test_refusals():
    mesh = UnitSquareMesh(1, 1)
    for cell, name in ("quadrilateral", "quadrilaterals"), ("hexahedron", "hexahedra"):
        boxes = irregular(cell)
        with pytest.raises(MeshError, match=f"local refinement of {name}"):
            refine(boxes, some(boxes))
    for arguments, error, words in [
        ((some(refine(mesh)),), MeshError, "on the mesh that is refined"),
        ((Function(FunctionSpace(mesh, "P", 1)),), FormError, "one real value for each cell"),
        ((Function(FunctionSpace(mesh, "DG", 0, (2,))), 0.5), FormError, "one real value for each cell"),
        ((mesh.cell_function([0, np.nan]),), FormError, "cell 1 has nan"),
        ((mesh.cell_function([-1, 2]), 0.5), FormError, "not negative, but cell 0 has -1"),
        ((some(mesh), 50), FormError, "at most 1, not 50"),
        ((some(mesh), "half"), FormError, "must be a number"),
        ((None, 0.5), FormError, "the indicator must be a Function"),
        ((np.ones(2),), FormError, "a Function or a cell tag"),
        (("core",), MeshError, "no cell tag"),
    ]:
        with pytest.raises(error, match=words):
            refine(mesh, *arguments)
    with pytest.raises(MeshError, match="must be a Mesh"):
        refine("cube.msh")
    with pytest.raises(MeshError, match="cannot be refined any further"):
        mesh = IntervalMesh(1, 2, 1)
        for _ in range(60):
            mesh = refine(mesh, mesh.cell_function(np.arange(mesh.num_cells) == 0))


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("cell", CELLS)
def test_a_periodic_mesh_stays_periodic(cell, n):
    coarse = torus(cell, n)
    f, fine = noise(FunctionSpace(coarse, "P", 3)), coarse
    for seed in range(6 if cell in SIMPLICES else 2):
        fine = finer(fine, seed)
    assert fine.num_cells > coarse.num_cells
    # A hanging node, or two sides that differ, would leave exterior facets, and so a dof more.
    assert (
        FunctionSpace(fine, "RT" if fine.tdim > 1 else "P", 1).dim
        == fine.num_cells * (fine.tdim + 1 if cell in SIMPLICES else 2 * fine.tdim) / 2
    )
    g = Function(FunctionSpace(fine, "P", 3)).interpolate(f)
    assert g.at(inside(fine)) == approx(f.at(inside(fine)), abs=1e-10)
    seam = [assemble(1 * dS("left", domain=mesh)) for mesh in (coarse, fine)]
    assert seam[1] == approx(seam[0])


def test_seams_of_curved_cells_and_of_a_submesh():
    mesh = UnitSquareMesh(4, 4)
    mesh.mark_cells("band", lambda x: abs(x[1] - 0.5) < 0.26)
    mesh.mark_cells("island", lambda x: abs(x - 0.5).max(axis=0) < 0.26)
    mesh = mesh.periodic((1, 0), (0, 1))
    band, island = (refine(mesh.submesh(cells=tag)) for tag in ("band", "island"))
    assert [FunctionSpace(part, "P", 1).dim for part in (band, island)] == [8 * 5, 5 * 5]
    assert band.parent is None
    assert FunctionSpace(band.periodic((0, 0.5)), "P", 1).dim == 8 * 4

    bent = curved("triangle", 3, warp=lambda x: x + 0.05 * np.sin(2 * np.pi * x[:, ::-1])).periodic(
        (1, 0), (0, 1)
    )
    fine = finer(finer(bent))
    assert FunctionSpace(fine, "P", 1).dim == fine.num_cells / 2
    assert len(np.unique(fine.points.round(9), axis=0)) == fine.num_nodes


def test_a_submesh_of_facets_is_refined_as_a_mesh_of_its_own():
    mesh = irregular("tetrahedron")
    mesh.mark_facets("lid", lambda x: x[2] == 1)
    lid = mesh.submesh(facets="lid")
    f = noise(FunctionSpace(lid, "DG", 1))
    g = Function(FunctionSpace(finer(refine(lid)), "DG", 1)).interpolate(f)
    assert assemble(g**2 * dx("lid")) == approx(assemble(f**2 * dx), rel=1e-12)


def test_history_comes_from_the_nearest_point_of_the_parent():
    coarse = irregular("triangle")
    fine = finer(coarse)
    where = [
        Function(FunctionSpace(m, "Quadrature", 4, (2,))).interpolate(lambda x: x) for m in (coarse, fine)
    ]
    moved = Function(where[1].function_space).interpolate(where[0])
    old, new, got = (f.array.reshape(-1, 6, 2) for f in (*where, moved))
    offered = old[np.argsort(coarse.input_cell_index)][parents(fine, coarse)[fine.input_cell_index]]
    nearest = np.linalg.norm(new[:, :, None] - offered[:, None], axis=-1).min(axis=2)
    assert (got[:, :, None] == offered[:, None]).all(axis=-1).any(axis=-1).all()
    assert np.linalg.norm(got - new, axis=-1) == approx(nearest)
    with pytest.raises(FormError, match="only at the points of its rule"):
        Function(FunctionSpace(fine, "DG", 1, (2,))).interpolate(where[0])
    with pytest.raises(FormError, match="only at the points of its rule"):
        where[0].at(np.full((5000, 2), 0.4))


def test_complex_and_real_functions_move():
    coarse = irregular("triangle")
    fine = finer(coarse)
    element = FiniteElement("N1curl", triangle, 1) * FiniteElement("Real", triangle, 0)
    w = noise(FunctionSpace(coarse, element, dtype=complex))
    w.array[:] += 1j * w.array[::-1]
    moved = Function(FunctionSpace(fine, element, dtype=complex)).interpolate(w)
    assert moved.at(inside(fine)) == approx(w.at(inside(fine)))
    for marks in (
        Function(FunctionSpace(coarse, "Real", 0)),
        Function(FunctionSpace(coarse, "DG", 0, dtype=complex)),
    ):
        with pytest.raises(FormError, match="one real value for each cell"):
            refine(coarse, marks)
