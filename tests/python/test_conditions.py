"""Dirichlet values, and the tags that conditions and measures follow."""

import gc
import weakref

import numpy as np
import pytest

from weakform import *


def box(cell):
    return (
        UnitSquareMesh(2, 2, cell) if cell in ("triangle", "quadrilateral") else UnitCubeMesh(2, 2, 2, cell)
    )


def left(x):
    return x[0] < 1e-9


def right(x):
    return x[0] > 1 - 1e-9


def imposed(bc):
    u = Function(bc.function_space)
    u.array[bc.dofs] = bc.values()
    return u


@pytest.mark.parametrize(
    "cell, family, degree, shape",
    [
        ("triangle", "P", 3, (2,)),
        ("triangle", "RT", 2, ()),
        ("quadrilateral", "S", 3, (2,)),
        ("tetrahedron", "N1curl", 2, ()),
        ("tetrahedron", "CR", 1, (3,)),
        ("hexahedron", "BDM", 1, ()),
    ],
)
def test_a_value_is_read_only_on_its_facets(cell, family, degree, shape):
    mesh = box(cell)
    V, x = FunctionSpace(mesh, family, degree, shape), SpatialCoordinate(mesh)
    plain = Function(V).interpolate(lambda x: [0.1 + x[1] ** 2] * mesh.gdim)
    expression = as_vector([sqrt(0.01 - x[0]) + x[1] ** 2] * mesh.gdim)
    for value in expression, lambda x: [np.sqrt(0.01 - x[0]) + x[1] ** 2] * mesh.gdim:
        bc = DirichletBC(V, value, left)
        assert bc.values() == pytest.approx(plain.array[bc.dofs], abs=1e-13)


@pytest.mark.parametrize("cell", ["triangle", "hexahedron"])
def test_a_flux_along_the_normal(cell):
    mesh = box(cell)
    mesh.move(lambda x: x + 0.1 * np.roll(x, 1, axis=0) ** 2)
    V, n = FunctionSpace(mesh, "RT", 1), FacetNormal(mesh)
    u = imposed(DirichletBC(V, 2 * n, "on_boundary"))
    assert assemble(dot(u, n) * ds) == pytest.approx(2 * assemble(1 * ds(domain=mesh)), rel=1e-12)
    with pytest.raises(FormError, match="only on facets"):
        Function(V).interpolate(2 * n)


def test_a_value_on_a_mesh_of_the_boundary_may_jump():
    mesh = box("triangle")
    mesh.move(lambda x: (x[0], x[1] + 3 * x[0]))
    edge = Mesh([[0, 0], [0, 0.5], [0, 1.0]], [[0, 1], [1, 2]], "interval")
    mesh.mark_facets("upper", lambda x: left(x) & (x[1] > 0.4))
    bc = DirichletBC(FunctionSpace(mesh, "P", 2), edge.cell_function([1.0, 2.0]), "upper")
    assert bc.values() == pytest.approx([2, 2, 2])


@pytest.mark.parametrize("how", ["linear", "matrix-free", "newton"])
def test_a_solver_follows_a_tag_that_grows(how):
    mesh = UnitIntervalMesh(4)
    mesh.mark_facets("held", left)
    V = FunctionSpace(mesh, "P", 2)
    u, v, uh = TrialFunction(V), TestFunction(V), Function(V)
    a, bcs = u.dx(0) * v.dx(0) * dx, [DirichletBC(V, 0.0, "held")]
    A = operator(a, bcs)
    if how == "newton":
        solver = NonlinearSolver(action(a, uh) - v * dx == 0, uh, bcs)
    else:
        solver = LinearSolver(a == v * dx, uh, bcs, matrix_free=how == "matrix-free")
    solver.solve()
    assert uh.at(0.5) == pytest.approx(3 / 8)
    mesh.mark_facets("held", right)
    solver.solve()
    assert uh.at(0.5) == pytest.approx(1 / 8)
    assert A.diagonal() == pytest.approx(assemble(a, bcs).to_scipy().diagonal())


