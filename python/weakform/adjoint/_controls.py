"""What a gradient is taken by."""

import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._convert import Reals, wrong
from .._errors import FormError
from ..fem._assembly import Vector
from ..fem._function import Function
from ..language._constant import Constant
from ..language._mesh import Mesh
from ..language._space import FunctionSpace

Subject: TypeAlias = Function | Constant | Mesh
Subjects: TypeAlias = Subject | Sequence[Subject]


class Control:
    """A function, a constant or a mesh. For a mesh, an optimiser varies the displacements of its nodes."""

    def __init__(self, subject: Subject) -> None:
        if not isinstance(subject, Function | Constant | Mesh):
            raise wrong("a control", "a Function, a Constant or a Mesh", subject)
        if isinstance(subject, Function) and subject.function_space._path:
            raise FormError("a part of a function cannot be a control. Take the gradient by the whole.")
        if not isinstance(subject, Mesh) and subject._expr.is_complex():
            raise FormError("a control must be real. Write a complex one as a + 1j * b, with two real ones.")
        self.subject = subject
        self.tracked = _core.Tracked(subject._cpp)

    def __str__(self) -> str:
        return "the mesh" if isinstance(self.subject, Mesh) else repr(self.subject)

    def is_viewed(self) -> bool:
        return self.tracked.is_lent() or self.is_viewed_unseen()

    def is_viewed_unseen(self) -> bool:
        """The core does not count the views of a constant. They are kept if they outlive its own."""
        constant = self.subject
        if not isinstance(constant, Constant) or "_view" not in vars(constant):
            return False
        memory = weakref.ref(vars(constant).pop("_view").base)
        if (kept := memory()) is not None:
            constant._view = kept.reshape(constant.ufl_shape)
        return kept is not None

    def gradient(self, sensitivity: _core.Sensitivity) -> Any:
        """As the user gets it."""
        if isinstance(self.subject, Constant):
            numbers = sensitivity.numbers().reshape(self.subject.ufl_shape)
            return numbers if numbers.ndim else float(numbers)
        return Vector(sensitivity.as_vector(self.tracked))

    @cached_property
    def unknowns(self) -> Function | Constant:
        """What an optimiser writes to, before it calls `update`."""
        if not isinstance(self.subject, Mesh):
            return self.subject
        self._home = self.tracked.save()
        return Function(FunctionSpace(self.subject, self.subject.ufl_coordinate_element()))

    def update(self) -> None:
        if isinstance(self.subject, Mesh) and isinstance(self.unknowns, Function):
            self.tracked.restore(self._home)
            _core.displace(self.subject._cpp, self.unknowns._cpp)

    def values(self) -> Reals:
        """A copy of this rank's unknowns."""
        unknowns = self.unknowns
        return np.array(unknowns.value if isinstance(unknowns, Constant) else unknowns.array).ravel()

    def assign(self, values: Reals) -> None:
        unknowns = self.unknowns
        if isinstance(unknowns, Constant):
            unknowns.value = values.reshape(unknowns.ufl_shape)
        else:
            unknowns.array = values
        self.update()


def controls_of(subjects: Any) -> list[Control]:
    several = isinstance(subjects, Sequence) and not isinstance(subjects, str)
    return [Control(subject) for subject in (subjects if several else [subjects])]
