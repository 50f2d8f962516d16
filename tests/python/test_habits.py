"""What a user of FEniCS types from habit works, or is told why not."""

import numpy as np
import pytest
from differences import noisy
from pytest import approx

from weakform import *
from weakform import _core
from weakform.cli import main


def test_a_tuple_names_an_element():
    mesh = UnitSquareMesh(2, 2)
    assert FunctionSpace(mesh, ("Lagrange", 2)) == FunctionSpace(mesh, "Lagrange", 2)
    assert functionspace(mesh, ("DG", 1, (2,))) == FunctionSpace(mesh, "DG", 1, shape=(2,))
    assert functionspace(mesh, FiniteElement("P", triangle, 1), dtype=complex).dtype == complex
    with pytest.raises(FormError, match=r"\(family, degree\)"):
        functionspace(mesh, ("Lagrange",))
    with pytest.raises(FormError, match="its own degree"):
        FunctionSpace(mesh, ("Lagrange", 1), 2)


def test_a_constant_without_a_mesh_serves_on_any():
    c, pair = Constant(2.0), Constant((1, 3))
    assert c.ufl_domain() is None and float(c) == 2 and Constant(value=1j).value == 1j
    square, line = RectangleMesh((0, 0), (2, 2), (2, 2)), IntervalMesh(0, 3, 2)
    for mesh, volume in (square, 4), (line, 3):
        assert assemble(c * pair[1] * dx(domain=mesh)) == approx(6 * volume)
    before = _core.compilations() + _core.cache_hits()
    c.value, pair.value[1] = 5, 7
    assert assemble(c * pair[1] * dx(domain=square)) == approx(35 * 4)
    assert _core.compilations() + _core.cache_hits() == before


def test_a_constant_without_a_mesh_in_a_problem():
    V = functionspace(UnitIntervalMesh(4), ("Lagrange", 2))
    u, v, uh, x = TrialFunction(V), TestFunction(V), Function(V), SpatialCoordinate(V.mesh)[0]
    k, f, g = Constant(1.0), Constant(2.0), Constant(1.0)
    solver = LinearSolver(
        inner(grad(k * u), grad(v)) * dx == f * (v * dx), uh, DirichletBC(V, g, "on_boundary")
    )
    for k.value, g.value in (1, 1), (4, -2):
        solver.solve()
        assert uh.at(0.3) == approx(g.value + 0.3 * 0.7 / k.value)
        assert errornorm(g + x * (1 - x) / k, uh) < 1e-12
    assert uh.interpolate(k).array == approx(4) and errornorm(k, uh) < 1e-12
    assert uh.interpolate(k * g).array == approx(-8)
    assert project(k, V).array == approx(4)
    assert assemble(replace(grad(k * x)[0] * dx, {k: x})) == approx(1)


def test_a_constant_without_a_mesh_beside_submeshes():
    mesh, c = UnitSquareMesh(2, 2), Constant(3.0)
    rim = Function(FunctionSpace(mesh.submesh(facets="on_boundary"), "P", 1)).interpolate(2 * c)
    assert assemble(c * rim * Function(FunctionSpace(mesh, "P", 1)).assign(c) * ds) == approx(54 * 4)


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda: Constant(1.0) * dx, r"dx\(domain=mesh\)"),
        (lambda: grad(Constant(1.0)), r"Constant\(mesh, value\)"),
        (lambda: Constant(1.0, 2.0), "must be a Mesh"),
        (lambda: Constant(triangle), "must be numbers"),
        (Constant, "must be numbers"),
    ],
)
def test_what_a_constant_without_a_mesh_cannot_do(misuse, words):
    with pytest.raises(FormError, match=words):
        misuse()


def test_a_form_file_takes_no_value_for_a_constant(tmp_path, capsys):
    (file := tmp_path / "load.ufl").write_text(
        'V = functionspace(Mesh(VectorElement("P", triangle, 1)), ("P", 1))\n'
        "L = Constant(1.0) * TestFunction(V) * dx\n"
    )
    assert main(["compile", str(file), "-o", str(tmp_path)]) != 0
    message = capsys.readouterr().err
    assert "load.ufl:2" in message and "Write Constant(mesh)" in message