def test_a_measure_refuses_a_tag_with_only_the_other_kind_of_facet():
    mesh = box("triangle")
    mesh.mark_facets("left", left)
    mesh.mark_facets("middle", lambda x: abs(x[0] - 0.5) < 1e-9)
    for measure, words in (
        (ds("middle"), "with dS"),
        (dS("left"), "with ds"),
        (ds(("left", "middle")), "middle"),
    ):
        with pytest.raises(MeshError, match=words):
            assemble(Constant(mesh, 1.0) * measure)
    mesh.mark_facets("middle", right)
    assert assemble(Constant(mesh, 1.0) * (ds("middle") + dS("middle"))) == pytest.approx(2)


def test_marking_nothing_must_be_allowed():
    mesh = box("triangle")
    for mark, measure in (mesh.mark_cells, dx), (mesh.mark_facets, ds):
        for nothing in lambda x: x[0] > 2, []:
            with pytest.raises(MeshError, match="would mark no"):
                mark("none", nothing)
        assert "none" not in (mesh.cell_tags if measure is dx else mesh.facet_tags)
        mark("none", [], allow_empty=True)
        assert assemble(Constant(mesh, 1.0) * measure("none")) == 0


def test_a_condition_keeps_its_callable_but_not_a_cycle():
    V = FunctionSpace(UnitIntervalMesh(2), "P", 1)
    u, v = TrialFunction(V), TestFunction(V)

    class Simulation:
        def __init__(self):
            self.u, bcs = Function(V), (DirichletBC(V, self.wall, "on_boundary") for _ in range(1))
            self.solver = LinearSolver(u.dx(0) * v.dx(0) * dx == 0, self.u, bcs)

        def wall(self, x):
            return 2 * x[0]

    simulation = Simulation()
    gc.collect()
    simulation.solver.solve()
    assert simulation.u.at(0.5) == pytest.approx(1)
    alive = weakref.ref(simulation)
    del simulation
    gc.collect()
    assert alive() is None


def test_matrices_with_different_conditions_keep_their_plans():
    V = FunctionSpace(UnitIntervalMesh(8), "P", 1)
    a = TrialFunction(V) * TestFunction(V) * dx
    conditions = [DirichletBC(V, 0.0, lambda x, k=k: x[0] < k / 8 + 1e-9, pointwise=True) for k in range(6)]
    matrices = [assemble(a, bc) for bc in conditions]
    planned = timings().calls("plan conditions")
    for A, bc in zip(matrices, conditions, strict=True):
        assert (assemble(a, bc, out=A).to_scipy().diagonal() == 1).sum() == len(bc.dofs)
    for bc in conditions[-2:] * 2:
        assemble(a, bc)
    assert timings().calls("plan conditions") == planned


@pytest.mark.parametrize("gdim", [2, 3])
@pytest.mark.parametrize("cell", ["triangle", "quadrilateral"])
def test_a_move_may_mirror_a_mesh_but_not_tangle_it(cell, gdim):
    flat = UnitSquareMesh(4, 4, cell)
    mesh = Mesh(np.pad(flat.points, [(0, 0), (0, gdim - 2)]), flat.cells, cell)
    before = mesh.points.copy()

    def overtake(x):
        x[0, abs(x[0] - 0.5) < 1e-9] += 0.4
        return x

    with pytest.raises(MeshError, match="inside out"):
        mesh.move(overtake)
    assert (mesh.points == before).all()
    mesh.move(lambda x: (-x[0], *x[1:]))
    if gdim == 3:
        mesh.move(lambda x: (np.cos(6 * x[0]), x[1], np.sin(6 * x[0])))
    assert assemble(1 * dx(domain=mesh)) == pytest.approx(1 if gdim == 2 else 8 * np.sin(0.75))
