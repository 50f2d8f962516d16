"""The functions of the form language, spelled and meant as in UFL."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._errors import FormError
from ._expr import Expr, Index, Operand, as_tensor, as_ufl, operand
from ._hooks import Followed

__all__ = [
    "And", "Dn", "Dx", "Not", "Or", "acos", "asin", "atan", "atan2", "avg", "bessel_I", "bessel_J",
    "bessel_K", "bessel_Y", "cell_avg", "cofac", "conditional", "conj", "cos", "cosh", "cross", "curl", "det",
    "dev", "diag", "diag_vector", "div", "dot", "elem_div", "elem_mult", "elem_op", "elem_pow", "eq", "erf",
    "exp", "facet_avg", "ge", "grad", "gt", "imag", "inner", "inv", "jump", "le", "ln", "lt", "max_value",
    "min_value", "nabla_div", "nabla_grad", "ne", "outer", "perp", "rank", "real", "rot", "shape", "sign",
    "sin", "sinh", "skew", "sqrt", "sym", "tan", "tanh", "tr", "transpose", "variable",
]  # fmt: skip

F = TypeVar("F", bound=Callable[..., Any])


def _named(function: F, rule: Callable[..., object], doc: str) -> F:
    function.__name__ = function.__qualname__ = rule.__name__
    function.__doc__ = doc
    return function


def _unary(rule: Callable[[_core.Expr], _core.Expr], doc: str) -> Callable[[Operand], Expr]:
    return _named(lambda a: Expr(rule(operand(a))), rule, doc)


def _binary(
    rule: Callable[[_core.Expr, _core.Expr], _core.Expr], doc: str
) -> Callable[[Operand, Operand], Expr]:
    return _named(lambda a, b: Expr(rule(operand(a), operand(b))), rule, doc)


def _elementary(rule: Callable[[_core.Expr], _core.Expr], doc: str) -> Callable[[Operand], Any]:
    """A function of a scalar. As in UFL it takes a plain number to a float, so that sqrt(2) is one."""

    def function(a: Operand) -> Expr | complex:
        if isinstance(a, Followed):
            return a._mapped(function, rule)
        if isinstance(a, np.ndarray) and a.size > 1:
            raise FormError(f"{rule.__name__} takes a scalar expression. For an array, use NumPy's function.")
        result = Expr(rule(operand(a)))
        if isinstance(a, Expr):
            return result
        return complex(result) if result._expr.is_complex() else float(result)

    return _named(function, rule, doc)


sqrt = _elementary(_core.sqrt, "The square root.")
exp = _elementary(_core.exp, "The exponential.")
ln = _elementary(_core.ln, "The natural logarithm.")
erf = _elementary(_core.erf, "The error function.")
sign = _elementary(_core.sign, "-1, 0 or 1.")
sin = _elementary(_core.sin, "The sine.")
cos = _elementary(_core.cos, "The cosine.")
tan = _elementary(_core.tan, "The tangent.")
asin = _elementary(_core.asin, "The inverse sine.")
acos = _elementary(_core.acos, "The inverse cosine.")
atan = _elementary(_core.atan, "The inverse tangent.")
sinh = _elementary(_core.sinh, "The hyperbolic sine.")
cosh = _elementary(_core.cosh, "The hyperbolic cosine.")
tanh = _elementary(_core.tanh, "The hyperbolic tangent.")
atan2 = _binary(_core.atan2, "atan2(y, x) is the angle of the point (x, y).")
bessel_J = _binary(
    _core.bessel_J, "bessel_J(n, x) is the Bessel function of the first kind, of whole order n."
)
bessel_Y = _binary(
    _core.bessel_Y, "bessel_Y(n, x) is the Bessel function of the second kind, of whole order n."
)
bessel_I = _binary(_core.bessel_I, "bessel_I(n, x) is the modified Bessel function of the first kind.")
bessel_K = _binary(_core.bessel_K, "bessel_K(n, x) is the modified Bessel function of the second kind.")
real = _unary(_core.real, "The real part.")
imag = _unary(_core.imag, "The imaginary part.")
conj = _unary(_core.conj, "The complex conjugate.")
min_value = _binary(_core.min_value, "The smaller of two scalars.")
max_value = _binary(_core.max_value, "The larger of two scalars.")

lt = _binary(_core.lt, "The condition a < b.")
le = _binary(_core.le, "The condition a <= b.")
gt = _binary(_core.gt, "The condition a > b.")
ge = _binary(_core.ge, "The condition a >= b.")
eq = _binary(_core.eq, "The condition that a equals b.")
ne = _binary(_core.ne, "The condition that a differs from b.")
And = _binary(_core.And, "The condition that both hold.")
Or = _binary(_core.Or, "The condition that either holds.")
Not = _unary(_core.Not, "The condition that this does not hold.")

inner = _binary(_core.inner, "The sum over all axes of a times the conjugate of b, which has the same shape.")
dot = _binary(_core.dot, "The sum of a product over the last axis of a and the first axis of b.")
cross = _binary(_core.cross, "The cross product of two vectors in 3D.")
perp = _unary(_core.perp, "A vector in 2D, turned a quarter anticlockwise: (-a[1], a[0]).")
transpose = _unary(_core.transpose, "The transpose, A.T.")
sym = _unary(_core.sym, "The symmetric part, (A + A.T) / 2.")
skew = _unary(_core.skew, "The antisymmetric part, (A - A.T) / 2.")
dev = _unary(_core.dev, "The part without trace, A - tr(A) I / n.")
tr = _unary(_core.tr, "The trace.")
det = _unary(_core.det, "The determinant.")
inv = _unary(_core.inv, "The inverse.")
cofac = _unary(_core.cofac, "The matrix of cofactors, det(A) inv(A).T.")
diag = _unary(_core.diag, "The diagonal matrix with a vector's components, or with a matrix's diagonal.")
diag_vector = _unary(_core.diag_vector, "The diagonal of a matrix, as a vector.")
elem_mult = _binary(_core.elem_mult, "The product, component by component.")
elem_div = _binary(_core.elem_div, "The quotient, component by component.")
elem_pow = _binary(_core.elem_pow, "The power, component by component.")

grad = _unary(_core.grad, "The gradient, whose new axis is the last: grad(u)[i, j] is u[i].dx(j).")
nabla_grad = _unary(_core.nabla_grad, "The gradient with its new axis first.")
div = _unary(_core.div, "The divergence over the last axis.")
nabla_div = _unary(_core.nabla_div, "The divergence over the first axis.")
curl = rot = _unary(_core.curl, "The curl. In 2D it takes a vector to a scalar, and a scalar to a vector.")
Dn = _unary(_core.Dn, "The derivative along a facet's normal.")
variable = _unary(_core.variable, "The same expression, marked so that `diff` can differentiate by it.")
avg = _unary(_core.avg, "The mean of the two sides of an interior facet.")
cell_avg = _unary(_core.cell_avg, "The mean over a cell.")
facet_avg = _unary(_core.facet_avg, "The mean over a facet.")


def conditional(condition: Operand, if_true: Operand, if_false: Operand) -> Expr:
    """One value where the condition holds, and the other elsewhere."""
    return Expr(_core.conditional(operand(condition), operand(if_true), operand(if_false)))


def outer(first: Operand, *others: Operand) -> Expr:
    """The tensor product, with the axes of each operand in turn. As in UFL, the first is conjugated."""
    return Expr(functools.reduce(_core.outer, map(operand, others), operand(first)))


def Dx(f: Operand, *axes: int | Index) -> Expr:
    """The derivative along these axes, f.dx(*axes)."""
    return as_ufl(f).dx(*axes)


def jump(f: Operand, n: Operand | None = None) -> Expr:
    """f("+") - f("-"); or with the facet normal, the sum of f n or dot(f, n) over the two sides."""
    return Expr(_core.jump(operand(f)) if n is None else _core.normal_jump(operand(f), operand(n)))


def elem_op(function: Callable[..., Operand], *tensors: Operand) -> Expr:
    """A function of scalars, applied component by component to tensors of one shape."""
    expressions = [as_ufl(tensor) for tensor in tensors]
    shapes = {e.ufl_shape for e in expressions}
    if len(shapes) != 1:
        raise FormError(f"elem_op needs operands of one shape, but has {[e.ufl_shape for e in expressions]}.")
    if shapes == {()}:
        return as_ufl(function(*expressions))
    return as_tensor([elem_op(function, *rows) for rows in zip(*expressions, strict=True)])


def shape(f: Operand) -> tuple[int, ...]:
    """The extent of each axis."""
    return as_ufl(f).ufl_shape


def rank(f: Operand) -> int:
    """The number of axes."""
    return len(shape(f))
