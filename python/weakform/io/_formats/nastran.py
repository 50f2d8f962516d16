"""Nastran's bulk data, with its coordinate systems, properties and sets."""

import re
from pathlib import Path

import numpy as np

from .contents import Array, Block, Contents, Refusal, rows_by_value
from .frames import Frame, from_cylindrical
from .nastran_cards import Card, cards
from .node_order import UPRIGHTS_FIRST, in_vtk_order

# The cell of each card, and the numbers of nodes that it may have.
_ELEMENTS = {
    name: (cell, widths)
    for names, cell, widths in [
        ("CROD CONROD CTUBE CBAR CBEAM", "interval", [2]),
        ("CBEAM3", "interval", [2, 3]),
        ("CTRIA3 CTRIAR CPLSTN3 CPLSTS3 CTRAX3", "triangle", [3]),
        ("CTRIA6 CTRIAX CPLSTN6 CPLSTS6 CTRAX6", "triangle", [3, 6]),
        ("CQUAD4 CQUADR CSHEAR CPLSTN4 CPLSTS4 CQUADX4", "quadrilateral", [4]),
        ("CQUAD8 CPLSTN8 CPLSTS8 CQUADX8", "quadrilateral", [4, 8]),
        ("CQUAD CQUAD9 CQUADX", "quadrilateral", [4, 8, 9]),
        ("CTETRA", "tetrahedron", [4, 10]),
        ("CPYRAM CPYRA", "pyramid", [5, 13]),
        ("CPENTA", "prism", [6, 15]),
        ("CHEXA", "hexahedron", [8, 20]),
    ]
    for name in names.split()
}
_SOLIDS = ("tetrahedron", "pyramid", "prism", "hexahedron")
_OTHER_GEOMETRY = (
    r"C(TRI|TRA|TRM|QUA|QD|TET|HEX|IHEX|PENT|PYR|WEDGE|BEND|CONE|AXI|FLUID|RAC|IF|GAS|AABSF|HAC|GEN)"
    r"|GRID[BFGS]|EGRID"
)


def read(path: Path) -> Contents:
    deck = cards(path)
    grids = _Grids(deck)
    contents = Contents(grids.points())
    alike: dict[tuple[str, int], list[list[int]]] = {}
    for card in deck:
        if card.name in _ELEMENTS:
            cell, row = _element(card, grids.position)
            alike.setdefault((cell, len(row)), []).append(row)
        elif re.match(_OTHER_GEOMETRY, card.name):
            raise card.refusal(f"{card.name} cards are not supported.")
    tables = {kind: np.array(rows, np.int64) for kind, rows in alike.items()}
    for (cell, _), table in tables.items():
        nodes = in_vtk_order(cell, table[:, 2:], UPRIGHTS_FIRST)
        contents.blocks.append(Block(cell, nodes, data={"nastran:ref": table[:, 1]}))

    for card in deck:
        if card.name == "SET3" and card.text(1) == "GRID":
            contents.add_node_set(f"set_{card.integer(0)}", _members(card, np.array(list(grids.position))))
        elif card.name == "SET3" and card.text(1) in ("ELEM", "PROP"):
            for block, table in zip(contents.blocks, tables.values(), strict=True):
                block.add_group(
                    f"set_{card.integer(0)}", _members(card, table[:, int(card.text(1) == "PROP")])
                )
    return contents


def _element(card: Card, position: dict[int, int]) -> tuple[str, list[int]]:
    """Its cell, and a row with its number, its property or -1, and its nodes."""
    cell, widths = _ELEMENTS[card.name]
    first = 1 if card.name == "CONROD" else 2
    # Only a solid has nothing after its nodes.
    room = len(card.fields) - first if cell in _SOLIDS else widths[-1]
    labels = [card.integer(first + k, 0) for k in range(room)]
    while labels and not labels[-1]:
        labels.pop()
    if len(labels) not in widths or 0 in labels:
        raise card.refusal(
            f"{card.name} {card.text(0)} has {np.count_nonzero(labels)} nodes, and only "
            f"{' or '.join(map(str, widths))} are supported."
        )
    if missing := [label for label in labels if label not in position]:
        raise card.refusal(f"{card.name} {card.text(0)} has node {missing[0]}, which no GRID defines.")
    reference = card.integer(1, -1) if first == 2 else -1
    return cell, [card.integer(0), reference, *(position[label] for label in labels)]


