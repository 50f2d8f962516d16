from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Reals: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.int32]
_Numbers: TypeAlias = NDArray[np.int64]
_Shape: TypeAlias = Sequence[int]
_Tag: TypeAlias = int | str
_Callback: TypeAlias = Callable[[_Reals], NDArray[Any]]
