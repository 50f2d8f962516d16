"""A rank that fails or exits early ends the job, and ranks that only finish at different times do not."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("mpi4py")


def launch(script, count=2, python=("-c",), **variables):
    command = ["timeout", "-k", "5", "60", "mpirun", "-n", str(count), sys.executable, *python, script]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False)
    assert result.returncode not in (124, 137), "the job hung"
    return result


FAILING = """
{first}
from weakform import *
V = FunctionSpace(UnitIntervalMesh(8), "P", 1)
uh, u, v = Function(V), TrialFunction(V), TestFunction(V)
def value(x):
    if ranks.rank == 1 and uh.array.any():
        {failure}
    return x[0]
solver = LinearSolver(u * v * dx == v * dx, uh, DirichletBC(V, value, "on_boundary"))
solver.solve()
solver.solve()
"""


@pytest.mark.parametrize(
    ("first", "failure"),
    [
        ("", "raise SystemExit('out of coffee')"),
        ("from mpi4py import MPI", "raise ValueError('out of coffee')"),
    ],
)
def test_one_ranks_failure_ends_the_job(first, failure):
    result = launch(FAILING.format(first=first, failure=failure))
    assert result.returncode != 0
    assert "out of coffee" in result.stderr


def test_loading_leaves_no_setting_for_the_jobs_that_a_process_starts():
    script = "import os, weakform; os.system('env')"
    plain = {name: value for name, value in os.environ.items() if not name.startswith("UCX_")}
    for given in {}, {"UCX_MEM_EVENTS": "yes"}:
        lines = subprocess.check_output([sys.executable, "-c", script], env=plain | given, text=True).split()
        assert [line for line in lines if line.startswith("UCX_MEM")] == ["UCX_MEM_EVENTS=yes"] * len(given)


def test_eigen_is_refused():
    result = launch(FAILING.format(first="", failure="pass"), WEAKFORM_SOLVER="eigen")
    assert result.returncode != 0
    assert "Eigen solves on one process only" in result.stderr


STARTERS = {
    "weakform": "",
    "mpi4py": "from mpi4py import MPI",
    "petsc4py": "from petsc4py import PETSc",
}

PROBLEM = """
import os, sys, time
{first}
from weakform import *
mesh = UnitIntervalMesh(9)
V = FunctionSpace(mesh, "P", 1)
uh, u, v = Function(V), TrialFunction(V), TestFunction(V)
A, solver = assemble(u * v * dx), LinearSolver(u * v * dx == v * dx, uh)
solver.solve()
A @ uh.array
"""


def problem(starter, rest):
    return PROBLEM.format(first=STARTERS[starter]) + rest


@pytest.mark.parametrize(
    ("starter", "status", "call"),
    [
        ("weakform", 0, "ranks.sum(1)"),
        ("weakform", 0, "A @ uh.array"),
        ("weakform", 0, "A.to_petsc()"),
        ("mpi4py", 0, "solver.solve()"),
        ("mpi4py", 3, "ranks.sum(1)"),
        ("petsc4py", 0, "A @ uh.array"),
        ("petsc4py", 3, "solver.solve()"),
    ],
)
def test_an_early_exit_ends_the_job(starter, status, call):
    rest = f"A.to_petsc()\nif ranks.rank == 1: sys.exit({status})\nprint('went on', {call}, flush=True)"
    result = launch(problem(starter, rest))
    assert result.returncode != 0
    assert "rank 1 has exited" in result.stderr
    assert "went on" not in result.stdout


@pytest.mark.parametrize("stays", [0, 1, 2])
def test_any_one_of_three_may_be_left_waiting(stays):
    result = launch(problem("mpi4py", f"if ranks.rank == {stays}: print('went on', ranks.sum(1))"), 3)
    assert result.returncode != 0
    assert "has exited" in result.stderr
    assert "went on" not in result.stdout


def test_the_status_is_kept_where_it_is_known():
    assert launch(problem("weakform", "if ranks.rank == 1: sys.exit(3)\nranks.barrier()")).returncode == 3
    script = problem("mpi4py", "if ranks.rank == 1: sys.exit(3)\nMPI.COMM_WORLD.barrier()")
    assert launch(script, python=("-m", "mpi4py", "-c")).returncode == 3


def test_an_exception_before_mpi_has_started_ends_the_job():
    rank = "int(os.environ.get('PMI_RANK') or os.environ['OMPI_COMM_WORLD_RANK'])"
    result = launch(f"import os, weakform; 1 / {rank}; weakform.UnitIntervalMesh(4)")
    assert result.returncode != 0
    assert "ZeroDivisionError" in result.stderr


def test_an_exception_before_the_first_mesh_ends_the_job():
    script = "from mpi4py import MPI; import weakform; 1 / MPI.COMM_WORLD.rank; weakform.UnitIntervalMesh(4)"
    result = launch(script)
    assert result.returncode != 0
    assert "ZeroDivisionError" in result.stderr


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize("exchange", ["overlapped", "one-sided"])
def test_ranks_may_finish_at_different_times(starter, exchange):
    rest = "A.to_petsc()\nif ranks.rank == 1: sys.exit()\ntime.sleep(0.5)\nprint('finished')"
    result = launch(problem(starter, rest), WEAKFORM_EXCHANGE=exchange, PETSC_OPTIONS="-log_view")
    assert (result.returncode, result.stderr) == (0, "")
    assert "finished" in result.stdout
    assert "KSPSolve" in result.stdout


def test_one_process_prints_its_log_beside_mpi4py():
    rest = "solve(u * v * dx == v * dx, uh, options={'ksp_type': 'cg', 'pc_type': 'sor'})"
    assert "KSPSolve" in launch(problem("mpi4py", rest), 1, PETSC_OPTIONS="-log_view").stdout


def test_each_rank_may_have_a_communicator_of_its_own():
    first = "from mpi4py import MPI; import petsc4py; petsc4py.init(comm=MPI.COMM_SELF)"
    rest = """
assert (ranks.size, mesh.num_owned_cells) == (1, 9)
for _ in range(1 + MPI.COMM_WORLD.rank):
    solve(u * v * dx == v * dx, uh, options={"ksp_type": "cg", "pc_type": "sor"})
assert abs(uh.array - 1).max() < 1e-6
"""
    result = launch(PROBLEM.format(first=first) + rest)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("starter", STARTERS)
def test_a_child_of_a_rank_works_alone_and_leaves_the_job_alone(starter):
    rest = """
def in_child(work):
    if (child := os.fork()) == 0:
        work()
        sys.exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

def own_problem():
    W = FunctionSpace(UnitIntervalMesh(5), "P", 1)
    w = Function(W)
    solve(TrialFunction(W) * TestFunction(W) * dx == TestFunction(W) * dx, w)
    assert (ranks.size, len(w.array)) == (1, 6) and abs(w.array - 1).max() < 1e-9

if ranks.rank == 1:
    assert [in_child(work) for work in (own_problem, lambda: sys.exit(7), solver.solve)] == [0, 7, 1]
solver.solve()
assert abs(ranks.sum(uh.array) - 10) < 1e-6
"""
    result = launch(problem(starter, rest))
    assert result.returncode == 0, result.stderr
    assert "forked from one of them" in result.stderr


@pytest.mark.parametrize("starter", STARTERS)
def test_ending_a_pool_does_not_end_the_job(starter):
    rest = """
import multiprocessing
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply(os.getpid)
    pool.apply_async(time.sleep, [100])
assert ranks.sum(1) == 2
"""
    result = launch(problem(starter, rest))
    assert (result.returncode, result.stderr) == (0, "")
