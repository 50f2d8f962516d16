"""Applying a bilinear form without its matrix."""

from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._convert import Numbers, optional_module, paired, wrong
from .._parallel import communicator
from ..language._form import Form, as_form
from ..language._hooks import recorded
from ._assembly import Conditions, Vector, assembly_options, conditions, multiplicand, shape_of
from ._function import Function

__all__ = ["Operator", "operator"]

Out = TypeVar("Out", Function, Vector)


class Operator:
    """A bilinear form as a matrix that is never stored. It reads its coefficients at each product."""

    __array_ufunc__ = None

    def __init__(self, form: Form, bcs: list[_core.DirichletBC], how: _core.AssemblyOptions) -> None:
        self._bcs, self._how = bcs, how
        self._cpp = _core.Operator(as_form(form, "what is made an operator"), bcs, how)
        self._form = form

    @property
    def shape(self) -> tuple[int, int]:
        return shape_of(self._cpp)

    @recorded
    def __matmul__(self, x: ArrayLike | Function | Vector) -> Numbers:
        if isinstance(x, Function | Vector):
            return self.apply(x).array
        product = np.empty(self._cpp.owned_shape()[0])
        self._cpp.multiply(multiplicand(self._cpp, x, "an operator"), product)
        return paired(product, self._cpp.is_complex())

    @overload
    def apply(self, x: Function | Vector, out: None = None) -> Vector: ...
    @overload
    def apply(self, x: Function | Vector, out: Out) -> Out: ...
    @recorded
    def apply(self, x: Function | Vector, out: Function | Vector | None = None) -> Function | Vector:
        """The product with `x`, in `out` or in a new Vector. On a device, it stays there until it is read."""
        out = Vector(self._cpp.new_product()) if out is None else out
        for role, given in ("what an operator is applied to", x), ("`out` for an operator", out):
            if not isinstance(given, Function | Vector):
                raise wrong(role, "a Function or a Vector", given, advice="For arrays, write A @ x.")
        self._cpp.apply(x._cpp, out._cpp)
        return out

    @recorded
    def diagonal(self) -> Numbers:
        """The diagonal of the matrix. The test and trial spaces must be the same."""
        entries = self._cpp.diagonal().array()
        if not self._cpp.is_complex():
            return entries
        # The real matrix has the real part twice on its diagonal, and that of -i A has the imaginary part.
        turned = _core.Operator(as_form(-1j * self._form, "a form"), [], self._how).diagonal().array()
        for bc in self._bcs:
            turned[bc.dofs()] = 0
        return entries[::2] + 1j * turned[::2]

    @recorded
    def to_petsc(self) -> Any:
        """A `petsc4py.PETSc.Mat` that is a shell around this operator, with `mult` and `getDiagonal`."""
        PETSc = optional_module("petsc4py.PETSc", "to_petsc", "petsc4py")
        sizes = tuple(zip(self._cpp.owned_shape(), self._cpp.shape(), strict=True))
        comm = communicator(PETSc, self._cpp.distributed())
        return PETSc.Mat().createPython(sizes, _Shell(self), comm=comm).setUp()

    def __repr__(self) -> str:
        return f"<Operator: {self.shape[0]} by {self.shape[1]}>"


class _Shell:
    """What petsc4py calls."""

    def __init__(self, A: Operator) -> None:
        self._operator = A

    def mult(self, _: Any, x: Any, y: Any) -> None:
        with y as product:
            self._operator._cpp.multiply(x.array_r, product)

    def getDiagonal(self, _: Any, out: Any) -> None:
        out.setArray(self._operator._cpp.diagonal().array())


@recorded
def operator(
    a: Form, bcs: Conditions = (), backend: str | None = None, strategy: str | None = None
) -> Operator:
    """The bilinear form as an Operator, which acts as `assemble(a, bcs)` would."""
    return Operator(a, conditions(bcs), assembly_options(backend, strategy))
