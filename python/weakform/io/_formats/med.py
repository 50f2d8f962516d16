"""Salome's MED files, with their groups and the last step of their fields."""

from pathlib import Path
from typing import Any

import numpy as np

from ..._convert import optional_module
from .contents import Array, Block, Contents, Refusal, rows_by_value
from .node_order import in_vtk_order
from .text import name_from

_CELLS = {
    "point": ["PO1"],
    "interval": ["SE2", "SE3", "SE4"],
    "triangle": ["TR3", "TR6", "TR7"],
    "quadrilateral": ["QU4", "QU8", "QU9"],
    "tetrahedron": ["TE4", "T10"],
    "hexahedron": ["HE8", "H20", "H27"],
    "prism": ["PE6", "P15", "P18"],
    "pyramid": ["PY5", "P13"],
}
_UNSUPPORTED = {"POG": "polygons", "PO2": "polygons", "POE": "polyhedra", "O12": "hexagonal prisms"}
_ORDERS = {"hexahedron": "01 12 23 03 45 56 67 47 04 15 26 37 0123 0145 1256 2367 0347 4567 01234567"}
_NAME_SIZE = 80


def read(path: Path) -> Contents:
    h5py = optional_module("h5py", f"reading {path}", "h5py")
    if not h5py.is_hdf5(path):
        raise Refusal("this is not an HDF5 file, as a MED file is.")
    with h5py.File(path, "r") as file:
        if len(names := list(file.get("ENS_MAA", ()))) != 1:
            raise Refusal(f"it has {len(names)} meshes, {names}. Save each to a file of its own.")
        mesh = file["ENS_MAA"][names[0]]
        if mesh.attrs.get("TYP", 0) != 0:
            raise Refusal("its mesh is a structured grid, which is not supported.")
        families = mesh["FAS"] if "FAS" in mesh else file.get("FAS", {}).get(names[0], {})
        contents, blocks = _mesh(mesh, families)
        for name, field in file.get("CHA", {}).items():
            _add_field(contents, blocks, name, field, file.get("PROFILS"))
        return contents


def _last(steps: list[Any], name: str) -> Any:
    """A later step holds only what has changed."""
    return next((step[name] for step in reversed(steps) if name in step), None)


def _mesh(mesh: Any, all_families: Any) -> tuple[Contents, dict[str, Block]]:
    steps = [mesh] if "NOE" in mesh else [mesh[key] for key in sorted(mesh)]
    if (coordinates := _last(steps, "NOE/COO")) is None:
        raise Refusal("its mesh has no nodes.")
    if mesh.attrs.get("REP", 0) != 0 or coordinates.attrs.get("REP", 0) != 0:
        raise Refusal("its coordinates are cylindrical or spherical, and only Cartesian ones are supported.")
    contents = Contents(_columns(coordinates))
    if (families := _last(steps, "NOE/FAM")) is not None:
        contents.node_data["point_tags"] = families[()]
        groups = _groups_of_families(all_families.get("NOEUD", {}))
        for family, nodes in rows_by_value(families[()]).items():
            for name in groups.get(family, ()):
                contents.add_node_set(name, nodes)

    blocks, groups = {}, _groups_of_families(all_families.get("ELEME", {}))
    for key in sorted({f"{e}/{kind}" for s in steps for e in ("MAI", "FAC", "ARE") for kind in s.get(e, ())}):
        kind = key.partition("/")[2]
        if not (cell := next((cell for cell, kinds in _CELLS.items() if kind in kinds), None)):
            raise Refusal(
                f"it has {_UNSUPPORTED.get(kind, f'cells of type {kind}')}, which are not supported."
            )
        if (table := _last(steps, f"{key}/NOD")) is None:
            raise Refusal("its cells are given by their faces and not their nodes, which is not supported.")
        block = blocks[key] = Block(cell, in_vtk_order(cell, _columns(table).astype(np.int64) - 1, _ORDERS))
        if (families := _last(steps, f"{key}/FAM")) is not None:
            block.data["cell_tags"] = families[()]
            for family, rows in rows_by_value(families[()]).items():
                for name in groups.get(family, ()):
                    block.add_group(name, rows)
    contents.blocks += blocks.values()
    return contents, blocks


def _columns(table: Any) -> Array:
    return table[()].reshape(table.attrs["NBR"], -1, order="F") if table.size else np.zeros((0, 1))


def _groups_of_families(families: Any) -> dict[int, list[str]]:
    """Each node and each element has one family, which lists its groups."""
    groups: dict[int, list[str]] = {}
    for family in families.values():
        raw = family["GRO/NOM"][()].tobytes() if "GRO/NOM" in family else b""
        names = (name_from(raw[k : k + _NAME_SIZE]) for k in range(0, len(raw), _NAME_SIZE))
        groups[int(family.attrs["NUM"])] = list(filter(None, names))
    return groups


def _add_field(contents: Contents, blocks: dict[str, Block], name: str, field: Any, profiles: Any) -> None:
    for support, stored in field[max(field)].items() if len(field) else ():
        block = blocks.get(support.replace(".", "/"))
        profile = stored.attrs.get("PFL", b"").decode()
        if (
            (support != "NOE" and not block)
            or profile not in stored
            or stored[profile].attrs.get("NGA", 1) != 1
        ):
            contents.omissions.append(
                f"its field {name!r} is left out: it is not one value for each node or cell."
            )
            return
        rows = len(block.nodes if block else contents.points)
        values = stored[profile]["CO"][()].reshape(-1, field.attrs["NCO"], order="F")
        if profile != "MED_NO_PROFILE_INTERNAL":
            given, values = values, np.full((rows, values.shape[1]), np.nan)
            values[profiles[profile]["PFL"][()] - 1] = given
        (block.data if block else contents.node_data)[name] = values
