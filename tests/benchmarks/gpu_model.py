#!/usr/bin/env python3
"""Estimates what `patch` would do on an H100, from its real plan and its real machine code.

    ./dev emulate python tests/benchmarks/gpu_model.py

It needs nvcc, cuobjdump and nvdisasm, and the meshes of meshes.py. No figure here is a measurement, except
the time to plan. Exits 1 if one misses its target.
"""

import argparse
import math
import sys
import time
from pathlib import Path

import numpy as np
from machine_code import compile_for_h100, dependent_loads

import weakform
from weakform import _core

# An H100 SXM. Streaming reaches about nine tenths of its 3.35 TB/s.
MULTIPROCESSORS, CLOCK, BANDWIDTH = 132, 1.7e9, 3.0e12
WARPS, REGISTERS, SHARED_BYTES, SCHEDULERS = 64, 65536, 228 << 10, 4
STEPS_IN_LOOP = 4

POISSON = "inner(grad(u), grad(v))"
ELASTICITY = "2 * inner(sym(grad(u)), sym(grad(v))) + 1.5 * div(u) * div(v)"
# Mesh, degree, shape and integrand; the least lanes and occupancy, and the most dependent loads.
CASES = {
    "poisson-p1": ("tet-1600k", 1, (), POISSON, (0.7, 0.4, 1)),
    "poisson-p2": ("tet-240k", 2, (), POISSON, (0.6, 0.25, 2)),
    "elasticity-p1": ("tet-240k", 1, (3,), ELASTICITY, (0.6, 0.25, 2)),
    "elasticity-p2": ("tet-60k", 2, (3,), ELASTICITY, (0.6, 0.25, 2)),
}
FORM = """V = FunctionSpace(mesh, FiniteElement("Lagrange", tetrahedron, {}, shape={}))
u, v = TrialFunction(V), TestFunction(V)
a = ({}) * dx
"""


def occupancy(replay, registers):
    warps = replay.threads // 32
    by_registers = REGISTERS // (256 * math.ceil(registers / 8)) // warps
    by_memory = SHARED_BYTES // (replay.shared_bytes + 1024)
    return min(WARPS // warps, by_registers, by_memory) * warps / WARPS


def least_seconds(replay, code, cells, traffic):
    """The longest of the times that memory, issuing and shared memory need, and which that is."""
    computing = len(code.computing_loop()) * replay.redundancy * cells / 32
    summing = len(code.summing_loop()) * replay.warp_steps / STEPS_IN_LOOP
    cycles_a_second = MULTIPROCESSORS * CLOCK
    return max(
        (traffic / BANDWIDTH, "memory"),
        ((computing + summing) / SCHEDULERS / cycles_a_second, "issuing"),
        (replay.shared_cycles / cycles_a_second, "shared memory"),
    )


def model(name, folder):
    mesh_name, *arguments, (least_lanes, least_occupancy, most_loads) = CASES[name]
    text = FORM.format(*arguments)
    code = compile_for_h100('mesh = Mesh(VectorElement("Lagrange", tetrahedron, 1))\n' + text)
    data = np.load(folder / f"{mesh_name}.npz")
    mesh = weakform.Mesh(data["points"], data["cells"], "tetrahedron")
    names = vars(weakform) | {"mesh": mesh}
    exec(text, names)

    weakform.timings(reset=True)
    start = time.process_time()
    replay = _core.replay_launch(names["a"]._cpp)
    planning = min(weakform.timings().seconds("plan"), time.process_time() - start)
    entries = weakform.assemble(names["a"]).nnz
    _, compulsory = _core.flops_and_bytes(names["a"]._cpp, _core.AssemblyOptions("cuda", None), entries)
    cells, width = mesh.num_cells, {1: 0, 2: 10}[arguments[0]]
    traffic = compulsory + replay.table_bytes - 4 * width * cells  # The tables replace the space's dof map.

    loads, resident = dependent_loads(code.summing_loop()), occupancy(replay, code.registers)
    generic, spills = code.count("LD", "ST"), code.count("LDL", "STL")
    seconds, limit = least_seconds(replay, code, cells, traffic)
    print(
        f"{name:14}{replay.lanes_busy:6.0%}{replay.block_busy:6.0%}{loads:6}{resident:10.0%}{code.registers:5}"
        f"{traffic / cells:7.0f}{8 * entries / cells:7.0f}{generic:8}{spills:7}{replay.redundancy:7.1f}"
        f"{1e9 * planning / cells:9.0f}{names['V'].dim / seconds / 1e6:9.0f}  {limit}",
        flush=True,
    )
    most_bytes = 80 * cells if name == "poisson-p1" else 1.6 * 8 * entries
    fast = replay.lanes_busy >= least_lanes and resident >= least_occupancy and traffic <= most_bytes
    return fast and loads <= most_loads and generic + spills == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--meshes", type=Path, default=Path.home() / ".cache/weakform-bench")
    options = parser.parse_args()
    print("Estimates for an H100. Bytes and the nanoseconds of planning are for each cell.")
    print(
        f"{'form':14} lanes block loads occupancy regs  bytes matrix generic spills  times planning"
        "   Mdof/s  at most, by"
    )
    short = [name for name in options.cases if not model(name, options.meshes)]
    print(f"short of target: {', '.join(short) or 'none'}")
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
