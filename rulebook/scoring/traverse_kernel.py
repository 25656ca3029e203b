"""The prediction kernel: blocks of rows move through a program's nodes without a branch.

Each value becomes an unsigned *key* that keeps its order, with missing as the greatest key. A
split, with missing values on either side, is then one test: `key - low < width`, wrapping round.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from rulebook.intrinsics import bits_at, code_at
from rulebook.kernels import inline, kernel, record_type

NODE = record_type(
    [
        ("low", np.uint64),
        ("width", np.uint64),
        ("keys_at", np.uint32),  # where this node's variable starts in a block's keys
        ("labels_at", np.uint32),  # left also if label_left[labels_at + code]; 0 for none
        ("sides", np.uint32, 2),  # right, left; a leaf leads to itself
    ]
)
MISSING_KEY = np.uint64(2**64 - 1)
_ZERO_KEY = np.uint64(2**63)
_MAGNITUDE = np.uint64(2**63 - 1)
_INFINITY = np.float64(np.inf).view(np.uint64)


def number_keys(numbers: NDArray[np.float64]) -> NDArray[np.uint64]:
    """The keys of numbers that are not missing, as `_number_key` gives them."""
    magnitude = np.abs(numbers).view(np.uint64)
    return np.where(numbers < 0, _ZERO_KEY - magnitude, _ZERO_KEY + magnitude)


@inline
def _number_key(bits: Any) -> Any:
    magnitude = bits & _MAGNITUDE
    key = _ZERO_KEY - magnitude if bits >= _ZERO_KEY else _ZERO_KEY + magnitude
    return MISSING_KEY if magnitude > _INFINITY else key


@inline
def load_keys(keys: Any, column: Any, first_row: int) -> None:
    """`column` holds an address, a stride and `other_code`, which is -1 for numbers."""
    address, stride, other_code = column[0] + first_row * column[1], column[1], column[2]
    if other_code >= 0:
        for i in range(len(keys)):
            keys[i] = uint64(min(code_at(address, i * stride), other_code))
    elif stride == 8:  # a constant stride lets the compiler vectorise
        for i in range(len(keys)):
            keys[i] = _number_key(bits_at(address, i * 8))
    else:
        for i in range(len(keys)):
            keys[i] = _number_key(bits_at(address, i * stride))


@inline
def _two_steps(nodes: Any, label_left: Any, keys: Any, at: Any, row: Any) -> Any:
    for _ in range(2):
        node = nodes[at]
        key = keys[uint64(node.keys_at) + row]
        goes_left = uint64(key - node.low < node.width)
        if len(label_left) > 1:
            is_label = uint64((node.labels_at != 0) & (key != MISSING_KEY))
            goes_left |= uint64(label_left[(uint64(node.labels_at) + key) * is_label])
        at = uint64(node.sides[goes_left])
    return at


@inline
def _descend(
    nodes: Any, label_left: Any, n_leaves: Any, keys: Any, reached: Any, rows: Any
) -> None:
    """Moves each row from its node in `reached` to its leaf. `rows` is scratch space."""
    count = moving = uint64(len(reached))
    while moving > count >> uint64(1):  # while most rows still move, stepping all is cheapest
        moving = uint64(0)
        for row in range(count):
            reached[row] = at = _two_steps(nodes, label_left, keys, uint64(reached[row]), row)
            moving += uint64(at >= n_leaves)
    if not moving:
        return
    moving = uint64(0)
    for row in range(count):
        rows[moving] = row
        moving += uint64(reached[row] >= n_leaves)
    while moving:
        count, moving = moving, uint64(0)
        for i in range(count):
            rows[moving] = row = uint64(rows[i])
            reached[row] = at = _two_steps(nodes, label_left, keys, uint64(reached[row]), row)
            moving += uint64(at >= n_leaves)


@inline
def add_amounts(reached: Any, first_score: Any, amounts: Any, scores: Any, first_row: int) -> None:
    for offset in range(amounts.shape[1]):
        for i in range(len(reached)):
            score = uint64(first_score[reached[i]]) + uint64(offset)
            scores[score, uint64(first_row + i)] += amounts[reached[i], offset]


@kernel
def run_program(
    columns: NDArray[np.int64],
    nodes: NDArray[Any],
    label_left: NDArray[np.uint8],
    roots: NDArray[np.uint32],
    n_leaves: int,
    block: int,
    first_score: NDArray[np.uint32],
    amounts: NDArray[np.float64],
    leaves: NDArray[np.int32],
    scores: NDArray[np.float64],
    start: int,
    stop: int,
) -> None:
    """For rows start to stop, record each list's leaf and add its amounts to the scores.

    Leaves are the first nodes. An empty `leaves` (lists x rows) or `amounts` skips that part.
    """
    keys = np.empty(max(1, len(columns)) * block, np.uint64)
    work = np.empty(2 * block, np.uint32)
    rows = work[block:]
    for first in range(start, stop, block):
        count = min(block, stop - first)
        reached = work[:count]
        for c in range(len(columns)):
            load_keys(keys[c * block : c * block + count], columns[c], first)
        for member in range(len(roots)):
            for i in range(count):
                reached[i] = roots[member]
            _descend(nodes, label_left, uint64(n_leaves), keys, reached, rows)
            for i in range(count if leaves.shape[1] else 0):
                leaves[member, uint64(first + i)] = reached[i]
            add_amounts(reached, first_score, amounts, scores, first)
