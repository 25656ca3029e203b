"""Where an input carries a calculation across a threshold, to the nearest double."""

from __future__ import annotations

import math
import struct

from rulebook.ir.evaluation import Row, encode_row
from rulebook.ir.guards import Variable

_FAR = (1e3, -1e3, 1e-3, 1e9, -1e9, 1e-9, 0.0)


def find_crossing(variables: list[Variable], row: Row, name: str, cut: float) -> float | None:
    """A value of one input at which the last variable passes the cut, found by bisection."""

    def side(rank: int) -> bool | None:
        position = encode_row(variables, {**row, name: _number_at(rank)})[variables[-1]]
        return None if math.isnan(position) else position <= cut

    given = row[name]
    near = _rank_of(given if isinstance(given, float) else 1.0)
    start = side(near)
    far = next((r for r in map(_rank_of, _FAR) if side(r) not in (start, None)), None)
    if start is None or far is None:
        return None
    while abs(far - near) > 1:
        middle = (near + far) // 2
        near, far = (middle, far) if side(middle) == start else (near, middle)
    return _number_at(min(near, far))


def _rank_of(number: float) -> int:
    """Doubles counted from zero, so that neighbours differ by one."""
    rank: int = struct.unpack("q", struct.pack("d", abs(number)))[0]
    return -rank if number < 0 else rank


def _number_at(rank: int) -> float:
    return math.copysign(struct.unpack("d", struct.pack("q", abs(rank)))[0], rank)
