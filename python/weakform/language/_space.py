"""Function spaces."""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._convert import Reals, Shape, instance, instances, integer, is_complex, places, wrong
from .._errors import FormError
from ._element import Element, FiniteElement
from ._hooks import recorded
from ._mesh import Mesh

__all__ = ["FunctionSpace", "MixedFunctionSpace", "functionspace"]


class FunctionSpace:
    """`FunctionSpace(mesh, "Lagrange", 2, shape=(3,))`, or `FunctionSpace(mesh, element)`.

    The element may also be a tuple, `("Lagrange", 2)` or `("Lagrange", 2, (3,))`.
    With `dtype=complex`, its functions have complex values.
    """

    def __init__(
        self,
        mesh: Mesh,
        family: str | Element | tuple[Any, ...],
        degree: int | None = None,
        shape: Iterable[int] = (),
        dtype: DTypeLike | None = None,
    ):
        self.mesh = instance(mesh, Mesh, "the first argument of FunctionSpace")
        if isinstance(family, tuple):
            family = _element_of(family, mesh)
        if isinstance(family, str):
            if degree is None:
                raise FormError(
                    f'the family "{family}" needs a degree. Write FunctionSpace(mesh, "{family}", 1).'
                )
            self.element = FiniteElement(family, mesh.cell, degree, shape)
        elif not isinstance(family, Element):
            raise wrong("the second argument of FunctionSpace", "a family's name or an element", family)
        elif degree is not None or shape:
            raise FormError("an element has its own degree and shape. Write FunctionSpace(mesh, element).")
        else:
            self.element = family
        if dtype is not None:
            cpp = self.element._cpp
            self.element = Element(cpp.complex() if is_complex(dtype) else cpp.real())
        # For a part: the space that it was taken from, and the calls of `sub` that led here.
        self._whole = self._space
        self._path: tuple[int, ...] = ()

    @staticmethod
    def _of(cpp: _core.Space) -> "FunctionSpace":
        V = object.__new__(FunctionSpace)
        V.mesh, V.element, V._path = Mesh._of(cpp.domain()), Element(cpp.element()), ()
        V._space = V._whole = cpp
        return V

    @cached_property
    def _space(self) -> _core.Space:
        """That of a part is its collapse, whose dofs are numbered only if a form needs them."""
        return _core.Space(self.mesh._domain, self.element._cpp)

    @cached_property
    def _cpp(self) -> _core.FunctionSpace:
        return reduce(_core.FunctionSpace.sub, self._path, _core.function_space_of(self._whole))

    @property
    def dim(self) -> int:
        """The number of unknowns."""
        return self._cpp.dim() // (2 if self._is_complex else 1)

    @property
    def _is_complex(self) -> bool:
        return self.element._cpp.is_complex()

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its functions' values."""
        return np.dtype(complex if self._is_complex else float)

    @property
    def value_shape(self) -> Shape:
        """The shape of a function's value at a point. That of a mixed space is its parts', end to end."""
        return tuple(self.element._cpp.value_shape(self.mesh.gdim))

    @property
    def num_sub_spaces(self) -> int:
        """How many parts or components `sub` has to choose from."""
        return self.element.num_sub_elements

    def sub(self, i: int) -> "FunctionSpace":
        """A part of a mixed space, or a component of a vector or tensor space, for a DirichletBC to fix."""
        i = integer(i, "the number of a part")
        part = object.__new__(FunctionSpace)
        part.element = Element(self.element._cpp.part(i))
        part.mesh = self.mesh if self._path else Mesh._of(self._whole.domain_of_part(i))
        part._whole, part._path = self._whole, (*self._path, i)
        return part

    def collapse(self) -> "FunctionSpace":
        """A space of its own with this part's element."""
        return FunctionSpace(self.mesh, self.element) if self._path else self

    def collapse_map(self) -> NDArray[np.int32]:
        """For each entry of the `array` of a function of `collapse()`, its place in that of a whole one."""
        return places(self._cpp.collapse_map(), self._is_complex)

    def cell_dofs(self) -> NDArray[np.int32]:
        """For each row of `mesh.cells`, the places of its dofs in the `array` of a whole function.

        Under MPI, places past the end of that array are other ranks' dofs.
        """
        return places(self._cpp.cell_dofs(), self._is_complex).reshape(-1, self.element.dim)

    @recorded
    def dof_coordinates(self) -> Reals:
        """One point for each node of a Lagrange space: (nodes, gdim)."""
        return self._cpp.dof_coordinates().reshape(-1, self.mesh.gdim)

    def ufl_element(self) -> Element:
        return self.element

    def ufl_domain(self) -> Mesh:
        return self.mesh

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FunctionSpace)
            and self._path == other._path
            and self._whole.equals(other._whole)
        )

    def __hash__(self) -> int:
        return hash((self.mesh, self.element, self._path))

    def __repr__(self) -> str:
        part = "".join(f".sub({i})" for i in self._path)
        return f"<FunctionSpace{part}: {self.element} on {self.mesh!r}>"


def _element_of(description: tuple[Any, ...], mesh: Mesh) -> Element:
    if len(description) not in (2, 3):
        raise wrong("a tuple for an element", "(family, degree) or (family, degree, shape)", description)
    return FiniteElement(description[0], mesh.cell, *description[1:])


def functionspace(
    mesh: Mesh, element: Element | tuple[Any, ...], dtype: DTypeLike | None = None
) -> FunctionSpace:
    """`FunctionSpace`, as DOLFINx spells it: `functionspace(mesh, ("Lagrange", 1))`."""
    return FunctionSpace(mesh, element, dtype=dtype)


def MixedFunctionSpace(*parts: FunctionSpace | Iterable[FunctionSpace]) -> FunctionSpace:
    """The mixed space of these, which may lie on different submeshes of one mesh."""
    spaces = [V for some in parts for V in instances(some, FunctionSpace, "the parts of a mixed space")]
    if any(_core.is_abstract(V.mesh._domain) for V in spaces):
        return FunctionSpace._of(_core.Space.mixed([V._space for V in spaces]))
    return FunctionSpace._of(_core.as_space(_core.FunctionSpace.mixed([V._cpp for V in spaces])))
