"""What a user meets at the prompt: help, reprs and types; and the arrays that other libraries get."""

import ast
import inspect
from pathlib import Path

import numpy as np
import pytest

import weakform
from weakform import *
from weakform import _core

PUBLIC = {name: value for name, value in vars(weakform).items() if not name.startswith("_")}


def test_every_name_has_a_docstring_and_every_class_a_repr():
    assert [name for name, value in PUBLIC.items() if not inspect.getdoc(value)] == []
    classes = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
    assert [name for name, value in classes.items() if value.__repr__ is object.__repr__] == []


def declared(body):
    names = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    names |= {node.target.id for node in body if isinstance(node, ast.AnnAssign)}
    names |= {target.id for node in body if isinstance(node, ast.Assign) for target in node.targets}
    return {name for name in names if not name.startswith("_")}


def test_the_stubs_name_all_that_the_extension_has():
    files = Path(weakform.__file__).resolve().with_name("_core").glob("*.pyi")
    stubs = [node for file in files for node in ast.parse(file.read_text()).body]
    scopes = [(node.body, getattr(_core, node.name)) for node in stubs if isinstance(node, ast.ClassDef)]
    for body, actual in [(stubs, _core), *scopes]:
        assert declared(body) == {name for name in vars(actual) if not name.startswith("_")}, actual


def test_numpy_shares_values_by_dlpack():
    V = FunctionSpace(UnitIntervalMesh(8), "Lagrange", 1)
    u = Function(V)
    shared = np.from_dlpack(u)
    u.assign(2.0)
    assert shared.shape == (9,) and (shared == 2).all() and np.shares_memory(shared, u.array)
    assert not np.shares_memory(np.from_dlpack(u, copy=True), shared)
    assert np.from_dlpack(assemble(TestFunction(V) * dx)).sum() == pytest.approx(1)
    with pytest.raises(FormError, match="no array of its own"):
        np.from_dlpack(Function(FunctionSpace(V.mesh, "Lagrange", 1, (2,))).sub(0))


def test_scipy_and_petsc_share_a_matrix():
    pytest.importorskip("petsc4py")
    V = FunctionSpace(UnitIntervalMesh(8), "Lagrange", 1)
    density = Constant(V.mesh, 1.0)
    mass = density * TrialFunction(V) * TestFunction(V) * dx
    A = assemble(mass)
    for_scipy, again, for_petsc = A.to_scipy(copy=False), A.to_scipy(copy=False), A.to_petsc(copy=False)
    assert all(np.shares_memory(getattr(for_scipy, n), getattr(again, n)) for n in ("indices", "indptr"))
    density.value = 3.0
    assemble(mass, out=A)
    assert for_scipy.sum() == pytest.approx(3) and for_petsc.getRowSum().sum() == pytest.approx(3)
