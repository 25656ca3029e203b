"""Cost-complexity pruning: the penalty of each split, the cp table and its cross-validation."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.kernels import lean_kernel
from rulebook.trees.tree import Tree

# In standard errors of a paired difference. The first keeps noise from ever becoming a rule.
_ERRORS_TO_BEAT_ROOT, _ERRORS_FROM_BEST = 1.5, 0.125
_ROUNDING = 1e-12  # of a node's risk


def collapse_penalties(tree: Tree, risk: Floats, floor: float) -> Floats:
    """For each node, the penalty per leaf at which it becomes one; `floor` if it already has."""
    penalties = np.full(tree.n_nodes, floor)
    left = np.stack([risk, np.zeros(tree.n_nodes), np.zeros(tree.n_nodes)])
    _find_penalties(
        tree.parent, tree.first_child, tree.split_table.branches, risk, floor, penalties, left
    )
    return penalties


@lean_kernel
def _find_penalties(
    parent: Integers,
    first_child: Integers,
    branches: Integers,
    risk: Floats,
    floor: float,
    penalties: Floats,
    left: Floats,
) -> None:
    """As rpart does: the risk a node saves per added leaf, once cheaper children have gone."""
    remaining_risk, added_leaves, dropped = left[0], left[1], left[2]
    for node in range(len(parent) - 1, -1, -1):
        while branches[node]:
            below, added, weakest = 0.0, branches[node] - 1.0, -1
            for child in range(first_child[node], first_child[node] + branches[node]):
                if dropped[child] or not added_leaves[child]:
                    below += risk[child]
                    continue
                below += remaining_risk[child]
                added += added_leaves[child]
                if weakest < 0 or penalties[child] <= penalties[weakest]:
                    weakest = child
            penalty = (risk[node] - below) / added
            if weakest >= 0 and penalty > penalties[weakest]:
                dropped[weakest] = 1
                continue
            if penalty > floor + _ROUNDING * risk[node]:
                penalties[node], remaining_risk[node], added_leaves[node] = penalty, below, added
            break
    for node in range(1, len(parent)):
        penalties[node] = min(penalties[node], penalties[parent[node]])


@dataclass(frozen=True, eq=False)
class CpTable:
    """The nested trees, from the root alone onwards. Errors and cp are shares of the root's risk.

    Each tree keeps the splits whose penalty is above its own.
    """

    penalties: Floats
    root_risk: float
    nsplit: Integers
    rel_error: Floats
    xerror: Floats | None = None
    xstd: Floats | None = None
    paired_std: Floats | None = None  # of each tree's error less the best tree's, row by row

    @property
    def cp(self) -> Floats:
        return self.penalties / (self.root_risk or 1.0)

    @property
    def trial_penalties(self) -> Floats:
        """For each tree, a penalty in the middle of the range over which it is the best."""
        roots = np.sqrt(self.penalties)
        return np.append(10 * self.penalties[0], roots[1:] * roots[:-1])

    def validated(self, losses: Floats, n_rows: int, differences: Floats | None = None) -> CpTable:
        """With each tree's held-out losses, or their differences, summed and summed as squares."""
        scale = self.root_risk or 1.0

        def spread(sums: Floats) -> Floats:
            return np.asarray(np.sqrt(np.maximum(sums[1] - sums[0] ** 2 / n_rows, 0)) / scale)

        paired = None if differences is None else spread(differences)
        return replace(self, xerror=losses[0] / scale, xstd=spread(losses), paired_std=paired)

    def chosen(self, rule: str) -> int:
        """The line of the least error or, for `1se` and `paired`, the first that is near enough."""
        assert self.xerror is not None and self.xstd is not None
        best = int(self.xerror.argmin())
        excess = self.xerror - self.xerror[best] - _ROUNDING
        if rule != "paired":
            return int((excess <= (self.xstd[best] if rule == "1se" else 0)).argmax())
        assert self.paired_std is not None
        if excess[0] <= _ERRORS_TO_BEAT_ROOT * self.paired_std[0]:
            return 0
        return int((excess <= _ERRORS_FROM_BEST * self.paired_std).argmax())


def cp_table(tree: Tree, risk: Floats, penalties: Floats, floor: float) -> CpTable:
    levels = np.unique(np.append(penalties, floor))[::-1]
    root_risk = float(risk[0])
    leaf_risk = sum_at_leaves(tree, penalties, levels, risk)
    nsplit = len(penalties) - np.sort(penalties).searchsorted(levels, "right")
    return CpTable(levels, root_risk, nsplit, leaf_risk / root_risk if root_risk else leaf_risk + 1)


def sum_at_leaves(tree: Tree, penalties: Floats, levels: Floats, amounts: Floats) -> Floats:
    """For each of the falling penalty levels, the amounts summed over the leaves of its tree."""
    split_from = np.full(tree.n_nodes, len(levels))
    split_from[~tree.is_leaf] = np.searchsorted(-levels, -penalties[~tree.is_leaf], "right")
    there_from = np.append(0, split_from[tree.parent[1:]])
    size = len(levels) + 1
    changes = np.bincount(there_from, amounts, size) - np.bincount(split_from, amounts, size)
    return changes.cumsum()[:-1].astype(float)
