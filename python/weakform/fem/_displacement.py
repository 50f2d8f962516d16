"""Moving a mesh by a function or an expression."""

from .. import _core
from .._errors import MeshError
from ..language._element import FiniteElement
from ..language._expr import Expr, as_vector
from ..language._hooks import displace
from ..language._mesh import Mesh
from ..language._space import FunctionSpace
from ._function import Function

__all__: list[str] = []


def at_nodes(displacement: Expr, mesh: Mesh) -> Function:
    """A copy in the space of the geometry. On a periodic mesh it is broken, so that the sides may part."""
    if mesh.gdim == 1 and not displacement.ufl_shape:
        displacement = as_vector([displacement])
    if displacement.ufl_shape != (mesh.gdim,):
        raise MeshError(
            f"a displacement of this mesh is a vector of {mesh.gdim} components, and this has shape "
            f"{displacement.ufl_shape}."
        )
    element = mesh.ufl_coordinate_element()
    if mesh._cpp.is_periodic():
        element = FiniteElement("DG", mesh.cell, element.degree, (mesh.gdim,), lagrange_variant="equispaced")
    return Function(FunctionSpace(mesh, element)).interpolate(displacement)


@displace.register
def _by_expression(displacement: Expr, mesh: Mesh) -> bool:
    _core.displace(mesh._cpp, at_nodes(displacement, mesh)._cpp)
    return True
