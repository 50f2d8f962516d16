"""petsc4py's view of objects that the core has made."""

import ctypes
import sys
from typing import Any

from .. import _core
from .._convert import optional_module
from .._errors import BackendError


def shared_petsc(purpose: str) -> Any:
    """`petsc4py.PETSc`, which must be built on the library that the core uses."""
    PETSc = optional_module("petsc4py.PETSc", purpose, "petsc4py")
    functions = (getattr(ctypes.CDLL(module.__file__), "KSPCreate", 0) for module in (PETSc, _core))
    theirs, ours = (ctypes.cast(function, ctypes.c_void_p).value for function in functions)
    if ours is not None and ours != theirs:
        raise BackendError(
            f"{purpose} needs a petsc4py that is built on weakform's PETSc, unlike {PETSc.__file__}."
        )
    return PETSc


def wrapped(PETSc: Any, kind: str, address: int) -> Any:
    """A new reference to the KSP or SNES at this address, through petsc4py's interface for C."""
    capsule = PETSc.__pyx_capi__[f"PyPetsc{kind}_New"]
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)(pointer(capsule, name(capsule)))(address)


def any_is_kept(views: dict[str, Any]) -> bool:
    """Whether anything but this dict refers to one of them."""

    def most_references(held: dict[str, Any]) -> int:
        return max((sys.getrefcount(held[name]) for name in held), default=0)

    return most_references(views) > most_references({"alone": object()})
