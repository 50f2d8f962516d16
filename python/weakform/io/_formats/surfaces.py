"""Surfaces in the formats STL, OBJ and OFF."""

import re
from pathlib import Path

import numpy as np

from .contents import Array, Block, Contents, Refusal, polygon_with
from .pieces import first_of_each
from .text import bytes_of, cut_short, name_from, numbers, text_of

_STL_RECORD = np.dtype([("normal", "<f4", 3), ("vertices", "<f4", (3, 3)), ("attribute", "<u2")])


def polygons(nodes: Array) -> Block:
    return Block(polygon_with(nodes.shape[1]), nodes)


def read_stl(path: Path) -> Contents:
    """Each triangle has its own vertices, so those that are equal are joined. A solid's name is a tag."""
    data = bytes_of(path)
    solids: list[tuple[str, Array]] = []
    # Binary files may begin with "solid" too.
    count = int.from_bytes(data[80:84], "little")
    if count and len(data) >= 84 + count * _STL_RECORD.itemsize:
        solids.append(("", np.frombuffer(data, _STL_RECORD, count, 84)["vertices"].reshape(-1, 3)))
    elif re.match(rb"(?i)\s*solid", data) and b"\0" not in data:
        _, *parts = re.split(rb"(?im)^[ \t]*solid([^\r\n]*)", data)
        for name, body in zip(parts[::2], parts[1::2], strict=True):
            if not re.search(rb"(?i)end ?solid", body):
                raise cut_short("a solid")
            x = numbers(b" ".join(re.findall(rb"(?i)\bvertex((?:\s+\S+){3})", body)), float, "its vertices")
            if len(x) != 9 * len(re.findall(rb"(?i)endloop", body)):
                raise Refusal("it has facets that are not triangles.")
            solids.append((name_from(name), x.reshape(-1, 3)))
    else:
        raise Refusal("it is not STL as text, and is too short for the triangles of a binary file.")
    points = np.concatenate([x for _, x in solids]) + 0.0
    kept, node_of = first_of_each(points)
    contents = Contents(points[kept])
    for (name, _), nodes in zip(
        solids, np.split(node_of, np.cumsum([len(x) for _, x in solids])), strict=False
    ):
        groups = {name: np.arange(len(nodes) // 3)} if name else {}
        contents.blocks.append(Block("triangle", nodes.reshape(-1, 3), dict(groups.items())))
    return contents


def read_obj(path: Path) -> Contents:
    """Groups, objects and materials are tags."""
    points: list[list[bytes]] = []
    current: dict[bytes, list[str]] = {}
    alike: dict[tuple[bytes, int], tuple[list[list[int]], dict[str, list[int]]]] = {}
    for line in re.sub(rb"#.*|\\\n", b" ", text_of(path)).splitlines():
        key, *words = line.split() or [b""]
        if key == b"v":
            points.append(words[:3])
        elif key in (b"g", b"o", b"usemtl"):
            current[key] = [
                name_from(name) for name in (words if key == b"g" else [b" ".join(words)]) if name
            ]
        elif key in (b"f", b"l"):
            # Numbers count from 1, or back from the last vertex so far.
            nodes = [
                n - 1 if n >= 0 else len(points) + n for n in (int(word.split(b"/")[0]) for word in words)
            ]
            for row in [nodes] if key == b"f" else [nodes[k : k + 2] for k in range(len(nodes) - 1)]:
                rows, groups = alike.setdefault((key, len(row)), ([], {}))
                for name in {name for names in current.values() for name in names}:
                    groups.setdefault(name, []).append(len(rows))
                rows.append(row)
        elif key in (b"curv", b"surf", b"call"):
            raise Refusal(f"its statement {key.decode()} is not supported.")
    contents = Contents(np.array(points, float))
    for (key, _), (rows, groups) in alike.items():
        block = polygons(np.array(rows)) if key == b"f" else Block("interval", np.array(rows))
        block.groups = {name: np.array(members) for name, members in groups.items()}
        contents.blocks.append(block)
    return contents


def read_off(path: Path) -> Contents:
    """Colours and normals may follow a vertex's coordinates and a face's nodes."""
    if not (
        head := re.match(rb"\s*(?:ST)?C?N?OFF(?!\s*BINARY)", data := re.sub(rb"#.*", b"", text_of(path)))
    ):
        raise Refusal("it does not begin with OFF, as a text file of that format in three dimensions does.")
    sizes, *rows = [words for line in data[head.end() :].splitlines() if (words := line.split())] or [[]]
    if len(sizes) < 2 or len(rows) < (vertices := int(sizes[0])) + (faces := int(sizes[1])):
        raise cut_short("its vertices or faces")
    alike: dict[int, list[list[bytes]]] = {}
    for count, *nodes in rows[vertices : vertices + faces]:
        if len(nodes) < int(count):
            raise cut_short("a face")
        alike.setdefault(int(count), []).append(nodes[: int(count)])
    points = np.array([row[:3] for row in rows[:vertices]], float)
    return Contents(points, [polygons(np.array(nodes, np.int64)) for nodes in alike.values()])
