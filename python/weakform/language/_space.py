"""Function spaces."""

from collections.abc import Iterable
from functools import cached_property, reduce

from .. import _core
from .._convert import Reals, Shape, instance, integer, wrong
from .._errors import FormError
from ._element import Element, FiniteElement
from ._hooks import recorded
from ._mesh import Mesh

__all__ = ["FunctionSpace"]


class FunctionSpace:
    """`FunctionSpace(mesh, "Lagrange", 2, shape=(3,))`, or `FunctionSpace(mesh, element)`."""

    def __init__(
        self, mesh: Mesh, family: str | Element, degree: int | None = None, shape: Iterable[int] = ()
    ):
        self.mesh = instance(mesh, Mesh, "the first argument of FunctionSpace")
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
        self._space = _core.Space(mesh._domain, self.element._cpp)
        # For a part: the space that it was taken from, and the calls of `sub` that led here.
        self._whole = self._space
        self._key: tuple[Mesh, Element] = mesh, self.element
        self._path: tuple[int, ...] = ()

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
        return self._cpp.dim()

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
        part.mesh, part.element = self.mesh, Element(self.element._cpp.part(i))
        part._whole, part._key, part._path = self._whole, self._key, (*self._path, i)
        return part

    def collapse(self) -> "FunctionSpace":
        """A space of its own with this part's element."""
        return FunctionSpace(self.mesh, self.element)

    @recorded
    def dof_coordinates(self) -> Reals:
        """One point for each node of a Lagrange space: (nodes, gdim)."""
        return self._cpp.dof_coordinates().reshape(-1, self.mesh.gdim)

    def ufl_element(self) -> Element:
        return self.element

    def ufl_domain(self) -> Mesh:
        return self.mesh

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FunctionSpace) and (self._key, self._path) == (other._key, other._path)

    def __hash__(self) -> int:
        return hash((self._key, self._path))

    def __repr__(self) -> str:
        part = "".join(f".sub({i})" for i in self._path)
        return f"<FunctionSpace{part}: {self.element} on {self.mesh!r}>"
