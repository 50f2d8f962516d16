"""Assembling forms into numbers, vectors and matrices."""

import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from .._convert import (
    Numbers,
    Reals,
    as_numbers,
    instance,
    instances,
    optional_module,
    overwrite,
    paired,
    unpaired,
    wrong,
)
from .._errors import BackendError, FormError
from .._parallel import communicator
from ..language._form import Form, as_form, form_or_zero
from ..language._hooks import recorded
from ._dlpack import SharesValues
from ._function import DirichletBC, Function, backend_name

__all__ = ["Matrix", "Vector", "assemble", "assemble_system"]

Conditions: TypeAlias = DirichletBC | Iterable[DirichletBC] | None


class Vector(SharesValues):
    """An assembled linear form, numbered like `Function.array`."""

    def __init__(self, cpp: _core.Vector) -> None:
        self._cpp = cpp

    @property
    @recorded
    def array(self) -> Numbers:
        """The entries, as a writable view that stays valid and current for as long as it is kept."""
        return paired(self._cpp.array(), self._cpp.is_complex())

    @array.setter
    @recorded
    def array(self, values: ArrayLike) -> None:
        overwrite(self.array, values, "the entries of this vector")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.array.astype(dtype or self.array.dtype, copy=bool(copy))

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return f"<Vector: {len(self)} entries>"


