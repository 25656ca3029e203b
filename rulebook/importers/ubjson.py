"""Universal Binary JSON, in which XGBoost saves by default. No library for it ships as a wheel."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

_NUMBERS = {
    b"i": ">i1",
    b"U": ">u1",
    b"I": ">i2",
    b"l": ">i4",
    b"L": ">i8",
    b"d": ">f4",
    b"D": ">f8",
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def decoded(content: bytes) -> Any:
    """Raises ValueError or LookupError if the bytes are damaged."""
    stream = io.BytesIO(content)

    def numbers(marker: bytes, count: int) -> list[Any]:
        kind = np.dtype(_NUMBERS[marker])
        if count < 0:
            raise ValueError("a length is negative")
        return list(np.frombuffer(stream.read(count * kind.itemsize), kind, count).tolist())

    def text(marker: bytes) -> str:
        return stream.read(numbers(marker, 1)[0]).decode()

    def items(end: bytes) -> Any:
        """The first marker of each item of a container, which has a count or an end."""
        if (marker := stream.read(1)) == b"#":
            return (stream.read(1) for _ in range(numbers(stream.read(1), 1)[0]))
        stream.seek(-len(marker), io.SEEK_CUR)
        return iter(lambda: stream.read(1), end)

    def value(marker: bytes) -> Any:
        if marker == b"{":
            return {text(first): value(stream.read(1)) for first in items(b"}")}
        if marker == b"[":
            if content[stream.tell() : stream.tell() + 1] != b"$":
                return [value(first) for first in items(b"]")]
            kind = stream.read(3)[1:2]
            return numbers(kind, numbers(stream.read(1), 1)[0])
        if marker == b"S":
            return text(stream.read(1))
        return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1)[0]

    return value(stream.read(1))
