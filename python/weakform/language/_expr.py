"""Expressions of the form language, and Python's operators on them."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import EllipsisType
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._convert import Numbers, Shape, instances, integer, wrong
from .._errors import FormError
from ._element import Element
from ._mesh import Mesh

__all__ = ["Expr", "Index", "as_matrix", "as_tensor", "as_ufl", "as_vector", "indices"]
__all__ += ["i", "j", "k", "l", "p", "q", "r", "s"]


_NOT_A_NUMBER = "this expression is no plain number. Apply weakform's functions, not those of math or NumPy."
_NUMPY_OPERATORS: dict[np.ufunc, Callable[[Any, Any], Any]] = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv,
    np.power: operator.pow, np.matmul: operator.matmul, np.less: operator.lt, np.less_equal: operator.le,
    np.greater: operator.gt, np.greater_equal: operator.ge, np.equal: operator.eq, np.not_equal: operator.ne,
}  # fmt: skip


class Index:
    """An index of index notation. One that appears twice in a product is summed over."""

    def __init__(self) -> None:
        self._cpp = _core.Index()

    def __repr__(self) -> str:
        return "<Index>"


def indices(count: int) -> tuple[Index, ...]:
    """New indices: `i, j = indices(2)`."""
    return tuple(Index() for _ in range(integer(count, "the number of indices")))


i, j, k, l, p, q, r, s = indices(8)


class Integration:
    """A measure or a form: no expression, and its own judge of what an expression may do with it."""

    __array_ufunc__ = None


def _finite(value: SupportsFloat) -> float:
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise FormError(f"a number in a form must be finite, and this is {number}.")
    return number


def operand(value: object) -> _core.Expr:
    """The C++ expression for one of ours, a number, an array or nested lists."""
    if isinstance(value, Expr):
        return value._expr
    if isinstance(value, float | int | numbers.Real):
        return _core.Expr(_finite(value))
    if isinstance(value, list | tuple):
        return _core.stack([operand(row) for row in value])
    if isinstance(value, np.ndarray | np.bool_):
        return operand(value.tolist())
    if isinstance(value, numbers.Complex):
        return _core.Expr.complex(complex(_finite(value.real), _finite(value.imag)))
    advice = ""
    if isinstance(value, Integration):
        advice = "Each term of a form needs one measure, as its last factor: (f + g) * v * dx + h * v * ds."
    elif callable(value):
        advice = "Write it in terms of SpatialCoordinate(mesh), or interpolate it into a Function."
    raise wrong("an operand", "an expression or a number", value, advice=advice)


def numbers_of(e: _core.Expr) -> Numbers | None:
    """The value of an expression that is made of numbers alone."""
    parts = [_core.real(e).numbers(), _core.imag(e).numbers()] if e.is_complex() else [e.numbers()]
    if None in parts:
        return None
    real, *imaginary = (np.reshape(part or [], e.shape()) for part in parts)
    return np.asarray(real + 1j * imaginary[0]) if imaginary else real


def _subscript(key: object) -> int | _core.Index | _core.Slice | _core.Ellipsis:
    if isinstance(key, Index):
        return key._cpp
    if isinstance(key, EllipsisType):
        return _core.Ellipsis()
    if isinstance(key, slice):
        start, stop = (
            None if end is None else integer(end, "a slice's end") for end in (key.start, key.stop)
        )
        return _core.Slice(start, stop, 1 if key.step is None else integer(key.step, "a slice's step"))
    return integer(key, "a subscript that is no Index, slice or `...`")


Binary = Callable[[_core.Expr, _core.Expr], _core.Expr]


def _method(rule: Binary) -> Callable[[Expr, Operand], Expr]:
    return lambda self, other: Expr(rule(self._expr, operand(other)))


def _reflected(rule: Binary) -> Callable[[Expr, Operand], Expr]:
    return lambda self, other: Expr(rule(operand(other), self._expr))


class Expr:
    """A scalar, vector or tensor expression. Times a measure, a scalar one is a Form.

    `<`, `<=`, `>` and `>=` make conditions. `==` tells whether two expressions are the same one, so that
    they can be keys of a dict; `eq` makes the condition.
    """

    # By back end, so that an expression that is kept finds its kernel only once.
    _interpolants: Mapping[str, _core.Interpolant] = {}

    def __init__(self, cpp: _core.Expr) -> None:
        self._expr = cpp

    @property
    def ufl_shape(self) -> Shape:
        """The shape of its value; () for a scalar."""
        return tuple(self._expr.shape())

    def ufl_domain(self) -> Mesh | None:
        """The mesh that this lives on; None for plain numbers and for constants without one."""
        domain = self._expr.domain()
        return None if domain is None else Mesh._of(domain)

    def ufl_element(self) -> Element:
        element = self._expr.element()
        if element is None:
            raise FormError("only a function, a test function or a trial function has an element.")
        return Element(element)

    @property
    def T(self) -> Expr:
        return Expr(_core.transpose(self._expr))

    def dx(self, *axes: int | Index) -> Expr:
        """The derivative along each of these axes in turn."""
        result = self._expr
        for axis in axes:
            result = result.dx(_subscript(axis))
        return Expr(result)

    def __call__(self, side: str) -> Expr:
        """The restriction to the side "+" or "-" of an interior facet."""
        if not isinstance(side, str):
            advice = "For the values of a Function at points, use its method `at`."
            raise wrong("the side of a facet", '"+" or "-"', side, advice=advice)
        return Expr(self._expr.restrict(side))

    def __getitem__(self, key: Any) -> Expr:
        return Expr(self._expr.at([_subscript(k) for k in (key if isinstance(key, tuple) else [key])]))

    def __len__(self) -> int:
        if not self.ufl_shape:
            raise FormError("a scalar has no length, and no components to iterate over or unpack.")
        return self.ufl_shape[0]

    def __iter__(self) -> Iterator[Expr]:
        return (self[row] for row in range(len(self)))

    __add__, __radd__ = _method(_core.add), _reflected(_core.add)
    __sub__, __rsub__ = _method(_core.subtract), _reflected(_core.subtract)
    __truediv__, __rtruediv__ = _method(_core.divide), _reflected(_core.divide)
    __pow__, __rpow__ = _method(_core.power), _reflected(_core.power)
    __matmul__, __rmatmul__ = _method(_core.dot), _reflected(_core.dot)
    __lt__, __le__, __gt__, __ge__ = (
        _method(_core.lt),
        _method(_core.le),
        _method(_core.gt),
        _method(_core.ge),
    )
    __rmul__ = _reflected(_core.multiply)

    def __mul__(self, other: Operand) -> Expr:
        if isinstance(other, Integration):
            return NotImplemented
        return Expr(_core.multiply(self._expr, operand(other)))

    def __xor__(self, axes: Sequence[Index]) -> Expr:
        if isinstance(axes, Expr | int | float):
            raise FormError("^ does not raise to a power. Write ** instead.")
        return as_tensor(self, axes)

    def __neg__(self) -> Expr:
        return Expr(_core.negate(self._expr))

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return Expr(_core.abs(self._expr))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Integration):
            raise FormError("one side of this equation is not a form. Multiply it by a measure, such as dx.")
        return isinstance(other, Expr) and self._expr.equals(other._expr)

    def __hash__(self) -> int:
        return self._expr.hash()

    def __bool__(self) -> bool:
        if self._expr.is_condition():
            raise FormError(
                "a condition on expressions differs from point to point, so Python cannot branch on it. "
                "Use conditional, And, Or, Not, min_value or max_value."
            )
        return True

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        """An operator with one of NumPy's numbers or arrays on its left comes here."""
        if ufunc not in _NUMPY_OPERATORS or method != "__call__" or options:
            raise FormError(_NOT_A_NUMBER)
        return _NUMPY_OPERATORS[ufunc](*map(as_ufl, operands))

    def __float__(self) -> float:
        values = self._expr.numbers()
        if values is None or self.ufl_shape:
            raise FormError(_NOT_A_NUMBER)
        return values[0]

    def __complex__(self) -> complex:
        value = numbers_of(self._expr)
        if value is None or self.ufl_shape:
            raise FormError(_NOT_A_NUMBER)
        return complex(value)

    def __str__(self) -> str:
        return self._expr.text()

    def __repr__(self) -> str:
        shape = f" of shape {self.ufl_shape}" if self.ufl_shape else ""
        return f"<{type(self).__name__}{shape}: {self}>"


Operand: TypeAlias = Expr | complex | NDArray[Any] | Sequence["Operand"]


def as_ufl(value: Operand) -> Expr:
    """A number, an array or nested lists as an expression."""
    return value if isinstance(value, Expr) else Expr(operand(value))


def as_tensor(value: Operand, axes: Index | Sequence[Index] | None = None) -> Expr:
    """A tensor from nested lists, or from free indices: `as_tensor(A[i, j], (j, i))` is the transpose."""
    if axes is None:
        return as_ufl(value)
    free = instances(axes, Index, "the indices of as_tensor")
    return Expr(_core.as_tensor(operand(value), [index._cpp for index in free]))


def as_vector(value: Operand, axis: Index | Sequence[Index] | None = None) -> Expr:
    """A vector from a list, or from one free index."""
    return as_tensor(value, axis)


def as_matrix(value: Operand, axes: Sequence[Index] | None = None) -> Expr:
    """A matrix from a list of rows, or from two free indices."""
    matrix = as_tensor(value, axes)
    if len(matrix.ufl_shape) < 2:
        raise FormError(
            f"as_matrix needs a list of rows, but this has shape {matrix.ufl_shape}. Use as_vector."
        )
    return matrix
