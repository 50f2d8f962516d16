"""Surfaces in the format PLY, as text or binary, with the properties of their vertices and faces."""

import re
from pathlib import Path

import numpy as np

from .contents import Array, Block, Contents, Refusal
from .surfaces import polygons
from .text import binary, bytes_of, cut_short, name_from, numbers

_NUMBERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
            "float": "f4", "double": "f8"}  # fmt: skip

# A name, the type of a list's size if it is a list, and the type of the values.
Property = tuple[str, np.dtype | None, np.dtype]
Columns = dict[str, Array]


def read(path: Path) -> Contents:
    data = bytes_of(path)
    if not (head := re.match(rb"(?s)ply\s.*?format\s+(\w+).*?\nend_header[ \t\r]*\n", data)):
        raise Refusal("it does not begin with the whole header of a PLY file.")
    stream = _Stream(data[head.end() :], head[1])
    elements: dict[str, list[Columns]] = {}
    for name, count, rest in re.findall(
        rb"(?ms)^element\s+(\S+)\s+(\d+)(.*?)(?=^element|^end_header)", head[0]
    ):
        properties = [
            (name_from(key), _dtype(size) if size else None, _dtype(kind))
            for size, kind, key in re.findall(rb"(?m)^property\s+(?:list\s+(\w+)\s+)?(\w+)\s+(\S+)", rest)
        ]
        elements[name_from(name)] = stream.runs(properties, int(count))
    if not elements.get("vertex"):
        raise Refusal("it has no vertices.")

    vertices = {
        key: np.concatenate([run[key] for run in elements["vertex"]]) for key in elements["vertex"][0]
    }
    contents = Contents(np.column_stack([vertices.pop(axis) for axis in "xyz" if axis in vertices]))
    contents.node_data = vertices
    for run in elements.get("face", ()):
        block = polygons(run.pop("vertex_indices" if "vertex_indices" in run else "vertex_index"))
        block.data = {key: values for key, values in run.items() if values.ndim == 1}
        contents.blocks.append(block)
    for run in elements.get("edge", ()):
        contents.blocks.append(
            Block("interval", np.column_stack([run.pop("vertex1"), run.pop("vertex2")]), data=run)
        )
    for name, runs in elements.items():
        if name not in ("vertex", "face", "edge") and runs:
            contents.omissions.append(f"its elements of type {name} are left out.")
    return contents


def _dtype(name: bytes) -> np.dtype:
    return np.dtype(_NUMBERS.get(name.decode(), name.decode()))


class _Stream:
    """Text is turned into doubles first, and then read as a binary file is."""

    def __init__(self, data: bytes, format: bytes) -> None:
        self.is_text, self.position = format == b"ascii", 0
        self.data = numbers(data, float, "its elements").tobytes() if self.is_text else data
        self.order = ">" if format == b"binary_big_endian" else "<"

    def stored(self, dtype: np.dtype) -> np.dtype:
        return np.dtype(float) if self.is_text else np.dtype(self.order + dtype.str[1:])

    def next_record(self, properties: list[Property]) -> np.dtype:
        fields: list[tuple[str, np.dtype, tuple[int, ...]]] = []
        for name, size, kind in properties:
            shape: tuple[int, ...] = ()
            if size is not None:
                offset = self.position + np.dtype(fields).itemsize
                shape = (int(binary(self.data, offset, self.stored(size), 1, "its elements")[0]),)
                fields.append((f"size of {name}", self.stored(size), ()))
            fields.append((name, self.stored(kind), shape))
        return np.dtype(fields)

    def runs(self, properties: list[Property], count: int) -> list[Columns]:
        """Of records whose lists have the same sizes."""
        runs, window = [], count
        while count and properties:
            record = self.next_record(properties)
            room = (len(self.data) - self.position) // record.itemsize
            if room == 0:
                raise cut_short("its elements")
            rows = np.frombuffer(self.data, record, min(count, room, window), self.position)
            for sizes in (f"size of {name}" for name, size, _ in properties if size is not None):
                rows = rows[: np.append(rows[sizes] != rows[sizes][0], True).argmax()]
            runs.append(
                {
                    name: rows[name].astype(float if kind.kind == "f" else np.int64)
                    for name, _, kind in properties
                }
            )
            self.position, count, window = self.position + rows.nbytes, count - len(rows), 2 * len(rows) + 16
        return runs
