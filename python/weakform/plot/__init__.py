"""Pictures. As an attribute, `weakform.plot` is the function of that name, and not this package."""

from ._plot import *
