"""Measuring rules on a table where it is: their shares, their cut-offs and their scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from rulebook.evaluation.options import JudgingOptions
from rulebook.ir.model import Model
from rulebook.options import tell
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.opening import SourceOptions, fetched, located, opened

if TYPE_CHECKING:
    from rulebook.strategy.cutoff import Cutoffs
    from rulebook.strategy.gains import Gains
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

    if db is None or hold or is_card(model):
        rows, notes = fetched(data, db)
        result = refit_model(model, rows, reading, sample_weight, hold)
        return replace(result, notes=(*notes, *result.notes))
    from rulebook.databases.totals import refit_in_engine

    with opened(data, SourceOptions(db=db), reading) as table:
        assert table is not None
        return refit_in_engine(table, model, sample_weight)


def cutoffs_from(
    model: Model, data: Any, db: str | None, options: CutoffOptions, reading: ReadOptions
) -> Cutoffs:
    """Of a large table, a sample chooses the cut-offs, and the engine counts what they achieve."""
    from rulebook.strategy.cutoff import set_cutoffs

    with located(data, db) as found:
        if found is data:
            return set_cutoffs(model, data, options, reading)
        from rulebook.databases.tallies import EngineRows

        whole = partial(EngineRows, found.table, judging=options, optional=True)
        return set_cutoffs(model, found.rows, options, reading, whole if found.is_large else None)


def gains_from(
    model: Model, data: Any, db: str | None, judging: JudgingOptions, reading: ReadOptions
) -> Gains:
    from rulebook.strategy.gains import gains_of

    rows, notes = fetched(data, db)
    tell(notes)
    gains = gains_of(model, rows, reading, judging)
    return replace(gains, notes=(*notes, *gains.notes))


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

        rows, notes = fetched(data, db)
        result = measure_standalone(model, rows, reading, judging)
        tell(notes)
        return replace(result, notes=(*notes, *result.notes))
    if db is None:
        from rulebook.evaluation.evaluate import judge_model

        return judge_model(model, data, reading, judging)
    from rulebook.databases.totals import evaluate_in_engine

    return evaluate_in_engine(model, db, data, judging)
