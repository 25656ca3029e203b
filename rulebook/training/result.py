"""What a learner found out beside the rules. None of it is part of the rule file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from rulebook.errors import RulebookError
from rulebook.evaluation.per_rule import RuleTable, rule_table
from rulebook.evaluation.totals import row_totals
from rulebook.ir.model import Model
from rulebook.options import given
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Task


@dataclass(eq=False, repr=False)
class Training:
    """It keeps the training rows, to answer later questions. A pickled copy does not."""

    model: Model
    task: Task
    notes: tuple[str, ...]
    dataset: Dataset | None
    defaults: dict[str, Any] = field(default_factory=dict, kw_only=True)  # what it chose itself
    source: RawTable | None = field(default=None, kw_only=True)  # if a kept file reads it too
    measured: RuleTable | None = field(default=None, kw_only=True)  # on rows in a database

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {
            "dataset": None,
            "source": None,
        }

    @property
    def recorded(self) -> dict[str, Any]:
        """What the record of the fit says beyond the options that were given."""
        return self.defaults

    def rules(self) -> RuleTable:
        """The rules with their support and confidence on the training rows."""
        if self.measured is not None:
            return self.measured
        table = self._need_rows().weighted_table
        return rule_table(self.model, row_totals(self.model, table, self._scores()))

    def _scores(self) -> Scores:
        dataset = self._need_rows()
        if self.model.inputs == dataset.inputs:
            return predictor_of(self.model).score(dataset.table)
        # The saved rules declare their inputs otherwise, or read columns that the fit did not.
        table = conform(
            given(self.source, dataset.whole_table),
            self.model.used_inputs,
            ReadOptions(allow_near_labels=True),
        )
        return predictor_of(self.model).score(
            table if dataset.kept is None else table.take(dataset.kept)
        )

    def _need_rows(self) -> Dataset:
        if self.dataset is None:
            raise RulebookError(
                "This needs the training rows, which a pickle leaves out. Fit again."
            )
        return self.dataset
