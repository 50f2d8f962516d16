"""VTK's XML files of unstructured grids and polygons, in one piece or many."""

import binascii
import itertools
import lzma
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ..._convert import optional_module
from . import vtk_cells
from .contents import Array, Contents, Refusal
from .pieces import joined
from .text import binary, bytes_of, cut_short, numbers
from .vtk_cells import Cells

_POLYGON_SECTIONS = {
    "Verts": vtk_cells.POLY_VERTEX,
    "Lines": vtk_cells.POLY_LINE,
    "Polys": vtk_cells.POLYGON,
    "Strips": vtk_cells.STRIP,
}


def read(path: Path) -> Contents:
    file = _File(path)
    if file.kind not in ("PUnstructuredGrid", "PPolyData"):
        return joined(file.pieces())
    pieces = []
    for piece in file.root.iterfind(f"{file.kind}/Piece[@Source]"):
        if not (source := path.parent / piece.attrib["Source"].replace("\\", "/")).is_file():
            raise Refusal(f"its piece {source} is missing. Copy them together.")
        try:
            pieces += _File(source).pieces()
        except (Refusal, ElementTree.ParseError) as error:
            raise Refusal(f"in its piece {source}: {error}") from None
    return joined(pieces)


class _File:
    def __init__(self, path: Path) -> None:
        self.path, data = path, bytes_of(path)
        if data.startswith(b"# vtk"):
            raise Refusal('this is a file in VTK\'s legacy format. Read it with format="vtk".')
        # Appended data is not XML.
        self.appended = b""
        if found := re.search(rb"(<AppendedData[^>]*>)\s*_", data):
            if (end := data.rfind(b"</AppendedData>")) < 0:
                raise cut_short("its appended data")
            data, self.appended = data[: found.end(1)] + data[end:], data[found.end() : end]
        self.root = ElementTree.fromstring(data.lstrip())
        if self.root.tag != "VTKFile":
            raise Refusal(f"this is not a VTK file: it begins with <{self.root.tag}>.")
        self.kind = self.root.get("type", "")
        self.byte_order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self.size_type = self.dtype(self.root.get("header_type", "UInt32"))
        offsets = sorted({int(a.attrib["offset"]) for a in self.root.iterfind(".//*[@format='appended']")})
        self.end_of = dict(itertools.pairwise([*offsets, len(self.appended)]))

    def pieces(self) -> list[Contents]:
        if self.kind not in ("UnstructuredGrid", "PolyData"):
            raise Refusal(f"its data set is of type {self.kind}. Save it as an unstructured grid.")
        pieces = self.root.iterfind(f"{self.kind}/Piece")
        return [self.piece(piece) for piece in pieces if int(piece.get("NumberOfPoints", 0))]

    def piece(self, piece: Element) -> Contents:
        points = self.array(_child(piece, "Points/DataArray"))
        points = points.reshape(-1, 3) if points.ndim == 1 else points
        if len(points) != (count := int(piece.attrib["NumberOfPoints"])):
            raise Refusal(f"a piece announces {count} points, but has {len(points)}.")
        if self.kind == "PolyData":
            sections = [name for name in _POLYGON_SECTIONS if int(piece.get(f"NumberOf{name}", 0))]
        else:
            sections = ["Cells"] if int(piece.get("NumberOfCells", 0)) else []
        cells = Cells.chained([self.cells(piece, section) for section in sections])
        point_data, cell_data = self.arrays(piece, "PointData"), self.arrays(piece, "CellData")
        contents = vtk_cells.grid(points, cells, point_data, cell_data if sections else {})
        for array in piece.iterfind("CellData/*[@type='String']"):
            contents.omissions.append(f"its cell array {array.get('Name')!r} is left out, since it is text.")
        return contents

    def cells(self, piece: Element, section: str) -> Cells:
        def listed(name: str) -> Array:
            return self.array(_child(piece, f"{section}/DataArray[@Name='{name}']")).ravel()

        count, ends = int(piece.attrib[f"NumberOf{section}"]), listed("offsets").astype(np.int64)
        bounds = ends if len(ends) == count + 1 and ends[0] == 0 else np.append(0, ends)
        if len(bounds) != count + 1:
            raise Refusal(f"a piece announces {count} cells, but has {len(ends)}.")
        types = listed("types") if section == "Cells" else np.full(count, _POLYGON_SECTIONS[section])
        return Cells(types, bounds, listed("connectivity"))

    def arrays(self, piece: Element, section: str) -> dict[str, Array]:
        arrays = piece.iterfind(f"{section}/DataArray")
        return {a.get("Name", "f"): self.array(a) for a in arrays if a.get("type") not in ("String", "Bit")}

    def dtype(self, name: str) -> np.dtype:
        if not re.fullmatch(r"u?int(8|16|32|64)|float(32|64)", name.lower()):
            raise Refusal(f"arrays of type {name} are not supported.")
        return np.dtype(name.lower()).newbyteorder(self.byte_order)  # type: ignore[arg-type]

    def array(self, array: Element) -> Array:
        what, dtype = f"the array {array.get('Name', 'of points')}", self.dtype(array.get("type", ""))
        text = (array.text or "") + "".join(child.tail or "" for child in array)
        if array.get("format", "ascii").lower() == "ascii":
            values = numbers(text, f"{dtype.kind}8", what)
        else:
            if array.get("format") == "appended":
                start = int(array.attrib["offset"])
                data = self.appended[start : self.end_of[start]]
                data = data if _child(self.root, "AppendedData").get("encoding") == "raw" else _decoded(data)
            else:
                data = _decoded(text.encode())
            values = np.frombuffer(self.unpacked(data, what), dtype).astype(dtype.newbyteorder("="))
        if (components := int(array.get("NumberOfComponents") or 1)) > 1 and len(values) % components:
            raise Refusal(f"{what} has {len(values)} numbers, which do not make rows of {components}.")
        return values.reshape(-1, components) if components > 1 else values

    def unpacked(self, data: bytes, what: str) -> bytes:
        """A header gives the size of the data, or the number of compressed blocks and their sizes."""
        word = self.size_type.itemsize
        count = int(binary(data, 0, self.size_type, 1, what)[0])
        if not (compressor := self.root.get("compressor")):
            return binary(data, word, np.uint8, count, what).tobytes()
        whole, last, *sizes = binary(data, word, self.size_type, 2 + count, what).tolist()
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=(3 + count) * word))
        blocks = [binary(data, start, np.uint8, end - start, what).tobytes() for start, end in bounds]
        if compressor == "vtkZLibDataCompressor":
            return b"".join(map(zlib.decompress, blocks))
        if compressor == "vtkLZMADataCompressor":
            return b"".join(map(lzma.decompress, blocks))
        if compressor == "vtkLZ4DataCompressor":
            lz4 = optional_module("lz4.block", f"reading {self.path}", "lz4")
            return b"".join(lz4.decompress(block, uncompressed_size=max(whole, last)) for block in blocks)
        raise Refusal(f"its compressor, {compressor}, is not supported.")


def _child(parent: Element, path: str) -> Element:
    if (child := parent.find(path)) is None:
        raise Refusal(f"a <{parent.tag}> has no {path}.")
    return child


def _decoded(text: bytes) -> bytes:
    """A header may be padded on its own."""
    return b"".join(binascii.a2b_base64(part + b"==") for part in text.split(b"="))
