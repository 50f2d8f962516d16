"""Forms, and equations between them."""

import numbers
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._convert import wrong
from .._errors import FormError
from ._constant import Constant, constant_of
from ._expr import Expr, Integration, Operand, operand
from ._mesh import Mesh
from ._terminals import Argument, Coefficient, coefficient_of, space_of

__all__ = ["Equation", "Form"]


class Form(Integration):
    """A sum of integrals: a functional, a linear form in a test function, or a bilinear form.

    Forms add, and scale by numbers and Constants. `a * f` is `action(a, f)`, and `a == L` is an Equation.
    """

    def __init__(self, cpp: _core.Form) -> None:
        self._cpp = cpp

    def arguments(self) -> tuple[Argument, ...]:
        """The test function and then the trial function, as far as the form has them."""
        return tuple(Argument(space_of(a), int(_core.is_trial_function(a))) for a in self._cpp.arguments())

    def coefficients(self) -> tuple[Coefficient, ...]:
        """The functions that it reads."""
        return tuple(map(coefficient_of, self._cpp.coefficients()))

    def constants(self) -> tuple[Constant, ...]:
        """The Constants that it reads."""
        return tuple(map(constant_of, self._cpp.constants()))

    def ufl_domain(self) -> Mesh:
        return Mesh._of(self._cpp.domain())

    def empty(self) -> bool:
        """Whether it has no integrals."""
        return self._cpp.num_integrals() == 0

    def equals(self, other: object) -> bool:
        """Whether the two have the same integrals, in the same order."""
        return isinstance(other, Form) and self._cpp.equals(other._cpp)

    def __add__(self, other: "Form | float") -> "Form":
        return Form(self._cpp.add(form_or_zero(other, "what is added to a form")))

    __radd__ = __add__

    def __sub__(self, other: "Form | float") -> "Form":
        return self + -Form(form_or_zero(other, "what is subtracted from a form"))

    def __rsub__(self, other: float) -> "Form":
        return -self + other

    def __neg__(self) -> "Form":
        return -1.0 * self

    def __pos__(self) -> "Form":
        return self

    def __rmul__(self, factor: Operand) -> "Form":
        return Form(self._cpp.scale(operand(factor)))

    def __mul__(self, other: Operand) -> "Form":
        if isinstance(other, Integration):
            raise FormError(
                "this form has its measure already, and cannot be multiplied by a measure or a form."
            )
        factor = operand(other)
        if isinstance(other, Expr) and not factor.is_uniform():
            return Form(_core.action(self._cpp, factor))
        return Form(self._cpp.scale(factor))

    __matmul__ = __mul__

    def __truediv__(self, divisor: Operand) -> "Form":
        return Form(self._cpp.scale(_core.divide(_core.Expr(1.0), operand(divisor))))

    def __eq__(self, other: Any) -> "Equation":  # type: ignore[override]
        return Equation(self, other)

    def __ne__(self, other: object) -> bool:
        return not self.equals(other)

    def __hash__(self) -> int:
        return self._cpp.num_integrals()

    def __str__(self) -> str:
        return self._cpp.text()

    def __repr__(self) -> str:
        return f"<Form of rank {self._cpp.rank()}: {self}>"


def as_form(value: object, what: str) -> _core.Form:
    if isinstance(value, Form):
        return value._cpp
    advice = "Multiply it by a measure, such as dx." if isinstance(value, Expr | numbers.Real) else ""
    raise wrong(what, "a form", value, advice=advice)


def form_or_zero(value: object, what: str) -> _core.Form:
    """The number 0 is the form of no integrals, so that `sum` can start from it."""
    return _core.Form() if isinstance(value, numbers.Real) and value == 0 else as_form(value, what)


@dataclass(frozen=True, eq=False)
class Equation:
    """`a == L` or `F == 0`, for `solve`. As a truth value, it tells whether both sides are the same form."""

    lhs: Form
    rhs: Form | float

    def __bool__(self) -> bool:
        return self.lhs.equals(self.rhs)
