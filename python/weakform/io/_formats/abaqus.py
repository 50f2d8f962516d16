"""Abaqus and CalculiX input files, with their instances, sets and surfaces."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .abaqus_body import Body, Elements, Members, PlacedBody, SetName
from .abaqus_keywords import Keyword, keywords
from .contents import Array, Contents, Refusal, cell_with
from .frames import Frame, from_cylindrical
from .node_order import in_vtk_order

# The dimension of each family of elements, and where its name gives the number of nodes.
_SHELLS = r"(?:(?:M|R|SFM)3D|STRI|D?S)(\d)"
_FAMILIES = [
    (3, r"(?:D?C|AC|DCC|EM?C|FC|Q|COH)3D(\d+)|(?:SC|CSS)(\d)|F3D([68])"),
    (2, r"(?:CPS|CPEG?|CG?AX|(?:DCC?|AC|COH|EMC)(?:2D|AX))(\d)"),
    (2, _SHELLS),
    (1, r"(?:T[23]D|[AD]C1D|R2D|RB[23]D|RAX)(\d)"),
]
# Lines whose names give their degree, or 3 for a cubic beam with two nodes.
_BEAMS = r"(?:(?:B|PIPE)[23]|D?SAX|MAX)(\d)"
_ORDERS = {"hexahedron": "01 12 23 03 45 56 67 47 04 15 26 37 01234567 0123 4567 0145 1256 2367 0347"}
_NOT_GEOMETRY = r"SPRING|DASHPOT|MASS|ROTARYI|CONN|GAP|DCOUP|HEATCAP|JOINTC"
_JOINTS = ["TIE", "MPC", "EQUATION"]
_GENERATORS = ["NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "IMPORT", "SYMMETRICMODELGENERATION"]


def read(path: Path) -> Contents:
    model = _Model()
    for keyword in keywords(path):
        model.take(keyword)
    for keyword in model.postponed:
        model.take_group(keyword)
    return model.contents()


class _Model:
    def __init__(self) -> None:
        self.outside = self.body = Body()
        self.parts: dict[str, Body] = {}
        self.instances: dict[str, Body] = {}
        self.placement: Keyword | None = None
        self.system: Frame | None = None
        # How the file first spells each name. Those that Abaqus/CAE made up for itself are left out.
        self.spellings: dict[str, str] = {}
        self.postponed: list[Keyword] = []
        self.omissions: list[str] = []

    def take(self, keyword: Keyword) -> None:
        if keyword.name == "PART":
            self.body = self.parts[keyword.value("NAME").upper()] = Body()
        elif keyword.name == "INSTANCE":
            if keyword.value("PART").upper() not in self.parts:
                raise keyword.refusal(f"there is no part {keyword.value('PART')}.")
            self.body = self.parts[keyword.value("PART").upper()].instance()
            self.instances[self.name(keyword, "NAME")], self.placement = self.body, keyword
        elif keyword.name in ("ENDPART", "ENDINSTANCE"):
            if self.placement:
                _place(self.body, self.placement)
            self.body, self.placement, self.system = self.outside, None, None
        elif keyword.name == "SYSTEM":
            self.system = _system(keyword)
        elif keyword.name == "NODE":
            self.take_nodes(keyword)
        elif keyword.name == "ELEMENT":
            self.take_elements(keyword)
        elif keyword.name in ("NSET", "ELSET", "SURFACE"):
            if self.body is self.outside and (self.postponed or self.looks_ahead(keyword)):
                self.postponed.append(keyword)
            else:
                self.take_group(keyword)
        elif keyword.name in _JOINTS:
            omission = f"its *{keyword.name} is left out, so the mesh is not joined there."
            self.omissions += [] if omission in self.omissions else [omission]
        elif keyword.name in _GENERATORS:
            raise keyword.refusal(f"*{keyword.name} is not supported. List every node and element in full.")

    def looks_ahead(self, keyword: Keyword) -> bool:
        """CalculiX lets a set or a surface name a set that comes later in a file with no parts."""
        if self.parts:
            return False
        kind = (
            "NSET"
            if keyword.name == "NSET" or keyword.parameters.get("TYPE", "").upper() == "NODE"
            else "ELSET"
        )
        words = (
            w for line in keyword.lines for w in line.words()[: 1 if keyword.name == "SURFACE" else None]
        )
        names = (word.upper().strip('"') for word in words if word and not word.isdecimal())
        return any(SetName(kind, name, True) not in self.outside.sets for name in names)

    def take_group(self, keyword: Keyword) -> None:
        (self.take_surface if keyword.name == "SURFACE" else self.take_set)(keyword)

    def name(self, keyword: Keyword, parameter: str) -> str:
        name = keyword.value(parameter)
        if "INTERNAL" not in keyword.parameters:
            if re.search("[\udc80-\udcff]", name):
                raw = name.encode(errors="surrogateescape")
                raise keyword.refusal(f"the name {raw!r} is not in UTF-8; save the file in that encoding.")
            self.spellings.setdefault(name.upper(), name)
        return name.upper()

    def set_name(self, keyword: Keyword, kind: str, parameter: str | None = None) -> SetName:
        return SetName(kind, self.name(keyword, parameter or kind), self.body is self.outside)

    def take_nodes(self, keyword: Keyword) -> None:
        if (system := keyword.parameters.get("SYSTEM", "R").upper()) not in ("R", "C"):
            raise keyword.refusal("only Cartesian and cylindrical coordinates are supported.")
        labels = [line.integers(1)[0] for line in keyword.lines]
        x = np.array([[*line.reals()[1:], 0, 0, 0][:3] for line in keyword.lines], float).reshape(-1, 3)
        x = from_cylindrical(x) if system == "C" else x
        x = self.system.place(x) if self.system else x
        for line, label, point in zip(keyword.lines, labels, x.tolist(), strict=True):
            if self.body.points.setdefault(label, point) != point:
                raise line.refusal(f"node {label} is defined twice.")
        if "NSET" in keyword.parameters:
            self.body.sets.setdefault(self.set_name(keyword, "NSET"), []).append(labels)

    def take_elements(self, keyword: Keyword) -> None:
        kind = keyword.value("TYPE").upper()
        if re.match(_NOT_GEOMETRY, kind):
            labels = [line.integers(1)[0] for line in keyword.lines]
        else:
            dimension, width = _shape(keyword, kind)
            rows = np.array(list(_records(keyword, dimension, 1 + width)), np.int64).reshape(-1, 1 + width)
            if dimension == 1 and width == 3:  # The middle node stands in the middle.
                rows = rows[:, [0, 1, 3, 2]]
            cell, is_shell = cell_with(dimension, width), bool(re.match(_SHELLS, kind))
            if cell in ("polygon", "polyhedron"):
                raise keyword.refusal(f"elements of type {kind} are not supported.")
            nodes = in_vtk_order(cell, rows[:, 1:], _ORDERS)
            self.body.elements.append(Elements(keyword, cell, is_shell, rows[:, 0], nodes))
            labels = rows[:, 0].tolist()
        if "ELSET" in keyword.parameters:
            self.body.sets.setdefault(self.set_name(keyword, "ELSET"), []).append(labels)

    def take_set(self, keyword: Keyword) -> None:
        key, home = self.set_name(keyword, keyword.name), self.body
        if instance := keyword.parameters.get("INSTANCE"):
            if instance.upper() not in self.instances:
                raise keyword.refusal(f"there is no instance {instance}.")
            home = self.instances[instance.upper()]
        own = home.sets.setdefault(key, [])
        if keyword.name == "NSET" and "ELSET" in keyword.parameters:
            for body, members in self.members(keyword, "ELSET", keyword.value("ELSET"), home):
                body.sets.setdefault(key, []).append(body.nodes_of(members))
        for line in keyword.lines:
            words = list(filter(None, line.words()))
            if "GENERATE" in keyword.parameters:
                if len(numbers := line.integers()) < 2:
                    raise line.refusal("GENERATE needs a first and a last number.")
                own.append(range(numbers[0], numbers[1] + 1, [*numbers, 1][2] or 1))
            elif all(map(str.isdecimal, words)):
                own.append(list(map(int, words)))
            else:
                for word in words:
                    for body, members in self.members(keyword, keyword.name, word, home):
                        body.sets.setdefault(key, []).extend(members)

    def take_surface(self, keyword: Keyword) -> None:
        kind = keyword.parameters.get("TYPE", "ELEMENT").upper()
        key = self.set_name(keyword, "NODES" if kind == "NODE" else "SURFACE", "NAME")
        if kind not in ("ELEMENT", "NODE") or {"COMBINE", "CROP"} & set(keyword.parameters):
            name = keyword.value("NAME")
            self.omissions.append(f"its surface {name!r} is left out, since it does not list faces or nodes.")
            return
        listed: dict[tuple[int, str], Members] = {}
        for line in keyword.lines:
            word, face = [*line.words(), ""][:2]
            for body, members in self.members(
                keyword, "NSET" if kind == "NODE" else "ELSET", word, self.body
            ):
                if kind == "NODE":
                    body.sets.setdefault(key, []).extend(members)
                    continue
                if (id(body), face) not in listed:
                    listed[id(body), face] = []
                    body.surfaces.setdefault(key, []).append((keyword, face.upper(), listed[id(body), face]))
                listed[id(body), face] += members

    def members(self, keyword: Keyword, kind: str, word: str, home: Body) -> list[tuple[Body, Members]]:
        """What a label or the name of a set stands for. Either may follow an instance's name and a dot."""
        instance, _, name = word.upper().replace('"', "").rpartition(".")
        if instance in self.instances:
            home = self.instances[instance]
        elif instance:
            name = f"{instance}.{name}"
        if name.isdecimal():
            return [(home, [[int(name)]])]
        bodies = [home, *self.instances.values()] if home is self.outside else [home]
        for of_assembly in (home is self.outside, home is not self.outside):
            key = SetName(kind, name, of_assembly)
            if found := [(body, list(body.sets[key])) for body in bodies if key in body.sets]:
                return found
        if not word and kind == "ELSET":  # A surface of all the model's free faces.
            return [(body, [listed.labels.tolist() for listed in body.elements]) for body in bodies]
        raise keyword.refusal(f"there is no {'node' if kind == 'NSET' else 'element'} set {word}.")

    def contents(self) -> Contents:
        bodies = [("", self.outside), *(self.instances.items() or (("", p) for p in self.parts.values()))]
        points = [x for _, body in bodies for x in body.points.values()]
        if not points:
            raise Refusal("it has no *NODE, so it holds no Abaqus mesh.")
        contents = Contents(np.array(points), omissions=self.omissions)
        keys = {key for _, body in bodies for key in (*body.sets, *body.surfaces)}
        first = 0
        named: set[str] = set()
        for instance, body in bodies:
            placed = PlacedBody(body, first)
            first += len(body.points)
            contents.blocks += placed.blocks
            named |= self.add_sets(placed, instance, keys, contents)
        filled = {tag for block in contents.blocks for tag, rows in block.groups.items() if len(rows)}
        if empty := sorted(tag for tag in named if not {tag, f"{tag} (surface)"} & filled):
            self.omissions.append(f"these sets are left out, since they have no cells or faces: {empty}.")
        return contents

    def tags(self, key: SetName, instance: str, keys: set[SetName]) -> list[str]:
        """A part's set goes by its instance's name too, and only by that if the assembly has its namesake."""
        if (name := self.spellings.get(key.name)) is None:
            return []
        if key.kind == "NSET" and key._replace(kind="NODES") in keys:
            name += " (nodes)"
        if key.of_assembly or not instance:
            return [name]
        rivals = ["ELSET"] if key.kind == "ELSET" else ["NSET", "NODES", "SURFACE"]
        qualified = f"{self.spellings[instance]}.{name}"
        if any(SetName(kind, key.name, True) in keys for kind in rivals):
            return [qualified]
        return [name, qualified] if len(self.instances) > 1 else [name]

    def add_sets(self, placed: PlacedBody, instance: str, keys: set[SetName], contents: Contents) -> set[str]:
        """Gives the tags of the element sets and the surfaces."""
        named = set()
        for key, members in placed.body.sets.items():
            for tag in self.tags(key, instance, keys):
                if key.kind != "ELSET":
                    contents.add_node_set(tag, placed.nodes(members))
                    continue
                named.add(tag)
                for k, rows in placed.rows(members):
                    placed.blocks[k].add_group(tag, rows)
        for key, faces in placed.body.surfaces.items():
            is_taken = any(SetName("ELSET", key.name, scope) in keys for scope in (False, True))
            for tag in self.tags(key, instance, keys):
                named.add(tag)
                for face in faces:
                    placed.add_faces(contents, tag, f"{tag} (surface)" if is_taken else tag, *face)
        return named


