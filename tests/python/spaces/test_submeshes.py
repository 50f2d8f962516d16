"""Forms and spaces over parts of a mesh, against the same written with tags on the whole."""

import pytest
from anywhere import *
from pytest import approx


def halved(cell, n=None):
    mesh = unit_box(cell, n)
    mesh.mark_cells("a", lambda x: x[0] < 0.501)
    mesh.mark_cells("b", lambda x: x[0] > 0.499)
    for tag, position in ("left", 0), ("joint", 0.5), ("right", 1):
        mesh.mark_facets(tag, near(0, position))
    mesh.mark_facets("floor", near(1, 0))
    return mesh


def cubic(mesh, family="P"):
    return Function(FunctionSpace(mesh, family, 3)).interpolate(lambda x: 1 + x[0] + x[1] ** 3 - x[1] * x[-1])


@pytest.mark.parametrize("cell", some_of(CELLS[1:], "triangle", "hexahedron"))
def test_a_submesh_has_the_geometry_and_tags_of_its_parent(cell):
    mesh = halved(cell)
    part, wall = mesh.submesh(cells="a"), mesh.submesh(facets="on_boundary")
    assert part == mesh.submesh(cells="a") and part.parent == mesh and mesh.parent is None
    assert assemble(1 * dx(part)) == approx(0.5)
    assert assemble(1 * ds(("joint", "floor"), domain=part)) == approx(1.5)
    assert assemble(1 * dx(wall)) == approx(2 * mesh.tdim)
    assert assemble(1 * dx("floor", domain=wall)) == approx(1)
    mesh.move(lambda x: 2 * x)
    assert assemble(1 * dx(part)) == approx(0.5 * 2**mesh.tdim)


@pytest.mark.parametrize("cell", some_of(CELLS[1:], "triangle", "hexahedron"))
def test_functions_of_relatives_meet_at_the_same_points(cell):
    mesh = halved(cell)
    a, b = cubic(mesh.submesh(cells="a")), cubic(mesh.submesh(cells="b"))
    joint, wall = cubic(mesh.submesh(facets="joint")), cubic(mesh.submesh(facets="on_boundary"))
    f, n, between = cubic(mesh), FacetNormal(mesh), dS("joint", domain=mesh)
    assert assemble(a * f * dx) == approx(assemble(f * f * dx("a")))
    assert assemble(a * b * joint * between) == approx(assemble(f**3 * between))
    assert assemble(a.dx(1) * joint * dx) == approx(assemble(f.dx(1)("+") * f * between))
    assert assemble(wall * f * n[1] * ds(mesh)) == approx(assemble(f * f * n[1] * ds))
    assert assemble(wall * b * ds(mesh)) == approx(
        assemble(f * f * conditional(SpatialCoordinate(mesh)[0] > 0.5, 1, 0) * ds)
    )
    outwards = FacetNormal(a.function_space.mesh)
    assert assemble(b * outwards[0] * between) == approx(assemble(f * between))


@pytest.mark.parametrize("cell", some_of(CELLS[1:], "triangle"))
def test_tensors_of_a_space_on_three_meshes(cell):
    mesh = halved(cell)
    meshes = mesh.submesh(cells="a"), mesh.submesh(cells="b"), mesh.submesh(facets="joint")
    W = MixedFunctionSpace(
        FunctionSpace(meshes[0], "RT", 2), FunctionSpace(meshes[1], "P", 2), FunctionSpace(meshes[2], "P", 3)
    )

    def bilinear(trial, test):
        (flux, t, m), (r, s, k) = split(trial), split(test)
        coupling = (flux[0] * s + m * r[0] + t * k + 2 * m * s) * dS("joint", domain=mesh)
        return inner(flux, r) * dx + t.dx(0) * s * dx + m.dx(1) * k * dx + t * s * ds("right") + coupling

    check_tensors(bilinear, W, strategies=ALL_STRATEGIES)
    assert W.dim == sum(W.sub(i).dim for i in range(3))
    w = wavy(W)
    assert norm(w) ** 2 == approx(sum(norm(part.copy()) ** 2 for part in w.split()))
    assert (w.array[W.sub(2).collapse_map()] == w.sub(2).copy().array).all()


def test_a_rectangular_block_between_two_meshes():
    mesh = halved("tetrahedron")
    V, Q = FunctionSpace(mesh, "N1curl", 2), FunctionSpace(mesh.submesh(facets="floor"), "P", 3, (3,))
    for spaces in (V, Q), (Q, V):
        check_tensors(lambda u, v: inner(u, v) * ds("floor", domain=mesh), *spaces, strategies=ALL_STRATEGIES)


