"""Quadrature rules, as UFL and Basix spell them."""

from numpy.typing import ArrayLike

from .. import _core
from .._convert import instance, reals
from .._errors import FormError

# Basix's names for its QuadratureType.
_SPELLINGS = {"gll": "GLL", "gauss_jacobi": "Gauss-Jacobi", "xiao_gimbutas": "Xiao-Gimbutas"}


def as_scheme(
    name: object, points: ArrayLike | None = None, weights: ArrayLike | None = None
) -> _core.Scheme:
    name = instance(getattr(name, "name", name or "default"), str, "the name of a quadrature rule")
    if points is None and weights is None and name != "custom":
        return _core.Scheme(_SPELLINGS.get(name, name))
    if points is None or weights is None or name not in ("default", "custom"):
        raise FormError('a rule of your own has both points and weights, and no name but "custom".')
    x, w = reals(points, "a rule's points"), reals(weights, "a rule's weights")
    if w.ndim != 1 or x.shape[:1] != w.shape:
        raise FormError(
            f"a rule needs a row of coordinates for each weight, not shapes {x.shape} and {w.shape}."
        )
    return _core.Scheme(x.ravel().tolist(), w.tolist())
