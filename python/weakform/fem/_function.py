"""Functions, and the Dirichlet conditions on them."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._convert import (
    Numbers,
    PointFunction,
    Tag,
    as_tags,
    instance,
    integer,
    overwrite,
    paired,
    places,
    predicate,
    reals,
    sampler,
    wrong,
)
from .._errors import BackendError, FormError, MeshError
from ..language._constant import Constant
from ..language._expr import Expr, Operand, numbers_of, operand
from ..language._hooks import picture, recorded, wrap
from ..language._space import FunctionSpace
from ..language._terminals import Coefficient, Member, space_of
from ._dlpack import SharesValues

__all__ = ["DirichletBC", "Function"]

Value: TypeAlias = Operand | PointFunction


def backend_name(backend: str | None) -> str:
    return "openmp" if backend is None else instance(backend, str, "the name of a back end", BackendError)


def of_callable(function: PointFunction, V: FunctionSpace, what: str) -> _core.Interpolant:
    return _core.of_callable(
        recorded(sampler(function, V.value_shape, what, FormError, V._is_complex)), V._is_complex
    )


def _of_numbers(numbers: Numbers) -> _core.Interpolant:
    if np.iscomplexobj(numbers):
        return _core.of_parts(_of_numbers(numbers.real), _of_numbers(numbers.imag))
    return _core.of_components(numbers.ravel().tolist()) if numbers.ndim else _core.of_number(float(numbers))


def _interpolant(value: Value, V: FunctionSpace, backend: str | None = None) -> _core.Interpolant:
    backend = backend_name(backend)
    if type(value) is Expr and backend in value._interpolants:
        return value._interpolants[backend]
    if isinstance(value, float):
        return _core.of_number(value)
    if isinstance(value, Function):
        return _core.of_function(value._cpp)
    if isinstance(value, Constant):
        return _core.of_constant(value._cpp)
    if callable(value) and not isinstance(value, Expr):
        return of_callable(value, V, "the function to interpolate")
    if isinstance(value, np.ndarray) and value.size > 1 and value.shape != V.value_shape:
        raise FormError(
            f"an array of shape {value.shape} is not a value of this space, whose shape is {V.value_shape}. "
            "To set a function's unknowns one by one, write to its `array`."
        )
    e = operand(value)
    numbers = numbers_of(e)
    if numbers is None:
        interpolant = _core.of_expression(e, backend)
        if type(value) is Expr:
            value._interpolants = {**value._interpolants, backend: interpolant}
        return interpolant
    return _of_numbers(numbers)


class Function(Coefficient, SharesValues):
    """A member of a function space, at first zero. In a form, it stands for its values at each assembly."""

    def __init__(self, V: FunctionSpace, name: str | None = None) -> None:
        V = instance(V, FunctionSpace, "the first argument of Function").collapse()
        self._hold(_core.Function(V._cpp, instance(name or "", str, "a function's name")), V)

    def _hold(self, cpp: _core.Function, V: FunctionSpace) -> "Function":
        Member.__init__(self, _core.function_as_expr(cpp), V)
        self._cpp = cpp
        return self

    @staticmethod
    def _of(cpp: _core.Function) -> "Function":
        """For a whole function."""
        return object.__new__(Function)._hold(cpp, space_of(_core.function_as_expr(cpp)))

    @property
    def name(self) -> str:
        return self._cpp.name()

    @property
    @recorded
    def array(self) -> Numbers:
        """The values, as a writable view that stays valid and current for as long as it is kept."""
        return paired(self._cpp.array(), self.function_space._is_complex)

    @array.setter
    @recorded
    def array(self, values: ArrayLike) -> None:
        overwrite(self.array, values, "the values of this function")

    def sub(self, i: int) -> "Function":
        """A part or a component, which shares this function's values."""
        V = self.function_space.sub(i)
        return object.__new__(Function)._hold(self._cpp.sub(integer(i, "the number of a part")), V)

    def split(self) -> tuple["Function", ...]:
        """All the parts: `u, p = w.split()`."""
        return tuple(self.sub(i) for i in range(self.function_space.num_sub_spaces)) or (self,)

    def copy(self, name: str | None = None) -> "Function":
        """A function with the same values, in an array of its own. That of a part lives on its collapse."""
        return Function(self.function_space, self.name if name is None else name).assign(self)

    collapse = copy

    @recorded
    def interpolate(
        self, value: Value, backend: str | None = None, *, cells: Tag | Iterable[Tag] | None = None
    ) -> "Function":
        """Takes the values of a number, a tuple, a function, an expression or a callable, and returns itself.

        A callable maps coordinates of shape (gdim, n) to (*shape, n), or to a tuple of components. An
        expression is compiled, and runs on `backend`. With `cells`, only the dofs of the cells that have
        those tags change.
        """
        interpolant = _interpolant(value, self.function_space, backend)
        if cells is None:
            self._cpp.interpolate(interpolant)
        else:
            self._cpp.interpolate_on(interpolant, as_tags(cells))
        return self

    @recorded
    def assign(self, other: Value) -> "Function":
        """Copies another function's values, or interpolates anything else, and returns itself."""
        if not isinstance(other, Function):
            return self.interpolate(other)
        self._cpp.assign(other._cpp)
        return self

    @recorded
    def at(self, points: ArrayLike, outside: str = "raise") -> Numbers:
        """The values (n, *shape) at points (n, gdim), or the value at one point (gdim,).

        A point outside the mesh is a MeshError. With `outside="nan"` it gives NaN, and with "nearest" the
        value at the nearest point of the mesh.
        """
        if not isinstance(outside, str) or outside not in _core.Outside.__members__:
            raise wrong("outside", '"raise", "nan" or "nearest"', outside)
        x, gdim = reals(points, "the points", MeshError), self.function_space.mesh.gdim
        if gdim == 1 and x.ndim < 2:
            x = x[..., None]
        if x.ndim == 0 or x.shape[-1] != gdim:
            raise MeshError(f"points in this mesh have shape (n, {gdim}), not {x.shape}.")
        values = self._cpp.at(x, _core.Outside.__members__[outside])
        return paired(values, self.function_space._is_complex).reshape(x.shape[:-1] + self.ufl_shape)

    def _repr_png_(self) -> bytes | None:
        return picture(self)

    def __repr__(self) -> str:
        return f"<Function{f' {self.name!r}' if self.name else ''} in {self.function_space!r}>"


