"""Gradients of whole runs, by the discrete adjoint."""

from ._number import *
from ._objective import *
from ._tape import *
