"""`weakform partition`: what a run on many ranks would look like, found in one process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..fem._partition import BandwidthTable, Halos, Partition, partition
from ..io._files import read_mesh
from ..language._space import FunctionSpace
from .table import Column, print_table

SPREAD = (
    Column("per rank", "of", 14),
    Column("least", "least", 12, ",.0f"),
    Column("mean", "mean", 14, ",.1f"),
    Column("most", "most", 12, ",.0f"),
)
FORECAST = (
    Column("predicted by", "model", 14),
    Column("exchange us", "seconds", 12, ",.2f", 1e-6),
    Column("efficiency", "efficiency", 14, ".1%"),
    Column("cells per rank for 80%", "fewest_cells_per_rank", 24, ",.0f"),
)


@dataclass(frozen=True)
class Request:
    mesh: Path
    ranks: int
    ranks_per_node: int | None
    weights: str
    coefficient: str | None
    family: str
    degree: int
    components: int
    bandwidth: Path | None
    seconds_per_cell: float | None


def _describe(cut: Partition, halos: Halos) -> dict[str, Any]:
    senders, receivers, sizes = halos.messages.T
    total, between = int(sizes.sum()), int(sizes[cut.nodes[senders] != cut.nodes[receivers]].sum())
    print(f"Ranks       {len(cut.cells):,} on {cut.nodes[-1] + 1:,} node(s)")
    print(f"Imbalance   {cut.imbalance:.3f}")
    print(f"Edge cut    {cut.edge_cut:,} facets, {cut.edge_cut_between_nodes:,} of them between nodes")
    print(f"Exchange    {total:,} bytes in {len(sizes):,} messages, {between:,} bytes between nodes")
    counts = {"cells": cut.cells} | {
        key: value for key, value in halos._asdict().items() if key != "messages"
    }
    print_table(
        SPREAD,
        (
            {"of": key.replace("_", " "), "least": n.min(), "mean": n.mean(), "most": n.max()}
            for key, n in counts.items()
        ),
    )
    return {
        "imbalance": cut.imbalance,
        "edge_cut": cut.edge_cut,
        "edge_cut_between_nodes": cut.edge_cut_between_nodes,
        "bytes": total,
        "bytes_between_nodes": between,
        "nodes": cut.nodes.tolist(),
        **{key: values.tolist() for key, values in counts.items()},
        "messages": halos.messages.tolist(),
    }


def run(request: Request) -> dict[str, Any]:
    table = BandwidthTable.of(request.bandwidth) if request.bandwidth else None
    mesh = read_mesh(request.mesh)
    shape = (request.components,) if request.components > 1 else ()
    space = FunctionSpace(mesh, request.family, request.degree, shape)
    cut = partition(mesh, request.ranks, request.weights, request.coefficient, request.ranks_per_node)
    forecasts = cut.forecast(space, table, request.seconds_per_cell) if table else {}

    print(f"Mesh        {mesh.num_cells:,} {mesh.cell} cells, {space.dim:,} dofs")
    report = _describe(cut, cut.halos(space))
    rows = [{"model": model, **forecast._asdict()} for model, forecast in forecasts.items()]
    report["predictions"] = print_table(FORECAST, rows)
    if not table:
        print("\nTo predict the exchange's time, give --bandwidth a table from `mpirun weakform bench`.")
    elif any(row["fewest_cells_per_rank"] is None for row in rows):
        print("\nNo size keeps 80%, since the imbalance alone costs more. Plan with a finer mesh.")
    return report