wrap.register(_core.Function, Function._of)


class DirichletBC:
    """Fixes the unknowns of `V`, or of a part `V.sub(i)`, to `value` on some facets.

    `value` is whatever `Function.interpolate` takes, and is read each time that the condition is applied.
    It is read only on the facets, where an expression may use `FacetNormal`.
    `where` is a tag, a list of tags, "on_boundary", or a predicate that all of an exterior facet's vertices
    satisfy. With `pointwise`, the predicate selects nodes instead. Where conditions overlap, the later holds.
    """

    def __init__(
        self,
        V: FunctionSpace,
        value: Value,
        where: Tag | Iterable[Tag] | PointFunction,
        pointwise: bool = False,
    ) -> None:
        self.function_space = instance(V, FunctionSpace, "the first argument of DirichletBC")
        interpolant = _interpolant(value, V)
        if callable(where):
            self._cpp = _core.DirichletBC(V._cpp, interpolant, predicate(where), bool(pointwise))
        elif pointwise:
            raise FormError("a pointwise condition selects its nodes with a predicate, and not by tag.")
        else:
            self._cpp = _core.DirichletBC(V._cpp, interpolant, as_tags(where))
        self._cpp.value = interpolant  # keeps a callable alive
        self._value = value

    @property
    def dofs(self) -> NDArray[np.int32]:
        """The entries of `Function.array` that it fixes, ascending."""
        return places(self._cpp.dofs(), self.function_space._is_complex)

    @recorded
    def values(self) -> Numbers:
        """What it now fixes each of `dofs` to."""
        return paired(self._cpp.values(), self.function_space._is_complex)

    def __repr__(self) -> str:
        return f"<DirichletBC: {len(self.dofs)} dofs of {self.function_space!r}>"
