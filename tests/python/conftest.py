"""Under mpirun, every rank runs the same tests in the same order."""

import os
import sys

import pytest

from weakform import _core

# MPICH spins while it waits. With more ranks than cores, each of MUMPS's solves is then 80 times slower.
os.environ.setdefault("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1")
os.environ.setdefault("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "100")


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report):
    """The other ranks may be waiting for this one, so the first failure ends the job."""
    if report.failed and _core.num_ranks() > 1:
        print(f"rank {_core.rank()}: {report.nodeid}\n{report.longreprtext}", file=sys.__stderr__, flush=True)
        _core.abort_job(1)
