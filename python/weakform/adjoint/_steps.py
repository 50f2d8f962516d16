"""The steps that copy, interpolate and assemble."""

from collections.abc import Container
from typing import Any

from .. import _core
from .._convert import as_tags
from ..fem._assembly import Vector, assemble, assembly_options
from ..fem._function import Function
from ..language._expr import Expr, as_ufl
from ..language._form import Form
from ._graph import Contributions, Past, State, Step, Value
from ._inputs import Source, bare, inputs_of, read_obstacles
from ._record import Record


class Copy(Step):
    """Of a whole function into another of its space."""

    repeatable = True

    def __init__(self, record: Record, source: Function, target: Function) -> None:
        (self.twin,) = record.read([_core.Tracked(source._cpp)])
        super().__init__([self.twin])
        self._source, self._target = source, target

    def needed_to_pull(self) -> list[State]:
        return []

    def run(self, past: Past) -> None:
        self._target.assign(self._source)

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        yield self.reads[0], by_result


class Transfer(Step):
    """Between numbers and constants. One number is `spread` over all the components of a constant."""

    def __init__(self, source: Value, spread: bool) -> None:
        super().__init__([source])
        self._spread = spread

    def needed_to_pull(self) -> list[State]:
        return []

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        yield self.reads[0], _core.Sensitivity([by_result.numbers().sum()]) if self._spread else by_result


class Move(Step):
    """Adds a function in the space of a mesh's geometry to its coordinates, and reads only those two."""

    def needed_to_pull(self) -> list[State]:
        return []

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        return ((state, by_result.copy()) for state in self.reads if state in wanted)


class Interpolation(Step):
    def __init__(self, record: Record, value: Any, target: Function, backend: str | None, cells: Any) -> None:
        source = Source.of(value, target.function_space.mesh)
        self._cells = None if cells is None else tuple(as_tags(cells))
        self._inputs = record.read(source.inputs)
        # The other parts and cells keep their values.
        partial = target.function_space._path or cells is not None
        self._kept = [record.present(_core.Tracked(target._cpp))] if partial else []
        super().__init__(self._inputs + self._kept, read_obstacles(record, source.obstacles))
        if cells is not None:
            self.note_tags()
        self._expression = as_ufl(0.0) if source.expression is None else source.expression
        # A callable may give something else the next time.
        self.repeatable = source.expression is not None or isinstance(value, Expr)
        self._value = value if isinstance(value, Expr) else self._expression
        self._target, self._backend = target, backend

    def run(self, past: Past) -> None:
        self._target.interpolate(self._value, self._backend, cells=self._cells)

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        e, V, how = self._expression, self._target.function_space, assembly_options(self._backend, None)
        adjoint = past.derived.get(
            (e, V, how, self._cells, *(version for _, version in self.tags)),
            lambda: _core.InterpolationAdjoint(e._expr, V._cpp, how, self._cells),
        )
        for state in self._inputs:
            if state in wanted:
                yield state, adjoint.by(state.tracked, by_result)
        for state in self._kept:
            if state in wanted:
                adjoint.clear(by_result)
                yield state, by_result


class Assembly(Step):
    """Of a functional, or of a linear form into `out`."""

    repeatable = True
    out: Vector | None = None

    def __init__(self, record: Record, form: Form, backend: str | None, strategy: str | None) -> None:
        self._form, self._domain, self._how = bare(form), form._cpp.domain().identity(), (backend, strategy)
        self._inputs = record.read(record.derived.get((self._domain, self._form), lambda: inputs_of(form)))
        super().__init__(self._inputs)
        self.note_tags()

    def run(self, past: Past) -> None:
        assemble(bare(self._form), (), self.out, *self._how)

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        form, how = self._form, assembly_options(*self._how)
        adjoint = past.derived.get((self._domain, form, how), lambda: _core.FormAdjoint(form._cpp, how))
        adjoint.seed(by_result)
        for state in self._inputs:
            if state in wanted:
                yield state, adjoint.by(state.tracked)
