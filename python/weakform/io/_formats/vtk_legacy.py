"""VTK's legacy files, as text or binary."""

import math
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes

import numpy as np

from . import vtk_cells
from .contents import Array, Contents, Refusal
from .text import binary, bytes_of, cut_short, name_from, numbers
from .vtk_cells import Cells

_NUMBERS = {
    "char": "i1", "signed_char": "i1", "unsigned_char": "u1", "short": "i2", "unsigned_short": "u2",
    "int": "i4", "unsigned_int": "u4", "long": "i8", "unsigned_long": "u8", "float": "f4", "double": "f8",
    "vtkidtype": "i4", "bit": "u1",
    **{f"vtktype{name}{8 * size}": f"{name[0]}{size}" for name in ("int", "uint") for size in (1, 2, 4, 8)},
}  # fmt: skip
# In the order in which cell data counts them.
_POLYGON_SECTIONS = {
    "VERTICES": vtk_cells.POLY_VERTEX,
    "LINES": vtk_cells.POLY_LINE,
    "POLYGONS": vtk_cells.POLYGON,
    "TRIANGLE_STRIPS": vtk_cells.STRIP,
}
_COMPONENTS = {
    "VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6, "GLOBAL_IDS": 1, "PEDIGREE_IDS": 1,
    "EDGE_FLAGS": 1,
}  # fmt: skip


def read(path: Path) -> Contents:
    data = bytes_of(path)
    if not (
        head := re.match(rb"(?i)\s*# *vtk[^\n]*\n(?:[^\n]*\n)??\s*(ASCII|BINARY)\s+DATASET\s+(\w+)", data)
    ):
        if data.lstrip().startswith(b"<"):
            raise Refusal('this is XML, and not VTK\'s legacy format. Read it with format="vtu".')
        raise Refusal("it does not begin as a legacy VTK file of a data set does.")
    reader = _Reader(_Words(data, head.end(), head[1].upper() == b"BINARY"))
    while keyword := reader.words.keyword():
        reader.take(keyword)
    return reader.contents(head[2].decode().upper())


