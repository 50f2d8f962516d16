"""Jacobians, edges and normals; means over cells and facets; and Bessel's functions."""

import functools

import numpy as np
import pytest
import scipy.special
from anywhere import *
from pytest import approx

import weakform


def warped(cell):
    mesh = unit_box(cell)
    mesh.move(lambda x: x + 0.4 * x * (1 - x) * x[::-1])
    return mesh


def assert_zero(e, measure=dx):
    assert assemble(inner(e, e) * measure(degree=3)) < 1e-22


@pytest.mark.parametrize("cell", some_of(CELLS, "quadrilateral", "tetrahedron"))
def test_the_jacobian_and_its_family(cell):
    mesh = warped(cell)
    J, simplex = Jacobian(mesh), mesh.cell.is_simplex
    assert_zero(JacobianInverse(mesh) * J - Identity(mesh.tdim))
    assert_zero(JacobianDeterminant(mesh) - det(J))
    reference_volume = 1 / scipy.special.factorial(mesh.tdim) if simplex else 1
    assert assemble(1 / abs(det(J)) * dx) == approx(mesh.num_cells * reference_volume)
    if simplex:
        vertices = CellVertices(mesh)
        assert_zero(J[:, 0] - (vertices[1, :] - vertices[0, :]))
    if mesh.tdim > 1:
        F = FacetJacobian(mesh)
        assert_zero(dot(FacetNormal(mesh), F), ds)
        assert_zero(FacetJacobianInverse(mesh) * F - Identity(mesh.tdim - 1), ds)
        assert_zero(FacetJacobianDeterminant(mesh) ** 2 - det(F.T * F), ds)


def test_edges():
    mesh = warped("tetrahedron")
    edges, lengths = FacetEdgeVectors(mesh), lambda rows: [sqrt(inner(row, row)) for row in rows]
    a, b, c = lengths(edges)
    assert_zero(dot(edges, FacetNormal(mesh)), ds)
    assert_zero(max_value(a, max_value(b, c)) - MaxFacetEdgeLength(mesh), ds)
    assert_zero(min_value(a, min_value(b, c)) - MinFacetEdgeLength(mesh), ds)
    assert_zero(functools.reduce(max_value, lengths(CellEdgeVectors(mesh))) - MaxCellEdgeLength(mesh))


def test_a_cell_normal_follows_the_order_of_the_input():
    points = np.vstack([np.eye(3), -np.eye(3)])
    faces = np.array([(i, j, k) for i in (0, 3) for j in (1, 4) for k in (2, 5)])
    inwards = np.linalg.det(points[faces]) < 0
    faces[inwards] = faces[inwards, ::-1]
    for sign, cells in (1, faces), (-1, faces[:, ::-1]):
        mesh = Mesh(points, cells, "triangle")
        assert assemble(dot(SpatialCoordinate(mesh), CellNormal(mesh)) * dx) == approx(4 * sign)


@pytest.mark.parametrize("cell", some_of(CELLS, "quadrilateral"))
def test_a_cells_mean_is_its_projection_on_constants(cell):
    mesh = warped(cell)
    V = FunctionSpace(mesh, "P", 2)
    f = wavy(V)
    assert_zero(cell_avg(f * f.dx(0)) - project(f * f.dx(0), FunctionSpace(mesh, "DG", 0)), ds)
    check_tensors(lambda u, v: cell_avg(u.dx(0)) * cell_avg(f * v) * dx + u * cell_avg(v) * ds, V)


@pytest.mark.parametrize("cell", ["triangle", "hexahedron"])
def test_a_facets_mean_keeps_its_integral(cell):
    f = wavy(FunctionSpace(unit_box(cell), "DG", 2))
    mean = facet_avg(f)
    assert assemble(mean * ds + mean("-") * dS) == approx(assemble(f * ds + f("-") * dS))
    assert assemble(mean**2 * ds) == approx(assemble(mean * f * ds))
    assert assemble(mean**2 * ds) < 0.999 * assemble(f**2 * ds)


@pytest.mark.parametrize(
    "kind, order", [("J", 0), ("J", 3), ("Y", 1), ("I", 0), ("I", 2.5), ("K", 1), ("K", 0.5)]
)
def test_bessel_functions_and_their_derivatives(kind, order):
    mesh = IntervalMesh(0.05, 60, 200)
    x, V = SpatialCoordinate(mesh)[0], FunctionSpace(mesh, "P", 1)
    e, at = getattr(weakform, f"bessel_{kind}")(order, x), V.dof_coordinates()[:, 0]
    for expression, name in (e, "v"), (e.dx(0), "vp"):
        expected = getattr(scipy.special, kind.lower() + name)(order, at)
        assert Function(V).interpolate(expression, BACKEND).array == approx(expected, rel=1e-10, abs=0)


def test_a_constant_splits_into_components():
    a, b = split(Constant(unit_box("interval"), (2.0, 5.0)))
    assert assemble(a * b * dx) == approx(10)
