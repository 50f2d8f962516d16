from collections.abc import Sequence
from typing import TypeAlias

from .assembly import AssemblyOptions
from .data import DirichletBC, Function, FunctionSpace, Interpolant
from .language import Expr
from .solving import SolverOptions

_Quantity: TypeAlias = Function | Interpolant | Expr

def norm(e: Expr, norm_type: str, how: AssemblyOptions) -> float: ...
def errornorm(exact: _Quantity, uh: _Quantity, norm_type: str, rise: int, how: AssemblyOptions) -> float: ...
def project(
    value: _Quantity, V: FunctionSpace, bcs: Sequence[DirichletBC], options: SolverOptions, name: str
) -> Function: ...
