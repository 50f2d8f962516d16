"""What expressions are made of: arguments, coefficients, geometry and fixed tensors."""

import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np

from .. import _core
from .._convert import as_shape, instance, integer
from .._errors import FormError
from ._expr import Expr, Operand, as_tensor, operand
from ._hooks import wrap
from ._mesh import Mesh
from ._space import FunctionSpace

__all__ = [
    "Argument", "CellDiameter", "CellEdgeVectors", "CellNormal", "CellVertices", "CellVolume", "Circumradius",
    "Coefficient", "Coefficients", "FacetArea", "FacetEdgeVectors", "FacetJacobian",
    "FacetJacobianDeterminant", "FacetJacobianInverse", "FacetNormal", "Identity", "Jacobian",
    "JacobianDeterminant", "JacobianInverse", "MaxCellEdgeLength", "MaxFacetEdgeLength", "MinCellEdgeLength",
    "MinFacetEdgeLength", "PermutationSymbol", "SpatialCoordinate", "TestFunction", "TestFunctions",
    "TrialFunction", "TrialFunctions", "e", "pi", "split", "unit_matrix", "unit_vector", "unit_vectors",
    "zero",
]  # fmt: skip

e, pi = math.e, math.pi


class Member(Expr):
    """An expression that stands for a member of a function space."""

    def __init__(self, cpp: _core.Expr, V: FunctionSpace) -> None:
        super().__init__(cpp)
        self.function_space = V

    def ufl_domain(self) -> Mesh:
        return self.function_space.mesh

    def ufl_function_space(self) -> FunctionSpace:
        return self.function_space


def space_of(member: _core.Expr) -> FunctionSpace:
    return FunctionSpace._of(member.space())


class Argument(Member):
    """The test function of a space, which is number 0, or its trial function, which is number 1."""

    def __init__(self, V: FunctionSpace, number: int) -> None:
        if number not in (0, 1):
            raise FormError(
                f"argument number {number} is not supported. A form has at most a test and a trial function."
            )
        make = _core.TrialFunction if number else _core.TestFunction
        super().__init__(make(instance(V, FunctionSpace, "the space of a test or trial function")._space), V)
        self._number = number

    def number(self) -> int:
        """0 for a test function, and 1 for a trial function."""
        return self._number


class Coefficient(Member):
    """A form file's function, whose values the application supplies. One with values is a Function."""

    def __init__(self, V: FunctionSpace) -> None:
        super().__init__(
            _core.Coefficient(instance(V, FunctionSpace, "the space of a coefficient")._space), V
        )


def coefficient_of(symbol: _core.Expr) -> Coefficient:
    if function := _core.function_of(symbol):
        return wrap(function)
    coefficient = object.__new__(Coefficient)
    Member.__init__(coefficient, symbol, space_of(symbol))
    return coefficient


def TestFunction(V: FunctionSpace) -> Argument:
    """The function that an equation is tested with. It numbers a vector's entries and a matrix's rows."""
    return Argument(V, 0)


def TrialFunction(V: FunctionSpace) -> Argument:
    """The unknown of a linear problem. It numbers a matrix's columns."""
    return Argument(V, 1)


def split(function: Operand) -> tuple[Expr, ...]:
    """The parts of a member of a mixed space, `u, p = split(w)`; or the components of a Constant."""
    return tuple(map(Expr, _core.split(operand(function))))


def TestFunctions(V: FunctionSpace) -> tuple[Expr, ...]:
    """The parts of the test function of a mixed space."""
    return split(TestFunction(V))


def TrialFunctions(V: FunctionSpace) -> tuple[Expr, ...]:
    """The parts of the trial function of a mixed space."""
    return split(TrialFunction(V))


def Coefficients(V: FunctionSpace) -> tuple[Expr, ...]:
    """The parts of a new coefficient of a mixed space."""
    return split(Coefficient(V))


# pytest would collect these from any test module that imports them.
vars(TestFunction)["__test__"] = vars(TestFunctions)["__test__"] = False


