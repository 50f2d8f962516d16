"""A child must not wait for a compiler that its parent left running."""

import os
import subprocess
import sys

# The first call interrupts the script, and stalls until it is told to go on.
COMPILER = """#!/bin/sh
if mkdir once 2>/dev/null; then kill -INT $PPID; read line < proceed; fi
exec c++ "$@"
"""

SCRIPT = """
import contextlib, os, signal, sys
from pathlib import Path
from weakform import *

form = SpatialCoordinate(UnitIntervalMesh(2))[0] * dx
signal.signal(signal.SIGINT, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt):
    assemble(form)
if (child := os.fork()) == 0:
    signal.alarm(120)
    print(assemble(form))
    sys.exit()
status = os.waitpid(child, 0)[1]
Path("proceed").write_text("\\n")
sys.exit(status != 0)
"""


def test_a_child_compiles_what_its_parent_had_begun(tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text(COMPILER)
    compiler.chmod(0o700)
    os.mkfifo(tmp_path / "proceed")
    settings = {"WEAKFORM_CXX": str(compiler), "WEAKFORM_CACHE_DIR": str(tmp_path / "cache")}
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=os.environ | settings, timeout=300
    )
    assert abs(float(output) - 0.5) < 1e-14
