"""What the arguments of a call read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .. import _core
from ..fem._assembly import Vector
from ..fem._function import DirichletBC
from ..fem._matrix_free import Operator
from ..fem._solving import LinearSolver, NonlinearSolver
from ..language._expr import Expr, as_ufl
from ..language._form import Equation, Form
from ..language._mesh import Mesh
from ..language._space import FunctionSpace
from ._graph import State
from ._record import Record

CALLABLE = (
    "the tape cannot differentiate a Python callable. Write it as an expression in SpatialCoordinate(mesh), "
    "or interpolate it before recording."
)
OTHER_MESH = (
    "the tape cannot follow a function from one mesh to another, except in an integral over submeshes."
)


def _reached(thing: object) -> Iterator[_core.Tracked]:
    if isinstance(thing, Form):
        yield from _core.inputs_of(thing._cpp)
    elif isinstance(thing, Expr):
        yield from _core.inputs_of(thing._expr)
    elif isinstance(thing, Vector | Mesh):
        yield _core.Tracked(thing._cpp)
    elif isinstance(thing, FunctionSpace):
        yield from _reached(thing.mesh)
    elif isinstance(thing, Equation):
        yield from _reached([thing.lhs, thing.rhs])
    elif isinstance(thing, DirichletBC):
        yield from _reached([thing.function_space, thing._value])
    elif isinstance(thing, LinearSolver | NonlinearSolver):
        yield from _reached(thing._arguments)
    elif isinstance(thing, Operator):
        yield from _reached(thing._form)
    elif isinstance(thing, list | tuple | set | Mapping):
        for item in thing.values() if isinstance(thing, Mapping) else thing:
            yield from _reached(item)


def inputs_of(*things: object) -> list[_core.Tracked]:
    """Each function, constant, vector and mesh among them, once."""
    return list({tracked.identity(): tracked for tracked in _reached(things)}.values())


def bare(thing: Any) -> Any:
    """A copy to keep, whose forms do not keep what was compiled for them."""
    if isinstance(thing, Form):
        return thing + 0
    if isinstance(thing, Equation):
        return Equation(bare(thing.lhs), bare(thing.rhs))
    if isinstance(thing, Mapping):
        return {name: bare(item) for name, item in thing.items()}
    return type(thing)(map(bare, thing)) if type(thing) in (list, tuple) else thing


def read_obstacles(record: Record, obstacles: Iterable[tuple[_core.Tracked, str]]) -> dict[State, str]:
    return {record.read([tracked])[0]: reason for tracked, reason in obstacles}


class Source(NamedTuple):
    """Something that is interpolated or projected. It has an expression, or else obstacles."""

    expression: Expr | None
    inputs: list[_core.Tracked]
    obstacles: list[tuple[_core.Tracked, str]]

    @staticmethod
    def of(value: Any, mesh: Mesh) -> "Source":
        if callable(value) and not isinstance(value, Expr):
            return Source.refused(CALLABLE, mesh)
        expression = as_ufl(value)
        inputs = inputs_of(expression, mesh)
        if sum(tracked.is_mesh() for tracked in inputs) > 1:
            return Source.refused(OTHER_MESH, expression, mesh)
        return Source(expression, inputs, [])

    @staticmethod
    def refused(reason: str, *things: object) -> "Source":
        return Source(None, [], [(tracked, reason) for tracked in inputs_of(things)])
