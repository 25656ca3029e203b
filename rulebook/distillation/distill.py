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
from rulebook.distillation.teachers import Teacher, ensemble_answers
from rulebook.distillation.to_rules import with_real_shares
from rulebook.edit.carry_over import carry_over
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, RuleList
from rulebook.progress import progress
from rulebook.scoring.predict import score_data
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.training.dataset import Dataset, prepare
from rulebook.training.folds import assign_folds
from rulebook.training.record import with_record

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
    imitation = None if teacher is None else imitate(teacher, data, source, target, options)
    dataset = prepare(source, target, options) if imitation is None else imitation.dataset
    if keep is not None and keep.overrides:
        dataset = _beneath_overrides(dataset, keep, source)
    distilled = distill_dataset(dataset, options, imitation)
    if keep is not None:
        distilled.model = carry_over(keep, distilled.model)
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
    if imitation is None:
        model, held_out, notes = _learn(dataset, options, ensemble_answers), None, dataset.notes
    else:
        model, held_out = _learn_imitation(dataset, options, imitation)
        notes = (*dataset.notes, *imitation.notes)
    return Distilled(
        model, dataset.task, notes, dataset, options, held_out, imitation, dataset.table
    )


def _learn(dataset: Dataset, options: DistillOptions, teacher: Teacher) -> Model:
    with progress("Distilling", STEPS) as advance:
        return ListLearner(dataset, options, teacher, advance).learn(options.size)


def _learn_imitation(
    dataset: Dataset, options: DistillOptions, imitation: Imitation
) -> tuple[Model, Fidelity | None]:
    """Some rows are held out to measure the very list that is returned, if there are enough."""
    if dataset.n_rows < _FEWEST_TO_HOLD_OUT_FROM:
        model, measured = _learn(dataset, options, imitation.answers), None
    else:
        fold = assign_folds(_HOLD_OUT_ONE_IN, dataset, dataset.sample, options.random_state or 0)
        held = fold == 0
        model = _learn(dataset.take(~held), options, imitation.answers)
        measured = fidelity(model, dataset.take(held))
    if imitation.truth is not None:
        model = with_real_shares(model, dataset, dataset.per_row(imitation.truth, "target"))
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