def _geometric(make: Callable[[_core.Domain], _core.Expr], doc: str) -> Callable[[Mesh], Expr]:
    def quantity(mesh: Mesh) -> Expr:
        return Expr(make(instance(mesh, Mesh, f"the argument of {make.__name__}")._domain))

    quantity.__name__ = quantity.__qualname__ = make.__name__
    quantity.__doc__ = doc
    return quantity


SpatialCoordinate = _geometric(_core.SpatialCoordinate, "The position x, a vector of gdim components.")
FacetNormal = _geometric(_core.FacetNormal, "The unit normal of a facet, pointing out of the cell.")
FacetArea = _geometric(_core.FacetArea, "The length or area of a facet.")
CellVolume = _geometric(_core.CellVolume, "The length, area or volume of a cell.")
CellDiameter = _geometric(_core.CellDiameter, "The greatest distance between two vertices of a cell.")
Circumradius = _geometric(_core.Circumradius, "The radius of the circle or sphere through a cell's vertices.")
MinCellEdgeLength = _geometric(_core.MinCellEdgeLength, "The length of a cell's shortest edge.")
MaxCellEdgeLength = _geometric(_core.MaxCellEdgeLength, "The length of a cell's longest edge.")
MinFacetEdgeLength = _geometric(_core.MinFacetEdgeLength, "The length of a facet's shortest edge, in 3D.")
MaxFacetEdgeLength = _geometric(_core.MaxFacetEdgeLength, "The length of a facet's longest edge, in 3D.")
CellNormal = _geometric(_core.CellNormal, "The unit normal of a curve in the plane or a surface in space.")
CellVertices = _geometric(_core.CellVertices, "A row of coordinates for each vertex of a cell.")
CellEdgeVectors = _geometric(_core.CellEdgeVectors, "A row for each edge of a cell, from vertex to vertex.")
FacetEdgeVectors = _geometric(_core.FacetEdgeVectors, "A row for each edge of a facet, in 3D.")
Jacobian = _geometric(
    _core.Jacobian, "The derivative of x by the reference cell's coordinates, (gdim, tdim)."
)
JacobianInverse = _geometric(_core.JacobianInverse, "The inverse of the Jacobian, or its pseudo-inverse.")
JacobianDeterminant = _geometric(
    _core.JacobianDeterminant, "The Jacobian's determinant, which may be negative."
)
FacetJacobian = _geometric(_core.FacetJacobian, "The derivative of x by the reference facet's coordinates.")
FacetJacobianInverse = _geometric(_core.FacetJacobianInverse, "The pseudo-inverse of the FacetJacobian.")
FacetJacobianDeterminant = _geometric(
    _core.FacetJacobianDeterminant, "A facet's measure over its reference facet's."
)


def Identity(dim: int) -> Expr:
    """The identity matrix."""
    return Expr(_core.Identity(integer(dim, "the dimension of Identity")))


def zero(*shape: int | Iterable[int]) -> Expr:
    """The zero tensor: `zero(3, 3)` or `zero((3, 3))`."""
    return Expr(_core.zero(as_shape(shape[0] if len(shape) == 1 else shape)))


def unit_vector(i: int, dim: int) -> Expr:
    """The vector with 1 in component `i`."""
    return Identity(dim)[i]


def unit_vectors(dim: int) -> tuple[Expr, ...]:
    """The unit vector along each axis."""
    return tuple(Identity(dim))


def unit_matrix(i: int, j: int, dim: int) -> Expr:
    """The matrix with 1 in row `i` and column `j`."""
    return Expr(_core.outer(unit_vector(i, dim)._expr, unit_vector(j, dim)._expr))


def PermutationSymbol(dim: int) -> Expr:
    """The Levi-Civita symbol, with `dim` axes."""
    symbol = np.zeros(zero([integer(dim, "the dimension of PermutationSymbol")] * min(dim, 8)).ufl_shape)
    for order in itertools.permutations(range(dim)):
        symbol[order] = (-1) ** sum(a > b for a, b in itertools.combinations(order, 2))
    return as_tensor(symbol)
