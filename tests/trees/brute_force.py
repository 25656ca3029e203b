"""The best split of some rows, found the slow and obvious way."""

from itertools import combinations

import numpy as np


def impurity(criterion, y, weight):
    """Weight x impurity."""
    if criterion == "squared_error":
        return weight @ (y - np.average(y, weights=weight)) ** 2
    if criterion == "deviance":
        return 2 * weight[y > 0] @ (y[y > 0] * np.log(y[y > 0] / np.average(y, weights=weight)))
    shares = np.bincount(y.astype(int), weight) / weight.sum()
    shares = shares[shares > 0]
    return weight.sum() * (
        1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    )


def gain(criterion, y, weight, left):
    if criterion == "twoing":
        sides = [np.bincount(y[s].astype(int), weight[s], int(y.max()) + 1) for s in (left, ~left)]
        apart = np.abs(sides[0] / sides[0].sum() - sides[1] / sides[1].sum()).sum()
        return 2 * sides[0].sum() * sides[1].sum() / weight.sum() * apart
    sides = sum(impurity(criterion, y[side], weight[side]) for side in (left, ~left))
    return impurity(criterion, y, weight) - sides


def partings(column):
    """Every way in which a split may part a column's rows, as masks of the left side."""
    missing = column.isna().to_numpy()
    distinct = sorted(column.dropna().unique())
    if column.dtype.kind == "f":
        sides = [(column <= value).to_numpy() for value in distinct]
    else:
        subsets = (c for size in range(len(distinct)) for c in combinations(distinct, size + 1))
        sides = [column.isin(subset).to_numpy() for subset in subsets]
    return sides + [side | missing for side in sides if missing.any()]


def best_gain(criterion, frame, y, weight, least_rows=1):
    """-1 if no split is possible."""
    allowed = (
        left
        for name in frame
        for left in partings(frame[name])
        if least_rows <= left.sum() <= len(y) - least_rows
    )
    return max((gain(criterion, y, weight, left) for left in allowed), default=-1.0)


def best_cut_gain(amounts, x, weight, least_rows=1):
    """`best_gain` by squared error of `amounts` (rows x sums) for one long column of numbers."""
    amounts = amounts - np.average(amounts, axis=0, weights=weight)
    best = -1.0
    for missing_as in (-np.inf, np.inf):
        values = np.where(np.isnan(x), missing_as, x)
        order = np.argsort(values)
        sums = (amounts * weight[:, None])[order].cumsum(axis=0)[:-1]
        on_left, on_right = weight[order].cumsum()[:-1], weight[order][::-1].cumsum()[-2::-1]
        gains = (sums**2).sum(axis=1) * (1 / on_left + 1 / on_right)
        rows = np.arange(1, len(x))
        allowed = (values[order][:-1] < values[order][1:]) & (
            np.minimum(rows, rows[::-1]) >= least_rows
        )
        best = max(best, gains[allowed].max(initial=-1.0))
    return best
