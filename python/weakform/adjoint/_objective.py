"""A run as a function of its controls: for optimisers, and for testing its gradient."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._convert import Reals, reals, wrong
from .._errors import FormError
from .._parallel import ranks
from ..fem._function import Function
from ..language._constant import Constant
from ..language._mesh import Mesh
from ._controls import Control, Subjects, controls_of
from ._tape import DEFAULT_MEMORY, Tape

__all__ = ["Objective", "taylor_test"]


class Runs:
    """Records a run again and again. What one overwrites is put back before the next, unless the user has
    changed it meanwhile, so that each starts from the same initial conditions."""

    def __init__(self, run: Callable[[], Any], controls: Subjects, memory: float) -> None:
        if not callable(run):
            raise wrong("a run", "a function of no arguments", run)
        self.controls = controls_of(controls)
        if len({control.tracked.identity() for control in self.controls}) < len(self.controls):
            raise FormError("a control is listed twice.")
        self._run, self._memory = run, memory
        self._overwritten: list[tuple[_core.Tracked, _core.Snapshot, int, _core.Snapshot]] = []

    def rewind(self) -> None:
        for tracked, before, stamp, after in self._overwritten:
            if not tracked.differs(stamp, after):
                tracked.restore(before)
        self._overwritten = []

    def record(self) -> tuple[Tape, Any]:
        tape = Tape(self._memory)
        # The gradient must be by the values that were just put in, whatever the run does to them first.
        tape._record.read(control.tracked for control in self.controls)
        try:
            with tape:
                return tape, self._run()
        finally:
            snapshots = tape._record.store.snapshots
            self._overwritten = [
                (slot.tracked, snapshots[slot.initial], slot.stamp, snapshots[slot.latest])
                for slot in tape._record.slots.values()
                if slot.initial and slot.latest and slot.initial is not slot.latest
            ]


class Objective:
    """`minimize(objective, objective.x0, jac=True)` minimises what `run()` returns, by the controls.

    Each call puts an array into the controls, records the run, and gives its value and gradient. The array
    has the controls' values end to end; for a mesh, the displacements of its nodes from where they are now.
    Under MPI, every rank has the whole of it.
    """

    def __init__(self, run: Callable[[], float], controls: Subjects, memory: float = DEFAULT_MEMORY) -> None:
        self._runs = Runs(run, controls, memory)
        self._layouts = [_Layout(control) for control in self._runs.controls]
        self.x0 = self._joined([control.values() for control in self._runs.controls])
        """The values that the controls had at first."""

    def _joined(self, parts: Sequence[Reals]) -> Reals:
        wholes = [layout.whole(part) for layout, part in zip(self._layouts, parts, strict=True)]
        return np.concatenate([np.empty(0), *wholes])

    def assign(self, x: ArrayLike) -> None:
        """Puts an array into the controls, such as the optimiser's answer."""
        values = reals(x, "the unknowns of an objective")
        if values.shape != self.x0.shape:
            raise FormError(
                f"this objective has {len(self.x0)} unknowns, not an array of shape {values.shape}."
            )
        self._runs.rewind()
        for control, layout in zip(self._runs.controls, self._layouts, strict=True):
            control.assign(values[layout.ours].copy())
            values = values[layout.size :]

    def value(self, x: ArrayLike) -> float:
        """The value alone."""
        self.assign(x)
        return float(self._runs.record()[1])

    def __call__(self, x: ArrayLike) -> tuple[float, Reals]:
        self.assign(x)
        tape, J = self._runs.record()
        gradients = tape.gradient(J, [control.subject for control in self._runs.controls])
        return float(J), self._joined([np.ravel(gradient) for gradient in gradients])

    def __repr__(self) -> str:
        return f"<Objective: {len(self.x0)} unknowns>"


class _Layout:
    """Where this rank's unknowns of a control are among those of all ranks."""

    def __init__(self, control: Control) -> None:
        subject = control.subject
        mesh = subject if isinstance(subject, Mesh) else subject.ufl_domain()
        self._spread = mesh is not None and mesh._cpp.distributed() and not isinstance(subject, Constant)
        counts = np.zeros(ranks.size)
        counts[ranks.rank] = count = len(control.values())
        counts = self._summed(counts)
        start = int(counts[: ranks.rank].sum())
        self.size, self.ours = int(counts.sum()), slice(start, start + count)

    def _summed(self, values: Reals) -> Reals:
        return _core.reduce_over_ranks(values, False) if self._spread else values

    def whole(self, ours: Reals) -> Reals:
        values = np.zeros(self.size)
        values[self.ours] = ours
        return self._summed(values)


def taylor_test(run: Callable[[], float], controls: Subjects, step: float = 1e-3, seed: int = 0) -> float:
    """The order at which J(m + h) - J(m) - h . gradient vanishes: 2 if the gradient is right, and 1 if not.

    `run()` returns J. The changes h are smooth and random, and shrink from `step` times the size of each
    control. The order is infinite if J is linear. The controls are left as they were.
    """
    if not isinstance(step, float | int) or not 0 < step < math.inf:
        raise wrong("the step of a Taylor test", "a positive number", step)
    objective, random = Objective(run, controls), np.random.default_rng(seed)
    h = step * objective._joined([_direction(control, random) for control in objective._runs.controls])
    try:
        J, gradient = objective(objective.x0)
        changes = [h / 2**k for k in range(4)]
        values = [objective.value(objective.x0 + change) for change in changes]
    finally:
        objective.assign(objective.x0)
    remainders = [abs(value - J - gradient @ change) for value, change in zip(values, changes, strict=True)]
    if not np.isfinite(remainders).all():
        return math.nan
    # Solves are no more accurate than this.
    noise = 1e-11 * max(map(abs, [J, *values]))
    orders = [math.log2(a / b) for a, b in itertools.pairwise(remainders) if min(a, b) > noise]
    return min(orders, default=math.inf)


def _direction(control: Control, random: np.random.Generator) -> Reals:
    """Of the control's size, and the same function of position on any number of ranks."""
    unknowns, size = control.unknowns, ranks.max(abs(control.values())) or 1.0
    if isinstance(unknowns, Constant):
        return size * random.uniform(0.5, 1, math.prod(unknowns.ufl_shape))
    V = unknowns.function_space
    extent = max(ranks.max(axis) - ranks.min(axis) for axis in V.mesh.points.T)
    waves = random.uniform(-3, 3, (math.prod(V.value_shape), V.mesh.gdim)) / extent
    phases = random.uniform(0, 2 * math.pi, (len(waves), 1))
    wave = Function(V).interpolate(lambda x: np.sin(waves @ x + phases)).array
    return wave * (extent if isinstance(control.subject, Mesh) else size) / ranks.max(abs(wave))
