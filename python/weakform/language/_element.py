"""Cells and finite elements."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from .. import _core
from .._convert import as_shape, instance, instances, integer
from .._errors import FormError
from ._scheme import as_scheme

__all__ = [
    "Cell", "Element", "EnrichedElement", "FiniteElement", "MixedElement", "TensorElement", "VectorElement",
    "hexahedron", "interval", "prism", "pyramid", "quadrilateral", "tetrahedron", "triangle",
]  # fmt: skip


class Cell(str):
    """A kind of cell. It is also its own name, so `mesh.cell == "triangle"`."""

    @property
    def cellname(self) -> str:
        return str(self)

    @property
    def topological_dimension(self) -> int:
        return _core.cell_dimension(self)

    @property
    def is_simplex(self) -> bool:
        return self in (interval, triangle, tetrahedron)


interval, triangle, tetrahedron = Cell("interval"), Cell("triangle"), Cell("tetrahedron")
quadrilateral, hexahedron = Cell("quadrilateral"), Cell("hexahedron")
# Named only so that using them is refused in plain words.
prism, pyramid = Cell("prism"), Cell("pyramid")


def as_cell(cell: object) -> Cell:
    """From a name, or from a cell of ours or of UFL's."""
    return Cell(instance(getattr(cell, "cellname", cell), str, "a cell"))


class Element:
    """A finite element. `a * b` is the mixed element of two, and `a + b` the enriched one."""

    def __init__(self, cpp: _core.Element) -> None:
        self._cpp = cpp

    @property
    def cell(self) -> Cell:
        return Cell(self._cpp.cell())

    @property
    def family(self) -> str:
        """The usual name, however it was spelled; "Mixed" or "Enriched" for one made of others."""
        return self._cpp.family()

    @property
    def degree(self) -> int:
        """As it was given; the highest among the parts of a mixed or enriched element."""
        return self._cpp.degree()

    @property
    def dim(self) -> int:
        """The number of dofs on a cell."""
        return self._cpp.real().num_dofs()

    @property
    def num_sub_elements(self) -> int:
        return self._cpp.num_parts()

    @property
    def sub_elements(self) -> list["Element"]:
        """The parts of a mixed element, or the stored components of a vector or tensor element."""
        return [Element(self._cpp.part(i)) for i in range(self.num_sub_elements)]

    def __mul__(self, other: "Element") -> "Element":
        return MixedElement([self, other])

    def __add__(self, other: "Element") -> "Element":
        return EnrichedElement([self, other])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Element) and self._cpp.signature() == other._cpp.signature()

    def __hash__(self) -> int:
        return hash(self._cpp.signature())

    def __str__(self) -> str:
        return self._cpp.name()

    def __repr__(self) -> str:
        return f"<Element: {self} on a {self.cell}>"


def FiniteElement(
    family: str,
    cell: str,
    degree: int,
    shape: Iterable[int] | None = (),
    *,
    symmetry: bool | None = False,
    discontinuous: bool = False,
    lagrange_variant: str = "",
    dpc_variant: str = "",
    scheme: str | None = None,
    points: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Element:
    """The element of this family and degree, with families and variants named as in Basix.

    A `shape` repeats a scalar element for each component of a vector or tensor. With `symmetry`, a square
    tensor stores one triangle.

    A "Real" element has one value for the whole mesh. A "Quadrature" element has one at each point of the
    rule of its degree and `scheme`, or at these `points` of the reference cell, with these `weights`.
    """
    lagrange, dpc = (
        instance(getattr(v, "name", v), str, "a variant") for v in (lagrange_variant, dpc_variant)
    )
    if isinstance(symmetry, dict):
        raise FormError("a symmetry given entry by entry is not supported. Write symmetry=True.")
    return Element(
        _core.Element(
            instance(family, str, "an element's family"),
            as_cell(cell),
            integer(degree, "an element's degree"),
            as_shape(shape),
            bool(symmetry),
            bool(discontinuous),
            lagrange,
            dpc,
            as_scheme(scheme, points, weights),
        )
    )


def VectorElement(family: str, cell: str, degree: int, dim: int | None = None) -> Element:
    """A scalar element in each of `dim` components; by default, as many as the cell has dimensions."""
    return FiniteElement(family, cell, degree, [as_cell(cell).topological_dimension if dim is None else dim])


def TensorElement(
    family: str, cell: str, degree: int, shape: Iterable[int] | None = None, symmetry: bool | None = False
) -> Element:
    """A scalar element in each component of a tensor; by default, a square one of the cell's dimension."""
    shape = [as_cell(cell).topological_dimension] * 2 if shape is None else shape
    return FiniteElement(family, cell, degree, shape, symmetry=symmetry)


def _parts(given: tuple[Element | Iterable[Element], ...]) -> list[_core.Element]:
    return [part._cpp for some in given for part in instances(some, Element, "the parts of an element")]


def MixedElement(*parts: Element | Iterable[Element]) -> Element:
    """Several fields in one space, such as a velocity and a pressure: `MixedElement([P2, P1])`."""
    return Element(_core.Element.mixed(_parts(parts)))


def EnrichedElement(*parts: Element | Iterable[Element]) -> Element:
    """One field that spans all of these elements: `EnrichedElement([P1, bubble])`."""
    return Element(_core.Element.enriched(_parts(parts)))