def test_gradients_by_constants_without_a_mesh():
    V = FunctionSpace(UnitIntervalMesh(4), "P", 2)
    u, v, uh, w = TrialFunction(V), TestFunction(V), Function(V), Function(V)
    k, g, c = Constant(2.0), Constant(3.0), Constant(5.0)
    with Tape() as tape:
        solve(k * u.dx(0) * v.dx(0) * dx == 12 * v * dx, uh, DirichletBC(V, g**2, "on_boundary"))
        mean = Constant(assemble(uh * dx))
        J = assemble(w.interpolate(c * mean) * dx)
        alone = c.value**2
    assert float(J) == approx(5 * (9 + 1 / 2))
    assert tape.gradient(J, [k, g, c]) == approx([-5 / 4, 5 * 6, 9 + 1 / 2])
    assert tape.gradient(alone, c) == approx(10)


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral"])
def test_a_mesh_moves_by_a_displacement(cell):
    mesh = UnitSquareMesh(3, 2, cell)
    x, home = SpatialCoordinate(mesh), mesh.points.copy()
    step = Function(FunctionSpace(mesh, "P", 2, (2,))).interpolate(lambda x: (x[1] ** 2, 0.5 * x[0]))
    mesh.move(Constant((1, 2)))
    assert mesh.points == approx(home + [1, 2])
    mesh.move(0.1 * step)
    moved = home + [1, 2] + 0.1 * np.c_[home[:, 1] ** 2, 0.5 * home[:, 0]]
    assert mesh.points == approx(moved)
    with pytest.raises(MeshError, match="was not moved"):
        mesh.move(-x)
    with pytest.raises(MeshError, match=r"2 components, and this has shape \(\)"):
        mesh.move(x[0])
    with pytest.raises(MeshError, match="must be a displacement"):
        mesh.move(home)
    assert mesh.points == approx(moved)


def test_a_periodic_mesh_is_stretched():
    mesh = UnitIntervalMesh(4).periodic(1.0)
    home = mesh.points.copy()
    mesh.move(SpatialCoordinate(mesh)[0])
    assert mesh.points == approx(2 * home)


def test_a_tape_follows_a_move():
    mesh = UnitSquareMesh(2, 2)
    x, step, c = SpatialCoordinate(mesh), noisy(FunctionSpace(mesh, "P", 1, (2,))), Constant(0.02)

    def run():
        mesh.move(c * step)
        first = assemble(x[0] ** 2 * dx)
        mesh.move(c * x)
        return first * assemble(x[0] ** 2 * dx)

    assert taylor_test(run, [step, c]) == approx(2, abs=0.1)
    assert taylor_test(run, mesh) == approx(2, abs=0.1)


def test_a_tape_refuses_a_move_that_it_cannot_follow():
    mesh, ring, c = UnitSquareMesh(2, 2), UnitIntervalMesh(4).periodic(1.0), Constant(0.1)
    for moved, measured, words in [
        (mesh, mesh.submesh(facets="on_boundary"), "another mesh"),
        (ring, ring, "cannot follow `move`"),
    ]:
        with Tape() as tape:
            moved.move(c * SpatialCoordinate(moved))
            J = assemble(1 * dx(domain=measured))
        with pytest.raises(FormError, match=words):
            tape.gradient(J, c)


def test_a_missing_coordinate_is_explained():
    mesh = UnitSquareMesh(1, 1)
    with pytest.raises(FormError, match="lies in a plane"):
        SpatialCoordinate(mesh)[2]
    with pytest.raises(FormError, match="lies on a line"):
        SpatialCoordinate(UnitIntervalMesh(1))[1]
    with pytest.raises(IndexError, match="lies in a plane"):
        Function(FunctionSpace(mesh, "P", 1)).interpolate(lambda x: x[2])
    with pytest.raises(IndexError, match="lies in a plane"):
        mesh.mark_facets(1, lambda x: x[2] < 1)
