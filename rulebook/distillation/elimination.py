"""Dropping the rules that only the teacher called for, and that no real row bears out."""

from __future__ import annotations

import numpy as np

from rulebook.distillation.thresholds import Test
from rulebook.training.dataset import Dataset
from rulebook.training.hierarchy import Hierarchy
from rulebook.training.tasks import Probabilities, default_smoothing

_LEAST_GAIN = 0.5  # in log likelihood, for each rule


def supported(rules: list[list[Test]], dataset: Dataset) -> list[list[Test]]:
    """Without those rules, the least useful first. There are at most 63, one bit each."""
    sample, n_classes = dataset.sample, len(dataset.target.classes)
    matched = np.zeros(dataset.n_rows, np.int64)
    for bit, tests in enumerate(rules):
        matched |= np.all([test.matches[: dataset.n_rows] for test in tests], axis=0) * (1 << bit)
    patterns, pattern_of_row = np.unique(matched, return_inverse=True)
    task = Probabilities(
        np.ones(n_classes), None, default_smoothing(dataset.n_rows) * sample.row_weight
    )
    counts = task.sums(pattern_of_row, len(patterns), sample)
    groups = Hierarchy.flat(len(rules) + 1)

    def loss(kept: list[int]) -> float:
        deciding = np.full(len(patterns), len(rules))
        for rule in reversed(kept):
            deciding[patterns >> rule & 1 == 1] = rule
        sums = np.zeros((groups.n_nodes, n_classes))
        np.add.at(sums, deciding + 1, counts)
        return float(task.summary_of(groups, sums).risk[1:].sum()) / sample.row_weight

    kept = list(range(len(rules)))
    while kept:
        least, fewer = min(
            (loss(rest), rest) for rest in ([k for k in kept if k != r] for r in kept)
        )
        if least > loss(kept) + _LEAST_GAIN:
            break
        kept = fewer
    return [rules[rule] for rule in kept]
