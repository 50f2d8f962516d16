"""Walls along which a vector may slip."""

import numbers
from collections.abc import Iterable

from .. import _core
from .._convert import PointFunction, Tag, as_tags, instance, predicate, wrong
from ..language._space import FunctionSpace
from ._function import DirichletBC, Value, _interpolant

__all__ = ["SlipBC"]


class SlipBC(DirichletBC):
    """Fixes the normal component of a vector in `V`, or in a part `V.sub(i)`, and leaves the rest free.

    `where` selects exterior facets, as for a DirichletBC. `value` is the scalar that the outward component
    takes, and is read each time that the condition is applied. The normal at a node is the one that conserves
    mass. Where facets meet at more than `angle` degrees, each of their normals is fixed.

    A DirichletBC holds over it, in whichever order they come. It fixes no single entry of `Function.array`,
    so its `dofs` are empty.
    """

    def __init__(
        self,
        V: FunctionSpace,
        where: Tag | Iterable[Tag] | PointFunction,
        value: Value = 0.0,
        angle: float = 30.0,
    ) -> None:
        self.function_space = instance(V, FunctionSpace, "the first argument of SlipBC")
        if not isinstance(angle, numbers.Real):
            raise wrong("the angle of a slip condition", "a number of degrees", angle)
        interpolant = _interpolant(value, V.sub(0) if V.num_sub_spaces else V)
        facets = predicate(where) if callable(where) else as_tags(where)
        self._cpp = _core.slip_condition(V._cpp, facets, interpolant, float(angle))
        self._cpp.value = interpolant  # keeps a callable alive
        self._value = value

    def __repr__(self) -> str:
        return f"<SlipBC on {self.function_space!r}>"
