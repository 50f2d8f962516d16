#!/usr/bin/env python3
"""Shows how whole solves scale: on two threads, on two ranks, and at ten times the size.

Needs the meshes of meshes.py, and about 7 GB of memory. Exits 1 if two cores give less than 1.6 times one,
or if the time or the memory for each unknown grows by more than half.
"""

import argparse
import json
import resource
import sys
import time
from pathlib import Path

from apart import run_apart
from compare import run
from problems import PROBLEMS, elasticity, poisson

from weakform import BoxMesh, solve

LEAST_GAIN, MOST_GROWTH = 1.6, 1.5
NOT_SYMMETRIC = {"transport-p1"}
# With the cells along an edge of the smaller and of the larger box.
GROWING = {
    "poisson-p1": (poisson, 1, (65, 141)),
    "poisson-p2": (poisson, 2, (35, 76)),
    "elasticity-p2": (elasticity, 2, (22, 48)),
}


def solve_on_box(name, cells):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    problem, degree, _ = GROWING[name]
    equation, u, bcs = problem(BoxMesh((0, 0, 0), (0.25,) * 3, (cells,) * 3), degree)
    start = time.perf_counter()
    report = solve(equation, u, bcs)
    seconds = time.perf_counter() - start
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    dofs = u.function_space.dim
    return dofs, report.iterations, 1e6 * seconds / dofs, 1024 * kilobytes / dofs


def on_two_cores(name, options):
    ways = (sys.executable, "1"), (sys.executable, "2"), (f"mpirun -n 2 {sys.executable}", "1")

    def seconds(python, threads, meshes):
        output = run(python, "problems.py", name, meshes, OMP_NUM_THREADS=threads)
        return json.JSONDecoder().raw_decode(output)[0]["seconds"]

    seconds(*ways[0], f"{options.meshes}/small")  # Compiles the kernels.
    rounds = [[seconds(*way, options.meshes) for way in ways] for _ in range(options.rounds)]
    one, threads, ranks = map(min, zip(*rounds, strict=True))
    print(f"{name:15}{one:9.2f}{one / threads:10.2f}{one / ranks:10.2f}", flush=True)
    return one / max(threads, ranks) >= LEAST_GAIN or name in NOT_SYMMETRIC


def at_ten_times_the_size(name):
    run_apart(solve_on_box, name, 22)  # Compiles the kernels.
    small, large = (run_apart(solve_on_box, name, cells) for cells in GROWING[name][2])
    for dofs, iterations, microseconds, size in small, large:
        print(f"{name:15}{dofs:9}{iterations:12}{microseconds:10.2f}{size:10.0f}", flush=True)
    return max(large[2] / small[2], large[3] / small[3]) <= MOST_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--meshes", default=str(Path.home() / ".cache/weakform-bench"))
    options = parser.parse_args()

    print(f"{'problem':15}{'one, s':>9}{'2 threads':>10}{'2 ranks':>10}")
    short = [name for name in options.problems if not on_two_cores(name, options)]
    print(f"\n{'problem':15}{'dofs':>9}{'iterations':>12}{'µs/dof':>10}{'bytes/dof':>10}")
    short += [name for name in options.problems if name in GROWING and not at_ten_times_the_size(name)]
    print(f"short of target: {', '.join(short) or 'none'}")
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
