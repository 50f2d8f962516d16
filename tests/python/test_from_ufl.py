"""Forms written with FEniCS's ufl against the same text in our own language."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import weakform as wf

ufl = pytest.importorskip("ufl")
basix = pytest.importorskip("basix")
basix_ufl = pytest.importorskip("basix.ufl")
element = basix_ufl.element

DOMAIN = ufl.Mesh(element("P", "triangle", 1, shape=(2,)))
MESH = wf.UnitSquareMesh(2, 2)
MESH.move(lambda x: x + 0.2 * x[::-1] ** 2)
MESH.mark_facets(3, lambda x: x[0] < 0.6)


def translated(e):
    """Our element for one of Basix's."""
    domain = ufl.Mesh(element("P", e.cell_type, 1, shape=(e.cell.topological_dimension,)))
    v = ufl.TestFunction(ufl.FunctionSpace(domain, e))
    return wf.from_ufl(v[(0,) * len(v.ufl_shape)] * ufl.dx).arguments()[0].ufl_element()


def algebra(m, mesh, f, w, A, c, v, u):
    n, x = m.FacetNormal(mesh), m.SpatialCoordinate(mesh)
    parts = m.sym(A) + 2 * m.skew(A) + 3 * m.dev(A.T) + m.cofac(A) * m.inv(A + 9 * m.Identity(2))
    products = m.inner(parts, m.outer(w, m.perp(x))) + m.det(A) * m.tr(A) + m.conj(f) + m.imag(f)
    cross = m.cross(m.as_vector([f, 1, x[0]]), m.as_vector([0, w[1], c]))[1]
    calculus = m.div(A)[0] + 2 * m.nabla_div(A)[0] + m.nabla_grad(w)[0, 1] + m.curl(w) + m.curl(f)[1]
    sizes = m.CellDiameter(mesh) + m.CellVolume(mesh) / m.Circumradius(mesh) + m.FacetArea(mesh)
    return (products + cross + calculus + sizes * m.dot(w, n)) * v * m.ds(3, degree=3)


def functions(m, mesh, f, w, A, c, v, u):
    names = "sqrt exp ln erf sin cos tan asin acos atan sinh cosh tanh sign".split()  # noqa: SIM905
    smooth = sum(k * getattr(m, name)(f / 9) for k, name in enumerate(names, 1)) + m.atan2(f, c) + f**c
    test = m.Or(m.And(f < 1.5, m.Not(m.eq(c, 1))), m.And(m.ge(w[0], 2), m.ne(f, 0)))
    kinks = m.conditional(test, w, m.zero(2))[1] + abs(f - 1.6) + m.min_value(f, c) - m.max_value(f, w[0])
    return (smooth + kinks) * v * m.dx(degree=3)


def index_notation(m, mesh, f, w, A, c, v, u):
    i, j, k = m.indices(3)
    C = m.as_tensor(A[i, j] * w[k] + 0 * A[k, j] * w[i], (k, i, j))
    reused = (w[i] * w[i]) * (A[i, j] * A[j, i]) + C[i, i, j] * w[j] + m.as_vector(A[i, j] * f, j)[i]
    listed = m.as_vector([w[i], 0 * w[i]])[j] * A[i, j] + m.PermutationSymbol(2)[i, j] * A[i, j]
    return (reused + listed + A[:, 1][k].dx(k) + (f * w[i]).dx(i)) * v * m.dx(degree=3)


def derivatives(m, mesh, f, w, A, c, v, u):
    F = m.variable(m.Identity(2) + f * A)
    stress = m.diff(m.det(F) ** 2 + m.tr(F * F), F)
    energy = (m.sqrt(1 + f**2) * m.inner(m.grad(f), m.grad(f)) + stress[0, 1]) * m.dx(degree=3)
    return m.derivative(m.derivative(energy, f, v), f, u)


def interior_facets(m, mesh, f, w, A, c, v, u):
    n = m.FacetNormal(mesh)
    F = m.dot(m.jump(u - f, n), m.avg(m.grad(v))) * m.dS + (c * u("+") - 1) * v("-") * m.dS
    return m.adjoint(m.lhs(F))


