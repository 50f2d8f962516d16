"""From a file's bytes to numbers and names."""

import codecs
import gzip
import re
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from .contents import Array, Refusal


def bytes_of(path: Path) -> bytes:
    """Unpacked, and without a byte-order mark."""
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix.lower() == ".gz" else data).removeprefix(codecs.BOM_UTF8)


def text_of(path: Path) -> bytes:
    """The same, with Unix line ends."""
    return re.sub(rb"\r\n?", b"\n", bytes_of(path))


def name_from(raw: bytes) -> str:
    try:
        return raw.split(b"\0")[0].strip().decode()
    except UnicodeDecodeError as error:
        raise Refusal(f"the name {error.object!r} is not in UTF-8; save the file in that encoding.") from None


def numbers(text: bytes | str, dtype: DTypeLike, what: str) -> Array:
    try:
        return np.array(text.split(), dtype)
    except (ValueError, OverflowError) as error:
        raise Refusal(f"{what} must be numbers ({error}).") from None


def binary(data: bytes, offset: int, dtype: DTypeLike, count: int, what: str) -> Array:
    if count < 0 or offset + count * np.dtype(dtype).itemsize > len(data):
        raise cut_short(what)
    return np.frombuffer(data, dtype, count, offset)


def cut_short(what: str) -> Refusal:
    return Refusal(f"the file ends within {what}. It is cut short; save or copy it again.")
