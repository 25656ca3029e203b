import itertools

import numpy as np
import pytest

from rulebook.importers.reachable import reachable_nodes
from rulebook.ir.flat import Branches

N_CODES = 4


def leaf_of(nodes, row, kept, left, right):
    place = 0
    while (column := nodes.column[node := kept[place]]) >= 0:
        if np.isnan(value := row[column]):
            goes_left = nodes.missing_left[node]
        elif nodes.label_start[node] >= 0:
            goes_left = nodes.label_left[nodes.label_start[node] + int(value)]
        else:
            goes_left = value <= nodes.cut[node]
        place = left[place] if goes_left else right[place]
    return node


@pytest.mark.parametrize("seed", range(20))
def test_exactly_the_leaves_that_rows_reach_are_kept(seed):
    random, every = np.random.default_rng(seed), np.arange(127)
    column = np.where(every < 63, random.integers(0, 2, 127), -1)
    nodes = Branches(
        column,
        random.choice([0.0, 1.0, 2.0, np.inf], 127),
        random.random(127) < 0.5,
        np.where(column == 1, every * N_CODES, -1),
        2 * every + 1,
        2 * every + 2,
        random.random(127 * N_CODES) < 0.5,
    )
    kept, right = reachable_nodes(nodes, np.array([0, N_CODES]))
    rows = list(itertools.product([0, 1, 2, 3, np.nan], repeat=2))
    reached = [leaf_of(nodes, row, every, nodes.left, nodes.right) for row in rows]
    assert [leaf_of(nodes, row, kept, every + 1, right) for row in rows] == reached
    assert set(kept[column[kept] < 0]) == set(reached)
