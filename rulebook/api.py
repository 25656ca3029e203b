"""The functions that make and compare rulebooks."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any

from rulebook.book import Rulebook, model_of, with_reading
from rulebook.evaluation.options import JudgingOptions
from rulebook.files import PathLike
from rulebook.language.storage import read_rule_text
from rulebook.logic.check.run import load_rules
from rulebook.mining.options import MineOptions, SliceOptions
from rulebook.options import given_options, take_options
from rulebook.scorecards.options import ScorecardOptions
from rulebook.tables.options import ReadOptions, reading_options
from rulebook.warehouse.learning import fit_from, learn_from
from rulebook.warehouse.opening import SourceOptions, located

if TYPE_CHECKING:
    import pandas as pd

    from rulebook.learners.cross_validation import CrossValidation
    from rulebook.logic.diff.result import Difference

BookLike = Rulebook | PathLike


def load(path: PathLike) -> Rulebook:
    """Read a rule file. Its errors are raised together, each with its line and a fix."""
    text = read_rule_text(path)
    return Rulebook(load_rules(text, path), text=text)


def parse(text: str) -> Rulebook:
    """As `load`, from text."""
    return Rulebook(load_rules(text), text=text)


def fit(
    data: Any,
    target: str | None = None,
    *,
    keep: BookLike | None = None,
    like: BookLike | None = None,
    **options: Any,
) -> Rulebook:
    """Learn a tree or an ensemble. Options are those of `rulebook fit`, with underscores.

    `keep` is a book whose overrides, lets and tests are carried over. `like` is one whose
    learner, target and options are used too. With `db`, `data` names a table there.
    """
    source, reading = take_options(options, SourceOptions), take_options(options, ReadOptions)
    kept, old = (None if one is None else model_of(one) for one in (keep, like))
    return Rulebook(*fit_from(data, target, options, source, reading, kept, old))


def cross_validate(data: Any, target: str, folds: Any = 10, **options: Any) -> CrossValidation:
    """Score any learner on rows it did not see; `algorithm="distill"` scores `distill`.

    `folds` is a count, "loo", or one label per row.
    """
    from rulebook.learners import cross_validation
    from rulebook.learners.options import LearnerOptions
    from rulebook.learners.registry import options_for

    chosen, reading = with_reading(LearnerOptions, options)
    return cross_validation.cross_validate(
        data, target, options_for(given_options(chosen)), folds, reading
    )


def distill(
    data: Any, target: str, *, teacher: Any = None, keep: BookLike | None = None, **options: Any
) -> Rulebook:
    """Learn one short list. Options are those of `rulebook distill`, with underscores.

    `teacher` is a book, or any object with `predict`, to imitate. The list is learned beneath the
    overrides of `keep`.
    """
    from rulebook.distillation.distill import distill_model
    from rulebook.distillation.options import DistillOptions

    source = take_options(options, SourceOptions)
    distilling, reading = with_reading(DistillOptions, options)
    imitated = model_of(teacher) if isinstance(teacher, Rulebook | str | os.PathLike) else teacher
    kept = None if keep is None else model_of(keep)
    learn = partial(distill_model, target=target, teacher=imitated, keep=kept, reading=reading)
    return Rulebook(*learn_from(data, target, distilling, source, reading, learn))


def scorecard(data: Any, target: str, *, keep: BookLike | None = None, **options: Any) -> Rulebook:
    """Learn a points scorecard. Options are those of `rulebook scorecard`, with underscores."""
    from rulebook.learners.registry import fit_model

    kept = None if keep is None else model_of(keep)
    source = take_options(options, SourceOptions)
    scoring, reading = with_reading(ScorecardOptions, options)
    learn = partial(fit_model, target=target, reading=reading, keep=kept)
    return Rulebook(*learn_from(data, target, scoring, source, reading, learn))


def mine(data: Any, target: str, *, existing: BookLike | None = None, **options: Any) -> Rulebook:
    """Mine alert rules that stand alone. Options are those of `rulebook mine`, with underscores.

    The new rules are added to those of `existing`. `.training` has the held-out figures.
    """
    from rulebook.mining.mine import mine_model

    live = None if existing is None else model_of(existing)
    source = take_options(options, SourceOptions)
    mining, reading = with_reading(MineOptions, options)
    learn = partial(mine_model, target=target, reading=reading, existing=live)
    return Rulebook(*learn_from(data, target, mining, source, reading, learn))


def slices(data: Any, loss: Any, **options: Any) -> pd.DataFrame:
    """The short segments with the highest loss. `loss` is a number for each row, or a column."""
    from rulebook.mining.slices import find_slices

    frame: pd.DataFrame = find_slices(data, loss, *with_reading(SliceOptions, options)).to_frame()
    return frame


def from_model(model: Any, data: Any = None, **options: Any) -> Rulebook:
    """The exact rules of a scikit-learn, LightGBM or XGBoost model, or of a file of one.

    The file may also be a policy: `.sql`, or a decision table in a workbook.

    Options are those of `rulebook import`. With `data`, the rules are proven on those rows too.
    """
    from rulebook.importers.dispatch import import_model
    from rulebook.policies import import_policy, is_policy

    reading = take_options(options, ReadOptions)
    if is_policy(model):
        return Rulebook(import_policy(model, data, reading, **options))
    return Rulebook(import_model(model, data, reading, **options))


def from_sql(
    text: str,
    dialect: str | None = None,
    data: Any = None,
    *,
    target: str | None = None,
    db: str | None = None,
    table: str | None = None,
    **reading: Any,
) -> Rulebook:
    """The rules of a CASE, a SELECT or a view.

    `data`, or `table` in `db`, shows the columns' types.
    """
    from rulebook.policies import import_sql

    return Rulebook(import_sql(text, dialect, target, data, db, table, reading_options(reading)))


def diff(
    old: BookLike,
    new: BookLike,
    data: Any = None,
    decisions: bool = False,
    max_regions: int = 20,
    **options: Any,
) -> Difference:
    """Whether two books agree on every possible row, and where not; with `data`, who flips.

    With `decisions`, probabilities and reasons are left out of the comparison.
    """
    from rulebook.logic.diff.compare import diff_models

    models = model_of(old), model_of(new)
    db = options.pop("db", None)
    judging, reading = with_reading(JudgingOptions, options)
    if data is None:
        return diff_models(*models, decisions, max_regions)
    from rulebook.databases.swaps import swaps_on
    from rulebook.strategy.swaps import diff_with_flips

    with located(data, db, reading, *models) as table:
        return diff_with_flips(swaps_on(*models, table, reading, judging), decisions, max_regions)
