"""Pictures are judged by their pixels."""

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from weakform import *
from weakform.plot._plot import notebook_picture

matplotlib.use("agg")


def pixels_at(points, subject, **options):
    """The colour, from 0 to 1, that is painted at each of these points of the axes."""
    canvas = FigureCanvasAgg(Figure(figsize=(5, 5), dpi=100))
    ax = plot(subject, ax=canvas.figure.add_subplot(), **options)
    canvas.draw()
    columns, rows = ax.transData.transform(points).astype(int).T
    return np.asarray(canvas.buffer_rgba())[-1 - rows, columns, :3] / 255


def values_at(points, subject, **options):
    return pixels_at(points, subject, cmap="gray", limits=(0, 1), **options)[:, 0]


POINTS = np.random.default_rng(1).uniform(0.05, 0.95, (40, 2))


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral"])
def test_a_cubic_is_drawn_as_a_cubic_on_one_square(cell):
    def cubic(x):
        return 6.75 * x[0] ** 2 * (1 - x[0]) * 0.5 + 0.5 * x[1] ** 3

    u = Function(FunctionSpace(UnitSquareMesh(1, 1, cell), "Lagrange", 3)).interpolate(cubic)
    assert values_at(POINTS, u) == pytest.approx(cubic(POINTS.T), abs=0.02)


def test_a_jump_stays_sharp():
    u = Function(FunctionSpace(UnitSquareMesh(2, 1), "DG", 0)).interpolate(lambda x: 0.2 + 0.6 * (x[0] > 0.5))
    assert values_at([(0.49, 0.3), (0.51, 0.3)], u) == pytest.approx([0.2, 0.8], abs=0.01)


def test_an_expression_and_a_warp():
    mesh = UnitSquareMesh(2, 2)
    x = SpatialCoordinate(mesh)
    shift = Function(FunctionSpace(mesh, "Lagrange", 1, (2,))).interpolate(lambda x: (x[1], 0))
    sheared = POINTS + POINTS[:, ::-1] * [1, 0]
    assert values_at(sheared, x[0] * x[1], warp=shift) == pytest.approx(POINTS.prod(axis=1), abs=0.02)


@pytest.mark.parametrize("cell", ["tetrahedron", "hexahedron"])
def test_a_solid_shows_the_surface_nearest_the_eye(cell):
    mesh = UnitCubeMesh(2, 2, 2, cell)
    height = Function(FunctionSpace(mesh, "Lagrange", 1)).interpolate(lambda x: 0.1 + 0.8 * x[2])
    left_and_right = [(0.2, 0.3), (0.8, 0.3)]
    assert values_at(left_and_right, height, view=(0, 0, 1)) == pytest.approx([0.9, 0.9], abs=0.01)
    assert values_at([(-0.2, 0.3)], height, view=(0, 0, -1)) == pytest.approx([0.1], abs=0.01)
    step = values_at(left_and_right, height, view=(0, 0, 1), cut=lambda x: (x[0] > 0.4) & (x[2] > 0.4))
    assert step == pytest.approx([0.9, 0.5], abs=0.01)


def test_a_surface_hides_what_is_behind_it_and_its_edges():
    near, far = [(0, 0, 1), (1, 0, 1), (0, 1, 1)], [(0.1, 0.1, 0), (0.5, 0.1, 0), (0.1, 0.5, 0)]
    mesh = Mesh(near + far, [(0, 1, 2), (3, 4, 5)], "triangle")
    across_far_edge = [(0.2, y) for y in np.linspace(0.05, 0.3, 100)]
    seen = values_at(across_far_edge, mesh.cell_function([0.8, 0.2]), view=(0, 0, 1), edges=True)
    assert seen == pytest.approx(0.8, abs=0.01)


def test_arrows_point_along_an_edge_element_field(tmp_path):
    u = Function(FunctionSpace(UnitSquareMesh(3, 3), "N1curl", 1)).interpolate(lambda x: (-x[1], x[0]))
    arrows = plot(u, tmp_path / "u.png").collections[-1]
    assert arrows.N > 300
    drawn, field = arrows.U + 1j * arrows.V, 1j * (arrows.X + 1j * arrows.Y)
    assert drawn == pytest.approx(field * np.minimum(1, abs(drawn).max() / abs(field)), abs=1e-12)


def test_an_interval_gives_a_graph(tmp_path):
    u = Function(FunctionSpace(UnitIntervalMesh(3), "Lagrange", 2), "u").interpolate(lambda x: x[0] ** 2)
    ax = plot(u, tmp_path / "u.svg")
    x, y = ax.lines[0].get_data()
    assert np.isfinite(x).sum() > 30 and y == pytest.approx(x**2, nan_ok=True) and ax.get_title() == "u"


def test_a_mesh_shows_its_tags_and_its_curved_edges(tmp_path):
    mesh = UnitSquareMesh(2, 1)
    mesh.mark_cells("$ \\left", lambda x: x[0] < 0.6)
    left, also_left, right = pixels_at([(0.1, 0.7), (0.4, 0.1), (0.9, 0.1)], mesh)
    assert (left == also_left).all() and (left != right).any()
    assert len(plot(mesh, tmp_path / "mesh.png").get_legend().get_texts()) == 1

    bulging = Mesh([(0, 0), (1, 0), (0, 1), (0.7, 0.7), (0, 0.5), (0.5, 0)], [range(6)], "triangle")
    inside, outside = pixels_at([(0.65, 0.65), (0.75, 0.75)], bulging)
    assert inside.min() < 0.9 and outside.min() == 1


