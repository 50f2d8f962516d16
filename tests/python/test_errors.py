"""Each mistake gives one Error of the right kind, whose words name the cause."""

import math
import pickle
import sys

import numpy as np
import pytest

from weakform import *

mesh = UnitSquareMesh(2, 2)
mesh.mark_facets(1, lambda x: x[0] == 0)
V, W = FunctionSpace(mesh, "P", 1), FunctionSpace(mesh, "P", 1, shape=(2,))
u, v, f, c, x = TrialFunction(V), TestFunction(V), Function(V), Constant(mesh, 1.0), SpatialCoordinate(mesh)
a, L, bc = u * v * dx, v * dx, DirichletBC(V, 0, 1)
abstract = Mesh(VectorElement("P", triangle, 1))
POINTS = [[0, 0], [1, 0], [0, 1]]

MISUSES = [
    (lambda: inner(grad(u), v), r"inner needs operands of one shape, but has \(2,\) and \(\)"),
    (lambda: grad(v) * dx, "an integrand must be a scalar"),
    (lambda: u * v + v * dx, "Each term of a form needs one measure"),
    (lambda: v * dx + v, "Multiply it by a measure"),
    (lambda: v * dx * dx, "has its measure already"),
    (lambda: dx * v, "a measure comes last"),
    (lambda: 1 * dx, r"dx\(domain=mesh\)"),
    (lambda: f * "2", "an operand must be an expression or a number, not '2'"),
    (lambda: (lambda x: x[0]) * v, r"SpatialCoordinate\(mesh\)"),
    (lambda: assemble(1j * v * dx), "has complex values and a real test function"),
    (lambda: Constant(mesh, 1 + 2j, dtype=float), "must be real numbers"),
    (lambda: f.interpolate(lambda x: 1j * x[0]), "dtype=complex"),
    (lambda: math.nan * v, "must be finite"),
    (lambda: f ^ 2, r"Write \*\*"),
    (lambda: max(f, 0), "Python cannot branch"),
    (lambda: conditional(f == 0, 1, 2), "== and != between expressions"),
    (lambda: math.sin(f), "not those of math or NumPy"),
    (lambda: np.sin(f), "not those of math or NumPy"),
    (lambda: f.interpolate(lambda x: sin(x[0])), "use NumPy's function"),
    (lambda: f((0.5, 0.5)), "use its method `at`"),
    (lambda: x[2], "index 2 is out of range"),
    (lambda: x[0.5], "must be an integer, not 0.5"),
    (lambda: x[2**40], r"smaller than 2\*\*31"),
    (lambda: len(f), "a scalar has no length"),
    (lambda: as_matrix([[1, 2], [3]]), "needs operands of one shape"),
    (lambda: dx(scheme="Simpson"), 'there is no quadrature rule "Simpson"'),
    (lambda: dx(metadata={"quadrature_order": 2}), "no metadata 'quadrature_order'"),
    (lambda: dx(1.5), "a tag must be an integer or a name"),
    (lambda: Measure("dC"), "integrals of type 'dC' are not supported"),
    (lambda: Measure("dx", subdomain_data=[1]), "tags live on the mesh"),
    (lambda: FiniteElement("P", prism, 1), "prism"),
    (lambda: FunctionSpace(mesh, "Lagrunge", 1), 'no element family "Lagrunge"'),
    (lambda: FunctionSpace(mesh, "P"), "needs a degree"),
    (lambda: FunctionSpace(mesh, "P", 1.5), "degree must be an integer"),
    (lambda: TestFunction(mesh), "must be a FunctionSpace, not a Mesh"),
    (lambda: Constant(abstract, 2.0), "gets its value from the application"),
    (lambda: setattr(c, "value", [1, 2]), r"must have shape \(\), not \(2,\)"),
    (lambda: Function(W).interpolate(lambda x: x[0]), r"gave 1 values for each point, where shape \(2,\)"),
    (lambda: Function(W).interpolate(lambda x: x.T), "the points run along the last axis"),
    (lambda: f.interpolate(lambda x: None), "must be real numbers, not None"),
    (lambda: f.interpolate(np.zeros(V.dim)), "write to its `array`"),
    (lambda: assemble(f * v), "Multiply it by a measure"),
    (lambda: assemble(L, bcs=[bc]), r"assemble_system\(a, L, bcs\)"),
    (lambda: assemble(a, bcs=[1]), "must be a DirichletBC"),
    (lambda: assemble(a, out=f), "must be a Matrix, not a Function"),
    (lambda: assemble(sin(v) * dx), "not linear"),
    (lambda: solve(a, f), "Write a == L or F == 0"),
    (lambda: solve(a == v, f), "Multiply it by a measure"),
    (lambda: solve(u * v == L, f), "one side of this equation is not a form"),
    (lambda: solve(a == L, u), r"Make one with Function\(V\)"),
    (lambda: solve(a == L, f, J=a), "takes no Jacobian"),
]

