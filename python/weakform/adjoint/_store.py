"""The snapshots that a tape keeps, within its memory."""

from collections import Counter

from .. import _core
from ._graph import State


class Store:
    """Keeps every state until the memory is spent, and then only those that are current at each `stride`-th
    write, from which the others can be made again. The stride doubles as often as it has to.

    Inputs and present values cannot be made again, so they are always kept, and are not counted.
    """

    def __init__(self, memory: float) -> None:
        self.memory = memory
        self.snapshots: dict[State, _core.Snapshot] = {}
        self.spent = 0
        self._clock, self._stride = 0, 1
        self._births: dict[State, int] = {}
        # Of the states that could be made again, the times at which each was written and overwritten.
        self._lives: dict[State, tuple[int, int]] = {}
        self._sharers = Counter[_core.Snapshot]()

    def save(self, state: State, twin: State | None = None) -> None:
        """Keeps what its object holds now, which is also what `twin` was."""
        shared = None if twin is None else self.snapshots.get(twin)
        self.snapshots[state] = shared or state.tracked.save()

    def written(self, state: State, previous: State | None, repeatable: bool, twin: State | None) -> None:
        self.save(state, twin)
        if state.tracked.bytes() == 0:
            return
        self._clock += 1
        if repeatable:
            self._births[state] = self._clock
        if previous in self._births:
            self._lives[previous] = self._births.pop(previous), self._clock
            self.charge(previous)
            self._thin(previous)
        # Once there are gaps, half of the memory is left for filling them.
        while self.spent > (self.memory if self._stride == 1 else self.memory / 2):
            self._stride *= 2
            for other in list(self._lives):
                self._thin(other)

    def _thin(self, state: State) -> None:
        born, died = self._lives[state]
        if born // self._stride == died // self._stride:
            del self._lives[state]
            self.drop(state)

    def charge(self, state: State) -> None:
        snapshot = self.snapshots[state]
        self._sharers[snapshot] += 1
        if self._sharers[snapshot] == 1:
            self.spent += state.tracked.bytes()

    def drop(self, state: State) -> None:
        """For a state that has been charged."""
        snapshot = self.snapshots.pop(state)
        self._sharers[snapshot] -= 1
        if self._sharers[snapshot] == 0:
            del self._sharers[snapshot]
            self.spent -= state.tracked.bytes()
