"""The best split of one node, from a histogram that is made finer where that could matter."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Integers, Records
from rulebook.databases.learning.keys import PARTS, Keys
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.columns import LARGEST
from rulebook.trees.split.counted import search_counted
from rulebook.trees.split.criteria import log_table
from rulebook.trees.split.selection import new_search
from rulebook.trees.structs import CENTER, COUNT, CUT, HIGHEST, LOWEST, WEIGHT, GrowthParams

_LOGARITHMS = 100_000


class Problem:
    """What the searches of all nodes share."""

    def __init__(self, dataset: Dataset, keys: Keys, params: GrowthParams, center: float) -> None:
        self.params, self.center, self.first = params, center, np.array(keys.first)
        self.n_labels, self.directions = dataset.features.n_labels, dataset.directions
        self.logarithms = log_table(params._replace(n_rows=min(params.n_rows, _LOGARITHMS)))
        sizes = np.diff(keys.first)
        self.novelty = np.repeat([bins.novelty for bins in keys.bins], sizes)
        codes = np.arange(keys.n_bins) - np.repeat(keys.first[:-1], sizes)
        self.code = np.where(np.repeat([bins.is_coded for bins in keys.bins], sizes), codes, np.nan)


class NodeSearch:
    """The histogram's lines are bins, parts of bins, or single values.

    A line's `entry` counts `PARTS` to a bin. Values have the entry of the line that they replaced.
    """

    def __init__(self, problem: Problem, histogram: Floats, bounds: tuple[float, float]) -> None:
        self._problem, self._bounds = problem, bounds
        self._total = histogram[: problem.first[1]].sum(axis=0)
        self._entry, self._sums = np.arange(len(histogram)) * PARTS, histogram
        self._value = problem.code  # NaN where a line may hold several
        self._is_settled = ~np.isnan(problem.code)  # no better cut lies inside
        self._run()

    def rows_of(self, entries: Integers) -> Floats:
        return np.asarray(self._sums[self._entry.searchsorted(entries), COUNT])

    def expected_values(self) -> Floats:
        """How many distinct ones each of the `wanted` lines may hold."""
        return np.asarray(
            1 + self.rows_of(self.wanted) * self._problem.novelty[self.wanted // PARTS]
        )

    def refine(
        self, entries: Integers, keys: Integers, values: Floats | None, sums: Floats
    ) -> bool:
        """Puts groups in the place of these lines. False if their rows do not add up."""
        owner = entries.searchsorted(keys, "right") - 1
        if (np.bincount(owner, sums[:, COUNT], len(entries)) != self.rows_of(entries)).any():
            return False
        entry = keys if values is None else entries[owner]
        value = (
            np.full(len(keys), np.nan) if values is None else values.clip(-LARGEST, LARGEST) + 0.0
        )
        is_new = entry[1:] != entry[:-1]
        starts = np.flatnonzero(
            np.append(True, is_new if values is None else is_new | (value[1:] != value[:-1]))
        )
        kept = ~np.isin(self._entry, entries)
        at = self._entry[kept].searchsorted(entry[starts])
        self._entry = np.insert(self._entry[kept], at, entry[starts])
        self._sums = np.insert(self._sums[kept], at, np.add.reduceat(sums, starts), axis=0)
        self._value = np.insert(self._value[kept], at, value[starts])
        self._is_settled = np.insert(self._is_settled[kept], at, values is not None)
        self._run()
        return True

    def _run(self) -> None:
        """Sets `split`, `branch`, `on_left`, and the entries `wanted`, the most urgent first."""
        problem, params = self._problem, self._problem.params
        first, n_lines = self._entry.searchsorted(problem.first * PARTS), len(self._entry)
        search = new_search(
            params,
            problem.n_labels,
            problem.directions,
            problem.logarithms,
            np.diff(first).max(),
            0,
        )
        search.total[:] = search.scored[:] = self._total
        search.bounds[[LOWEST, HIGHEST, CENTER]] = *self._bounds, problem.center
        bound, self.branch = np.zeros(n_lines), np.zeros(len(search.groups), np.int8)
        places = np.arange(n_lines, dtype=float)  # so that a cut names the lines beside it
        best = search_counted(
            self._sums, first, places, self._is_settled, bound, search, params, self.branch
        )
        self.split: Records | None = None
        floor, beside = 0.0, np.zeros(0, np.int64)
        if best >= 0:
            self.split = search.found[best : best + 1].copy()
            floor = self.split["gain"][0] * (1 - 1e-9) - params.tolerance * self._total[WEIGHT]
            beside = self._place(self.split, first[best], first[best + 1] - 1)
        doubtful = np.flatnonzero((bound > 0) & (bound >= floor))
        ranked = doubtful[np.argsort(-bound[doubtful], kind="stable")]
        lacking = beside[np.isnan(self._value[beside])]
        self.wanted = self._entry[np.append(lacking, ranked[~np.isin(ranked, lacking)])]
        self._forget_values(self._entry[beside])

    def _place(self, split: Records, start: int, blank: int) -> Integers:
        """Counts the rows on the left, and gives a cut its values. Returns the lines beside it."""
        rows, beside = self._sums[start:blank, COUNT], np.zeros(0, np.int64)
        if split["form"][0] != CUT:
            rows = rows[self.branch[: len(rows)] == 0]
        elif split["below"][0] < math.inf:
            beside = np.array([split["below"][0], split["above"][0]], np.int64)
            rows = rows[: beside[0] + 1 - start]
            split["below"], split["above"] = self._value[beside]
        split["cut"] = split["below"]
        self.on_left = rows.sum() + (0 if split["default_branch"][0] else self._sums[blank, COUNT])
        return beside

    def _forget_values(self, keep: Integers) -> None:
        """Searched values become one line again, so that memory does not grow with the table."""
        is_first = np.append(True, self._entry[1:] != self._entry[:-1]) | np.isin(self._entry, keep)
        if not is_first.all():
            starts = np.flatnonzero(is_first)
            is_merged = np.diff(starts, append=len(is_first)) > 1
            self._entry, self._is_settled = self._entry[starts], self._is_settled[starts]
            self._sums = np.add.reduceat(self._sums, starts)
            self._value = np.where(is_merged, np.nan, self._value[starts])
