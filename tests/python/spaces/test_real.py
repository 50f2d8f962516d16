"""Elements with one value for the whole mesh, and sums over points."""

import numpy as np
import pytest
from anywhere import *
from pytest import approx


def with_real(mesh, family, degree, shape=(), real_shape=()):
    parts = FiniteElement(family, mesh.cell, degree, shape), FiniteElement("Real", mesh.cell, 0, real_shape)
    return FunctionSpace(mesh, MixedElement(parts))


@pytest.mark.parametrize("cell", some_of(CELLS, "interval", "quadrilateral"))
def test_a_real_function_is_one_number(cell):
    mesh = unit_box(cell)
    R = FunctionSpace(mesh, "Real", 0, shape=(2,))
    r = Function(R).interpolate((2.0, 3.0))
    assert R.dim == 2
    assert assemble(r[0] * r[1] * dx + r[0] * ds + inner(grad(r), grad(r)) * dx) == approx(6 + 4 * mesh.tdim)
    assert r.at([[0.9] * mesh.gdim])[0] == approx([2, 3])


@pytest.mark.parametrize("cell", some_of(CELLS, "triangle"))
def test_dense_rows_and_columns(cell):
    W = with_real(unit_box(cell), "P", 2, real_shape=(2,))

    def bilinear(trial, test):
        (u, c), (v, d) = split(trial), split(test)
        return (u * v + c[0] * v.dx(0) + u * d[1] + c[1] * d[0]) * dx + c[1] * v * ds + avg(u) * d[0] * dS

    check_tensors(bilinear, W, strategies=ALL_STRATEGIES)


def test_a_dense_row_across_many_patches():
    W = with_real(UnitSquareMesh(150, 150), "P", 1)
    check_tensors(lambda u, v: (u[0] * v[0] + u[1] * v[0] + 2 * u[0] * v[1] + u[1] * v[1]) * dx, W)


def test_newton_finds_an_eigenvalue_as_a_real_unknown():
    mesh = UnitIntervalMesh(12)
    W = with_real(mesh, "P", 4)
    w, (v, d) = Function(W), TestFunctions(W)
    w.sub(0).interpolate(lambda x: 5 * x[0] * (1 - x[0]))
    w.sub(1).interpolate(9.0)
    u, value = split(w)
    F = (u.dx(0) * v.dx(0) - value * u * v + (u**2 - 1) * d) * dx
    solve(F == 0, w, DirichletBC(W.sub(0), 0.0, "on_boundary"))
    assert w.sub(1).at(0.5) == approx(pi**2, rel=1e-9)


@pytest.mark.parametrize("cell", some_of(CELLS, "interval", "quadrilateral"))
def test_a_sum_over_points_is_of_the_values_there(cell):
    mesh = unit_box(cell)
    mesh.move(lambda x: x + 0.3 * x * (1 - x) * x[::-1])
    points = np.vstack([np.random.default_rng(0).uniform(size=(9, mesh.gdim)), np.zeros((2, mesh.gdim))])
    V = FunctionSpace(mesh, "P", 2)
    f, x = wavy(V), SpatialCoordinate(mesh)
    assert assemble(exp(f) * x[0] * dP(points)) == approx(np.exp(f.at(points)) @ points[:, 0])
    check_tensors(lambda u, v: u.dx(0) * v * f * dP(points) + u * v * dx, V, strategies=ALL_STRATEGIES)


def test_points_read_mapped_elements_and_follow_the_mesh():
    mesh = unit_box("triangle")
    E, points = wavy(FunctionSpace(mesh, "N1curl", 2)), [[0.31, 0.2], [0.6, 0.77]]
    M = E[0] * E[1] * dP(points)
    for _ in range(2):
        assert assemble(M) == approx(E.at(points).prod(axis=1).sum())
        mesh.move(lambda x: 1.2 * x)


def test_ranks_may_each_name_their_own_points_or_none():
    mesh = unit_box("triangle")
    x = SpatialCoordinate(mesh)
    own = [[0.1 * (ranks.rank + 1), 0.5]]
    assert assemble(x[0] * dP(own)) == approx(0.05 * ranks.size * (ranks.size + 1))
    assert assemble(x[0] * dP(own if ranks.rank == 0 else []) + x[1] * dP([])) == approx(0.1)


def test_without_points_the_sum_is_over_vertices():
    x = SpatialCoordinate(unit_box("quadrilateral"))
    assert assemble(x[0] * dP) == approx(12.5)


def test_what_points_cannot_do_is_refused():
    x = SpatialCoordinate(unit_box("triangle"))
    with pytest.raises(MeshError, match=r"\(2, 0.5\) of dP is outside"):
        assemble(x[0] * dP([[2, 0.5]]))
    with pytest.raises(FormError, match=r"shape \(n, 2\)"):
        x[0] * dP([[0.1, 0.2, 0.3], [0.1, 0.2, 0.3]])
    with pytest.raises(FormError, match="no tags"):
        dP(1)
