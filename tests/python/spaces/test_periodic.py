"""Meshes whose sides are joined."""

import numpy as np
import pytest
from anywhere import *
from pytest import approx

FAMILIES = [
    ("interval", "P", 3), ("triangle", "P", 4), ("triangle", "RT", 2), ("triangle", "N1curl", 3),
    ("triangle", "CR", 1), ("quadrilateral", "P", 4), ("quadrilateral", "RT", 2), ("tetrahedron", "P", 4),
    ("tetrahedron", "N1curl", 2), ("tetrahedron", "BDM", 1), ("hexahedron", "P", 3),
    ("hexahedron", "N1curl", 2),
]  # fmt: skip


def torus(cell, n):
    mesh = unit_box(cell, n)
    return mesh.periodic(*np.eye(mesh.gdim))


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("cell, family, degree", some_of(FAMILIES, *FAMILIES[::3], FAMILIES[-1]))
def test_every_family_conforms_across_the_seams(cell, family, degree, n):
    mesh = torus(cell, n)
    f, normal = Function(FunctionSpace(mesh, family, degree)), FacetNormal(mesh)("+")
    f.array = np.random.default_rng(ranks.rank).normal(size=len(f.array))
    gap = jump(f)
    if family in ("RT", "BDM"):
        gap = dot(gap, normal)
    if family == "N1curl":
        gap = gap - dot(gap, normal) * normal
    midpoint = {"degree": 1} if family == "CR" else {}
    assert assemble(inner(gap, gap) * dS(**midpoint)) < 1e-20 * assemble(inner(f("+"), f("+")) * dS)
    assert assemble(1 * ds(mesh)) == 0
    if family == "P":
        assert f.function_space.dim == (n * degree) ** mesh.gdim


@pytest.mark.parametrize("family", ["P", "DG"])
def test_a_periodic_solution_converges(family):
    errors = []
    for n in 8, 16:
        mesh = torus("triangle", n)
        V, x, normal = FunctionSpace(mesh, family, 2), SpatialCoordinate(mesh), FacetNormal(mesh)
        u, v, uh, exact = TrialFunction(V), TestFunction(V), Function(V), sin(2 * pi * (x[0] + x[1]) + 1)
        a = (inner(grad(u), grad(v)) + u * v) * dx
        if family == "DG":
            a += 30 * n * jump(u) * jump(v) * dS
            a -= (dot(avg(grad(u)), jump(v, normal)) + dot(avg(grad(v)), jump(u, normal))) * dS
        solve(a == (8 * pi**2 + 1) * exact * v * dx, uh)
        errors.append(errornorm(exact, uh))
    assert np.log2(errors[0] / errors[1]) > 2.8


def test_tags_coordinates_and_the_other_sides_stay():
    plain = unit_box("triangle")
    plain.mark_facets("left", near(0, 0))
    plain.mark_facets("top", near(1, 1))
    plain.mark_cells("half", lambda x: x[0] < 0.51)
    mesh = plain.periodic((1, 0))
    x = SpatialCoordinate(mesh)
    assert assemble(x[0] * dx("half") + x[0] * ds("top") + 3 * dS("left", domain=mesh)) == approx(3.625)
    V = FunctionSpace(mesh, "P", 2)
    u, v, uh = TrialFunction(V), TestFunction(V), Function(V)
    solve(inner(grad(u), grad(v)) * dx == 2 * v * dx, uh, DirichletBC(V, 0.0, "on_boundary"))
    assert uh.at([[0, 0.5], [1, 0.5]]) == approx(0.25)


def test_a_slanted_lattice_that_is_then_stretched():
    plain = unit_box("quadrilateral")
    plain.move(lambda x: (x[0] + 0.5 * x[1], x[1]))
    mesh = plain.periodic((1, 0)).periodic((0.5, 1))
    mesh.move(lambda x: 2 * x)
    assert FunctionSpace(mesh, "P", 1).dim == 16
    assert assemble(1 * dx(mesh)) == approx(4)
    with pytest.raises(MeshError):
        mesh.move(lambda x: (x[0], x[1] * (1 + 0.1 * x[0])))


def test_translations_that_join_nothing_or_too_little_are_refused():
    mesh = unit_box("triangle")
    for translation in (2, 0), (0, 0), (1, 0.1), (1, 0, 0), (np.nan, 0):
        with pytest.raises(MeshError):
            mesh.periodic(translation)
