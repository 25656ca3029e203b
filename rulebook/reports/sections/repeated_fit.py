"""What only fitting can tell: the cp table, the gain of each input, and stability.

A rule file holds none of these, so its recorded fit is repeated. The results are shown only if
that gives back the very rules that the record names.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.language.identity import edited_since_fit, fingerprint
from rulebook.learners.registry import learner_for, options_for
from rulebook.options import option_name
from rulebook.progress import progress
from rulebook.reports.options import ReportOptions
from rulebook.reports.scored_table import ScoredTable
from rulebook.scoring.predict import Scores, predictor_of, score_data
from rulebook.strategy.swaps import decisions_in_terms_of
from rulebook.tables.hashing import table_hash
from rulebook.training.dataset import Dataset
from rulebook.training.record import recorded_options
from rulebook.trees.options import FitOptions

# A larger table takes longer to fit than all else in the report.
QUICK_ROWS, QUICK_CELLS = 100_000, 2_000_000
RESAMPLED_SHARE = 0.8  # drawn without replacement, since copies of a row would mislead pruning
LEAST_OVERLAP = 0.7


class Stability(NamedTuple):
    """Means over the resamples. A change is in the share of decisions, or the size of numbers."""

    resamples: int
    change: float
    change_by_rule: list[float]  # for each of `rule_names`, in a single list
    survival_by_rule: list[float]


@dataclass(frozen=True)
class RepeatedFit:
    same_data: bool | None = None
    obstacle: str | None = None  # why the fit was not repeated
    cp_table: list[dict[str, float]] = field(default_factory=list)
    n_leaves: int = 0
    importance: dict[str, float] = field(default_factory=dict)
    stability: Stability | str | None = None  # or why there is none, though it was asked for


def repeat_fit(model: Model, train: ScoredTable, wanted: ReportOptions) -> RepeatedFit:
    if train.source.whole:
        return _declined(None, "The training table is too large to be fetched.", wanted)
    try:
        options = options_for(recorded_options(model))
    except RulebookError as refusal:
        return _declined(None, str(refusal), wanted)
    try:
        dataset = learner_for(options.algorithm).prepare(
            train.source.rows, model.target.name, options
        )
    except RulebookError as refusal:
        return _declined(False, f"The recorded fit cannot run on this table. {refusal}", wanted)
    assert model.fitted is not None
    if table_hash(dataset.whole_table) != model.fitted.data_hash:
        return _declined(False, "The rules were fitted on another table.", wanted)
    result = RepeatedFit(same_data=True)
    if isinstance(options, FitOptions):
        result = _repeated(model, dataset, options, wanted.fit_again)
    if not wanted.stability:
        return result
    return replace(result, stability=_stability(model, train, dataset, options, wanted.stability))


def _declined(same_data: bool | None, obstacle: str, wanted: ReportOptions) -> RepeatedFit:
    return RepeatedFit(same_data, obstacle, stability=obstacle if wanted.stability else None)


def _repeated(
    model: Model, dataset: Dataset, options: FitOptions, asked: bool | None
) -> RepeatedFit:
    most_rows = min(QUICK_ROWS, QUICK_CELLS // max(len(dataset.input_names), 1))
    is_quick = model.rule_list and dataset.n_rows <= most_rows
    if not (is_quick if asked is None else asked):
        return RepeatedFit(
            True, f"It takes a repeat of the fit, which {option_name('fit_again', True)} asks for."
        )
    training: Any = learner_for(options.algorithm).learn(dataset, options)
    assert model.fitted is not None
    if model.fitted.fingerprint != fingerprint(training.model) and not _is_unedited_twin(
        model, training
    ):
        return RepeatedFit(
            True, "Repeating the recorded fit did not give the rules that it records."
        )
    cp_table = training.cp_lines() if training.ensemble is None else []
    return RepeatedFit(True, None, cp_table, training.n_leaves, training.importance)


def _is_unedited_twin(model: Model, training: Any) -> bool:
    """Whether the file is as fitted, and differs from the repeat in its wording alone."""
    if edited_since_fit(model):
        return False
    ours, again = (score_data(one, training.dataset.table) for one in (model, training.model))
    return np.array_equal(ours.rule, again.rule) and np.array_equal(ours.decision, again.decision)


def _stability(
    model: Model,
    train: ScoredTable,
    dataset: Dataset,
    options: Any,
    resamples: int,
) -> Stability:
    ours = predictor_of(model).score(
        train.table if dataset.kept is None else train.table.take(dataset.kept)
    )
    random, size = np.random.default_rng(0), max(1, round(RESAMPLED_SHARE * dataset.n_rows))
    changes, survivals = np.zeros(dataset.n_rows), np.zeros(len(model.rule_names))
    with progress("Fitting on resamples", resamples) as advance:
        for _ in range(resamples):
            rows = np.sort(random.permutation(dataset.n_rows)[:size])
            other = learner_for(options.algorithm).learn(dataset.take(rows), options).model
            theirs = score_data(other, dataset.table)
            change = _changes(model, ours, other, theirs)
            changes += change / resamples
            if model.rule_list:
                alike = change == 0 if model.target.classes else np.ones(len(change), bool)
                survivals[_surviving(ours.rule, theirs.rule, alike)] += 1 / resamples
            advance()
    if model.ensemble:
        return Stability(resamples, float(changes.mean()), [], [])
    counts, sums = (np.bincount(ours.rule, by, len(survivals)) for by in (None, changes))
    by_rule = (sums / np.maximum(counts, 1)).round(12).tolist()
    return Stability(resamples, float(changes.mean()), by_rule, survivals.round(12).tolist())


def _changes(model: Model, ours: Scores, other: Model, theirs: Scores) -> NDArray[np.float64]:
    before, after = ours.decision, decisions_in_terms_of(model, other, theirs.decision)
    return np.asarray(before != after if model.target.classes else abs(before - after), np.float64)


def _surviving(
    ours: NDArray[np.int32], theirs: NDArray[np.int32], alike: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Our rules that share nearly all their rows with one of theirs that answers alike."""
    width = int(theirs.max()) + 1
    pairs, shared = np.unique((ours.astype(np.int64) * width + theirs)[alike], return_counts=True)
    mine, other = np.divmod(pairs, width)
    either = np.bincount(ours)[mine] + np.bincount(theirs)[other] - shared
    return np.asarray(mine[shared >= LEAST_OVERLAP * either])
