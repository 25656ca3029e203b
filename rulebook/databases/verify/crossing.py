"""Where an input carries a calculation across a threshold, to the nearest double."""

from __future__ import annotations

import math
import struct

from rulebook.ir.evaluation import Row, encode_row
from rulebook.ir.guards import Variable
from rulebook.ir.schema import Input

_FAR = (1e3, -1e3, 1e-3, 1e9, -1e9, 1e-9, 0.0, 4e10, 1.7e15)


def find_crossing(variables: list[Variable], row: Row, declared: Input, cut: float) -> float | None:
    """A value of one input at which the last variable passes the cut, found by bisection."""

    def side(rank: int) -> bool | None:
        position = encode_row(variables, {**row, declared.name: declared.decode(_number_at(rank))})[
            variables[-1]
        ]
        return None if math.isnan(position) else position <= cut

    given = row[declared.name]
    near = _rank_of(1.0 if given is None else declared.encode(given))
    start = side(near)
    far = next((r for r in map(_rank_of, _FAR) if side(r) not in (start, None)), None)
    if start is None or far is None:
        return None
    while abs(far - near) > 1:
        middle = (near + far) // 2
        near, far = (middle, far) if side(middle) == start else (near, middle)
    return declared.encode(declared.decode(_number_at(min(near, far))))


def _rank_of(number: float) -> int:
    """Doubles counted from zero, so that neighbours differ by one."""
    rank: int = struct.unpack("q", struct.pack("d", abs(number)))[0]
    return -rank if number < 0 else rank


def _number_at(rank: int) -> float:
    return math.copysign(struct.unpack("d", struct.pack("q", abs(rank)))[0], rank)
