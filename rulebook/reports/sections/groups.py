"""Results for each value of one column."""

from __future__ import annotations

from typing import NamedTuple

from rulebook.edit.event import with_event
from rulebook.evaluation.evaluate import Evaluation, evaluate_totals
from rulebook.evaluation.groups import read_groups
from rulebook.evaluation.totals import row_totals
from rulebook.ir.model import Model
from rulebook.reports.scored_table import ScoredTable
from rulebook.scoring.predict import predictor_of


class Group(NamedTuple):
    name: str
    evaluation: Evaluation


def groups_by(model: Model, sample: ScoredTable, by: str) -> list[Group]:
    model, groups = with_event(model, sample.evaluation.rules.event), []
    names, codes = read_groups(sample.source.rows, by)
    for code, name in enumerate(names):
        table = sample.table.take(codes == code)
        totals = row_totals(model, table, predictor_of(model).score(table))
        groups.append(Group(name, evaluate_totals(model, totals)))
    return groups
