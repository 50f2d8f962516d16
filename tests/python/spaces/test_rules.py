"""Functions at quadrature points, and rules other than the default."""

import pytest
from anywhere import *
from pytest import approx


@pytest.mark.parametrize("cell", some_of(CELLS, "tetrahedron"))
def test_a_quadrature_function_stands_for_its_expression(cell):
    mesh = unit_box(cell)
    V, x = FunctionSpace(mesh, "P", 2), SpatialCoordinate(mesh)
    e = sym(outer(grad(wavy(V)), x)) * exp(x[0])
    Q = FunctionSpace(mesh, FiniteElement("Quadrature", cell, 3, e.ufl_shape, symmetry=True))
    q = Function(Q).interpolate(e, BACKEND)
    stored = check_tensors(lambda u, v: inner(q * grad(u), grad(v)) * dx, V)
    assert stored == approx(check_tensors(lambda u, v: inner(e * grad(u), grad(v)) * dx(degree=3), V))
    assert errornorm(e, q) < 1e-13 * norm(q)


def test_a_history_is_updated_in_place():
    mesh = unit_box("triangle")
    Q, x = FunctionSpace(mesh, "Quadrature", 4, shape=(2,)), SpatialCoordinate(mesh)
    q = Function(Q).interpolate(lambda x: x**2)
    q.interpolate(as_vector([q[1], q[0] + q[1]]), BACKEND).interpolate(q[0] * x + q, BACKEND)
    assert assemble(q[1] * dx) == approx(1 / 4 + 2 / 3)
    assert errornorm(lambda x: x[1] ** 2 * (x[0] + 1), project(q[0], FunctionSpace(mesh, "DG", 2))) < 2e-3


def test_a_quadrature_space_may_be_solved_for():
    mesh = unit_box("triangle")
    W = FunctionSpace(mesh, FiniteElement("P", triangle, 2) * VectorElement("Quadrature", triangle, 2))
    (u, flux), (v, r), w = TrialFunctions(W), TestFunctions(W), Function(W)
    a = (inner(flux, grad(v)) + inner(flux - grad(u), r)) * dx
    solve(a == -2 * v * dx, w, DirichletBC(W.sub(0), lambda x: x[0] ** 2, "on_boundary"))
    assert errornorm(lambda x: (2 * x[0], 0), w.sub(1)) < 1e-9


def test_a_quadrature_function_has_no_other_values():
    mesh = unit_box("triangle")
    q, other = (Function(FunctionSpace(mesh, "Quadrature", degree)) for degree in (2, 4))
    for form in q * dx(degree=5), q * other * dx, q * ds, q.dx(0) * dx, q * dP([[0.5, 0.5]]):
        with pytest.raises(FormError, match="quadrature function"):
            assemble(form)
    for space in FunctionSpace(mesh, "P", 1), other.function_space:
        with pytest.raises(FormError, match="uadrature"):
            Function(space).interpolate(2 * q)


@pytest.mark.parametrize("cell", some_of(CELLS, "tetrahedron"))
def test_the_vertex_rule_lumps(cell):
    V = FunctionSpace(unit_box(cell), "P", 1)
    f, u, v = wavy(V), TrialFunction(V), TestFunction(V)
    for measure in dx, ds:
        lumped = assemble(u * v * measure(metadata={"quadrature_rule": "vertex", "quadrature_degree": 1}))
        assert lumped @ f == approx(assemble(v * measure).array * f.array)


@pytest.mark.parametrize("scheme", ["GLL", "Gauss-Jacobi"])
def test_a_scheme_is_exact_to_its_degree(scheme):
    x = SpatialCoordinate(unit_box("hexahedron"))
    assert assemble(x[0] ** 5 * x[1] * dx(scheme=scheme, degree=5)) == approx(1 / 12, rel=1e-13)
    assert assemble(x[0] ** 6 * dx(scheme=scheme, degree=5)) != approx(1 / 7, rel=1e-9)


def test_a_rule_of_ones_own():
    mesh = UnitSquareMesh(1, 1, "quadrilateral") if ranks.size == 1 else UnitSquareMesh(2, 2, "quadrilateral")
    x, points, weights = SpatialCoordinate(mesh), [[0.5, 0.25], [0.5, 0.75]], [0.5, 0.5]
    rule = {"quadrature_rule": "custom", "quadrature_points": points, "quadrature_weights": weights}
    expected = 2 / 3 - (1 / 12 + 1 / 48) / mesh.num_cells
    assert assemble(inner(x, x) * dx(metadata=rule)) == approx(expected)
    Q = FunctionSpace(mesh, FiniteElement("Quadrature", mesh.cell, 1, points=points, weights=weights))
    assert assemble(Function(Q).interpolate(inner(x, x)) * dx) == approx(expected)


def test_the_chosen_degree_can_be_capped():
    x = SpatialCoordinate(unit_box("triangle"))
    capped = dx(metadata={"max_quadrature_degree": 3})
    assert assemble(x[0] ** 9 * capped) == assemble(x[0] ** 9 * dx(degree=3)) != approx(0.1, rel=1e-6)
    assert assemble(x[0] ** 2 * capped) == assemble(x[0] ** 2 * dx)
