"""Files for ParaView, read back with meshio."""

import contextlib
import resource
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

from weakform import *
from weakform import _core

needs_hdf5 = pytest.mark.skipif(not _core.hdf5_version(), reason="no HDF5")
XDMF = pytest.param(".xdmf", marks=needs_hdf5)
HOSTILE = "a \"b\" 'c' <d> & */ ]]> é"
SAMPLES = Path(__file__).parent.parent / "cpp/io/meshes"
MESHES = {
    "interval": lambda: UnitIntervalMesh(3),
    "triangle": lambda: UnitSquareMesh(2, 1),
    "quadrilateral": lambda: UnitSquareMesh(2, 1, "quadrilateral"),
    "tetrahedron": lambda: UnitCubeMesh(1, 1, 1),
    "hexahedron": lambda: UnitCubeMesh(2, 1, 1, "hexahedron"),
}


@contextlib.contextmanager
def room_for(size):
    """No file can grow past this size, as if the disk were full."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def steps_of(path):
    """The time, points and point data of each."""
    if path.suffix == ".pvd":
        listed = ElementTree.parse(path).iter("DataSet")
        grids = [
            (float(step.get("timestep")), meshio.read(path.parent / step.get("file"))) for step in listed
        ]
        return [(t, grid.points, grid.point_data) for t, grid in grids]
    steps = []
    with meshio.xdmf.TimeSeriesReader(path) as reader:
        for k, grid in enumerate(reader.collection):
            reader.mesh_grid = grid
            points, _ = reader.read_points_cells()
            t, data, _ = reader.read_data(k)
            steps.append((t, points, data))
    return steps


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("cell", MESHES)
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
@pytest.mark.parametrize("suffix", [".vtu", XDMF])
def test_a_polynomial_is_right_at_and_between_the_points(tmp_path, cell, degree, suffix):
    mesh = MESHES[cell]()

    def exact(x):
        return (1 + np.array([1, 2, -1])[: len(x)] @ x) ** degree

    u = Function(FunctionSpace(mesh, "P", degree), name="u").interpolate(exact)
    k = mesh.cell_function(np.arange(mesh.num_cells), name="k")
    write(path := tmp_path / f"u{suffix}", u, k)
    grid = meshio.read(path)
    assert len(grid.points) == u.function_space.dim
    assert grid.point_data["u"] == pytest.approx(exact(grid.points.T))

    again = read_mesh(path)
    x = np.random.default_rng(1).random((20, mesh.gdim))
    assert again.fields["k"].at(x) == pytest.approx(k.at(x))
    if suffix == ".vtu" or degree <= 2:
        assert again.fields["u"].at(x) == pytest.approx(exact(x.T))
    else:
        assert again.num_cells == mesh.num_cells * degree**mesh.tdim


@needs_hdf5
@pytest.mark.parametrize("cell", ["triangle", "tetrahedron"])
def test_subdivided_cells_fill_their_cell_and_keep_its_orientation(tmp_path, cell):
    d = MESHES[cell]().tdim
    mesh = Mesh(np.vstack([np.zeros(d), np.eye(d)]), [range(d + 1)], cell)
    write(tmp_path / "u.xdmf", Function(FunctionSpace(mesh, "P", 4)))
    grid = meshio.read(tmp_path / "u.xdmf")
    x = grid.points[grid.cells[0].data][..., :d]
    assert np.linalg.det(x[:, 1:] - x[:, :1]) == pytest.approx(np.full(4**d, 4.0**-d))


@needs_hdf5
@pytest.mark.parametrize(
    "name", [*MESHES, "triangle_order5", "quadrilateral_order5", "tetrahedron_order5", "hexahedron_order5"]
)
@pytest.mark.filterwarnings("ignore:.*neither cell nor facet")
def test_xdmf_keeps_all_tags_and_names(tmp_path, name):
    mesh = MESHES[name]() if name in MESHES else read_mesh(SAMPLES / f"{name}.msh")
    mesh.mark_cells(0, [0])
    mesh.mark_cells(-2, lambda x: x[0] < 2)
    mesh.mark_cells(HOSTILE, [0])
    mesh.mark_facets(0, lambda x: x[0] > 0.6)
    mesh.mark_facets("0", lambda x: x[0] < 2)
    write(path := tmp_path / "m.xdmf", mesh)
    assert len(meshio.read(path).cells) == 1

    def moments(m):
        f = 1 + SpatialCoordinate(m)[0]
        measures = [dx(tag) for tag in m.cell_tags] + [ds(tag) for tag in m.facet_tags]
        return [assemble(f * measure) for measure in measures]

    again = read_mesh(path)
    assert (again.cell_tags, again.facet_tags) == (mesh.cell_tags, mesh.facet_tags)
    assert moments(again) == pytest.approx(moments(mesh))


@pytest.mark.filterwarnings("error")
def test_vtu_says_which_tags_it_loses(tmp_path):
    mesh = UnitSquareMesh(1, 1)
    mesh.mark_cells(1, [0])
    mesh.mark_cells(2, [1])
    write(tmp_path / "m.vtu", mesh)
    mesh.mark_cells(3, [0])
    mesh.mark_facets("all", lambda x: x[0] < 2)
    with pytest.warns(UserWarning, match='lacks cell tag 3, facet tag "all". Write an .xdmf'):
        write(tmp_path / "m.vtu", mesh)


@pytest.mark.parametrize("suffix", [".vtu", XDMF])
def test_jumps_vectors_and_parts(tmp_path, suffix):
    mesh = UnitSquareMesh(2, 2)
    element = FiniteElement("BDM", triangle, 1) * TensorElement("DG", triangle, 1)
    w = Function(FunctionSpace(mesh, element), name="w")
    w.sub(0).interpolate(lambda x: x)
    w.sub(1).interpolate(lambda x: (x[0], x[1], 2, 3))
    step = Function(FunctionSpace(mesh, "DG", 1), name="step").interpolate(mesh.cell_function(range(8)))
    write(tmp_path / f"w{suffix}", w, step)
    grid = meshio.read(tmp_path / f"w{suffix}")
    assert grid.point_data["w_0"] == pytest.approx(grid.points)
    assert grid.point_data["w_1"] == pytest.approx(np.array([[*x, 2, 3, 0, 0, 0, 0] for x in grid.points]))
    assert grid.point_data["step"][grid.cells[0].data] == pytest.approx(np.outer(range(8), [1, 1, 1]))


@pytest.mark.parametrize("suffix", [".pvd", XDMF])
class TestSeries:
    @pytest.fixture
    def u(self):
        return Function(FunctionSpace(UnitSquareMesh(2, 2), "P", 2), name="u")

    def test_it_is_valid_after_every_step_of_a_moving_mesh(self, tmp_path, suffix, u):
        series, times = TimeSeries(path := tmp_path / f"u{suffix}"), [0, 0.1, 0.1 + 1e-16, 1e9]
        for count, t in enumerate(times, start=1):
            if count == 3:
                u.function_space.mesh.move(lambda x: 2 * x)
            series.write(t, u.interpolate(lambda x, count=count: count * x[0]))
            assert [step[0] for step in steps_of(path)] == times[:count]
        for count, (_, points, data) in enumerate(steps_of(path), start=1):
            assert points.max() == pytest.approx(1 if count < 3 else 2)
            assert data["u"] == pytest.approx(count * points[:, 0])

    def test_a_restart_replaces_the_later_steps(self, tmp_path, suffix, u):
        def run(times, value, append):
            with TimeSeries(tmp_path / f"u{suffix}", append=append) as series:
                for t in times:
                    series.write(t, u.interpolate(value))
            steps = [(t, round(data["u"][0])) for t, _, data in steps_of(series.path)]
            assert len(files_in(tmp_path)) == 1 + len(steps)
            return steps

        assert run(range(5), 1, append=True) == [(t, 1) for t in range(5)]
        assert run([2, 2.5], 2, append=True) == [(0, 1), (1, 1), (2, 2), (2.5, 2)]
        assert run([0], 3, append=False) == [(0, 3)]

    def test_names_stay_text(self, tmp_path, suffix, u):
        (folder := tmp_path / "*" / "a: b").mkdir(parents=True)
        path = folder / f" {HOSTILE.replace('/', '')}{suffix}"
        TimeSeries(path).write(0, u.copy(HOSTILE))
        assert list(steps_of(path)[0][2]) == [HOSTILE]

    def test_a_full_disk_leaves_the_earlier_steps(self, tmp_path, suffix, u):
        series = TimeSeries(path := tmp_path / f"u{suffix}")
        for t in range(80):
            series.write(t, u)
        # First the step does not fit, and then its line of the index does not.
        for room in (100, path.stat().st_size + 10):
            with room_for(room), pytest.raises(Error, match="cannot write .*too large.*earlier is intact"):
                series.write(80, u)
            assert len(steps_of(path)) == 80
        series.write(80, u)
        assert len(steps_of(path)) + 1 == len(files_in(tmp_path)) == 82

    def test_refusals(self, tmp_path, suffix, u):
        series = TimeSeries(path := tmp_path / f"u{suffix}")
        series.write(1, u)
        for arguments, message in [
            ((1, u), "after the last step's, 1"),
            ((np.nan, u), "at time nan"),
            ((u, 2), r"must be a time.*series.write\(t, u\)"),
            ((2,), "at least one function"),
        ]:
            with pytest.raises(Error, match=message):
                series.write(*arguments)
        path.write_text("someone else's")
        with pytest.raises(Error, match="cannot append to"):
            TimeSeries(path, append=True).write(2, u)
        assert path.read_text() == "someone else's"
        with pytest.raises(Error, match="must be .pvd or .xdmf"):
            TimeSeries(tmp_path / "u.vtu")


@pytest.mark.parametrize("suffix", [".vtu", XDMF, pytest.param(".h5", marks=needs_hdf5)])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, suffix):
    name, mesh = f"u{suffix}", UnitSquareMesh(8, 8)
    u = Function(FunctionSpace(mesh, "P", 2), name="u")

    def store():
        save(tmp_path / name, mesh, u) if name == "u.h5" else write(tmp_path / name, u)

    store()
    before = files_in(tmp_path)
    u.interpolate(1)
    for room in (0, 600, 3000, max(map(len, before.values())) - 1):
        with room_for(room), pytest.raises(Error, match=f"cannot write .*{name}.*too large"):
            store()
        assert files_in(tmp_path) == before
    store()
    assert files_in(tmp_path) != before


@pytest.mark.parametrize("suffix", [".vtu", XDMF])
@pytest.mark.parametrize("cell", MESHES)
def test_the_sides_of_a_periodic_mesh_stay_apart(tmp_path, cell, suffix):
    def bump(x):
        return x[0] * (1 - x[0])

    plain = MESHES[cell]()
    mesh = plain.periodic(*np.eye(plain.gdim))
    write(path := tmp_path / f"u{suffix}", Function(FunctionSpace(mesh, "P", 2), name="u").interpolate(bump))
    grid = meshio.read(path)
    assert (
        len(grid.points) == len(np.unique(grid.points.round(9), axis=0)) == FunctionSpace(plain, "P", 2).dim
    )
    assert grid.point_data["u"] == pytest.approx(bump(grid.points.T))
    assert np.ptp(grid.points[grid.cells[0].data, 0], axis=1) == pytest.approx(
        np.ptp(plain.points[plain.cells, 0], axis=1)
    )
    write(tmp_path / "plain.vtu", plain)
    with pytest.warns(UserWarning, match="periodic mesh's seams"):
        write(tmp_path / "joined.vtu", mesh)
    assert (tmp_path / "plain.vtu").read_bytes() == (tmp_path / "joined.vtu").read_bytes()


def test_complex_real_and_quadrature_functions(tmp_path):
    mesh = RectangleMesh((0, 0), (2, 1), (1, 1), "quadrilateral")
    mesh.move(lambda x: (x[0], x[1] * (1 + x[0])))
    z = Function(FunctionSpace(mesh, "P", 1, (2,), dtype=complex), name="z").interpolate(
        lambda x: (1 + 2j) * x
    )
    r = Function(FunctionSpace(mesh, "Real", 0), name="r").interpolate(3.0)
    q = Function(FunctionSpace(mesh, "Quadrature", 2), name="q").interpolate(lambda x: x[0])
    write(tmp_path / "u.vtu", z, r, q)
    grid = meshio.read(tmp_path / "u.vtu")
    assert grid.point_data["z_re"] + 1j * grid.point_data["z_im"] == pytest.approx((1 + 2j) * grid.points)
    assert (grid.cell_data["r"][0], grid.cell_data["q"][0]) == pytest.approx((3, 7 / 6))


def test_functions_on_submeshes_are_nan_elsewhere(tmp_path):
    mesh = UnitSquareMesh(2, 2)
    mesh.mark_cells("left", lambda x: x[0] < 0.51)
    mesh.mark_facets("lid", lambda x: x[1] > 0.99)
    meshes = mesh, mesh.submesh(cells="left"), mesh.submesh(facets="lid")
    w = Function(MixedFunctionSpace(FunctionSpace(m, "P", 1) for m in meshes), name="w")
    for part in w.split():
        part.interpolate(lambda x: x[0] + 2 * x[1])
    write(tmp_path / "w.vtu", w)
    grid = meshio.read(tmp_path / "w.vtu")
    triangles, lines = (block.data for block in grid.cells)
    left = triangles[grid.points[triangles, 0].max(axis=1) < 0.51]
    assert (len(triangles), len(left), len(lines)) == (8, 4, 2)
    for values, cells in zip(grid.point_data.values(), (triangles, left, lines), strict=True):
        assert values[cells] == pytest.approx(grid.points[cells] @ [1, 2, 0])
        assert np.isnan(np.delete(values, cells)).all()
    write(tmp_path / "left.vtu", w.sub(1))
    assert len(meshio.read(tmp_path / "left.vtu").points) == 6
    if _core.hdf5_version():
        with pytest.raises(MeshError, match="submesh of facets needs a file of its own"):
            write(tmp_path / "w.xdmf", w)