def geometry_and_rules(m, mesh, f, w, A, c, v, u):
    geometry = m.Jacobian(mesh)[0, 1] + m.JacobianInverse(mesh)[1, 0] * m.JacobianDeterminant(mesh)
    special = m.bessel_J(1, f) + 2 * m.bessel_Y(0, f) + 3 * m.bessel_I(2, f) + 4 * m.bessel_K(1, f)
    cells = (geometry + special + m.cell_avg(f * f)) * v * m.dx(scheme="vertex", degree=1)
    return cells + m.facet_avg(f) * v * m.ds + f * v * m.dP


@pytest.mark.parametrize(
    "write", [algebra, functions, index_notation, derivatives, interior_facets, geometry_and_rules]
)
def test_both_languages_give_the_same_tensor(write):
    shapes, rng = [(), (2,), (2, 2)], np.random.default_rng(1)
    theirs = [ufl.FunctionSpace(DOMAIN, element("DG", "triangle", 1, shape=s or None)) for s in shapes]
    ours = [wf.FunctionSpace(MESH, "DG", 1, shape=s) for s in shapes]
    symbols = [*map(ufl.Coefficient, theirs), ufl.Constant(DOMAIN)]
    data = [*map(wf.Function, ours), wf.Constant(MESH, 1.7)]
    for function in data[:3]:
        function.array = rng.uniform(1, 2.5, function.array.shape)

    native = write(wf, MESH, *data, wf.TestFunction(ours[0]), wf.TrialFunction(ours[0]))
    foreign = write(ufl, DOMAIN, *symbols, ufl.TestFunction(theirs[0]), ufl.TrialFunction(theirs[0]))
    tensors = map(wf.assemble, [wf.from_ufl(foreign, MESH, dict(zip(symbols, data, strict=True))), native])
    got, expected = (t.array if isinstance(t, wf.Vector) else t.to_scipy().toarray() for t in tensors)
    assert abs(expected).max() > 0.1
    assert_allclose(got, expected, atol=1e-12 * abs(expected).max())


@pytest.mark.parametrize(
    ("family", "cell", "degree"),
    [
        ("Lagrange", "interval", 4),
        ("Lagrange", "tetrahedron", 3),
        ("Q", "hexahedron", 2),
        ("DG", "triangle", 0),
        ("DQ", "quadrilateral", 3),
        ("DPC", "quadrilateral", 2),
        ("CR", "tetrahedron", 1),
        ("Bubble", "triangle", 3),
        ("serendipity", "quadrilateral", 3),
        ("RT", "triangle", 2),
        ("RTCF", "quadrilateral", 1),
        ("BDM", "tetrahedron", 1),
        ("N1curl", "hexahedron", 2),
        ("N2curl", "triangle", 3),
        ("Regge", "triangle", 1),
        ("HHJ", "triangle", 0),
    ],
)
def test_families(family, cell, degree):
    assert translated(element(family, cell, degree)) == wf.FiniteElement(family, cell, degree)


def test_compound_elements():
    def both(family, degree, **options):
        return element(family, "triangle", degree, **options), wf.FiniteElement(
            family, "triangle", degree, **options
        )

    P1, B, vector, vector_bubble = (
        both("P", 1),
        both("Bubble", 3),
        both("P", 1, shape=(2,)),
        both("Bubble", 3, shape=(2,)),
    )
    mini = vector[1] + vector_bubble[1]
    for theirs, ours in [
        both("P", 2, shape=(2, 2), symmetry=True),
        both("P", 2, shape=(1,)),
        both("RT", 1, discontinuous=True),
        both("P", 3, lagrange_variant=basix.LagrangeVariant.equispaced),
        (basix_ufl.blocked_element(basix_ufl.enriched_element([P1[0], B[0]]), (2,)), mini),
        (basix_ufl.enriched_element([vector[0], vector_bubble[0]]), mini),
        (
            basix_ufl.mixed_element([basix_ufl.mixed_element([vector[0], B[0]]), P1[0]]),
            vector[1] * B[1] * P1[1],
        ),
    ]:
        assert translated(theirs) == ours


