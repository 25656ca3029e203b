"""The functions that make and compare rulebooks."""

from __future__ import annotations

import os
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from rulebook.book import Options, Rulebook, take_options
from rulebook.errors import RulebookError, did_you_mean
from rulebook.files import PathLike
from rulebook.language.storage import read_rule_text
from rulebook.logic.check import load_rules
from rulebook.tables.options import ReadOptions, reading_options
from rulebook.trees.options import FitOptions

if TYPE_CHECKING:
    from rulebook.logic.diff import Difference
    from rulebook.trees.validation import CrossValidation

BookLike = Rulebook | PathLike


def load(path: PathLike) -> Rulebook:
    """Read a rule file. Its errors are raised together, each with its line and a fix."""
    text = read_rule_text(path)
    return Rulebook(load_rules(text, path), text=text)


def parse(text: str) -> Rulebook:
    """As `load`, from text."""
    return Rulebook(load_rules(text), text=text)


def fit(data: Any, target: str, *, keep: BookLike | None = None, **options: Any) -> Rulebook:
    """Learn a tree or an ensemble. Options are those of `rulebook fit`, with underscores.

    `keep` is a book whose overrides, lets and tests are carried over.
    """
    from rulebook.trees.fitting import fit_model

    model, training = fit_model(data, target, *_sorted_into(FitOptions, options))
    if keep is not None:
        from rulebook.logic.keep import carry_over

        model = carry_over(_book(keep).model, model)
    return Rulebook(model, training)


def cross_validate(data: Any, target: str, folds: Any = 10, **options: Any) -> CrossValidation:
    """Score `fit` with these options on rows it did not see.

    `folds` is a count, "loo", or one label per row.
    """
    from rulebook.trees import validation

    fitting, reading = _sorted_into(FitOptions, options)
    return validation.cross_validate(data, target, fitting, folds, reading)


def distill(
    data: Any, target: str, *, teacher: Any = None, keep: BookLike | None = None, **options: Any
) -> Rulebook:
    """Learn one short list. Options are those of `rulebook distill`, with underscores.

    `teacher` is a book, or any object with `predict`, to imitate. The list is learned beneath the
    overrides of `keep`.
    """
    from rulebook.distillation.distill import distill_model
    from rulebook.distillation.options import DistillOptions

    distilling, reading = _sorted_into(DistillOptions, options)
    imitated = (
        _book(teacher).model if isinstance(teacher, Rulebook | str | os.PathLike) else teacher
    )
    kept = None if keep is None else _book(keep).model
    return Rulebook(*distill_model(data, target, distilling, imitated, kept, reading))


def from_model(model: Any, **options: Any) -> Rulebook:
    """The exact rules of a scikit-learn, LightGBM or XGBoost model, or of a model file.

    Options: `target`, `feature_names`, `classes`, `categories`.
    """
    from rulebook.importers.dispatch import import_model

    return Rulebook(import_model(model, **options))


def diff(
    old: BookLike, new: BookLike, data: Any = None, decisions: bool = False, **reading: Any
) -> Difference:
    """Whether two books agree on every possible row, and where not; with `data`, who flips.

    With `decisions`, probabilities and reasons are left out of the comparison.
    """
    from rulebook.logic.diff import diff_models

    models = _book(old).model, _book(new).model
    difference = diff_models(*models, decisions)
    if data is None:
        return difference
    from rulebook.scoring.flips import compare_on_data

    return difference.with_flips(compare_on_data(*models, data, reading_options(reading)))


def _book(given: BookLike) -> Rulebook:
    return given if isinstance(given, Rulebook) else load(given)


def _sorted_into(group: type[Options], given: dict[str, Any]) -> tuple[Options, ReadOptions]:
    """Keyword arguments as a learner's options and the options for reading its table."""
    sorted_options = take_options(given, group), take_options(given, ReadOptions)
    for name in given:
        known = [field.name for options in sorted_options for field in fields(options)]  # type: ignore[arg-type]
        near = did_you_mean(name, known)
        advice = f"Did you mean `{near}`?" if near else f"The options are {', '.join(known)}."
        raise RulebookError(f"`{name}` is not an option here. {advice}")
    return sorted_options