def shape_of(A: _core.Matrix | _core.Operator) -> tuple[int, int]:
    rows, columns = (count // (2 if A.is_complex() else 1) for count in A.shape())
    return rows, columns


def multiplicand(A: _core.Matrix | _core.Operator, x: ArrayLike | Function | Vector, what: str) -> Reals:
    given = x.array if isinstance(x, Function | Vector) else x
    values = as_numbers(given, A.is_complex(), f"what {what} multiplies")
    if values.ndim != 1 or len(unpaired(values)) != A.owned_shape()[1]:
        raise FormError(f"{what} of shape {shape_of(A)} cannot multiply an array of shape {values.shape}.")
    return unpaired(values)


def _from_real_blocks(matrix: Any) -> Any:
    """The core keeps a + ib as the block [[a, -b], [b, a]]."""
    upper, lower = matrix[::2], matrix[1::2]
    conjugates = paired(upper.data, True)
    mismatch = abs(paired(lower.data, True) - 1j * conjugates).max(initial=0)
    if mismatch > 1e-10 * abs(conjugates).max(initial=0):
        raise FormError(
            "this form takes the conjugate or a part of its trial function, so no complex matrix stands "
            "for it. Use to_petsc, which gives a real matrix of twice the size."
        )
    arrays = conjugates.conj(), upper.indices[::2] // 2, upper.indptr // 2
    return type(matrix)(arrays, shape=(upper.shape[0], upper.shape[1] // 2))


class Matrix:
    """An assembled bilinear form. Rows and columns are numbered like `Function.array`."""

    __array_ufunc__ = None

    def __init__(self, cpp: _core.Matrix) -> None:
        self._cpp = cpp

    @property
    def shape(self) -> tuple[int, int]:
        return shape_of(self._cpp)

    @property
    def nnz(self) -> int:
        """The number of entries that are stored in this rank's rows."""
        return self._cpp.num_entries() // (4 if self._cpp.is_complex() else 1)

    def __matmul__(self, x: ArrayLike | Function | Vector) -> Numbers:
        return paired(self._cpp.multiply(multiplicand(self._cpp, x, "a matrix")), self._cpp.is_complex())

    def multiply_add(
        self, alpha: complex, x: ArrayLike | Function | Vector, y: Numbers | Function | Vector
    ) -> None:
        """`y += alpha * (A @ x)`, in place and in one pass."""
        out = y.array if isinstance(y, Function | Vector) else y
        dtype = complex if self._cpp.is_complex() else float
        if not (isinstance(out, np.ndarray) and out.dtype == dtype and out.ndim == 1 and out.flags.carray):
            expected = f"a Function, a Vector or a plain, writable array of {dtype.__name__}s"
            raise wrong("what a product is added to", expected, y)
        if alpha.imag:
            out += as_numbers(alpha, dtype is complex, "the factor of a product") * (self @ x)
        else:
            self._cpp.multiply_add(float(alpha.real), multiplicand(self._cpp, x, "a matrix"), unpaired(out))

    def to_scipy(self, copy: bool = True) -> Any:
        """A `scipy.sparse.csr_matrix`. With `copy=False` it shares the values, and follows each assembly.

        Under MPI it has this rank's rows, and the columns of all ranks' `Function.array` put end to end.
        """
        sparse = optional_module("scipy.sparse", "to_scipy", "SciPy")
        columns: NDArray[Any] = self._cpp.columns()
        if self._cpp.is_complex() and not copy:
            raise BackendError(
                "a complex matrix is stored as a real one of twice the size, so it needs `copy=True`."
            )
        if self._cpp.distributed():
            if not copy:
                raise BackendError("under MPI, SciPy needs the columns in another order, and so `copy=True`.")
            columns = self._cpp.global_columns()[columns]
        arrays = self._cpp.values(), columns, self._cpp.row_starts()
        matrix = sparse.csr_matrix(
            arrays, shape=(self._cpp.owned_shape()[0], self._cpp.shape()[1]), copy=copy
        )
        if self._cpp.distributed():
            matrix.sort_indices()
        return _from_real_blocks(matrix) if self._cpp.is_complex() else matrix

    def to_petsc(self, copy: bool = True) -> Any:
        """A `petsc4py.PETSc.Mat`. With `copy=False` it shares the values, and must be told of changes.

        That of a complex matrix is real: it acts on real and imaginary parts in turn, as in
        `array.view(float)`.
        """
        PETSc = optional_module("petsc4py.PETSc", "to_petsc", "petsc4py")
        distributed = self._cpp.distributed()
        columns = self._cpp.columns()
        if distributed and not copy:
            raise BackendError("under MPI, PETSc stores a matrix in two blocks, so it needs `copy=True`.")
        if distributed:
            columns = self._cpp.global_columns()[columns].astype(PETSc.IntType)
        create = PETSc.Mat().createAIJ if copy else PETSc.Mat().createAIJWithArrays
        sizes = tuple(zip(self._cpp.owned_shape(), self._cpp.shape(), strict=True))
        arrays = self._cpp.row_starts(), columns, self._cpp.values()
        matrix = create(sizes, csr=arrays, comm=communicator(PETSc, distributed))
        matrix.setBlockSizes(*self._cpp.block_sizes())
        return matrix

    def __repr__(self) -> str:
        return f"<Matrix: {self.shape[0]} by {self.shape[1]}, {self.nnz} entries>"


_options = functools.cache(_core.AssemblyOptions)


def assembly_options(backend: str | None, strategy: str | None) -> _core.AssemblyOptions:
    if strategy is not None:
        instance(strategy, str, "the name of a strategy", BackendError)
    return _options(backend_name(backend), strategy)


def conditions(bcs: Conditions) -> list[_core.DirichletBC]:
    """C++ keeps no callable alive, so the caller keeps these for as long as their values may be read."""
    return [bc._cpp for bc in instances(bcs, DirichletBC, "bcs")]


@recorded
def assemble(
    form: Form,
    bcs: Conditions = (),
    out: Vector | Matrix | None = None,
    backend: str | None = None,
    strategy: str | None = None,
) -> Any:
    """A number for a functional, a Vector for a linear form, and a Matrix for a bilinear one.

    bcs: their rows and columns of a matrix are zeroed, with 1 on the diagonal. For a vector, see
        `assemble_system`.
    out: an earlier result to overwrite, which saves all set-up.
    backend: "openmp", the default, "cuda" or "kokkos".
    strategy: "search", "lookup", "rowwise" or "patch". The default is the fastest that gives the same bits
        every run.
    """
    how, fixed = assembly_options(backend, strategy), conditions(bcs)
    compiled = _core.compile(as_form(form, "what is assembled"))
    rank = compiled.rank()
    if fixed and rank < 2:
        raise FormError(
            "conditions can be applied here to a matrix alone, since a vector needs lifting by its bilinear "
            "form. Use assemble_system(a, L, bcs)."
        )
    if rank == 0:
        if out is not None:
            raise FormError("a functional assembles to a float, so it takes no `out`.")
        return (_core.assemble_complex if compiled.has_imaginary_part() else _core.assemble_scalar)(
            compiled, how
        )
    if out is None and rank == 1:
        return Vector(_core.assemble_vector(compiled, how))
    if out is None:
        return Matrix(_core.assemble_matrix(compiled, fixed, how))
    if rank == 1:
        _core.reassemble_vector(compiled, instance(out, Vector, "`out` for a linear form")._cpp, how)
    else:
        _core.reassemble_matrix(compiled, instance(out, Matrix, "`out` for a bilinear form")._cpp, fixed, how)
    return out


@recorded
def assemble_system(
    a: Form, L: Form, bcs: Conditions = (), backend: str | None = None, strategy: str | None = None
) -> tuple[Matrix, Vector]:
    """The matrix and vector of a == L, whose solution takes the conditions' values. Symmetry is kept."""
    sides = as_form(a, "the left side"), form_or_zero(L, "the right side")
    A, b = _core.assemble_system(*sides, conditions(bcs), assembly_options(backend, strategy))
    return Matrix(A), Vector(b)
