"""Processes that are forked from one that has threads, kernels and solvers."""

import os
import subprocess
import sys

START = """
import multiprocessing, os, sys
from weakform import *

def mean(c):
    V = FunctionSpace(UnitSquareMesh(120, 120), "P", 1)
    uh, u, v = Function(V), TrialFunction(V), TestFunction(V)
    solve(u * v * dx == Constant(V.mesh, c) * v * dx, uh, options={"ksp_type": "cg", "pc_type": "jacobi"})
    return round(assemble(uh * dx), 4)

assert mean(1) == 1
"""


def run(rest, **variables):
    command = ["timeout", "-k", "5", "200", sys.executable, "-c", START + rest]
    environment = os.environ | {"OMP_NUM_THREADS": "3"} | variables
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_pool_assembles_compiles_and_solves(tmp_path):
    rest = """
def moment(power):
    mesh = UnitSquareMesh(120, 120)
    return round(1 / assemble(SpatialCoordinate(mesh)[0] ** power * dx), 9)

with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    print(pool.map(mean, [2, 3, 4]), pool.map(moment, [1, 2]), mean(5))
"""
    assert run(rest, WEAKFORM_CACHE_DIR=str(tmp_path)) == "[2.0, 3.0, 4.0] [2.0, 3.0] 5.0\n"


def test_a_child_that_exits_leaves_the_solvers_to_its_parent():
    rest = """
if os.fork() == 0:
    sys.exit(mean(2) != 2)
assert os.wait()[1] == 0
assert mean(3) == 3
"""
    from_parent = run("", PETSC_OPTIONS="-log_view").count("KSPSolve")
    assert run(rest, PETSC_OPTIONS="-log_view").count("KSPSolve") == from_parent
