"""Users' values as the C++ core takes them. What cannot be converted is refused in the user's terms."""

import contextlib
import importlib
import math
import operator
import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import BackendError, Error, FormError, MeshError

T = TypeVar("T")
Shape = tuple[int, ...]
Tag = int | str
Reals = NDArray[np.float64]
# Real or complex ones.
Numbers = NDArray[Any]
# Of coordinates x with shape (gdim, n).
PointFunction = Callable[[Reals], Any]


def wrong(what: str, expected: str, value: object, error: type[Error] = FormError, advice: str = "") -> Error:
    if isinstance(value, np.ndarray):
        shown = f"an array of {value.dtype} with shape {value.shape}"
    elif isinstance(value, int | float | str | tuple | list | None):
        shown = reprlib.repr(value)
    else:
        name = type(value).__name__
        shown = f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"
        if type(value).__module__.startswith(("ufl", "basix")):
            shown += f" from {type(value).__module__.split('.')[0]}"
            advice = "Use weakform's own names, or translate the whole form with from_ufl."
    return error(f"{what} must be {expected}, not {shown}. {advice}".strip())


def instance(value: object, kind: type[T], what: str, error: type[Error] = FormError) -> T:
    if not isinstance(value, kind):
        raise wrong(what, "a string" if kind is str else f"a {kind.__name__}", value, error)
    return value


def instances(values: object, kind: type[T], what: str) -> list[T]:
    """One, several or None."""
    if isinstance(values, kind):
        return [values]
    if not isinstance(values, Iterable | None):
        raise wrong(what, f"a list of {kind.__name__}s", values)
    return [instance(value, kind, f"each of {what}") for value in values or ()]


def integer(value: Any, what: str, error: type[Error] = FormError) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong(what, "an integer", value, error) from None
    if abs(number) >= 2**31:
        raise wrong(what, "smaller than 2**31", number, error)
    return number


def as_shape(value: Any) -> Shape:
    extents = value if isinstance(value, Iterable) else () if value is None else [value]
    return tuple(integer(extent, "each extent of a shape") for extent in extents)


def as_tag(value: Any, error: type[Error] = FormError) -> Tag:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise wrong("a tag", "an integer or a name", value, error)
    return integer(value, "a tag", error)


def as_tags(value: Any) -> list[Tag]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    several = isinstance(value, Sequence | set | frozenset) and not isinstance(value, str)
    return [as_tag(tag) for tag in value] if several else [as_tag(value)]


def _array(value: Any, what: str, kinds: str, expected: str, error: type[Error]) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise wrong(what, f"{expected} in rows of equal length", value, error) from None
    if array.dtype.kind not in kinds and array.size > 0:
        advice = "Only a space or a Constant with dtype=complex holds complex ones."
        raise wrong(what, expected, value, error, advice if array.dtype.kind == "c" else "")
    return array


def reals(value: Any, what: str, error: type[Error] = FormError) -> Reals:
    return _array(value, what, "biuf", "real numbers", error).astype(np.float64, copy=False)


def is_complex(dtype: DTypeLike) -> bool:
    with contextlib.suppress(TypeError):
        if np.dtype(dtype) in (np.float64, np.complex128):
            return np.dtype(dtype) == np.complex128
    raise FormError(f"dtype must be float or complex, in double precision, not {dtype!r}.")


def as_numbers(value: Any, is_complex: bool, what: str, error: type[Error] = FormError) -> Numbers:
    if not is_complex:
        return reals(value, what, error)
    return _array(value, what, "biufc", "numbers", error).astype(np.complex128, copy=False)


def paired(array: Reals, is_complex: bool) -> Numbers:
    """A view of the core's array, in which a complex number is two real ones."""
    return array.view(np.complex128) if is_complex else array


def unpaired(array: Numbers) -> Reals:
    return np.ascontiguousarray(array).view(np.float64)


def places(dofs: NDArray[np.int32], is_complex: bool) -> NDArray[np.int32]:
    """The core's dofs as entries of a user's array."""
    return dofs[::2] // 2 if is_complex else dofs


def overwrite(array: Numbers, values: ArrayLike, what: str) -> None:
    given = as_numbers(values, np.iscomplexobj(array), what)
    if given.shape not in ((), array.shape):
        raise FormError(f"{what} must have shape {array.shape}, not {given.shape}.")
    array[...] = given


def integers(value: Any, what: str) -> NDArray[np.int64]:
    return _array(value, what, "iu", "integers", MeshError).astype(np.int64, copy=False)


def _rows(value: Any, n: int, convert: Callable[[Any], Numbers], what: str, error: type[Error]) -> Numbers:
    """A number, an array that ends in n, or nested tuples of those, as (components, n)."""
    if isinstance(value, tuple | list) and value:
        return np.concatenate([_rows(part, n, convert, what, error) for part in value])
    array = convert(value)
    if array.ndim > 0 and array.shape[-1] != n:
        raise error(
            f"{what} gave an array of shape {array.shape} for {n} points. "
            "Its x has shape (gdim, n), and the points run along the last axis of its values too."
        )
    return array.reshape(-1, n) if array.ndim > 0 else np.full((1, n), array)


def _call(function: PointFunction, x: Reals) -> Any:
    """Some libraries give every point three coordinates, so a missing one is explained."""
    try:
        return function(x)
    except IndexError as error:
        if re.fullmatch(rf"index [12] is out of bounds for axis 0 with size {len(x)}", str(error)):
            place, rows = ("on a line", "row x[0]") if len(x) == 1 else ("in a plane", "rows x[0] and x[1]")
            error.add_note(f"This mesh lies {place}, so a callable's x has only the {rows}.")
        raise


def sampler(
    function: PointFunction, shape: Shape, what: str, error: type[Error], is_complex: bool = False
) -> Callable[[Reals], Reals]:
    """`function`, made to give (components, n) for values of this shape. Imaginary parts come last."""
    size = math.prod(shape)

    def convert(value: Any) -> Numbers:
        return as_numbers(value, is_complex, f"the values of {what}", error)

    def sample(x: Reals) -> Numbers:
        n, value = x.shape[1], _call(function, x)
        if isinstance(value, int | float | complex | np.number) or getattr(value, "shape", None) == shape:
            return np.broadcast_to(convert(value).reshape(-1, 1), (size, n))
        if not shape and isinstance(value, list) and len(value) == n:
            value = convert(value)
        rows = _rows(value, n, convert, what, error)
        if len(rows) != size:
            raise error(
                f"{what} gave {len(rows)} values for each point, where shape {shape} needs {size}. "
                "Return an array of shape (*shape, n), or a tuple of components."
            )
        return rows

    def by_parts(x: Reals) -> Reals:
        rows = sample(x)
        return np.concatenate([rows.real, rows.imag])

    return by_parts if is_complex else sample


def predicate(where: PointFunction) -> Callable[[Reals], NDArray[np.bool_]]:
    """`where`, made to give one truth value for each point."""

    def choose(x: Reals) -> NDArray[np.bool_]:
        given = _call(where, x)
        chosen = _array(given, "the result of a predicate", "b", "True or False for each point", MeshError)
        if chosen.shape not in ((), (x.shape[1],)):
            raise MeshError(
                f"a predicate gave an array of shape {chosen.shape} for {x.shape[1]} points. "
                "Give one truth value for each, as `lambda x: x[0] < 0.5` does."
            )
        return np.broadcast_to(chosen, x.shape[1])

    return choose


def optional_module(name: str, purpose: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise BackendError(
            f"{purpose} needs {package}, which cannot be imported ({error}). Install it."
        ) from None