class _Words:
    def __init__(self, data: bytes, position: int, is_binary: bool) -> None:
        self.data, self.position, self.is_binary = data, position, is_binary

    def skip(self, pattern: bytes) -> bytes | None:
        """Moves past the pattern, if it comes next."""
        if found := re.compile(pattern, re.IGNORECASE).match(self.data, self.position):
            self.position = found.end()
        return found[0] if found else None

    def word(self) -> bytes:
        return (self.skip(rb"\s*\S*") or b"").strip()

    def keyword(self) -> str:
        return self.word().upper().decode("ascii", "replace")

    def name(self) -> str:
        return name_from(unquote_to_bytes(self.word()))

    def count(self, what: str) -> int:
        if not (word := self.word()).isdigit():
            raise Refusal(f"{what} needs a count, but has {word[:40]!r}.") if word else cut_short(what)
        return int(word)

    def text_numbers(self, count: int, dtype: str, what: str) -> Array:
        text = self.skip(rb"(?:\s*+\S++){%d}+" % count) if count <= len(self.data) else None
        if text is None:
            raise cut_short(what)
        return numbers(text, dtype, what)

    def array(self, kind: str, shape: tuple[int, ...], what: str) -> Array:
        if kind.lower() not in _NUMBERS:
            raise Refusal(f"{what} is of type {kind}, which is not supported.") if kind else cut_short(what)
        dtype, count = _NUMBERS[kind.lower()], math.prod(shape)
        if self.is_binary:
            self.skip(rb"[^\n]*\n")
            is_bits = kind.lower() == "bit"
            raw = binary(self.data, self.position, ">" + dtype, (count + 7) // 8 if is_bits else count, what)
            self.position += raw.nbytes
            values = np.unpackbits(raw, count=count) if is_bits else raw.astype(dtype)
        else:
            values = self.text_numbers(count, dtype[0] + "8", what)
        self.skip_metadata(math.prod(shape[1:]))
        return values.reshape(shape)

    def skip_strings(self, count: int) -> None:
        """In a binary file, the two highest bits of a string's size say how many bytes that size has."""
        self.skip(rb"[^\n]*\n")
        for _ in range(min(count, len(self.data))):
            if self.is_binary:
                length = 8 >> (self.data[self.position] >> 6)
                size = int.from_bytes(self.data[self.position : self.position + length])
                self.position += length + size % (1 << 8 * length - 2)
            else:
                self.skip(rb"[^\n]*\n")
        self.skip_metadata(1)

    def skip_metadata(self, components: int) -> None:
        """It ends at a blank line, but the names of components may be blank too."""
        if self.skip(rb"\s*METADATA\s*?\n"):
            self.skip(rb"COMPONENT_NAMES.*\n(?:.*\n){%d}" % components)
            self.skip(rb"(?:.*\S.*\n)*")


class _Reader:
    def __init__(self, words: _Words) -> None:
        self.words = words
        self.geometry: dict[str, Array] = {}
        self.cells: dict[str, tuple[Array, Array]] = {}
        self.data: dict[str, dict[str, Array]] = {"": {}, "POINT_DATA": {}, "CELL_DATA": {}}
        self.section, self.rows = "", 0
        self.omissions: list[str] = []

    def take(self, keyword: str) -> None:
        words = self.words
        if keyword in ("POINTS", "X_COORDINATES", "Y_COORDINATES", "Z_COORDINATES"):
            shape = (words.count(keyword), 3 if keyword == "POINTS" else 1)
            self.geometry[keyword] = words.array(words.keyword(), shape, keyword)
        elif keyword in ("DIMENSIONS", "ORIGIN", "SPACING", "ASPECT_RATIO"):
            self.geometry[keyword.replace("ASPECT_RATIO", "SPACING")] = words.text_numbers(3, "f8", keyword)
        elif keyword == "CELLS" or keyword in _POLYGON_SECTIONS:
            self.cells[keyword] = self.cell_list(keyword)
        elif keyword == "CELL_TYPES":
            self.geometry[keyword] = words.array("int", (words.count(keyword),), keyword)
        elif keyword in ("POINT_DATA", "CELL_DATA"):
            self.section, self.rows = keyword, words.count(keyword)
        elif keyword == "FIELD":
            words.word()
            for _ in range(words.count(keyword)):
                if (name := words.name()) != "NULL_ARRAY":
                    components, rows = words.count(keyword), words.count(keyword)
                    self.take_array(name, words.keyword(), rows, components)
        else:
            self.take_attribute(keyword)

    def take_attribute(self, keyword: str) -> None:
        words, colour = self.words, "unsigned_char" if self.words.is_binary else "float"
        if keyword == "SCALARS":
            name, kind = words.name(), words.keyword()
            components = int(words.skip(rb"[ \t]+\d+") or 1)
            words.skip(rb"\s*LOOKUP_TABLE[ \t]+\S+")
            self.take_array(name, kind, self.rows, components)
        elif keyword in _COMPONENTS:
            self.take_array(words.name(), words.keyword(), self.rows, _COMPONENTS[keyword])
        elif keyword == "TEXTURE_COORDINATES":
            name, components = words.name(), words.count(keyword)
            self.take_array(name, words.keyword(), self.rows, components)
        elif keyword in ("COLOR_SCALARS", "LOOKUP_TABLE"):
            name, count = words.name(), words.count(keyword)
            if keyword == "COLOR_SCALARS":
                self.take_array(name, colour, self.rows, count)
            else:
                words.array(colour, (count, 4), keyword)
        else:
            raise Refusal(
                f"expected a keyword, but found {keyword[:40]!r}. Either the section before it is longer "
                "than it announces, or the keyword is not supported."
            )

    def take_array(self, name: str, kind: str, rows: int, components: int) -> None:
        if kind in ("STRING", "UTF8_STRING"):
            self.words.skip_strings(rows * components)
            if self.section == "CELL_DATA":
                self.omissions.append(f"its cell array {name!r} is left out, since it is text.")
            return
        shape = (rows,) if components == 1 else (rows, components)
        self.data[self.section][name] = self.words.array(kind, shape, f"the array {name}")

    def cell_list(self, keyword: str) -> tuple[Array, Array]:
        """Version 5 has offsets and nodes apart. Before it, each cell's nodes follow their count."""
        words = self.words
        count, size = words.count(keyword), words.count(keyword)
        if words.skip(rb"\s*OFFSETS"):
            bounds = words.array(words.keyword(), (count,), "OFFSETS")
            words.skip(rb"\s*CONNECTIVITY")
            return bounds if count else np.zeros(1), words.array(words.keyword(), (size,), "CONNECTIVITY")
        stream = words.array("int", (size,), keyword)
        if 0 < count <= size and size % count == 0 and (stream[:: size // count] == size // count - 1).all():
            heads = np.arange(0, size + 1, size // count)
        else:
            listed, places = stream.tolist(), [0]
            while places[-1] < size and listed[places[-1]] >= 0:
                places.append(places[-1] + 1 + listed[places[-1]])
            heads = np.array(places)
        if len(heads) != count + 1 or heads[-1] != size:
            raise Refusal(f"the {size} numbers of {keyword} do not make the {count} cells that it announces.")
        return heads - np.arange(count + 1), np.delete(stream, heads[:-1])

    def needed(self, keyword: str) -> Array:
        if keyword not in self.geometry:
            raise Refusal(f"it has no {keyword}. It is cut short, or holds no mesh.")
        return self.geometry[keyword]

    def contents(self, kind: str) -> Contents:
        if kind == "UNSTRUCTURED_GRID":
            types = self.needed("CELL_TYPES")
            points, cells = (
                self.needed("POINTS"),
                Cells(types, *self.cells.get("CELLS", (np.zeros(1), types))),
            )
        elif kind == "POLYDATA":
            parts = [
                Cells.of_type(t, *self.cells[s]) for s, t in _POLYGON_SECTIONS.items() if s in self.cells
            ]
            points, cells = self.needed("POINTS"), Cells.chained(parts)
        elif kind in ("STRUCTURED_GRID", "RECTILINEAR_GRID", "STRUCTURED_POINTS"):
            extents = self.needed("DIMENSIONS").astype(int).tolist()
            points = (
                self.needed("POINTS") if kind == "STRUCTURED_GRID" else self.lattice_points(kind, extents)
            )
            if len(points) != math.prod(extents):
                raise Refusal(f"it has {len(points)} points, which do not fit its DIMENSIONS.")
            cells = vtk_cells.lattice(extents)
        else:
            raise Refusal(f"data sets of type {kind} are not supported.")
        contents = vtk_cells.grid(points, cells, self.data["POINT_DATA"], self.data["CELL_DATA"])
        contents.omissions += self.omissions
        return contents

    def lattice_points(self, kind: str, extents: list[int]) -> Array:
        if kind == "RECTILINEAR_GRID":
            axes = [self.needed(f"{axis}_COORDINATES").ravel() for axis in "XYZ"]
        else:
            origin, step = self.geometry.get("ORIGIN", np.zeros(3)), self.geometry.get("SPACING", np.ones(3))
            axes = [origin[k] + step[k] * np.arange(extents[k]) for k in range(3)]
        return np.column_stack([grid.ravel("F") for grid in np.meshgrid(*axes, indexing="ij")])
