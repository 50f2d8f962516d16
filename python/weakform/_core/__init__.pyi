# The types of what python/bindings defines.

from .activity import *
from .adjoint import *
from .assembly import *
from .bench import *
from .data import *
from .dlpack import *
from .elements import *
from .files import *
from .language import *
from .mesh import *
from .modes import *
from .module import *
from .norms import *
from .operators import *
from .parallel import *
from .partition import *
from .picture import *
from .refine import *
from .solving import *
