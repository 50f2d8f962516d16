"""The steps of a run, and which state each object is in."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._errors import user_line
from ._graph import Cache, Escape, State, Step, Value
from ._store import Store

KEPT_VIEW = "a view of its values, from `array`, `value` or DLPack, is being kept"
KEPT_PETSC = "its solver's `ksp` or `snes` is being kept"
UNSEEN_WRITE = (
    "it reads values that were changed in a way that the tape cannot follow. Write to them with `assign` or "
    "`interpolate`, while the tape records."
)


@dataclass
class Slot:
    """What is known of one function, constant, vector or mesh."""

    tracked: _core.Tracked
    initial: State | None = None
    latest: State | None = None
    stamp: int = 0
    # A gradient by the object is one by this.
    first_read: State | None = None
    # One from before the object had a state.
    escape: Escape | None = None


class Record:
    """Under MPI, all ranks read and write alike, but one alone may glimpse."""

    def __init__(self, memory: float) -> None:
        self.steps: list[Step] = []
        self.slots: dict[int, Slot] = {}
        self.store = Store(memory)
        # Solvers hold matrices, so few are kept besides those that the user keeps.
        self.derived, self.solvers = Cache(64), Cache(4)
        # What each solver that is alive solves.
        self.problems = weakref.WeakKeyDictionary[object, Any]()
        # What has been written to files: each object's key, and the state that it was in.
        self._filed: dict[tuple[int, State | None], None] = {}

    def slot(self, tracked: _core.Tracked) -> Slot:
        key = tracked.identity()
        if key not in self.slots:
            self.slots[key] = Slot(tracked)
        return self.slots[key]

    def has_changed(self, slot: Slot) -> bool:
        """Whether the object no longer holds its latest state."""
        return slot.latest is None or slot.tracked.differs(slot.stamp, self.store.snapshots[slot.latest])

    def present(self, tracked: _core.Tracked) -> State:
        """The state that it is in, which is new if someone has changed it unseen."""
        slot = self.slot(tracked)
        if slot.latest is None:
            slot.initial = slot.latest = State(tracked)
            self.store.save(slot.latest)
        elif self.has_changed(slot):
            self.write(tracked, Step(obstacles={slot.latest: UNSEEN_WRITE}))
        self._look_at(slot, slot.latest)
        return slot.latest

    def read(self, inputs: Iterable[_core.Tracked]) -> list[State]:
        states = [self.present(tracked) for tracked in inputs]
        for state in states:
            slot = self.slots[state.key]
            slot.first_read = slot.first_read or state
        return states

    def write(self, tracked: _core.Tracked, step: Step) -> None:
        """Appends a step that has just written to this object."""
        slot = self.slot(tracked)
        step.result = state = State(tracked, len(self.steps))
        self.steps.append(step)
        self.store.written(state, slot.latest, step.repeatable, step.twin)
        slot.latest = state
        self._look_at(slot, state)

    def compute(self, step: Step) -> Value:
        """Appends a step whose result is a number."""
        step.result = Value(len(self.steps))
        self.steps.append(step)
        return step.result

    def glimpse(self, tracked: _core.Tracked, what: str) -> None:
        """Notes a read that the tape cannot follow."""
        slot = self.slot(tracked)
        self._lose(slot, slot.latest, what)

    def file(self, tracked: _core.Tracked) -> None:
        """Notes a write to a file, which is harmless until a file is read."""
        self._filed[tracked.identity(), self.slot(tracked).latest] = None

    def read_file(self, what: str) -> None:
        """Files can be copied and renamed, so any one may hold all that was written."""
        for key, state in self._filed:
            self._lose(self.slots[key], state, what)
        self._filed.clear()

    def _lose(self, slot: Slot, state: State | None, what: str) -> None:
        if state is None:
            slot.escape = slot.escape or Escape(len(self.steps), user_line(), what)
        else:
            slot.first_read = slot.first_read or state
            state.escapes(len(self.steps), what)

    @staticmethod
    def _look_at(slot: Slot, state: State) -> None:
        slot.stamp = slot.tracked.stamp()
        if slot.tracked.is_lent():
            state.escapes(state.position + 1, KEPT_VIEW)
