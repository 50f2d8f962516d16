"""The syntax of an Abaqus input file: keywords, their parameters and their lines of data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..._errors import MeshError

# Commas separate words, except within quotes.
_WORD = re.compile(r'(?:^|,)((?:"[^"]*"|[^,])*)')


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def refusal(self, what: str) -> MeshError:
        return MeshError(f"{self.path}:{self.number}: {what}")

    def words(self) -> list[str]:
        text = self.text.rstrip(", \t")
        return [word.strip() for word in (_WORD.findall(text) if '"' in text else text.split(","))]

    def integers(self, count: int | None = None) -> list[int]:
        try:
            return [int(word) for word in self.words()[:count]]
        except ValueError:
            raise self.refusal(f"expected integers and commas, but found {self.text[:60]!r}.") from None

    def reals(self) -> list[float]:
        """One that is left out is zero, and an exponent may follow a D."""
        try:
            return [float(word.upper().replace("D", "E") or 0) for word in self.words()]
        except ValueError:
            raise self.refusal(f"expected numbers and commas, but found {self.text[:60]!r}.") from None


@dataclass
class Keyword:
    """Its name, and those of its parameters, are in upper case and without spaces."""

    name: str
    parameters: dict[str, str]
    place: str
    lines: list[Line] = field(default_factory=list)

    def refusal(self, what: str) -> MeshError:
        return MeshError(f"{self.place}: {what}")

    def value(self, parameter: str) -> str:
        if not self.parameters.get(parameter):
            raise self.refusal(f"*{self.name} needs the parameter {parameter}.")
        return self.parameters[parameter]


def keywords(path: Path) -> list[Keyword]:
    found: list[Keyword] = []
    for item in _items(path, path.parent, ()):
        if isinstance(item, Keyword):
            found.append(item)
        elif found:
            found[-1].lines.append(item)
    return found


def _items(path: Path, folder: Path, within: tuple[Path, ...]) -> Iterator[Keyword | Line]:
    for line in _lines(path):
        if not line.text.startswith("*"):
            yield line
            continue
        keyword = _keyword(line)
        if keyword.name != "INCLUDE":
            yield keyword
        if "INPUT" in keyword.parameters and keyword.name in ("INCLUDE", "NODE", "ELEMENT"):
            # Abaqus looks in the job's folder, and other programs beside the file that includes.
            name = keyword.value("INPUT").replace("\\", "/")
            other = folder / name if (folder / name).is_file() else path.parent / name
            if not other.is_file() or other.resolve() in within:
                raise keyword.refusal(f"{other} {'includes itself' if other.is_file() else 'is missing'}.")
            yield from _items(other, folder, (*within, other.resolve()))


def _is_parameter(line: Line) -> bool:
    first = line.words()[0].upper()
    return not first.startswith("*") and ("=" in first or first in ("GENERATE", "INTERNAL", "UNSORTED"))


def _keyword(line: Line) -> Keyword:
    name, *parameters = (word.partition("=") for word in line.words())
    return Keyword(
        "".join(name[0][1:].upper().split()),
        {"".join(key.upper().split()): value.strip().strip('"') for key, _, value in parameters},
        f"{line.path}:{line.number}",
    )


def _lines(path: Path) -> list[Line]:
    lines: list[Line] = []
    # Comments are often in a local encoding.
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, text in enumerate(map(str.strip, file), start=1):
            if not text or text.startswith("**"):
                continue
            line, before = Line(path, number, text), lines[-1].text if lines else ""
            # A keyword that ends in a comma may go on, but some programs end every keyword so.
            if before.startswith("*") and before.endswith(",") and _is_parameter(line):
                line = lines.pop()._replace(text=before + text)
            lines.append(line)
    return lines
