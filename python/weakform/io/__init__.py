"""Files: meshes in, results out, and checkpoints both ways."""

from ._files import *
from ._restarts import *