def _members(card: Card, labels: Array) -> Array:
    """The places among `labels` of those that a set lists, singly or with THRU."""
    words = [word for word in card.fields[2:] if word]
    chosen = np.isin(labels, [int(word) for word in words if word != "THRU"])
    for k in (k for k, word in enumerate(words) if word == "THRU"):
        chosen |= (int(words[k - 1]) <= labels) & (labels <= int(words[k + 1]))
    return np.flatnonzero(chosen)


class _Grids:
    """Each is given in a coordinate system, which is itself given in another, or by three grids."""

    def __init__(self, deck: list[Card]) -> None:
        self.cards: dict[int, Card] = {}
        # A card, and the field at which the system's number stands.
        self.definitions: dict[int, tuple[Card, int]] = {}
        self.frames: dict[int, Frame | None] = {}
        self.default = 0
        for card in deck:
            if card.name == "GRID":
                if self.cards.setdefault(card.integer(0), card).fields[:5] != card.fields[:5]:
                    raise card.refusal(f"GRID {card.text(0)} is defined twice.")
            elif card.name == "GRDSET":
                self.default = card.integer(1, 0)
            elif re.fullmatch("CORD[12][RCS]", card.name):
                starts = (0, 4) if card.name[4] == "1" and card.text(4) else (0,)
                self.definitions |= {card.integer(start): (card, start) for start in starts}
        if not self.cards:
            raise Refusal("it has no GRID cards, so it holds no Nastran mesh.")
        self.position = {label: k for k, label in enumerate(self.cards)}

    def points(self) -> Array:
        grids = list(self.cards.values())
        points = np.array([card.point(2) for card in grids])
        for system, rows in rows_by_value(
            np.array([card.integer(1, self.default) for card in grids])
        ).items():
            points[rows] = self.in_basic(points[rows], system, grids[rows[0]])
        return points

    def in_basic(self, x: Array, system: int, user: Card) -> Array:
        if system == 0:
            return x
        if system not in self.definitions:
            raise user.refusal(f"no CORD1 or CORD2 card defines the coordinate system {system}.")
        card, start = self.definitions[system]
        if system not in self.frames:
            self.frames[system] = None
            self.frames[system] = self.frame(card, start)
        if (frame := self.frames[system]) is None:
            raise card.refusal(f"the coordinate system {system} is defined in terms of itself.")
        if card.name[5] == "S":  # The radius, the angle from the z axis, and the angle around it.
            r, polar = x[:, 0], np.radians(x[:, 1])
            x = np.column_stack([r * np.sin(polar), x[:, 2], r * np.cos(polar)])
        return frame.place(x if card.name[5] == "R" else from_cylindrical(x))

    def frame(self, card: Card, start: int) -> Frame:
        """From its origin, a point on its z axis and a point in its xz plane."""
        if card.name[4] == "2":
            if len(card.fields) <= 8:
                raise card.refusal(f"{card.name} {card.text(0)} is not followed by its third point.")
            a, b, c = self.in_basic(np.array([card.point(k) for k in (2, 5, 8)]), card.integer(1, 0), card)
        else:
            a, b, c = (self.grid(card.integer(start + k), card) for k in (1, 2, 3))
        if (frame := Frame.through(a, b, c)) is None:
            raise card.refusal("the three points of a coordinate system lie on one line.")
        return frame._replace(axes=frame.axes[[1, 2, 0]])

    def grid(self, label: int, user: Card) -> Array:
        if (card := self.cards.get(label)) is None:
            raise user.refusal(f"{user.name} has node {label}, which no GRID defines.")
        return self.in_basic(np.array([card.point(2)]), card.integer(1, self.default), card)[0]
