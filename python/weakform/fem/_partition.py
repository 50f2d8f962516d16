"""Partitions of a mesh, made in one process to study them or to plan a large run."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._convert import instance, integer, reals, wrong
from .._errors import Error, MeshError
from ..language._mesh import Mesh
from ..language._space import FunctionSpace
from ._function import Function

__all__ = ["Partition", "partition"]

Counts = NDArray[np.int64]
ROUTES = ("within_nodes", "between_nodes")


class Halos(NamedTuple):
    """For each rank: its copies of others' cells, its own dofs, the others' dofs that its rows of a matrix
    read, and the number of their owners. `messages` has rows of sender, receiver and bytes."""

    ghost_cells: Counts
    dofs: Counts
    halo: Counts
    neighbours: Counts
    messages: Counts


class Forecast(NamedTuple):
    """The slowest rank's exchange, the efficiency that it leaves, and the size that keeps 80%, if any."""

    seconds: float
    efficiency: float
    fewest_cells_per_rank: float | None


def _entries(value: Any, what: str, allowed: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise wrong(what, f"a mapping with {', '.join(allowed)}", value, Error)
    if unknown := [key for key in value if key not in allowed]:
        raise Error(f"{what} cannot have {unknown[0]!r}. It takes: {', '.join(allowed)}.")
    return value


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not 0 <= value < 1e300:
        raise wrong(what, "a finite number that is not negative", value, Error)
    return float(value)


def _route(value: Any, name: str) -> _core.Route:
    entries = _entries(value, name, ("latency", "bandwidth"))
    rates = entries.get("bandwidth")
    if not isinstance(rates, dict) or not all(str(n).isdecimal() and len(str(n)) < 10 for n in rates):
        raise wrong(f"the bandwidth of {name}", 'bytes per second by ranks, as in {"1": 5e9}', rates, Error)
    latency = _number(entries.get("latency"), f"the latency of {name}")
    return _core.Route(latency, {int(n): _number(rates[n], f"each bandwidth of {name}") for n in rates})


@dataclass(frozen=True)
class BandwidthTable:
    routes: tuple[_core.Route | None, _core.Route | None]
    seconds_per_entry: float | None

    @staticmethod
    def of(source: "str | os.PathLike[str] | dict[str, Any] | BandwidthTable") -> "BandwidthTable":
        if isinstance(source, BandwidthTable):
            return source
        if isinstance(source, str | os.PathLike):
            return BandwidthTable._read(Path(source))
        return BandwidthTable._parse(source)

    @staticmethod
    def _parse(value: Any) -> "BandwidthTable":
        entries = _entries(value, "a bandwidth table", (*ROUTES, "seconds_per_entry"))
        within, between = (_route(entries[name], name) if name in entries else None for name in ROUTES)
        work = entries.get("seconds_per_entry")
        return BandwidthTable((within, between), None if work is None else _number(work, "seconds_per_entry"))

    @staticmethod
    def _read(path: Path) -> "BandwidthTable":
        try:
            return BandwidthTable._parse(json.loads(path.read_bytes()))
        except OSError as error:
            raise Error(f"{path}: {error.strerror}.") from None
        except json.JSONDecodeError as error:
            raise Error(f"{path}:{error.lineno}: a bandwidth table must be JSON. {error.msg}.") from None
        except (ValueError, RecursionError):
            raise Error(f"{path}: a bandwidth table must be JSON.") from None
        except Error as error:
            raise Error(f"{path}: {error}") from None


class Partition:
    """What `partition` returns. Part i is what rank i would own.

    `parts` has the part of each cell in the input's order, as `mesh.cell_function` takes it. `cells` and
    `nodes` have each part's number of cells and its node. `imbalance` is the most cells over the average.
    `edge_cut` counts the facets between parts, and `edge_cut_between_nodes` those between nodes.
    """

    def __init__(self, mesh: Mesh, cpp: _core.Partition) -> None:
        self.mesh, self._cpp = mesh, cpp
        self.parts = np.empty(mesh.num_cells, np.int32)
        self.parts[mesh.input_cell_index] = cpp.rank_of_cell()
        self.nodes = cpp.node_of_rank()
        self.cells, self.imbalance, self.edge_cut, self.edge_cut_between_nodes = cpp.balance()

    def halos(self, space: FunctionSpace) -> Halos:
        """What each rank would hold, and receive in a product with a matrix on this space."""
        return Halos(*self._cpp.halos(instance(space, FunctionSpace, "the space", MeshError)._cpp))

    def forecast(
        self,
        space: FunctionSpace,
        bandwidth: str | os.PathLike[str] | dict[str, Any] | BandwidthTable,
        seconds_per_cell: float | None = None,
    ) -> dict[str, Forecast]:
        """What the postal, max-rate and staircase models predict for the exchange of `halos(space)`.

        `bandwidth` is a table, or the name of its JSON file. `seconds_per_cell` is the work between two
        exchanges; by default that of one product with a matrix on the space.
        """
        cpp = instance(space, FunctionSpace, "the space", MeshError)._cpp
        table = BandwidthTable.of(bandwidth)
        if seconds_per_cell is None:
            if table.seconds_per_entry is None:
                raise Error(
                    'the bandwidth table has no "seconds_per_entry". Add it, or give the seconds per cell of '
                    "the work between two exchanges."
                )
            seconds_per_cell = table.seconds_per_entry * _core.matrix_entries(cpp) / self.mesh.num_cells
        found = self._cpp.forecasts(cpp, *table.routes, _number(seconds_per_cell, "the seconds per cell"))
        return {model: Forecast(*figures) for model, figures in found.items()}

    def __repr__(self) -> str:
        return (
            f"<Partition: {len(self.cells)} parts, imbalance {self.imbalance:.3f}, edge cut {self.edge_cut}>"
        )


def _as_function(mesh: Mesh, coefficient: Function | ArrayLike) -> Function:
    if isinstance(coefficient, Function):
        if coefficient.function_space.mesh != mesh:
            raise MeshError("the coefficient of a partition must be on the mesh that is partitioned.")
        return coefficient
    try:
        values = reals(coefficient, "the coefficient of a partition", MeshError)
    except MeshError:
        expected = "a field's name, a Function or an array"
        raise wrong("the coefficient of a partition", expected, coefficient, MeshError) from None
    rows = (mesh.num_cells, mesh._cpp.num_input_nodes())
    if values.ndim == 0 or len(values) not in rows:
        expected = f"an array with a row for each of the {rows[0]} cells or {rows[1]} nodes"
        raise wrong("the coefficient of a partition", expected, values, MeshError)
    return mesh.cell_function(values) if len(values) == rows[0] else mesh.node_function(values)


def partition(
    mesh: Mesh,
    parts: int,
    weights: str = "none",
    coefficient: str | Function | ArrayLike | None = None,
    ranks_per_node: int | None = None,
) -> Partition:
    """Cuts a mesh that one process holds, as a job of `parts` ranks would on reading it.

    `weights` is "none", which bisects the cells by position, or for METIS "uniform", "transmissibility" or
    "logarithm". The last two need a `coefficient`, scalar or tensor: the name of one of `mesh.fields`, a
    Function, or an array with a row for each input cell or node. By default all ranks share one node.
    """
    cpp = instance(mesh, Mesh, "the first argument", MeshError)._cpp
    ranks = integer(parts, "the number of parts", MeshError)
    per_node = ranks if ranks_per_node is None else integer(ranks_per_node, "ranks_per_node", MeshError)
    kind = instance(weights, str, "the name of the weights", MeshError)
    if coefficient is None or isinstance(coefficient, str):
        return Partition(mesh, _core.Partition(cpp, ranks, per_node, kind, coefficient, None))
    function = _as_function(mesh, coefficient)._cpp
    return Partition(mesh, _core.Partition(cpp, ranks, per_node, kind, None, function))