V = ufl.FunctionSpace(DOMAIN, element("P", "triangle", 1))
f, v = ufl.Coefficient(V), ufl.TestFunction(V)


def test_forms_translated_apart_share_their_symbols():
    assert wf.from_ufl(f * v * ufl.dx).coefficients() == wf.from_ufl(f * ufl.ds).coefficients()


def test_a_deep_expression_does_not_exhaust_the_stack():
    series = f
    for _ in range(3000):
        series = f + ufl.sin(series)
    assert len(wf.from_ufl(series * ufl.dx).coefficients()) == 1


def coefficient_of(e, domain=DOMAIN):
    return ufl.Coefficient(ufl.FunctionSpace(domain, e))


@pytest.mark.parametrize(
    ("integral", "words"),
    [
        (lambda: ufl.classes.CellOrigin(DOMAIN)[0] * ufl.dx, "UFL's CellOrigin is not supported"),
        (lambda: f * ufl.Measure("ridge"), "'ridge' are not supported"),
        (lambda: coefficient_of(element("iso", "triangle", 1)) * ufl.dx, '"iso" is not supported'),
        (lambda: 1 * ufl.dx(ufl.Mesh(element("P", "prism", 1, shape=(3,)))), "prism"),
        (lambda: f * ufl.dx(ufl.Mesh(DOMAIN.ufl_coordinate_element())), "several meshes"),
        (lambda: ufl.TestFunctions(ufl.MixedFunctionSpace(V, V))[1] * ufl.dx, "MixedFunctionSpace"),
    ],
)
def test_what_is_not_built_is_refused_by_name(integral, words):
    form = integral()
    with pytest.raises(wf.FormError, match=words):
        wf.from_ufl(form)


def test_a_lone_trial_function_numbers_a_vector():
    vectors = [wf.assemble(wf.from_ufl(w.dx(0) * ufl.ds, MESH)).array for w in (ufl.TrialFunction(V), v)]
    assert_allclose(*vectors)


def test_real_and_quadrature_elements():
    at_points = coefficient_of(basix_ufl.quadrature_element("triangle", (2,), degree=3))
    d = ufl.TestFunction(ufl.FunctionSpace(DOMAIN, basix_ufl.real_element("triangle", (2,))))
    q = wf.Function(wf.FunctionSpace(MESH, "Quadrature", 3, (2,))).interpolate(np.exp)
    b = wf.assemble(wf.from_ufl(ufl.inner(at_points, d) * ufl.dx, MESH, {at_points: q}))
    assert_allclose(b.array, [wf.assemble(component * wf.dx) for component in q])


def test_a_complex_number_or_value_makes_the_spaces_complex():
    area = wf.assemble(1 * wf.dx(MESH))
    for factor, value in (1j, 2.0), (1, 2j):
        L = wf.from_ufl(ufl.inner(factor * f, v) * ufl.dx, MESH, {f: value})
        assert wf.assemble(L).array.sum() == pytest.approx(2j * area)


def test_several_meshes_become_submeshes():
    wall = ufl.Mesh(element("P", "interval", 1, shape=(2,)))
    g, submesh = coefficient_of(element("P", "interval", 2), wall), MESH.submesh(facets="on_boundary")
    value = wf.Function(wf.FunctionSpace(submesh, "P", 2)).interpolate(lambda x: x[0] ** 2)
    L = wf.from_ufl(g * v * ufl.ds(DOMAIN), {DOMAIN: MESH, wall: submesh}, {g: value})
    assert wf.assemble(L).array.sum() == pytest.approx(wf.assemble(value * wf.dx))


def test_each_coefficient_needs_a_value_on_a_real_mesh():
    with pytest.raises(wf.FormError, match="has no value for"):
        wf.from_ufl(f * ufl.dx, MESH)
