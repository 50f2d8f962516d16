"""The XML of an XDMF file, with its references followed, and its arrays."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ..._convert import optional_module
from .contents import Array, Refusal
from .text import bytes_of, numbers

_KINDS = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u", "short": "i", "ushort": "u"}
_SIZES = {"char": 1, "uchar": 1, "short": 2, "ushort": 2}
_LONGEST_CHAIN = 20


def kind_of(element: Element, default: str = "") -> str:
    """In lower case. TopologyType, GridType and the like may all be spelled Type."""
    key = "ItemType" if element.tag == "DataItem" else f"{element.tag}Type"
    return element.get(key, element.get("Type", default)).lower()


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.roots: dict[Path, Element] = {}
        # The file that each element stands in.
        self.homes: dict[Element, Path] = {}
        self.root = self.root_of(path)

    def root_of(self, path: Path) -> Element:
        if path not in self.roots:
            self.roots[path] = ElementTree.fromstring(bytes_of(path).lstrip())
            self.homes |= dict.fromkeys(self.roots[path].iter(), path)
        return self.roots[path]

    def children(self, parent: Element, tag: str) -> list[Element]:
        named = (child for child in parent if child.tag == tag or child.tag.endswith("}include"))
        return [found for child in named for found in self.followed(child, 0) if found.tag == tag]

    def child(self, parent: Element, tag: str) -> Element:
        if not (found := self.children(parent, tag)):
            raise Refusal(f"a <{parent.tag}> has no <{tag}>.")
        return found[0]

    def followed(self, element: Element, depth: int) -> Iterator[Element]:
        home = self.homes[element]
        if element.tag.endswith("}include"):
            home = self.beside(element, element.attrib["href"]) if element.get("href") else home
            pointer = element.get("xpointer", "element(/1)")
        elif reference := element.get("Reference"):
            pointer = (element.text or "").strip() if reference == "XML" else reference
        else:
            yield element
            return
        if depth > _LONGEST_CHAIN:
            raise Refusal(f"its reference to {pointer} leads in a circle.")
        if not (targets := _select(self.root_of(home), pointer)):
            raise Refusal(f"it refers to {pointer}, which {home.name} does not have.")
        for target in targets if element.tag.endswith("}include") else targets[:1]:
            yield from self.followed(target, depth + 1)

    def array(self, item: Element) -> Array:
        text = (item.text or "").strip()
        if (kind := item.get("ItemType", item.get("Type", "uniform")).lower()) == "hyperslab":
            slab, whole = map(self.array, self.children(item, "DataItem"))
            steps = slab.astype(np.int64).reshape(3, -1).T
            return whole[tuple(slice(first, first + step * count, step) for first, step, count in steps)]
        if kind not in ("uniform", *_KINDS):
            raise Refusal(f"data items of type {kind} are not supported.")
        if (format := item.get("Format", "XML").upper()) in ("HDF", "HDF5"):
            name, _, dataset = text.rpartition(":")
            h5py = optional_module("h5py", f"reading {self.path}", "h5py")
            with h5py.File(self.beside(item, name), "r") as file:
                if dataset not in file:
                    raise Refusal(f"it refers to the array {dataset}, which {name} does not have.")
                return file[dataset][()]

        shape = [int(extent) for extent in item.attrib["Dimensions"].split()]
        number = item.get("NumberType", item.get("DataType", kind if kind in _KINDS else "float")).lower()
        if format == "XML":
            values = numbers(text, f"{_KINDS[number]}8", "a data item")
            if len(values) != math.prod(shape):
                raise Refusal(
                    f"a data item has {len(values)} numbers, which do not fit its dimensions {shape}."
                )
            return values.reshape(shape)
        if format != "BINARY" or item.get("Compression", "Raw") != "Raw":
            raise Refusal(f"data items in the format {item.get('Compression', format)} are not supported.")
        order = {"Big": ">", "Little": "<"}.get(item.get("Endian", ""), "=")
        dtype = f"{order}{_KINDS[number]}{_SIZES.get(number, item.get('Precision', 4))}"
        raw = np.memmap(self.beside(item, text), dtype, "r", int(item.get("Seek", 0)), math.prod(shape))
        return np.array(raw).reshape(shape)

    def beside(self, element: Element, name: str) -> Path:
        path = self.homes[element].parent / name
        if not path.is_file():
            raise Refusal(f"part of it is in {path}, which is missing. Copy the two together.")
        return path


def _select(root: Element, pointer: str) -> list[Element]:
    """The XPointers that writers use, which are a little more than ElementTree follows."""
    if places := re.fullmatch(r"element\(/1((?:/\d+)*)\)", pointer):
        found = [root]
        for place in map(int, places[1].split("/")[1:]):
            found = [child for parent in found for child in parent[place - 1 : place]]
        return found
    path = re.sub(r"^xpointer\((.*)\)$", r"\1", pointer.strip())
    tags = re.findall(r"self::(\w+)", path)
    path = re.sub(r"\[self::[^\]]*\]$", "", path)
    document = Element("document")
    document.append(root)
    try:
        return [found for found in document.findall("." + path) if not tags or found.tag in tags]
    except SyntaxError:
        raise Refusal(f"the reference {pointer} is of a form that is not supported.") from None