def _shape(keyword: Keyword, kind: str) -> tuple[int, int]:
    if beam := re.match(_BEAMS, kind):
        return 1, 3 if beam[1] == "2" else 2
    for dimension, pattern in _FAMILIES:
        if found := re.match(pattern, kind):
            return dimension, int(found[found.lastindex or 0])
    raise keyword.refusal(f"elements of type {kind} are not supported.")


def _records(keyword: Keyword, dimension: int, size: int) -> Iterator[list[int]]:
    """An element may go on over several lines, and a beam may have a further node that only turns it."""
    record: list[int] = []
    for line in keyword.lines:
        record += line.integers()[: size if dimension == 1 else None]
        last = line is keyword.lines[-1]
        if len(record) > size or (len(record) < size and last):
            raise line.refusal(f"element {record[0]} must have {size - 1} nodes, not {len(record) - 1}.")
        if len(record) == size:
            yield record
            record = []


def _system(keyword: Keyword) -> Frame | None:
    """From its origin, a point on its x axis and one in its xy plane. Without the last, z stays as it is."""
    if not keyword.lines:
        return None
    a, b = np.reshape([*keyword.lines[0].reals(), *[0.0] * 6][:6], (2, 3))
    if len(keyword.lines) > 1:
        frame = Frame.through(a, b, np.array([*keyword.lines[1].reals(), 0, 0][:3]))
    elif len(keyword.lines[0].words()) > 3:
        x = (b - a) * [1, 1, 0]
        frame = Frame.through(a, a + x, a + np.cross([0, 0, 1], x))
    else:
        frame = Frame(a, np.eye(3))
    if frame is None:
        raise keyword.refusal("the points of this coordinate system lie on one line.")
    return frame


def _place(body: Body, instance: Keyword) -> None:
    """Translates an instance, and then turns it by so many degrees about the axis through two points."""
    x: Array = np.array(list(body.points.values())).reshape(-1, 3)
    for line in instance.lines:
        if len(numbers := line.reals()) <= 3:
            x = x + [*numbers, 0, 0][:3]
            continue
        origin, towards, (degrees,) = np.split(np.array([*numbers, 0, 0, 0][:7]), [3, 6])
        if degrees == 0:
            continue
        axis, angle = (towards - origin) / np.linalg.norm(towards - origin), np.radians(degrees)
        along = np.outer((x - origin) @ axis, axis)
        across = x - origin - along
        x = origin + along + np.cos(angle) * across + np.sin(angle) * np.cross(axis, across)
    body.points = dict(zip(body.points, x.tolist(), strict=True))
