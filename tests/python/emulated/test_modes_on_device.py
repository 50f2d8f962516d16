"""Eigenproblems and interpolation matrices that are assembled on the device."""

import numpy as np
from pytest import approx

from weakform import *


def test_the_modes_of_a_string():
    V = FunctionSpace(UnitIntervalMesh(50), "P", 2)
    u, v = TrialFunction(V), TestFunction(V)
    problem = u.dx(0) * v.dx(0) * dx, u * v * dx, [DirichletBC(V, 0.0, "on_boundary")]
    modes = eigensolve(*problem, n=2, backend="cuda")
    assert modes.values == approx([np.pi**2, 4 * np.pi**2], rel=1e-6)
    assert modes.functions[0].at(0.5) == approx(np.sqrt(2), rel=1e-5)
    assert modes.stages["assembly"] == "device"


def test_an_interpolation_matrix():
    mesh = UnitSquareMesh(3, 2, "quadrilateral")
    e, V = curl(TrialFunction(FunctionSpace(mesh, "N1curl", 1))), FunctionSpace(mesh, "DG", 0)
    on_device = interpolation_matrix(e, V, backend="cuda").to_scipy()
    assert abs(on_device.data) == approx(np.full(4 * 6, 6))
    assert on_device.toarray() == approx(interpolation_matrix(e, V).to_scipy().toarray())
