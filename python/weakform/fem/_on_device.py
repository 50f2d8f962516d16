"""The GPU's copy of a function, a vector or a matrix."""

from typing import Any, overload

from .. import _core
from .._convert import wrong
from ._assembly import Matrix, Vector
from ._dlpack import DeviceArray
from ._function import Function

__all__ = ["on_device"]


@overload
def on_device(tensor: Function | Vector) -> DeviceArray: ...
@overload
def on_device(tensor: Matrix) -> tuple[DeviceArray, DeviceArray, DeviceArray]: ...
def on_device(tensor: Function | Vector | Matrix) -> Any:
    """The values on the GPU, wherever they are now: `cupy.from_dlpack(on_device(u))`.

    For a Matrix, the values, columns and row starts of its CSR form. What a consumer makes of them may be
    read and written, and stays current for as long as it is kept.
    """
    cpp = getattr(tensor, "_cpp", None)
    if not isinstance(cpp, _core.Function | _core.Vector | _core.Matrix):
        raise wrong("the argument of on_device", "a Function, a Vector or a Matrix", tensor)
    _core.device_number()  # Refuses a machine that has no GPU.
    if isinstance(cpp, _core.Matrix):
        return tuple(map(DeviceArray, _core.device_csr(cpp)))
    return DeviceArray(_core.DeviceArray(cpp), tensor)
