"""What a tape is made of: values, and the steps that make each from earlier ones."""

from collections import OrderedDict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from .. import _core
from .._errors import SourceLine, user_line

T = TypeVar("T")


class Escape(NamedTuple):
    """A read that the tape cannot follow, before step number `position`."""

    position: int
    source: SourceLine
    what: str


class Value:
    """A number; or what a function, a constant, a vector or a mesh held between two writes."""

    def __init__(self, position: int = -1) -> None:
        # Of the step that made it, or -1 if it was there before.
        self.position = position
        self.escape: Escape | None = None

    def escapes(self, position: int, what: str) -> None:
        if self.escape is None:
            self.escape = Escape(position, user_line(), what)


class State(Value):
    """A value that is no mere number."""

    def __init__(self, tracked: _core.Tracked, position: int = -1) -> None:
        super().__init__(position)
        self.tracked, self.key = tracked, tracked.identity()


class Cache:
    """Keeps the few things that were last asked for."""

    def __init__(self, size: int) -> None:
        self._size, self._items = size, OrderedDict[Hashable, Any]()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        item = self._items.pop(key, None)
        return self.put(key, make() if item is None else item)

    def put(self, key: Hashable, item: T) -> T:
        self._items.pop(key, None)
        self._items[key] = item
        if len(self._items) > self._size:
            self._items.popitem(last=False)
        return item


class Past(Protocol):
    """What a step may ask for as it is run again or differentiated."""

    derived: Cache
    solvers: Cache

    def place(self, state: State) -> None: ...
    def snapshot(self, state: State) -> _core.Snapshot: ...


Contributions: TypeAlias = Iterator[tuple[Value, _core.Sensitivity]]


class Step:
    """Makes `result` from `reads`. This base class is a step of which nothing more is known.

    obstacles: why there is no derivative by some of `reads`.
    setting: what else must be in place to run it again, such as a first guess.
    """

    result: Value
    repeatable = False
    # A state whose snapshot serves for the result too.
    twin: State | None = None
    # The meshes whose tags it read, and their versions then.
    tags: Sequence[tuple[_core.Tracked, int]] = ()

    def __init__(
        self,
        reads: Iterable[Value] = (),
        obstacles: Mapping[Any, str] | None = None,
        setting: Iterable[State] = (),
    ) -> None:
        self.obstacles: Mapping[Value, str] = obstacles or {}
        self.reads: list[Value] = list(dict.fromkeys([*reads, *self.obstacles]))
        self.setting = list(setting)
        self.source = user_line()

    def note_tags(self) -> None:
        meshes = [state.tracked for state in self.needed_to_run() if state.tracked.is_mesh()]
        self.tags = [(mesh, mesh.tags_version()) for mesh in meshes]

    def needed_to_run(self) -> list[State]:
        return [value for value in self.reads if isinstance(value, State)] + self.setting

    def needed_to_pull(self) -> list[State]:
        return self.needed_to_run()

    def run(self, past: Past) -> None:
        """Makes the result again, if it is `repeatable`. What it needs is in place."""
        raise NotImplementedError

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        """Its share of the derivatives by the wanted values. It may change or pass on `by_result`."""
        raise NotImplementedError
