"""Runs the benchmarks and tests of an unpacked GPU bundle, the most important first, until a deadline."""

import argparse
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from environment import BUNDLE, PYTHON, enter_bundle

STRATEGIES = ("patch", "rowwise", "lookup", "search")
PROBLEMS = (
    "poisson-p1", "poisson-p2", "poisson-p3", "poisson-q2", "layers-p1", "transport-p1", "heat-p1",
    "elasticity-p1", "elasticity-p2", "neohooke-p2", "stokes-p2p1", "eddy-n1",
)  # fmt: skip


class Stage(NamedTuple):
    """Shell scripts by name. A timing runs alone and prints as it goes; tests run side by side."""

    scripts: dict[str, str]
    share_of_time: float
    is_timing: bool = False


def script(name, *arguments):
    return " ".join([PYTHON, f"tests/gpu/{name}.py", *map(str, arguments)])


def conformance(strategies):
    groups = sorted({path.stem for path in BUNDLE.glob("tests/conformance/*.py")} - {"run", "helper"})
    command = f"{PYTHON} tests/conformance/run.py -v --backend cuda"
    return {
        f"conformance {strategy} {group}": f"{command} --strategy {strategy} --group {group}"
        for strategy in strategies
        for group in groups
    }


def other_tests():
    # This machine's compiler may know an older libstdc++ than the one that the program will load.
    tests = {
        "poisson_cpp": f"""
            LDFLAGS=-Wl,--allow-shlib-undefined cmake -S examples/poisson_cpp -B example -G Ninja
            cmake --build example
            for strategy in {" ".join(STRATEGIES)}; do
              example/poisson examples/poisson_cpp/ball.msh cuda $strategy
            done"""
    }
    for tool in ("memcheck", "racecheck", "initcheck") if shutil.which("compute-sanitizer") else ():
        checked = script("solves", "check", 0.05, "poisson-p2", "elasticity-p2")
        tests[f"sanitizer {tool}"] = f"compute-sanitizer --tool {tool} --error-exitcode 1 {checked}"
    for library in filter(importlib.util.find_spec, ("cupy", "torch")):
        tests[f"dlpack {library}"] = script("dlpack", library)
    for backend in ("openmp", "cuda") if (BUNDLE / "python-petsc").exists() else ():
        paths = "PYTHONPATH=python-petsc LD_LIBRARY_PATH=python-petsc/weakform/lib:$LD_LIBRARY_PATH"
        tests[f"petsc {backend}"] = f"{paths} {script('petsc_solves', backend)}"
    return tests


def stages(scale):
    probe = f"{PYTHON} -c 'from weakform import _core; _core.describe_device(); _core.nvrtc_version()'"
    yield Stage({"machine": f"cat version; nvidia-smi -L || true; weakform info; {probe}"}, 0.1, True)
    yield Stage({"first rate": script("rates", "first", scale)}, 0.15, True)
    # The small solves also compile the kernels of the large ones.
    small = {f"solve {name}": script("solves", "check", 0.2 * scale, name) for name in PROBLEMS}
    yield Stage({"device": "test_device"} | small | conformance(STRATEGIES[:1]), 0.25)
    yield Stage({"strategies": script("rates", "strategies", scale)}, 0.15, True)
    yield Stage({"sweep": script("rates", "sweep", scale)}, 0.15, True)
    yield Stage({"large solves": script("solves", "time", 10 * scale)}, 0.35, True)
    yield Stage(other_tests() | conformance(STRATEGIES[1:]), 1)


def run(name, commands, deadline, is_timing):
    """Whether a script passed, and its log. At the deadline, all that it has started is ended."""
    start = time.monotonic()
    process = subprocess.Popen(
        ["sh", "-ec", commands],
        cwd=BUNDLE,
        env=None if is_timing else os.environ | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    timer = threading.Timer(deadline - start, os.killpg, [process.pid, signal.SIGKILL])
    timer.start()
    lines = []
    for line in process.stdout:
        lines.append(line)
        if is_timing:
            print(line, end="", flush=True)
    timer.cancel()
    verdict = "passed" if process.wait() == 0 else "OUT OF TIME" if time.monotonic() > deadline else "FAILED"
    summary = f"{verdict:12}{time.monotonic() - start:6.1f} s  {name}"
    print(summary, flush=True)
    return verdict == "passed", f"==== {summary}\n{''.join(lines)}\n"


def main():
    parser = argparse.ArgumentParser(prog="sh run", description=__doc__)
    option = parser.add_argument
    option("results", nargs="?", type=Path, default=Path("gpu-results"), help="a folder for the logs")
    option("--seconds", type=float, default=540, help="the deadline; default: %(default)s")
    option("--scale", type=float, default=1, help="multiplies the number of cells in each mesh")
    option("-k", default="", metavar="SUBSTRING", help="only what has this in its name")
    args = parser.parse_args()
    end = time.monotonic() + args.seconds
    args.results.mkdir(parents=True, exist_ok=True)
    enter_bundle()

    def run_and_log(name, stage, deadline):
        passed, log = run(name, stage.scripts[name], deadline, stage.is_timing)
        with (args.results / ("timings.log" if stage.is_timing else "tests.log")).open("a") as file:
            file.write(log)
        if name == "machine" and not passed:
            sys.exit(1)
        return passed

    outcomes = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for stage in stages(args.scale):
            deadline = min(end, time.monotonic() + stage.share_of_time * args.seconds)
            chosen = [name for name in stage.scripts if args.k in name or name == "machine"]
            outcomes += [
                job.result() for job in [pool.submit(run_and_log, n, stage, deadline) for n in chosen]
            ]
    print(f"{sum(outcomes)} of {len(outcomes)} passed. The logs are in {args.results}.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
