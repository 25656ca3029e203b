"""From a table, and perhaps a model to imitate, to one short list."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulebook.display import counted
from rulebook.distillation.imitation import Imitation, imitate
from rulebook.distillation.learning import STEPS, ListLearner
from rulebook.distillation.measures import Fidelity, fidelity
from rulebook.distillation.options import DistillOptions, check_options
from rulebook.distillation.results import Distilled, FromRows
from rulebook.distillation.teachers import Teacher, ensemble_answers
from rulebook.distillation.tradeoff import measure_tradeoff
from rulebook.distillation.writing import with_real_shares
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, RuleList
from rulebook.language.identity import with_fit_record
from rulebook.logic.keep import carry_over
from rulebook.progress import progress
from rulebook.scoring.evaluation import measure_rules
from rulebook.scoring.metrics_rules import RuleTable
from rulebook.scoring.predict import score_data
from rulebook.tables.hashing import table_hash
from rulebook.tables.options import ReadOptions
from rulebook.tables.source import Source
from rulebook.tables.sources import source_of
from rulebook.tables.typed import conform
from rulebook.trees.fitting import fit_record
from rulebook.trees.folds import assign_folds
from rulebook.trees.problem import Problem, prepare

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
    check_options(options)
    source = source_of(data, reading)
    imitation = None if teacher is None else imitate(teacher, data, source, target, options)
    problem = prepare(source, target, options) if imitation is None else imitation.problem
    if len(problem.target.classes) > MOST_CLASSES:
        raise RulebookError(
            f"A short list cannot tell {len(problem.target.classes):,} classes apart; the limit is "
            f"{MOST_CLASSES}. Group them, or use `fit`."
        )
    if keep is not None and keep.overrides:
        problem = _beneath_overrides(problem, keep, source)
    answers: Teacher = ensemble_answers if imitation is None else imitation.answers
    if imitation is None:
        model, held_out, notes = _learn(problem, options, answers), None, problem.notes
    else:
        model, held_out = _learn_imitation(problem, options, imitation)
        notes = (*problem.notes, *imitation.notes)
    if keep is not None:
        model = carry_over(keep, model)
    record = fit_record("distill", options, problem)
    record["teacher"] = "ensemble" if imitation is None else imitation.teacher.name
    model = with_fit_record(model, record, table_hash(problem.whole_table))
    tradeoff = partial(measure_tradeoff, problem, options, answers, imitation is not None)
    is_answered = imitation is None or imitation.truth is not None or not problem.target.classes
    from_rows = FromRows(partial(_rule_figures, model, source, is_answered), tradeoff)
    return model, Distilled(model, problem.task, notes, held_out, from_rows)


def _rule_figures(model: Model, source: Source, is_answered: bool) -> RuleTable:
    return measure_rules(model, source if is_answered else conform(source, model.used_inputs))


def _learn(problem: Problem, options: DistillOptions, teacher: Teacher) -> Model:
    with progress("Distilling", STEPS) as advance:
        return ListLearner(problem, options, teacher, advance).learn(options.size)


def _learn_imitation(
    problem: Problem, options: DistillOptions, imitation: Imitation
) -> tuple[Model, Fidelity | None]:
    """Some rows are held out to measure the very list that is returned, if there are enough."""
    if problem.n_rows < _FEWEST_TO_HOLD_OUT_FROM:
        model, measured = _learn(problem, options, imitation.answers), None
    else:
        fold = assign_folds(_HOLD_OUT_ONE_IN, problem, problem.sample, options.random_state or 0)
        held = fold == 0
        model = _learn(problem.take(~held), options, imitation.answers)
        measured = fidelity(model, problem.take(held))
    if imitation.truth is not None:
        model = with_real_shares(model, problem, problem.per_row(imitation.truth, "target"))
    return model, measured


def _beneath_overrides(problem: Problem, keep: Model, source: Source) -> Problem:
    """The problem on the rows that no override decides."""
    overrides_only = replace(keep, body=RuleList((), Else(keep.overrides[0].outcome)))
    is_free = score_data(overrides_only, source).rule == len(keep.overrides)
    is_free = problem.per_row(is_free, "keep")
    if not is_free.any():
        raise RulebookError("The kept overrides decide every row, so none is left to learn from.")
    taken = counted(int(np.count_nonzero(~is_free)), "row")
    note = f"The kept overrides decide {taken}; the list is learned from the rest."
    return replace(problem.take(is_free), notes=(*problem.notes, note))
