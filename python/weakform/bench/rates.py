"""Each form's rate in each strategy, as a share of what the machine's bandwidth and arithmetic allow it."""

from collections.abc import Iterator
from typing import Any

from .. import _core
from ..fem._assembly import Matrix
from . import newton
from .table import Column, Row, print_table
from .timing import time_assembly
from .workloads import Settings, Workload, workloads

COLUMNS = (
    Column("form", "form", 15),
    Column("mesh", "mesh", 13),
    Column("cells", "cells", 10, ",.0f"),
    Column("dofs", "dofs", 10, ",.0f"),
    Column("strategy", "strategy", 9),
    Column("ms", "seconds", 9, ".3f", 1e-3),
    Column("Mdof/s", "dofs_per_second", 8, ".2f", 1e6),
    Column("GFlop/s", "flops_per_second", 8, ".1f", 1e9),
    Column("GB/s", "bytes_per_second", 7, ".1f", 1e9),
    Column("share", "share", 6, ".1%"),
    Column("of", "limit", 0),
)


def _measure(workload: Workload, settings: Settings, bandwidth: float, peak: float) -> Iterator[Row]:
    form = workload.form()
    arguments = form.arguments()
    dofs = arguments[0].function_space.dim if arguments else None
    for strategy in settings.strategies():
        tensor, seconds = time_assembly(form, settings.backend, strategy)
        entries = tensor.nnz if isinstance(tensor, Matrix) else dofs or 1
        del tensor
        options = _core.AssemblyOptions(settings.backend, strategy)
        flops, traffic = _core.flops_and_bytes(form._cpp, options, entries)
        floor, limit = max((traffic / bandwidth, "bandwidth"), (flops / peak, "arithmetic"))
        yield {
            "form": workload.name,
            "mesh": workload.mesh_name,
            "cells": form.ufl_domain().num_cells,
            "dofs": dofs,
            "strategy": strategy,
            "seconds": seconds,
            "flops": flops,
            "bytes": traffic,
            "dofs_per_second": dofs and dofs / seconds,
            "flops_per_second": flops / seconds,
            "bytes_per_second": traffic / seconds,
            "limit": limit,
            "share": floor / seconds,
        }


def run(settings: Settings) -> dict[str, Any]:
    machine = settings.machine()
    # The cube of 100 x 100 x 100 x 6 cells is what figures for GPUs are published on.
    as_published = settings.backend == "cuda" and not settings.form_file
    chosen = list(workloads(settings, with_regular_cube=as_published))
    bandwidth, peak = _core.measure_bandwidth(settings.backend), _core.measure_peak(settings.backend)
    print(
        f"Machine     {machine}\nBandwidth   {bandwidth / 1e9:.1f} GB/s\nArithmetic  {peak / 1e9:.1f} GFlop/s"
    )
    rows = (row for workload in chosen for row in _measure(workload, settings, bandwidth, peak))
    report = {
        "machine": machine,
        "bandwidth": bandwidth,
        "peak": peak,
        "assembly": print_table(COLUMNS, rows),
    }
    if as_published and not settings.mesh_file:
        report["newton"] = print_table(newton.COLUMNS, newton.measure(settings))
    return report
