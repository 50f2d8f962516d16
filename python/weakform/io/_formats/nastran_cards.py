"""The syntax of Nastran's bulk data: cards in small, large and free fields, continuations and includes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..._errors import MeshError

_REAL = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[ED]([+-]?\d+)|([+-]\d+))?")


@dataclass
class Card:
    name: str
    fields: list[str]
    place: str

    def refusal(self, what: str) -> MeshError:
        return MeshError(f"{self.place}: {what}")

    def text(self, k: int) -> str:
        return self.fields[k] if k < len(self.fields) else ""

    def integer(self, k: int, default: int | None = None) -> int:
        try:
            return int(self.text(k)) if self.text(k) or default is None else default
        except ValueError:
            raise self.refusal(f"{self.name} needs an integer, but has {self.text(k)!r}.") from None

    def point(self, first: int) -> list[float]:
        """A blank is zero, and an exponent may follow a D or only its sign."""
        point = []
        for k in range(first, first + 3):
            if not (found := _REAL.fullmatch(self.text(k).replace(" ", "") or "0")):
                raise self.refusal(f"{self.name} needs a number, but has {self.text(k)!r}.")
            point.append(float(f"{found[1]}e{found[2] or found[3] or 0}"))
        return point


def cards(path: Path) -> list[Card]:
    lines = list(_lines(path, path.parent, ()))
    begins = [k for k, (_, text) in enumerate(lines) if text.lstrip().startswith("BEGIN")]
    for k in begins:
        if not re.fullmatch(r"\s*BEGIN[\s,]*BULK[\s,]*", lines[k][1]):
            raise MeshError(f"{lines[k][0]}: superelements and other further models are not supported.")
    found: list[Card] = []
    # A labelled continuation need not follow its card.
    awaiting: dict[str, Card] = {}
    card = Card("", [], "")
    for place, text in lines[begins[0] + 1 if begins else 0 :]:
        head, fields, label = _split(text)
        if head.startswith("ENDDATA"):
            break
        if head.startswith("="):
            raise MeshError(
                f"{place}: cards that are replicated with = are not supported. List each in full."
            )
        if head[:1] in ("", "+", "*"):
            card = awaiting.pop(head[1:].strip(), card)
            card.fields += fields
        else:
            found.append(card := Card(head.rstrip("* "), fields, place))
        if label[1:].strip():
            awaiting[label[1:].strip()] = card
    return found


def _split(text: str) -> tuple[str, list[str], str]:
    """A line's name or label, its fields of data, and the label of the line that continues it."""
    if "," in text[:72]:
        head, *fields = (field.strip() for field in text.split(","))
        count = 4 if "*" in head else 8
        if len(fields) > count + 1 or (len(fields) > count and fields[count].isdigit()):
            return head, fields, ""  # A whole card on one line.
        is_labelled = len(fields) > count or re.fullmatch(r"[+*]([A-Z]\w*)?", fields[-1])
        label = fields.pop() if is_labelled else ""
        return head, fields + [""] * (count - len(fields)), label
    text = text.expandtabs(8)
    size = 16 if "*" in text[:8] else 8
    return text[:8].strip(), [text[k : k + size].strip() for k in range(8, 72, size)], text[72:80].strip()


def _lines(path: Path, folder: Path, within: tuple[Path, ...]) -> Iterator[tuple[str, str]]:
    """The place of each, and its text in upper case without its comment."""
    # Comments are often in a local encoding.
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        numbered = enumerate(file, start=1)
        for number, whole in numbered:
            place, text = f"{path}:{number}", whole.partition("$")[0].rstrip()
            if text.lstrip()[:7].upper() != "INCLUDE":
                if text and not text.startswith(("#", "//")):
                    yield place, text.upper()
                continue
            while text.count("'") == 1 and (more := next(numbered, None)):
                text += more[1].strip()
            name = text.lstrip()[7:].strip(" \t'\"").replace("\\", "/")
            other = folder / name if (folder / name).is_file() else path.parent / name
            if not other.is_file() or other.resolve() in within:
                raise MeshError(f"{place}: {other} {'includes itself' if other.is_file() else 'is missing'}.")
            yield from _lines(other, folder, (*within, other.resolve()))