def test_a_hybrid_method_on_the_skeleton():
    mesh = unit_box("triangle")
    mesh.mark_facets("all", lambda x: x[0] > -1)
    W = MixedFunctionSpace(FunctionSpace(mesh, "DG", 2), FunctionSpace(mesh.submesh(facets="all"), "DG", 2))
    (u, trace), (v, m), w, n = TrialFunctions(W), TestFunctions(W), Function(W), FacetNormal(mesh)

    def on(side):
        jumps = side(u) - trace, side(v) - m
        return 100 * jumps[0] * jumps[1] - side(dot(grad(u), n)) * jumps[1] - side(dot(grad(v), n)) * jumps[0]

    a = inner(grad(u), grad(v)) * dx + (on(lambda f: f("+")) + on(lambda f: f("-"))) * dS(mesh)
    a += (on(lambda f: f) + 1e3 * trace * m + dot(grad(u), n) * m) * ds(mesh) - dot(grad(u), n) * m * ds(mesh)
    x = SpatialCoordinate(mesh)
    exact = x[0] ** 2 + x[0] * x[1]
    solve(a == -2 * v * dx + (1e3 * exact + dot(grad(exact), n)) * m * ds(mesh), w)
    assert errornorm(exact, w.sub(0)) < 1e-9


def test_newton_across_a_contact():
    """The flux through the joint is the cube of the gap g, and so g + g^3 = 2."""
    mesh = halved("triangle")
    W = MixedFunctionSpace(*(FunctionSpace(mesh.submesh(cells=tag), "P", 1) for tag in "ab"))
    w, (v, q) = Function(W), TestFunctions(W)
    s, t = split(w)
    F = inner(grad(s), grad(v)) * dx + inner(grad(t), grad(q)) * dx
    F += (s - t) ** 3 * (v - q) * dS("joint", domain=mesh)
    solve(F == 0, w, [DirichletBC(W.sub(0), 2.0, "left"), DirichletBC(W.sub(1), 0.0, "right")])
    assert [part.at([0.5, 0.2]) for part in w.split()] == approx([1.5, 0.5])


def test_values_move_between_relatives():
    mesh = halved("triangle")
    f, part = cubic(mesh, "DG"), mesh.submesh(cells="b")
    for target in part, mesh.submesh(facets="floor"), part.submesh(facets="right"):
        assert errornorm(cubic(target), Function(FunctionSpace(target, "P", 3)).interpolate(f)) < 1e-13
    g = Function(FunctionSpace(part, "P", 3)).interpolate(2 * f, BACKEND)
    back = Function(f.function_space).interpolate(1.0)
    for value in g, 1.0 * g + 0 * f:
        back.interpolate(value, cells="b")
        assert assemble(back * dx) == approx(0.5 + assemble(2 * f * dx("b")))
    with pytest.raises(FormError, match="cells="):
        back.interpolate(g * f)


def test_a_submesh_of_a_periodic_mesh_keeps_its_seams():
    mesh = halved("triangle").periodic((0, 1))
    assert FunctionSpace(mesh.submesh(cells="a"), "P", 2).dim == 5 * 8
    assert FunctionSpace(mesh.submesh(facets="joint"), "P", 3).dim == 12


def test_what_submeshes_cannot_do_is_refused():
    mesh = halved("triangle")
    a, b = (cubic(mesh.submesh(cells=tag)) for tag in "ab")
    with pytest.raises(MeshError, match="nowhere"):
        mesh.submesh(cells="nowhere")
    with pytest.raises(MeshError):
        a.function_space.mesh.move(lambda x: 2 * x)
    with pytest.raises(FormError, match="different meshes"):
        a * cubic(halved("triangle"))
    with pytest.raises(MeshError, match="two values"):
        assemble(a.dx(0) * dS(mesh))
    with pytest.raises(MeshError, match="do not meet"):
        assemble(a * b * dx)


def test_topology():
    mesh = halved("triangle")
    W = FunctionSpace(mesh, VectorElement("P", triangle, 1) * FiniteElement("DG", triangle, 0))
    w = Function(W)
    w.sub(0).interpolate(lambda x: x)
    dofs = W.sub(0).sub(1).cell_dofs()
    owned = dofs < len(w.array)
    assert w.array[dofs[owned]] == approx(mesh.points[mesh.cells][..., 1][owned])
    assert (mesh.points[mesh.cells[mesh.tagged_cells("a")]][..., 0] < 0.51).all()
    assert mesh.points[mesh.tagged_facets("joint")][..., 0] == approx(0.5)
    assert ranks.sum(int((mesh.tagged_cells(["a", "b"]) < mesh.num_owned_cells).sum())) == mesh.num_cells
