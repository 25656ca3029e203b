"""Measuring rules on a table where it is: their shares, their cut-offs and their scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rulebook.evaluation.options import JudgingOptions
from rulebook.ir.model import Model
from rulebook.options import tell
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.opening import fetched, located

if TYPE_CHECKING:
    from rulebook.strategy.cutoff import Cutoffs
    from rulebook.strategy.gains import Gains, Scoring
    from rulebook.strategy.options import CutoffOptions
    from rulebook.training.refit import Refit


def refit_from(
    model: Model,
    data: Any,
    db: str | None,
    reading: ReadOptions,
    sample_weight: str | None,
    hold: Sequence[str],
) -> Refit:
    """With `db`, `data` names a table there. A scorecard's points need its rows."""
    from rulebook.language.identity import is_card
    from rulebook.learners.refit import refit_model

    if hold or is_card(model):
        rows, notes = fetched(data, db, reading)
        result = refit_model(model, rows, reading, sample_weight, hold)
        return replace(result, notes=(*notes, *result.notes))
    with located(data, db, reading, model) as found:
        if found is data:
            return refit_model(model, data, reading, sample_weight, hold)
        from rulebook.databases.totals import refit_in_engine

        return refit_in_engine(found.table, model, sample_weight)


def cutoffs_from(
    model: Model, data: Any, db: str | None, options: CutoffOptions, reading: ReadOptions
) -> Cutoffs:
    from rulebook.strategy.cutoff import set_cutoffs

    with located(data, db, reading, model) as found:
        return set_cutoffs(model, found, options, reading, _scoring(found is data))


def gains_from(
    model: Model, data: Any, db: str | None, judging: JudgingOptions, reading: ReadOptions
) -> Gains:
    from rulebook.strategy.gains import gains_of

    with located(data, db, reading, model) as found:
        return gains_of(model, found, reading, judging, _scoring(found is data))


def _scoring(is_in_memory: bool) -> Scoring:
    if is_in_memory:
        from rulebook.strategy.gains import ScoredInMemory

        return ScoredInMemory
    from rulebook.databases.ranking import ScoredInEngine

    return ScoredInEngine


def evaluate_from(
    model: Model,
    data: Any,
    db: str | None,
    standalone: bool,
    judging: JudgingOptions,
    reading: ReadOptions,
) -> Any:
    """With `db`, `data` names a table there, and only totals leave it."""
    if standalone:
        from rulebook.evaluation.standalone import measure_standalone

        rows, notes = fetched(data, db, reading)
        result = measure_standalone(model, rows, reading, judging)
        tell(notes)
        return replace(result, notes=(*notes, *result.notes))
    with located(data, db, reading, model) as found:
        if found is data:
            from rulebook.evaluation.evaluate import judge_model

            return judge_model(model, data, reading, judging)
        from rulebook.databases.totals import evaluate_in_engine

        return evaluate_in_engine(model, found.table, judging)
