"""The numbers that come out of a recorded run, and arithmetic on them."""

import math
import numbers
import operator
import weakref
from collections.abc import Callable, Container, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from ..language._hooks import Followed
from ._graph import Contributions, Past, Step, Value
from ._record import Record

__all__ = ["TapedNumber"]

# Builds an operation from the core's expressions, whose differentiator then gives its slopes.
Rule: TypeAlias = Callable[..., _core.Expr]

is_paused = ContextVar("is_paused", default=False)


class Arithmetic(Step):
    def __init__(self, rule: Rule, operands: Sequence[Value | None], floats: Sequence[float]) -> None:
        super().__init__(value for value in operands if value is not None)
        self._rule, self._operands, self._floats = rule, operands, floats

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        for k, value in enumerate(self._operands):
            if value is not None and value in wanted:
                operands = [_core.Expr(number) for number in self._floats]
                operands[k] = _core.variable(operands[k])
                slope = _core.slope(self._rule(*operands), operands[k])
                yield value, _core.Sensitivity([slope * by_result.numbers()[0]])


def _apply(function: Callable[..., Any], rule: Rule, *operands: Any) -> Any:
    if not all(isinstance(operand, numbers.Real) for operand in operands):
        return NotImplemented
    records = (x._record() for x in operands if isinstance(x, TapedNumber))
    record = next((record for record in records if record is not None), None)
    values = [x._value if isinstance(x, TapedNumber) and x._record() is record else None for x in operands]
    floats = [float(x) if value is None else x._float for x, value in zip(operands, values, strict=True)]
    result = function(*floats)
    if record is None or isinstance(result, complex):
        return function(*map(float, operands))
    return TapedNumber(float(result), record, record.compute(Arithmetic(rule, values, floats)))


def _method(function: Callable[..., Any], rule: Rule) -> Callable[..., Any]:
    return lambda *operands: _apply(function, rule, *operands)


def _both_ways(function: Callable[..., Any], rule: Rule) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _method(function, rule), lambda self, other: _apply(function, rule, other, self)


def _stepwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that is constant but for jumps, and so has no slope to lose."""

    def method(*operands: Any) -> Any:
        if not all(isinstance(operand, numbers.Real) for operand in operands):
            return NotImplemented
        return function(*(x._float if isinstance(x, TapedNumber) else x for x in operands))

    return method


_UFUNCS: dict[np.ufunc, Rule] = {
    np.add: _core.add, np.subtract: _core.subtract, np.multiply: _core.multiply, np.divide: _core.divide,
    np.power: _core.power, np.negative: _core.negate, np.absolute: _core.abs, np.sqrt: _core.sqrt,
    np.exp: _core.exp, np.log: _core.ln, np.sin: _core.sin, np.cos: _core.cos, np.tan: _core.tan,
    np.arcsin: _core.asin, np.arccos: _core.acos, np.arctan: _core.atan, np.arctan2: _core.atan2,
    np.sinh: _core.sinh, np.cosh: _core.cosh, np.tanh: _core.tanh, np.minimum: _core.min_value,
    np.maximum: _core.max_value, np.square: lambda x: _core.multiply(x, x),
    np.log10: lambda x: _core.divide(_core.ln(x), _core.Expr(math.log(10))),
}  # fmt: skip
_STEPWISE_UFUNCS = {
    np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.isfinite, np.isnan,
    np.isinf, np.sign, np.floor, np.ceil,
}  # fmt: skip


class TapedNumber(Followed):
    """A float that a tape follows through arithmetic, and through weakform's and NumPy's functions.

    It may be printed and compared freely. `float` takes it off the tape. It does not keep its tape alive.
    """

    def __init__(self, number: float, record: Record, value: Value) -> None:
        self._float, self._record, self._value = number, weakref.ref(record), value

    def __float__(self) -> float:
        record = self._record()
        if record is not None and not is_paused.get():
            self._value.escapes(len(record.steps), "a number once it is made a float")
        return self._float

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(float(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        # NumPy's own numbers come as arrays of no axes.
        plain = [x[()] if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in operands]
        result = NotImplemented
        if method == "__call__" and not options and ufunc in _UFUNCS:
            result = _apply(ufunc, _UFUNCS[ufunc], *plain)
        elif method == "__call__" and not options and ufunc in _STEPWISE_UFUNCS:
            result = _stepwise(ufunc)(*plain)
        if result is not NotImplemented:
            return result
        return getattr(ufunc, method)(
            *(float(x) if isinstance(x, TapedNumber) else x for x in operands), **options
        )

    def _mapped(self, function: Callable[..., Any], rule: Rule) -> Any:
        return _apply(function, rule, self)

    __add__, __radd__ = _both_ways(operator.add, _core.add)
    __sub__, __rsub__ = _both_ways(operator.sub, _core.subtract)
    __mul__, __rmul__ = _both_ways(operator.mul, _core.multiply)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv, _core.divide)
    __pow__, __rpow__ = _both_ways(operator.pow, _core.power)
    __neg__, __abs__ = _method(operator.neg, _core.negate), _method(abs, _core.abs)
    __lt__, __le__, __gt__, __ge__ = map(_stepwise, (operator.lt, operator.le, operator.gt, operator.ge))
    __bool__, __int__ = _stepwise(bool), _stepwise(int)
    __floor__, __ceil__ = _stepwise(math.floor), _stepwise(math.ceil)
    __floordiv__, __rfloordiv__ = _stepwise(operator.floordiv), _stepwise(lambda a, b: b // a)

    def __pos__(self) -> "TapedNumber":
        return self

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._float) if digits is None else round(float(self), digits)

    def __eq__(self, other: object) -> Any:
        return _stepwise(operator.eq)(self, other)

    def __hash__(self) -> int:
        return hash(self._float)

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return float, (float(self),)

    def __format__(self, spec: str) -> str:
        return format(self._float, spec)

    def __repr__(self) -> str:
        return repr(self._float)


numbers.Real.register(TapedNumber)
