"""What fitting trees found out: the cp table, importance, and why a node split as it did."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulebook.arrays import Floats
from rulebook.compile.outline import Node, Outline, outline
from rulebook.display import Grid, amount, counted, decimals, percent
from rulebook.errors import RulebookError
from rulebook.ir.conditions import Name, walk
from rulebook.language.printer import print_expression
from rulebook.options import option_name
from rulebook.training.dataset import Dataset
from rulebook.training.result import Training
from rulebook.trees.algorithms import pruning_of
from rulebook.trees.learner import TreeLearner
from rulebook.trees.options import FitOptions
from rulebook.trees.prune.cost_complexity import CpTable
from rulebook.trees.split_report import Candidates, candidates_at

_NEAR_THE_LIMIT = 0.9  # pruning takes a few leaves off even a tree that was stopped too soon
_CP_COLUMNS = ("cp", "nsplit", "rel_error", "xerror", "xstd")


@dataclass(eq=False, repr=False)
class TreeTraining(Training):
    """`importance` is each used column's fall in weight x impurity, largest first."""

    options: FitOptions
    n_leaves: int
    importance: dict[str, float]
    complexity: CpTable | None = None
    ensemble: Any = None  # an ensemble's out-of-bag figures and the like; None for one tree

    def __post_init__(self) -> None:
        # The data set holds the weights, and the cp table the result of any folds that were given.
        self.options = replace(self.options, sample_weight=None, folds=None)

    def __repr__(self) -> str:
        if self.ensemble is not None:
            return "\n".join([*self.notes, str(self.ensemble)])
        pruning = pruning_of(self.options)
        how = "not pruned" if pruning == "none" else f"pruned by `{pruning}`"
        size = f"{self.options.algorithm}: {counted(self.n_leaves, 'leaf', 'leaves')}, {how}."
        return "\n".join([*self.notes, size, *self._about_size()])

    def _about_size(self) -> list[str]:
        most = self.defaults.get("max_leaf_nodes")
        if most and self.n_leaves >= _NEAR_THE_LIMIT * most:
            return [
                f"The default limit of {most} leaves binds: a larger tree may do better. Raise it "
                f"with {option_name('max_leaf_nodes')}."
            ]
        if self.n_leaves > 1:
            return []
        if pruning_of(self.options) == "none" and not self.options.cp:
            return ["No rule was found: no split is possible within the limits, or none is needed."]
        less = f"{option_name('cp', 0)} and " * bool(self.options.cp) + option_name("prune", "none")
        counts_mistakes = self.task.name == "class" and pruning_of(self.options) != "paired"
        return [
            "No rule is left: no split did clearly better than the `else` alone. To keep splits "
            f"all the same, pass {less} with {option_name('max_depth')}."
            + f" If a class is rare, use {option_name('prune', 'paired')}."
            * counts_mistakes
        ]

    def cp_lines(self) -> list[dict[str, float]]:
        """The cp table. If pruning did not need it, it is cross-validated now."""
        self._need_one_tree("a cp table")
        if self.complexity is None:
            dataset = self._need_rows()
            learner, seed = TreeLearner(dataset, self.options), self.options.seed
            self.complexity = learner.cp_table(dataset.sample, seed, dataset.threads)
        columns = [getattr(self.complexity, name).tolist() for name in _CP_COLUMNS]
        return [dict(zip(_CP_COLUMNS, line, strict=True)) for line in zip(*columns, strict=True)]

    @property
    def cp_table(self) -> Any:
        """A DataFrame of the nested trees: cp, nsplit, rel_error, xerror and xstd, as rpart's."""
        import pandas as pd

        return pd.DataFrame(self.cp_lines())

    def cp_grid(self) -> Grid:
        rows = [
            [
                amount(line["cp"]),
                f"{line['nsplit']:,}",
                *(decimals(line[c], 4) for c in _CP_COLUMNS[2:]),
            ]
            for line in self.cp_lines()
        ]
        return Grid(_CP_COLUMNS, rows, "rrrrr")

    def importance_grid(self) -> Grid:
        total = sum(self.importance.values()) or 1.0
        rows = [
            [name, amount(gain), percent(gain / total)] for name, gain in self.importance.items()
        ]
        return Grid(("Column", "Importance", "Share"), rows, "lrr")

    def as_json(self, cp_table: bool = False, why: Iterable[int | str] = ()) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "algorithm": self.options.algorithm,
            "task": self.task.name,
            "notes": list(self.notes),
            "n_leaves": self.n_leaves,
            "importance": self.importance,
            "why": [asdict(self.why(node)) for node in why],
        }
        if self.ensemble is None:
            summary["rules"] = [rule.as_json() for rule in self.rules()]
        else:
            summary["ensemble"] = self.ensemble.as_json()
        return summary | ({"cp_table": self.cp_lines()} if cp_table else {})

    def path(self, node: int | str) -> list[str]:
        """The conditions that lead to a node, given by its number in the text tree or its rule."""
        steps = self._outline.path_to(node)
        return [print_expression(step.condition) for step in steps if step.condition is not None]

    def why(self, node: int | str = 1) -> Candidates:
        """Each column's best split and its score, on the training rows that reach a node."""
        found, dataset = self._outline.path_to(node)[-1], self._need_rows()
        rules = [below.rule for below in found.walk() if below.rule is not None]
        rows = dataset.sample.rows[np.isin(self._scores().rule, rules)]
        path, chosen = self.path(node), self._column_of(found)
        return candidates_at(found.number, path, chosen, rows, dataset, self.options)

    @cached_property
    def _outline(self) -> Outline:
        self._need_one_tree("numbered nodes")
        return outline(self.model)

    def _column_of(self, node: Node) -> str | None:
        """A split with surrogates is a named condition, which begins with its own column."""
        if node.variable is None:
            return None
        named = {let.name: let.expression for let in self.model.lets}
        test = named.get(node.variable.name, Name(node.variable.name))
        return next(part.name for part in walk(test) if isinstance(part, Name))

    def _need_one_tree(self, what: str) -> None:
        if self.ensemble is not None:
            algorithm = self.options.algorithm
            raise RulebookError(f"Only a single tree has {what}, and this is `{algorithm}`.")


def ranked_importance(gains: Floats, dataset: Dataset) -> dict[str, float]:
    """The columns that gained anything, by name and largest first."""
    named = zip(dataset.input_names, gains.tolist(), strict=True)
    return {name: gain for name, gain in sorted(named, key=lambda pair: -pair[1]) if gain}
