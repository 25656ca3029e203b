"""From a table, and perhaps a model to imitate, to one short list."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.display import counted
from rulebook.distillation.imitation import Imitation, imitate
from rulebook.distillation.learner import STEPS, ListLearner
from rulebook.distillation.measures import Fidelity, fidelity
from rulebook.distillation.options import DistillOptions
from rulebook.distillation.result import Distilled
from rulebook.distillation.teachers import EnsembleTeacher, Teacher
from rulebook.distillation.to_rules import with_shares_of
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, RuleList
from rulebook.options import option_name
from rulebook.progress import progress
from rulebook.scoring.predict import score_data
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.training.dataset import Dataset
from rulebook.training.folds import assign_folds
from rulebook.training.keeping import as_declared_in, put_beneath
from rulebook.training.prepare import prepare
from rulebook.training.record import with_record
from rulebook.training.tasks import (
    MOST_SMOOTHED_CLASSES,
    Classes,
    default_smoothing,
    with_smoothing,
)

MOST_CLASSES = 200
_HOLD_OUT_ONE_IN = 5
_FEWEST_TO_HOLD_OUT_FROM = 20


def distill_model(
    data: Any,
    target: str,
    options: DistillOptions,
    teacher: Any = None,
    keep: Model | None = None,
    reading: ReadOptions | None = None,
) -> tuple[Model, Distilled]:
    """`teacher` is a model or anything with `predict`; `keep` lends its overrides."""
    source = open_table(data, reading)
    source = source if keep is None else as_declared_in(keep, source)
    imitation = None if teacher is None else imitate(teacher, data, source, target, options)
    dataset = prepare(source, target, options, reading) if imitation is None else imitation.dataset
    if keep is not None and keep.overrides:
        dataset = _beneath_overrides(dataset, keep, source)
    distilled = distill_dataset(dataset, options, imitation)
    if keep is not None:
        distilled.model = dataset.on_raw_columns(distilled.model)
        put_beneath(keep, distilled, source)
    is_answered = imitation is None or imitation.truth is not None or not dataset.target.classes
    distilled.shown_on = source if is_answered else conform(source, distilled.model.used_inputs)
    with_record(distilled, options, dataset)
    return distilled.model, distilled


def distill_dataset(
    dataset: Dataset, options: DistillOptions, imitation: Imitation | None = None
) -> Distilled:
    if len(dataset.target.classes) > MOST_CLASSES:
        raise RulebookError(
            f"A short list cannot tell {len(dataset.target.classes):,} classes apart; the limit is "
            f"{MOST_CLASSES}. Group them, or use `fit`."
        )
    if options.threshold is not None and imitation is None:
        raise RulebookError(
            f"{option_name('threshold')} is for imitating a model. Give one with "
            f"{option_name('teacher')}."
        )
    defaults = _defaults(dataset, options, imitation)
    distilled = _distilled(dataset, options, imitation, defaults)
    if (
        not distilled.model.n_rules
        and defaults.get("objective") == "mistakes"
        and imitation is None
    ):
        # Where one class is the likeliest everywhere, only the probabilities can differ.
        return _distilled(dataset, options, None, defaults | {"objective": "log_loss"})
    return distilled


def _distilled(
    dataset: Dataset, options: DistillOptions, imitation: Imitation | None, defaults: dict[str, Any]
) -> Distilled:
    options = replace(options, **defaults)
    dataset = dataset.changed(task=with_smoothing(dataset.task, options.smoothing, dataset.sample))
    for_probabilities = options.objective == "log_loss"
    imitation = imitation and replace(imitation, for_probabilities=for_probabilities)
    teacher: Teacher = imitation or EnsembleTeacher(for_probabilities)
    if imitation is None:
        model, held_out, notes = _learn(dataset, options, teacher), None, dataset.notes
    else:
        model, held_out = _learn_imitation(dataset, options, imitation)
        notes = (*dataset.notes, *imitation.notes)
    return Distilled(
        model,
        dataset.task,
        notes,
        dataset,
        options,
        held_out,
        teacher,
        dataset.table,
        defaults=defaults,
    )


def _defaults(
    dataset: Dataset, options: DistillOptions, imitation: Imitation | None
) -> dict[str, Any]:
    """The options that distilling chooses for itself. The record of the fit names them."""
    n_classes = len(dataset.target.classes)
    if not n_classes:
        return {}
    ranks = n_classes == 2 and (imitation is None or imitation.has_probabilities)
    objective = options.objective or ("log_loss" if ranks else "mistakes")
    has_truth = imitation is None or imitation.truth is not None
    is_smoothed = (
        has_truth and options.objective != "mistakes" and n_classes <= MOST_SMOOTHED_CLASSES
    )
    chosen = {"objective": objective, "smoothing": default_smoothing(dataset.n_rows) * is_smoothed}
    return {name: value for name, value in chosen.items() if getattr(options, name) is None}


def _learn(dataset: Dataset, options: DistillOptions, teacher: Teacher) -> Model:
    with progress("Distilling", STEPS) as advance:
        return ListLearner(dataset, options, teacher, advance).learn(options.size)


def _learn_imitation(
    dataset: Dataset, options: DistillOptions, imitation: Imitation
) -> tuple[Model, Fidelity | None]:
    """Some rows are held out to measure the very list that is returned, if there are enough."""
    # A model's decisions are not a sample, so they are not shrunk.
    real, dataset = (
        dataset,
        dataset.changed(
            task=replace(dataset.task, smoothing=0.0)
            if isinstance(dataset.task, Classes)
            else dataset.task
        ),
    )
    if dataset.n_rows < _FEWEST_TO_HOLD_OUT_FROM:
        model, measured = _learn(dataset, options, imitation), None
    else:
        fold = assign_folds(_HOLD_OUT_ONE_IN, dataset, dataset.sample, options.seed)
        held = fold == 0
        taught = dataset.take(~held)
        model = _learn(taught, options, imitation)
        if imitation.for_probabilities:
            model = with_shares_of(model, taught, imitation.real_answers(taught))
        measured = fidelity(model, dataset.take(held), imitation)
    if imitation.truth is not None:
        model = with_shares_of(model, real, dataset.per_row(imitation.truth, "target"))
    elif imitation.for_probabilities:
        model = with_shares_of(model, dataset, imitation.real_answers(dataset))
    return model, measured


def _beneath_overrides(dataset: Dataset, keep: Model, source: RawTable) -> Dataset:
    """The problem on the rows that no override decides."""
    overrides_only = replace(keep, body=RuleList((), Else(keep.overrides[0].outcome)))
    is_free = score_data(overrides_only, source).rule == len(keep.overrides)
    is_free = dataset.per_row(is_free, "keep")
    if not is_free.any():
        raise RulebookError("The kept overrides decide every row, so none is left to learn from.")
    taken = counted(int(np.count_nonzero(~is_free)), "row")
    note = f"The kept overrides decide {taken}; the list is learned from the rest."
    return replace(dataset.take(is_free), notes=(*dataset.notes, note))
