"""The form language: elements, meshes, spaces, expressions and forms."""

from ._boxes import *
from ._constant import *
from ._element import *
from ._expr import *
from ._form import *
from ._from_ufl import *
from ._measure import *
from ._mesh import *
from ._operators import *
from ._space import *
from ._terminals import *
from ._transform import *
