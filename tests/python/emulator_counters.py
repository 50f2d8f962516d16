"""What the emulated driver has counted; see tests/emulator/protocol.hpp."""

import ctypes
from typing import NamedTuple


class Counters(NamedTuple):
    up: int
    down: int
    bytes_allocated: int
    launches: int
    atomics: int
    allocations: int
    waits: int
    pinned: int
    device: int


def counters():
    values = (ctypes.c_int64 * len(Counters._fields))()
    ctypes.CDLL("libcuda.so.1").emulator_counters(values)
    return Counters(*values)


def count(work):
    """The result of `work`, and what it added to each counter."""
    before = counters()
    result = work()
    return result, Counters(*(b - a for a, b in zip(before, counters(), strict=True)))
