"""What has values, and the work on them: functions, assembly, solving and partitions."""

from ._assembly import *
from ._displacement import *
from ._dlpack import *
from ._element_tensors import *
from ._function import *
from ._interpolation_matrix import *
from ._matrix_free import *
from ._modes import *
from ._norms import *
from ._on_device import *
from ._partition import *
from ._refine import *
from ._slip import *
from ._solving import *
