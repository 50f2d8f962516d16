"""Going back through a run: each step finds the user's own objects as they were, and so its solver too."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Self

from .. import _core
from ._graph import State, Step
from ._record import Record


class Replay:
    """Borrows the objects that it needs, and on exit gives them back as it found them."""

    def __init__(self, record: Record) -> None:
        self.derived, self.solvers = record.derived, record.solvers
        self.repeats = 0
        self._record, self._store = record, record.store
        self._found: dict[int, tuple[State | None, _core.Snapshot]] = {}
        self._in_place: dict[int, State | None] = {}
        self._remade: set[State] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._forget(list(self._remade))
        for key, (state, snapshot) in self._found.items():
            slot = self._record.slots[key]
            if state is None or self._in_place[key] is not state:
                slot.tracked.restore(snapshot)
            if state is not None:
                slot.stamp = slot.tracked.stamp()

    def snapshot(self, state: State) -> _core.Snapshot:
        return self._store.snapshots[state]

    def place(self, state: State) -> None:
        self._borrow(state.key)
        if self._in_place[state.key] is not state:
            self._in_place[state.key] = state
            state.tracked.restore(self.snapshot(state))

    def _borrow(self, key: int) -> None:
        if key not in self._found:
            slot = self._record.slots[key]
            state = None if self._record.has_changed(slot) else slot.latest
            self._found[key] = state, slot.tracked.save() if state is None else self.snapshot(state)
            self._in_place[key] = state

    def backwards(self, steps: Sequence[Step], needs: Mapping[Step, list[State]]) -> Iterator[Step]:
        """The steps that have needs, from the last, each at a time when there are snapshots of those."""
        last_use = self._missing(steps, needs)
        for start, stop in reversed(_stretches(steps, last_use)):
            stretch = steps[start:stop]
            makers = [k for k in range(start, stop) if steps[k].result in last_use]
            size = sum(_size(steps[k]) for k in makers)
            free = self._store.memory - self._store.spent
            if size <= free or len(makers) <= 1:
                kept = self._remake([steps[k] for k in makers], last_use)
                yield from (step for step in reversed(stretch) if step in needs)
            else:
                cuts = _cuts(steps, makers, last_use, size, free)
                crossing = {
                    steps[k].result for k in makers for cut in cuts if k < cut <= last_use[steps[k].result]
                }
                kept = self._remake([steps[k] for k in makers if k < cuts[-1]], crossing)
                yield from self.backwards(stretch, needs)
            self._forget(kept)

    def _missing(self, steps: Sequence[Step], needs: Mapping[Step, list[State]]) -> dict[object, int]:
        """The states that must be made again, each with the last of these steps to need it."""
        last_use: dict[object, int] = {}
        for k, step in reversed(list(enumerate(steps))):
            for state in needs.get(step, ()):
                if state not in self._store.snapshots:
                    last_use.setdefault(state, k)
            for state in step.needed_to_run() if step.result in last_use else ():
                if state not in self._store.snapshots:
                    last_use.setdefault(state, k)
        return last_use

    def _remake(self, steps: Sequence[Step], keep: Collection[object]) -> list[State]:
        kept = []
        for step in steps:
            result = step.result
            assert isinstance(result, State)
            for state in step.needed_to_run():
                self.place(state)
            self._borrow(result.key)
            self._in_place[result.key] = result
            step.run(self)
            self.repeats += 1
            if result in keep:
                self._store.save(result, step.twin)
                self._store.charge(result)
                self._remade.add(result)
                kept.append(result)
        return kept

    def _forget(self, states: list[State]) -> None:
        for state in states:
            self._remade.remove(state)
            self._store.drop(state)


def _size(step: Step) -> int:
    return step.result.tracked.bytes() if isinstance(step.result, State) and step.twin is None else 0


def _stretches(steps: Sequence[Step], last_use: Mapping[object, int]) -> list[tuple[int, int]]:
    """The shortest runs of steps such that no missing state is made in one and needed in another."""
    stretches, start, end = [], 0, 0
    for k, step in enumerate(steps):
        end = max(end, last_use.get(step.result, k))
        if k == end:
            stretches.append((start, k + 1))
            start = k + 1
    return stretches


def _cuts(
    steps: Sequence[Step], makers: list[int], last_use: Mapping[object, int], size: int, free: float
) -> list[int]:
    """Where to save states in a stretch that is too long: enough for each piece to fit in half of what is
    free, if the other half holds them. With no memory at all, the stretch is halved."""
    middle = makers[len(makers) // 2]
    across = sum(_size(steps[k]) for k in makers if k < middle <= last_use[steps[k].result])
    half = max(free / 2, 1)
    pieces = min(math.ceil(size / half), int(half / max(across, *(_size(steps[k]) for k in makers), 1)) + 1)
    pieces = min(max(pieces, 2), len(makers))
    return [makers[len(makers) * piece // pieces] for piece in range(1, pieces)]
