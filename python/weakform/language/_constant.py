"""Constants: numbers in a form that can change without recompiling it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._convert import Numbers, as_numbers, as_shape, instance, is_complex, overwrite, paired, unpaired
from .._errors import FormError
from ._expr import Expr, numbers_of
from ._hooks import recorded
from ._mesh import Mesh

__all__ = ["Constant"]

VALUE_IN_FORM_FILE = (
    "a constant on an abstract mesh gets its value from the application. Write Constant(mesh), "
    "or put the number itself in the form."
)


class Constant(Expr):
    """A number or tensor that forms read when they are assembled. Setting its `value` recompiles nothing.

    `Constant(mesh, 1.0)` belongs to a mesh, and `Constant(1.0)` may stand in forms on any.
    On a form file's abstract mesh it has no value: `Constant(mesh)`, or `Constant(mesh, shape=(3,))`.
    It is complex if its first value is, or with `dtype=complex`.
    """

    @recorded
    def __init__(
        self,
        mesh: Mesh | ArrayLike | Expr | None = None,
        value: ArrayLike | Expr | None = None,
        shape: Iterable[int] | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        mesh, value = mesh_and_value(mesh, value)
        is_abstract = mesh is not None and _core.is_abstract(mesh._domain)
        if is_abstract and shape is None and isinstance(value, tuple):
            value, shape = None, value  # UFL's second argument is the shape.
        if mesh is not None and value is None:
            super().__init__(
                _core.AbstractConstant(mesh._domain, as_shape(shape), is_complex(dtype or float))
            )
            return
        if is_abstract:
            raise FormError(VALUE_IN_FORM_FILE)
        values = _values(value)
        extents = values.shape if shape is None else as_shape(shape)
        _core.zero(extents)  # Refuses a shape that no expression can have, before memory is taken for it.
        has_parts = is_complex(dtype or values.dtype)
        zeros = unpaired(np.zeros(extents, complex if has_parts else float).ravel())
        cpp = _core.Constant(None if mesh is None else mesh._cpp, zeros.tolist(), extents, has_parts)
        super().__init__(_core.constant_as_expr(cpp))
        self.value = values

    @cached_property
    def _cpp(self) -> _core.Constant:
        cpp = _core.constant_of(self._expr)
        if cpp is None:
            raise FormError("this constant has no value. Make it with one: Constant(mesh, 1.0).")
        return cpp

    @cached_property
    def _view(self) -> Numbers:
        return paired(self._cpp.values(), self._expr.is_complex()).reshape(self.ufl_shape)

    @property
    @recorded
    def value(self) -> Any:
        """A number, or a writable view of a tensor's components."""
        return self._view if self._view.ndim else self._view[()]

    @value.setter
    @recorded
    def value(self, value: ArrayLike) -> None:
        if isinstance(value, float):
            self._view.fill(value)
        else:
            overwrite(self._view, _values(value), "the value of this constant")

    def assign(self, value: ArrayLike) -> "Constant":
        """Sets the value, and returns the constant."""
        self.value = value
        return self

    def __float__(self) -> float:
        return super().__float__() if self.ufl_shape or self._expr.is_complex() else float(self.value)

    def __complex__(self) -> complex:
        return super().__complex__() if self.ufl_shape else complex(self.value)

    def __repr__(self) -> str:
        return f"<Constant: {self._view.tolist()}>" if _core.constant_of(self._expr) else super().__repr__()


def mesh_and_value(first: Any, second: Any) -> tuple[Mesh | None, Any]:
    """What the first two arguments of Constant mean."""
    if first is None:
        return None, second
    if second is None and not isinstance(first, Mesh):
        return None, first
    return instance(first, Mesh, "the first argument of Constant"), second


def _values(value: Any) -> Numbers:
    """The numbers that a constant is given, which may be another constant's or those of a fixed tensor."""
    if isinstance(value, Constant):
        return value._view
    if isinstance(value, Expr) and (numbers := numbers_of(value._expr)) is not None:
        return numbers
    given = as_numbers(value, True, "the value of a constant")
    return given if np.iscomplexobj(value) else given.real


def constant_of(symbol: _core.Expr) -> Constant:
    constant = object.__new__(Constant)
    Expr.__init__(constant, symbol)
    return constant