def test_panels_curves_turnable_axes_and_notebooks(tmp_path):
    mesh = UnitCubeMesh(1, 1, 1)
    P1 = FiniteElement("Lagrange", mesh.cell, 1)
    w = Function(FunctionSpace(mesh, MixedElement(VectorElement("Lagrange", mesh.cell, 2), P1)), "w")
    w.array[0] = np.nan
    helix = Mesh([(np.cos(t), np.sin(t), t) for t in range(4)], [(0, 1), (1, 2), (2, 3)], "interval")
    axes = plot([w, helix], tmp_path / "all.png", "Title")
    assert [ax.get_title() for ax in axes] == ["w.sub(0)", "w.sub(1)", ""]
    assert [path.name for path in tmp_path.iterdir()] == ["all.png"]
    assert plot(mesh, ax=Figure().add_subplot(projection="3d")).collections
    assert notebook_picture(mesh).startswith(b"\x89PNG")
    assert notebook_picture(Mesh(mesh.ufl_coordinate_element())) is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"subject": 1.0}, "a Function, an expression or a Mesh"),
        ({"subject": []}, "nothing to plot"),
        ({"path": "u.vtu"}, "follows the extension"),
        ({"path": "missing/u.png"}, "cannot write missing/u.png"),
        ({"view": (0, 0, 0)}, "a direction"),
        ({"limits": (1, 1)}, "a lowest and a highest"),
        ({"cmap": "rainbows"}, "colour maps"),
        ({"cut": lambda x: True}, "leaves nothing"),
        ({"ax": "left"}, "Matplotlib's axes"),
    ],
)
def test_refusals(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Error, match=words):
        plot(**{"subject": UnitSquareMesh(1, 1), "path": "u.png"} | arguments)
    assert not list(tmp_path.iterdir())


def test_a_complex_function_on_a_periodic_mesh_has_two_panels():
    V = FunctionSpace(UnitSquareMesh(2, 2).periodic((1, 0)), "P", 2, dtype=complex)
    z = Function(V, name="z").interpolate(lambda x: 4 * x[0] * (1 - x[0]) + 1j * x[1])
    for subject in z, {"z": 2 * z}:
        assert [ax.get_title() for ax in plot(subject, ax=Figure().subplots(1, 2))] == ["Re z", "Im z"]
    canvas = FigureCanvasAgg(Figure(figsize=(10, 5), dpi=100))
    axes = plot(z, ax=canvas.figure.subplots(1, 2), cmap="gray", limits=(0, 1))
    canvas.draw()
    for ax, expected in zip(axes, (z.at(POINTS).real, z.at(POINTS).imag), strict=True):
        columns, rows = ax.transData.transform(POINTS).astype(int).T
        assert np.asarray(canvas.buffer_rgba())[-1 - rows, columns, 0] / 255 == pytest.approx(
            expected, abs=0.03
        )
    assert values_at(POINTS, abs(z) / 2) == pytest.approx(abs(z.at(POINTS)) / 2, abs=0.03)
    with pytest.raises(FormError, match="`warp` must be real"):
        plot(abs(z), warp=as_vector([z, z]))


def test_quadrature_and_real_functions_and_submeshes():
    mesh = UnitSquareMesh(1, 1, "quadrilateral")
    q = Function(FunctionSpace(mesh, "Quadrature", 2)).interpolate(lambda x: 0.2 + 0.6 * (x[0] > 0.5))
    assert values_at([(0.3, 0.1), (0.7, 0.6)], q) == pytest.approx([0.2, 0.8], abs=0.01)
    assert values_at([(0.3, 0.1), (0.7, 0.6)], q**2) == pytest.approx([0.04, 0.64], abs=0.01)
    mesh = UnitSquareMesh(2, 2)
    mesh.mark_cells("left", lambda x: x[0] < 0.51)
    left = mesh.submesh(cells="left")
    w = Function(MixedFunctionSpace(FunctionSpace(mesh, "Real", 0), FunctionSpace(left, "P", 1)))
    w.sub(0).interpolate(0.5)
    w.sub(1).interpolate(lambda x: x[1])
    assert [ax.dataLim.x1 for ax in plot(w, ax=Figure().subplots(1, 2))] == [1, 0.5]
    assert values_at([(0.2, 0.8)], w.sub(0) * w.sub(1)) == pytest.approx([0.4], abs=0.02)


def test_a_periodic_solid_shows_its_joined_sides():
    u = Function(FunctionSpace(UnitCubeMesh(2, 2, 2).periodic(*np.eye(3)), "P", 1)).interpolate(0.5)
    assert values_at(POINTS, u, view=(0, 0, 1)) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("width", "words"), [(2.2, 1), (2.7, 1), (5, 20)])
def test_a_title_is_whole(width, words, tmp_path):
    V = FunctionSpace(RectangleMesh((0, 0), (width, 1), (4, 2)), "P", 1, (2,))
    ax = plot(Function(V).interpolate(lambda x: x), tmp_path / "wide.png", "Velocity " * words)
    assert all(ax.figure.bbox.contains(*corner) for corner in ax.title.get_window_extent().corners())
