"""A finite element form compiler: weak forms in, fast assembly on CPUs and GPUs out.

from weakform import *

mesh = UnitSquareMesh(32, 32)
V = FunctionSpace(mesh, "Lagrange", 2)
u, v, uh = TrialFunction(V), TestFunction(V), Function(V, name="u")
solve(inner(grad(u), grad(v)) * dx == v * dx, uh, bcs=[DirichletBC(V, 0.0, "on_boundary")])
write("u.vtu", uh)
"""

import typing as _typing

from ._bootstrap import _core
from ._errors import *
from ._parallel import *
from ._progress import *
from ._timings import *

# The function `adjoint`, which comes later, takes this subpackage's name.
from .adjoint import *
from .fem import *
from .io import *
from .language import *

# Python binds a subpackage's name only as it first loads it. That is here, so the function `plot` stays.
from .plot import *

__version__: str = _core.version

# Without the subpackages, or a star would put our `io` over Python's. A type checker cannot run this.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if not name.startswith("_") and name not in ("fem", "io", "language")]
