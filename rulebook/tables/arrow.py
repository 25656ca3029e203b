"""Moving columns between Arrow and numpy through their buffers.

pyarrow's own `array`, `scalar` and `to_numpy` import pandas, which takes longer than most commands.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulebook.arrays import Mask

Arrow: TypeAlias = Any  # an Array or a ChunkedArray

_PROBE = 64  # cells


@dataclass(frozen=True)
class Factorized:
    """A column as its distinct values, some maybe unused, and a code per row (-1: missing)."""

    values: Arrow
    codes: NDArray[Any]
    ordered: bool = False

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def recoded(self, new_codes: Sequence[int]) -> NDArray[np.int32]:
        return np.array([*new_codes, -1], np.int32).take(self.codes)

    def spread(self, values: Arrow) -> Arrow:
        """One of `values`, which stand for the distinct values, on each row."""
        return values.take(from_numpy(self.codes, self.codes < 0))


Cells: TypeAlias = NDArray[Any] | Factorized | Arrow  # numpy holds only numbers and booleans


def factorize(cells: Cells) -> Factorized:
    if isinstance(cells, Factorized):
        return cells
    coded = to_arrow(cells)
    if pa.types.is_dictionary(coded.type):
        coded = single(coded)
    else:
        coded = single(pc.dictionary_encode(coded))
    indices = coded.indices if coded.indices.type == pa.int32() else coded.indices.cast(pa.int32())
    return Factorized(coded.dictionary, to_numpy(indices, np.int32, -1), coded.type.ordered)


def to_arrow(cells: Cells) -> Arrow:
    if isinstance(cells, Factorized):
        return cells.spread(cells.values)
    return from_numpy(cells) if isinstance(cells, np.ndarray) else cells


def chunks_of(array: Arrow) -> list[Arrow]:
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]


def single(array: Arrow) -> Arrow:
    """The array in one piece."""
    chunks = chunks_of(array)
    if len(chunks) == 1:
        return chunks[0]
    return pa.concat_arrays(chunks) if chunks else pa.nulls(0, array.type)


def from_numpy(values: NDArray[Any], missing: Mask | None = None) -> Arrow:
    """Numbers or booleans as an Arrow array."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    valid = None if missing is None else _bits(~missing)
    content = _bits(values) if values.dtype == bool else pa.py_buffer(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, content])


def from_texts(texts: Sequence[str | None]) -> Arrow:
    """Strings as an Arrow array."""
    encoded = [b"" if text is None else text.encode(errors="backslashreplace") for text in texts]
    ends = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(texts) + 1)
    valid = _bits(np.array([text is not None for text in texts], bool)) if None in texts else None
    buffers = [valid, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def to_numpy(array: Arrow, dtype: type[np.generic], fill: Any = 0) -> NDArray[Any]:
    """Values stored as `dtype`, with `fill` for nulls. A single piece without nulls is a view."""
    pieces = []
    for chunk in chunks_of(array):
        if len(chunk):
            valid, content = chunk.buffers()[:2]
            rows = slice(chunk.offset, chunk.offset + len(chunk))
            stored = (
                _bools(content) if dtype is np.bool_ else np.frombuffer(content, dtype, rows.stop)
            )
            values = stored[rows]
            pieces.append(
                np.where(_bools(valid)[rows], values, fill) if chunk.null_count else values
            )
    return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, dtype), *pieces])


def to_mask(flags: Arrow) -> Mask:
    return to_numpy(flags, np.bool_, False)


def with_nulls(array: Arrow, missing: Mask) -> Arrow:
    if not missing.any():
        return array
    return pc.if_else(from_numpy(missing), pa.nulls(1, array.type)[0], array)


def try_cast(text: Arrow, wanted: pa.DataType) -> Arrow | None:
    """None unless every cell converts."""
    try:
        if len(text) > _PROBE:  # Arrow is slow to fail: it tries all the cells
            text.slice(0, _PROBE).cast(wanted)
        return text.cast(wanted)
    except pa.ArrowInvalid:
        return None


def is_text(array: Arrow) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def text_bytes(text: Arrow) -> Iterator[pa.Buffer]:
    """The bytes of all cells, end to end."""
    width = np.int64 if pa.types.is_large_string(text.type) else np.int32
    for chunk in chunks_of(text):
        _, offsets, content = chunk.buffers()
        if len(chunk) and content is not None:
            ends = np.frombuffer(offsets, width, chunk.offset + len(chunk) + 1)
            yield content[int(ends[chunk.offset]) : int(ends[-1])]


def holds_any(text: Arrow, characters: bytes) -> bool:
    """Whether one of these bytes is in some cell: a quick way to rule out a slower search."""
    pieces = (piece.to_pybytes() for piece in text_bytes(text))
    return any(character in piece for piece in pieces for character in characters)


def matching(text: Arrow, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


def exact_pattern(text: str) -> str:
    """A pattern for just this text."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def among(text: Arrow, options: Sequence[str]) -> Mask:
    return to_mask(pc.is_in(text, from_texts(options)))


def _bits(flags: NDArray[Any]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _bools(bits: pa.Buffer) -> Mask:
    return np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little").view(bool)
