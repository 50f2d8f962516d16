"""Finer meshes."""

from numbers import Real

import numpy as np

from .. import _core
from .._convert import Tag, as_tag, instance, wrong
from .._errors import MeshError
from ..language._mesh import Mesh
from ._function import Function

__all__ = ["refine"]


def refine(mesh: Mesh, marks: Function | Tag | None = None, fraction: float | None = None) -> Mesh:
    """A finer mesh that is conforming and nested in this one, with the same tags, fields and curved geometry.

    refine(mesh) halves every edge. On simplices, refine(mesh, marks) bisects the cells where a DG0 function
    is not zero, or those of a tag, and as few others as leave no hanging node. With a `fraction`, the
    function is an error indicator, and the fewest cells that hold that fraction of its sum are bisected.

    `Function.interpolate` moves a function exactly to the new mesh, or to any later refinement of it.
    """
    coarse = instance(mesh, Mesh, "the first argument of refine", MeshError)._cpp
    advice = 'Interpolate it into a Function on FunctionSpace(mesh, "DG", 0), or write to the array of one.'
    if fraction is not None:
        if not isinstance(marks, Function):
            raise wrong("the indicator", "a Function", marks, advice="" if marks is None else advice)
        if not isinstance(fraction, Real):
            raise wrong("the fraction", "a number", fraction)
        return Mesh._of(_core.refine_fraction(coarse, marks._cpp, float(fraction)))
    if marks is None:
        return Mesh._of(_core.refine_all(coarse))
    if isinstance(marks, Function):
        return Mesh._of(_core.refine_marked(coarse, marks._cpp))
    if isinstance(marks, int | np.integer | str):
        return Mesh._of(_core.refine_tagged(coarse, as_tag(marks)))
    raise wrong("the marks", "a Function or a cell tag", marks, advice=advice)