REFUSALS = [
    (MeshError, lambda: Mesh(POINTS, [[0, 1, 2.5]], triangle), "cells must be integers"),
    (MeshError, lambda: Mesh(POINTS, [[0, 1, 2], [0, 1]], triangle), "rows of equal length"),
    (MeshError, lambda: Mesh(POINTS, [0, 1, 2], triangle), r"cells of shape \(m, nodes\)"),
    (MeshError, lambda: Mesh(POINTS, [[0, 1, 2]]), "needs the name of its cells"),
    (MeshError, lambda: Mesh(POINTS, [[0, 1, 2]], "prism"), "prism"),
    (MeshError, lambda: UnitSquareMesh(2.0, 2), "must be an integer"),
    (MeshError, lambda: BoxMesh((0, 0), (1, 1), (2, 2)), "needs 3 numbers for each corner"),
    (MeshError, lambda: mesh.mark_cells(1, lambda x: x < 0.5), "one truth value for each"),
    (MeshError, lambda: mesh.mark_cells(1, lambda x: x[0]), "True or False for each point"),
    (MeshError, lambda: mesh.mark_facets(1, [0, 1]), "rows of 2 input node numbers"),
    (MeshError, lambda: mesh.cell_function([1, 2]), "had 8 cells"),
    (MeshError, lambda: mesh.fields["fibres"], "no field 'fibres'"),
    (MeshError, lambda: f.at([[0.5, 0.5, 0.5]]), r"shape \(n, 2\)"),
    (MeshError, lambda: f.at([[2, 2]]), "outside"),
    (MeshError, lambda: DirichletBC(V, 0, "lid"), '"lid"'),
    (MeshError, lambda: assemble(v * ds(99)), "99"),
    (MeshError, lambda: read_mesh("absent.msh"), "absent.msh"),
    (BackendError, lambda: assemble(a, backend="opencl"), "opencl"),
    (BackendError, lambda: assemble(a, strategy="fastest"), "fastest"),
    (BackendError, lambda: solve(a == L, f, options="cg"), "a dict of PETSc's options"),
]


@pytest.mark.parametrize(("misuse", "words"), MISUSES, ids=[words for _, words in MISUSES])
def test_a_misuse_names_its_line(misuse, words):
    with pytest.raises(FormError, match=words) as caught:
        misuse()
    place, quoted, *_ = str(caught.value).splitlines()
    assert place.startswith(f"{__file__}:{misuse.__code__.co_firstlineno}: ")
    assert quoted.startswith("    (lambda: ")


@pytest.mark.parametrize(("kind", "attempt", "words"), REFUSALS, ids=[words for *_, words in REFUSALS])
def test_a_refusal_names_its_cause(kind, attempt, words):
    with pytest.raises(kind, match=words):
        attempt()


def test_a_wrong_form_is_blamed_where_it_was_written():
    wrong, line = u * u * v * dx, sys._getframe().f_lineno
    with pytest.raises(FormError, match="not linear") as caught:
        assemble(a + wrong)
    assert str(caught.value).startswith(f"{__file__}:{line}: ")
    assert str(caught.value).count(__file__) == 1


def test_an_error_can_be_sent_to_another_process():
    with pytest.raises(FormError) as caught:
        x[2]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
