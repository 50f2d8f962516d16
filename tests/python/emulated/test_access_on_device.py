"""Transposed solves, assembled tensors, bounds and slip, with the forms assembled on the device."""

import pytest
from access_problems import *
from space_problems import CASES

from weakform import *


def test_a_transposed_solve():
    check_transposed(UnitSquareMesh(8, 8), backend="cuda")


def test_assembled_tensors():
    options = {"ksp_type": "gmres", "pc_type": "jacobi"}
    report = check_assembled(UnitSquareMesh(4, 4), options=options, backend="cuda")
    assert report.stages["linear solver"] == "device"


def test_an_obstacle():
    stages = check_obstacle(16, backend="cuda").stages
    assert (stages["residuals"], stages["bounds"]) == ("device", "host")


@pytest.mark.parametrize("matrix_free", [False, True])
def test_rollers(matrix_free):
    report = check_stretched_box(UnitSquareMesh(5, 4), 2, backend="cuda", matrix_free=matrix_free)
    assert report.stages["residuals"] == "device" and report.iterations < 45


@pytest.mark.parametrize("case", ["mean value", "thermal wave"])
def test_borders_and_complex_matrices(case):
    problem, n, method, most = CASES[case]
    report = problem(n, backend="cuda")[1]
    assert report.method.startswith(method) and report.iterations <= most
    assert report.stages["linear solver"] == "device"
