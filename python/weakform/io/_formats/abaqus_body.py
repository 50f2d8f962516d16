"""A part of an Abaqus model, an instance of one, or what stands outside both."""

import copy
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .abaqus_keywords import Keyword
from .contents import Array, Block, Contents, on_boundary, rows_by_block, starts_of

# The vertices of faces S1, S2 and so on.
_FACES = {
    "interval": [[0], [1]],
    "triangle": [[0, 1], [1, 2], [2, 0]],
    "quadrilateral": [[0, 1], [1, 2], [2, 3], [3, 0]],
    "tetrahedron": [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]],
    "pyramid": [[0, 1, 2, 3], [0, 4, 1], [1, 4, 2], [2, 4, 3], [3, 4, 0]],
    "prism": [[0, 1, 2], [3, 5, 4], [0, 3, 4, 1], [1, 4, 5, 2], [2, 5, 3, 0]],
    "hexahedron": [[0, 1, 2, 3], [4, 7, 6, 5], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]],
}

# Labels of nodes or elements, which need not all exist. A range may be far longer than the model.
Members = list[list[int] | range]


class SetName(NamedTuple):
    """A part's set and the assembly's are two, even if they have one name."""

    # NSET, ELSET, or for a surface SURFACE or NODES.
    kind: str
    # In upper case, since names are not sensitive to case.
    name: str
    of_assembly: bool


class Elements(NamedTuple):
    keyword: Keyword
    cell: str
    is_shell: bool
    labels: Array
    nodes: Array


@dataclass
class Body:
    points: dict[int, list[float]] = field(default_factory=dict)
    elements: list[Elements] = field(default_factory=list)
    sets: dict[SetName, Members] = field(default_factory=dict)
    # The keyword, the label of a face, and the elements that have that face in the surface.
    surfaces: dict[SetName, list[tuple[Keyword, str, Members]]] = field(default_factory=dict)

    def instance(self) -> "Body":
        surfaces = {name: list(faces) for name, faces in self.surfaces.items()}
        return Body(dict(self.points), list(self.elements), copy.deepcopy(self.sets), surfaces)

    def nodes_of(self, elements: Members) -> list[int]:
        nodes: list[int] = []
        for listed in self.elements:
            nodes += listed.nodes[np.isin(listed.labels, present(elements, set(listed.labels.tolist())))].flat
        return nodes


def present(members: Members, labels: Collection[int]) -> list[int]:
    found: list[int] = []
    for part in members:
        few, many = (labels, part) if isinstance(part, range) and len(part) > len(labels) else (part, labels)
        found += filter(many.__contains__, few)
    return found


class PlacedBody:
    """One whose nodes follow the first so many of the mesh's."""

    def __init__(self, body: Body, first_node: int) -> None:
        self.body = body
        self.node_at = {label: first_node + i for i, label in enumerate(body.points)}
        self.blocks = [self.block(listed) for listed in body.elements]
        self.starts = starts_of(self.blocks)
        self.element_at: dict[int, int] = {}
        for listed, start in zip(body.elements, self.starts.tolist(), strict=False):
            for place, label in enumerate(listed.labels.tolist(), start):
                if self.element_at.setdefault(label, place) != place:
                    raise listed.keyword.refusal(f"element {label} is defined twice.")

    def block(self, listed: Elements) -> Block:
        try:
            nodes = [self.node_at[label] for label in listed.nodes.ravel().tolist()]
        except KeyError as error:
            raise listed.keyword.refusal(f"an element has node {error}, which no *NODE defines.") from None
        return Block(listed.cell, np.array(nodes, np.int64).reshape(listed.nodes.shape))

    def nodes(self, members: Members) -> Array:
        return np.array([self.node_at[label] for label in present(members, self.node_at)], np.int64)

    def rows(self, members: Members) -> Iterator[tuple[int, Array]]:
        """Each block that has some of these elements, and their rows in it."""
        places = np.array([self.element_at[label] for label in present(members, self.element_at)], np.int64)
        for k, among in rows_by_block(self.starts, places).items():
            yield k, places[among] - self.starts[k]

    def add_faces(
        self, contents: Contents, tag: str, whole_tag: str, keyword: Keyword, face: str, members: Members
    ) -> None:
        """The face of a shell is the element itself, which gets `whole_tag`."""
        for k, rows in self.rows(members):
            block, sides = self.blocks[k], _FACES[self.blocks[k].cell]
            side = _side(face, block, self.body.elements[k].is_shell)
            if side == "whole":
                block.add_group(whole_tag, rows)
            elif side == "free":
                for j, vertices in enumerate(sides):
                    free = rows[self.free_sides[k, j][rows]]
                    contents.blocks.append(Block.of_facets(tag, block.nodes[free][:, vertices]))
            elif side in range(len(sides)):
                contents.blocks.append(Block.of_facets(tag, block.nodes[rows][:, sides[int(side)]]))
            else:
                raise keyword.refusal(
                    f"an element of type {self.body.elements[k].keyword.value('TYPE')} has no face {face}."
                )

    @cached_property
    def free_sides(self) -> dict[tuple[int, int], Array]:
        """By block and side, which elements have no neighbour there."""
        alike: dict[tuple[int, int], dict[tuple[int, int], Array]] = {}
        for k, block in enumerate(self.blocks):
            for j, vertices in enumerate(_FACES[block.cell]):
                alike.setdefault((block.dimension, len(vertices)), {})[k, j] = block.nodes[:, vertices]
        free: dict[tuple[int, int], Array] = {}
        for sides in alike.values():
            ends = np.cumsum([len(facets) for facets in sides.values()])
            free.update(
                zip(sides, np.split(on_boundary(np.concatenate(list(sides.values()))), ends), strict=False)
            )
        return free


def _side(face: str, block: Block, is_shell: bool) -> int | str:
    """Its number from 0, "whole" for the element itself, or "free" for all that have no neighbour."""
    if block.dimension == 1:
        return {"END1": 0, "END2": 1}.get(face, "whole")
    if block.dimension == 2 and face in ("SPOS", "SNEG", "SP", "SN", *(("", "S1", "S2") if is_shell else ())):
        return "whole"
    if face in ("", "EDGE"):
        return "free"
    if not re.fullmatch(r"[SE]\d", face):
        return -1
    # Abaqus calls a shell's edges E1 to E4. CalculiX calls them S3 to S6, after its two faces.
    return int(face[1]) - (3 if is_shell and face[0] == "S" else 1)
