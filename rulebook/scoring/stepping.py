"""The prediction kernel: blocks of rows move through a program's nodes without a branch.

Each value becomes an unsigned *key* that keeps its order, with missing as the greatest key. A
split, with missing values on either side, is then one test: `key - low < width`, wrapping round.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import uint32, uint64
from numba.extending import register_jitable
from numpy.typing import NDArray

from rulebook.kernels import bits_at, code_at, kernel

NODE = np.dtype(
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


@register_jitable(inline="always")
def _number_key(bits: Any) -> Any:
    magnitude = bits & _MAGNITUDE
    key = _ZERO_KEY - magnitude if bits >= _ZERO_KEY else _ZERO_KEY + magnitude
    return MISSING_KEY if magnitude > _INFINITY else key


@register_jitable
def _load_keys(keys: Any, at: Any, address: int, stride: int, other_code: int, count: int) -> None:
    if other_code >= 0:
        for i in range(count):
            keys[at + uint64(i)] = uint64(min(code_at(address + i * stride), other_code))
    elif stride == 8:  # a constant stride lets the compiler vectorise
        for i in range(count):
            keys[at + uint64(i)] = _number_key(bits_at(address + i * 8))
    else:
        for i in range(count):
            keys[at + uint64(i)] = _number_key(bits_at(address + i * stride))


@register_jitable(inline="always")
def _step(nodes: Any, at: Any, keys: Any, row: Any, label_left: Any, has_labels: bool) -> Any:
    node = nodes[at]
    key = keys[uint64(node.keys_at) + row]
    goes_left = uint64(key - node.low < node.width)
    if has_labels:
        is_label = uint64((node.labels_at != 0) & (key != MISSING_KEY))
        goes_left |= uint64(label_left[(uint64(node.labels_at) + key) * is_label])
    return uint64(node.sides[goes_left])


@register_jitable
def _descend(
    nodes: Any, root: Any, n_leaves: Any, label_left: Any, keys: Any, work: Any, count: int
) -> None:
    """Leaves each row's leaf in work[0]. Rows drop out of work[1] as they arrive."""
    has_labels = len(label_left) > 1
    for i in range(count):
        work[0, i] = root
        work[1, i] = i
    while count:
        moving = uint64(0)
        for i in range(count):
            row = uint64(work[1, i])
            at = _step(nodes, uint64(work[0, row]), keys, row, label_left, has_labels)
            at = _step(nodes, at, keys, row, label_left, has_labels)
            work[0, row] = uint32(at)
            work[1, moving] = uint32(row)
            moving += uint64(at >= n_leaves)
        count = int(moving)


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

    `columns` holds address, stride and `other_code` (-1 for numbers). Leaves are the first nodes.
    `leaves` (lists x rows) or `scores` (scores x rows) may have no rows, and is then left out.
    """
    keys = np.empty(max(1, len(columns)) * block, np.uint64)
    work = np.empty((2, block), np.uint32)
    for first in range(start, stop, block):
        count = min(block, stop - first)
        for c in range(len(columns)):
            address = columns[c, 0] + first * columns[c, 1]
            _load_keys(keys, uint64(c * block), address, columns[c, 1], columns[c, 2], count)
        for member in range(len(roots)):
            _descend(nodes, roots[member], uint64(n_leaves), label_left, keys, work, count)
            if leaves.shape[1]:
                for i in range(count):
                    leaves[member, uint64(first + i)] = work[0, i]
            for offset in range(amounts.shape[1] if scores.shape[1] else 0):
                for i in range(count):
                    leaf = work[0, i]
                    score = uint64(first_score[leaf]) + uint64(offset)
                    scores[score, uint64(first + i)] += amounts[leaf, offset]
