"""The reverse sweep: which steps lie between the controls and a result, whether a gradient can pass through
them, and that gradient."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .. import _core
from .._errors import SourceLine, user_line, warn
from ._controls import Control
from ._graph import Escape, State, Step, Value
from ._record import KEPT_PETSC, KEPT_VIEW, Record
from ._replay import Replay

_IF_KEPT = {
    KEPT_VIEW: "Delete the view before recording, or keep a copy instead.",
    KEPT_PETSC: "The tape cannot see what it reads. Delete the variable before recording. Settings stay.",
}


class Paths:
    """How some results come from some controls."""

    def __init__(self, record: Record, results: Sequence[Value], controls: Sequence[Control]) -> None:
        self.controls = controls
        self.slots = [record.slot(control.tracked) for control in controls]
        self.end = max((result.position for result in results), default=-1) + 1
        # The values that depend on the controls, with a bit for each of those.
        self.varying: dict[Value, int] = {}
        for k, slot in enumerate(self.slots):
            if slot.first_read:
                self.varying[slot.first_read] = self.varying.get(slot.first_read, 0) | 1 << k
        for step in record.steps[: self.end]:
            for value in step.reads:
                if value in self.varying:
                    self.varying[step.result] = self.varying.get(step.result, 0) | self.varying[value]
        # For each control, the meshes that move with it.
        self.moved = [{c.tracked.identity()} if c.tracked.is_mesh() else set() for c in controls]
        for state in _meshes_among(self.varying):
            for k, meshes in enumerate(self.moved):
                if self.varying[state] >> k & 1:
                    meshes.add(state.key)

        # The values that the results depend on; and the steps that led to them, if only as a first guess.
        self.causes = dict.fromkeys(results)
        self.steps: list[Step] = []
        involved = set(results)
        for step in reversed(record.steps[: self.end]):
            if step.result in self.causes:
                self.causes.update(dict.fromkeys(step.reads))
            if step.result in involved:
                involved.update(step.reads, step.setting)
                self.steps.append(step)
        self.steps.reverse()
        self.between = [
            step
            for step in self.steps
            if step.result in self.causes and any(value in self.varying for value in step.reads)
        ]

    def faults(self) -> Iterator[str]:
        """Each reason why the sweep might give a wrong gradient."""
        for control, slot in zip(self.controls, self.slots, strict=True):
            if control.is_viewed() if slot.first_read is None else control.is_viewed_unseen():
                yield self._escaped(Escape(0, user_line(), KEPT_VIEW), control)
            if slot.escape and slot.escape.position < self.end:
                yield self._escaped(slot.escape, control)
        for value in self.varying:
            if value.escape and value.escape.position < self.end:
                yield self._escaped(value.escape, self._control_of(value))
        for step in self.between:
            for state, obstacle in step.obstacles.items():
                if state in self.varying:
                    yield _no_gradient(step.source, self._control_of(state), obstacle)
        for step in self.steps:
            if any(mesh.tags_version() != version for mesh, version in step.tags):
                yield step.source.report(
                    "the mesh has been marked since this was recorded. Mark it before recording."
                )
            if step.result in self.causes:
                yield from self._ambiguities(step)

    def _ambiguities(self, step: Step) -> Iterator[str]:
        result = step.result
        for k, (control, slot) in enumerate(zip(self.controls, self.slots, strict=True)):
            if self.moved[k] and len(self.moved[k] | {state.key for state in _meshes_among(step.reads)}) > 1:
                origin = "it" if control.tracked.is_mesh() else "the one that it moves"
                yield _no_gradient(
                    step.source, control, f"this uses another mesh, whose nodes may have come from {origin}."
                )
            first = slot.first_read
            if (
                first
                and result is first
                and any(isinstance(v, State) and v.key == first.key for v in step.reads)
            ):
                yield _no_gradient(
                    step.source,
                    control,
                    "a part of it is set here before it is read. Set it before recording.",
                )
            later = (
                first
                and isinstance(result, State)
                and result.key == first.key
                and result.position > first.position
            )
            if later and not self.varying.get(result, 0) >> k & 1:
                yield _no_gradient(
                    step.source,
                    control,
                    "it gets new values here after it was read. Set it once, or use one for each step.",
                )

    def _control_of(self, value: Value) -> Control:
        return self.controls[self.varying[value].bit_length() - 1]

    @staticmethod
    def _escaped(escape: Escape, control: Control) -> str:
        if advice := _IF_KEPT.get(escape.what):
            reason = f"something depends on it while {escape.what}. {advice}"
            return _no_gradient(escape.source, control, reason)
        return _no_gradient(
            escape.source,
            control,
            f"the tape cannot follow {escape.what}. Use `assign`, `interpolate` or a form instead, and put a "
            "number that goes into a form in a Constant. If this is only to look at, put it under "
            "`with Tape.paused():`.",
        )


def _no_gradient(source: SourceLine, control: Control, reason: str) -> str:
    return source.report(f"there is no gradient by {control}, since {reason}")


def _meshes_among(values: Iterable[Value]) -> list[State]:
    return [value for value in values if isinstance(value, State) and value.tracked.is_mesh()]


def _speaker(paths: Paths) -> _core.Tracked:
    """What the ranks that must refuse together have in common. A constant may be on no mesh."""
    controls = [control.tracked for control in paths.controls]
    meshes = (state.tracked for step in paths.steps for state in _meshes_among(step.reads))
    return next(filter(_core.Tracked.has_mesh, itertools.chain(controls, meshes)), controls[0])


def sweep(
    record: Record, seeds: Mapping[Value, _core.Sensitivity], controls: Sequence[Control]
) -> tuple[list[_core.Sensitivity], int]:
    """From the derivatives by some values, those by the controls; and how many steps had to run again."""
    if not controls:
        return [], 0
    paths = Paths(record, list(seeds), controls)
    _speaker(paths).refuse_together(next(paths.faults(), None))
    for control, slot in zip(controls, paths.slots, strict=True):
        if slot.first_read is None:
            warn(f"the recorded run never reads {control}, so its gradient is zero.")

    firsts = {slot.first_read for slot in paths.slots}
    sums = dict(seeds)
    with Replay(record) as past:
        needs = {step: step.needed_to_pull() for step in paths.between}
        for step in past.backwards(paths.steps, needs):
            by_result = sums[step.result].copy() if step.result in firsts else sums.pop(step.result)
            for state in needs[step]:
                past.place(state)
            for value, share in step.pull(by_result, paths.varying, past):
                if value in sums:
                    sums[value].add(share)
                else:
                    sums[value] = share
    return [
        sums[slot.first_read] if slot.first_read in sums else _core.Sensitivity.zero(slot.tracked)
        for slot in paths.slots
    ], past.repeats
