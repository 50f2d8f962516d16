"""The local tensors of a form, before they are added up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._convert import Reals
from ..language._form import Form, as_form
from ..language._hooks import recorded
from ._assembly import assembly_options

__all__ = ["ElementTensors", "element_tensors"]


class ElementTensors(NamedTuple):
    """One tensor for each row of `mesh.cells`. Adding each at its dofs gives the assembled tensor."""

    values: Reals
    """(cells, rows) for a linear form, and (cells, rows, columns) for a bilinear one."""
    rows: NDArray[np.int32]
    """(cells, rows): the dof of each row, numbered like `Function.array`."""
    columns: NDArray[np.int32] | None = None
    """(cells, columns), for a bilinear form."""


@recorded
def element_tensors(form: Form, backend: str | None = None) -> ElementTensors:
    """The tensor of each cell, to scatter or condense. An integral over `ds` counts towards its cell."""
    compiled = _core.compile(as_form(form, "what has element tensors"))
    values, dofs = _core.element_tensors(compiled, assembly_options(backend, None))
    return ElementTensors(values, *dofs)
