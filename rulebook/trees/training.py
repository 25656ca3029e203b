"""What fitting found out beside the rules. None of it is part of the rule file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rulebook.display import Grid, amount, counted, decimals, percent
from rulebook.errors import RulebookError
from rulebook.ir.conditions import Name, walk
from rulebook.ir.model import Model
from rulebook.language.printer import print_expression
from rulebook.logic.outline import Node, Outline, outline
from rulebook.scoring.metrics_rules import RuleTable, rule_table
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.scoring.totals import row_totals
from rulebook.trees.candidates import Candidates, candidates_at
from rulebook.trees.complexity import CpTable
from rulebook.trees.ensemble_training import EnsembleTraining
from rulebook.trees.learning import TreeLearner
from rulebook.trees.methods import pruning_of
from rulebook.trees.options import FitOptions
from rulebook.trees.problem import Problem
from rulebook.trees.tasks import Task

_CP_COLUMNS = ("cp", "nsplit", "rel_error", "xerror", "xstd")


@dataclass(eq=False, repr=False)
class Training:
    """`importance` is each used column's fall in weight x impurity, largest first.

    It keeps the training rows, to answer later questions. A pickled copy does not.
    """

    model: Model
    options: FitOptions
    task: Task
    notes: tuple[str, ...]
    n_leaves: int
    importance: dict[str, float]
    problem: Problem | None
    ensemble: EnsembleTraining | None = None  # out-of-bag figures and the like; None for one tree
    complexity: CpTable | None = None

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return kept | {"problem": None}

    def __repr__(self) -> str:
        if self.ensemble is not None:
            return "\n".join([*self.notes, str(self.ensemble)])
        pruning = pruning_of(self.options)
        how = "not pruned" if pruning == "none" else f"pruned by `{pruning}`"
        size = f"{self.options.algorithm}: {counted(self.n_leaves, 'leaf', 'leaves')}, {how}."
        return "\n".join([*self.notes, size, *self._why_no_rules()])

    def _why_no_rules(self) -> list[str]:
        if self.n_leaves > 1:
            return []
        if pruning_of(self.options) == "none" and not self.options.cp:
            return ["No rule was found: no split is possible within the limits, or none is needed."]
        less = "--cp 0 --prune none" if self.options.cp else "--prune none"
        return [
            "No rule is left: no split did better than the `else` alone. "
            f"To keep splits all the same, pass {less} with a --max-depth."
            + " If a class is rare, pass --class-weight balanced."
            * (self.task.name == "class")
        ]

    def cp_lines(self) -> list[dict[str, float]]:
        """The cp table. If pruning did not need it, it is cross-validated now."""
        self._need_one_tree("a cp table")
        if self.complexity is None:
            problem = self._need_rows()
            learner, seed = TreeLearner(problem, self.options), self.options.random_state or 0
            self.complexity = learner.cp_table(problem.sample, seed, problem.threads)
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

    def rules(self) -> RuleTable:
        """The rules with their support and confidence on the training rows."""
        return rule_table(
            self.model, row_totals(self.model, self._need_rows().table, self._scores())
        )

    def _scores(self) -> Scores:
        return predictor_of(self.model).score(self._need_rows().table)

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
        found, problem = self._outline.path_to(node)[-1], self._need_rows()
        rules = [below.rule for below in found.walk() if below.rule is not None]
        rows = problem.sample.rows[np.isin(self._scores().rule, rules)]
        path, chosen = self.path(node), self._column_of(found)
        return candidates_at(found.number, path, chosen, rows, problem, self.options)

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

    def _need_rows(self) -> Problem:
        if self.problem is None:
            raise RulebookError(
                "This needs the training rows, which a pickle leaves out. Fit again."
            )
        return self.problem
