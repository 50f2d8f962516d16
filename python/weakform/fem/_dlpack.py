"""Arrays for CuPy, PyTorch and others, by the DLPack protocol and without a copy."""

from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _core
from ..language._hooks import recorded

__all__ = ["DeviceArray"]

Pair: TypeAlias = tuple[int, int]

HOST, CUDA = (1, 0), 2
# What a consumer passes for CUDA's default stream, where our work is queued, or to ask for no waiting.
_NO_WAIT = (None, 1, -1)


class DeviceArray:
    """An array on the GPU, for `cupy.from_dlpack` or `torch.from_dlpack`; see `on_device`."""

    def __init__(self, cpp: _core.DeviceArray, holder: Any = None) -> None:
        self._cpp, self._holder = cpp, holder

    def __dlpack_device__(self) -> Pair:
        return CUDA, _core.device_number()

    @recorded
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: Pair | None = None,
        dl_device: Pair | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"this array is on GPU {_core.device_number()}. For the host's, use `.array`.")
        capsule = self._cpp.capsule(max_version is not None and max_version[0] >= 1, bool(copy))
        if stream not in _NO_WAIT:
            _core.synchronize()
        return capsule

    def __len__(self) -> int:
        return self._cpp.size

    def __repr__(self) -> str:
        return f"<DeviceArray: {len(self)} entries>"


class SharesValues:
    """A Function or a Vector gives its values where they are: on the GPU if only that has them."""

    if TYPE_CHECKING:
        _cpp: Any

        @property
        def array(self) -> Any: ...

    def __dlpack_device__(self) -> Pair:
        return (CUDA, _core.device_number()) if _core.DeviceArray(self._cpp).is_current() else HOST

    @recorded
    def __dlpack__(self, *, dl_device: Pair | None = None, **options: Any) -> Any:
        if tuple(dl_device or self.__dlpack_device__()) == HOST:
            return self.array.__dlpack__(**options)
        return DeviceArray(_core.DeviceArray(self._cpp)).__dlpack__(dl_device=dl_device, **options)
