"""How well a model does on a table. `evaluate` and the report both show this one result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from rulebook.arrays import Mask
from rulebook.compile.outline import Counts, member_named
from rulebook.display import Grid, counted, decimals, percent, suggestion
from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.evaluation import classification as classes
from rulebook.evaluation.classification import ClassScore, Gain
from rulebook.evaluation.ledger import Ledger, ledger_of
from rulebook.evaluation.metrics import Metrics, metrics_grid, ratio
from rulebook.evaluation.options import UNSTATED, JudgingOptions
from rulebook.evaluation.per_rule import RuleTable, counted_rules, rule_table
from rulebook.evaluation.regression import number_metrics
from rulebook.evaluation.tally import (
    basis_of,
    read_outcomes,
    read_rows,
    row_slots,
    slots_of,
    stated_event,
)
from rulebook.evaluation.totals import (
    ClassTotals,
    Totals,
    has_answer_columns,
    n_slots,
    read_answered,
    row_totals,
    rule_slots,
)
from rulebook.ir.model import Model
from rulebook.ir.rules import Combine, Ensemble
from rulebook.ir.schema import Label, TargetKind
from rulebook.language.words import literal, quoted
from rulebook.options import option_name, tell
from rulebook.scoring.predict import Scores, StandInCount, predictor_of, stand_in_counts
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import read_weights
from rulebook.tables.spelling import name_key
from rulebook.tables.table import Table

_LISTED_RULES = 50
_WIDEST_MATRIX = 25
_LISTED_CONFUSIONS = 25


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's figures on one table. `evaluation["accuracy"]` is one of the `metrics`.

    `baseline` holds the same metrics for giving every row the table's commonest class or average.
    """

    totals: Totals
    rules: RuleTable
    rows: int
    rows_without_target: int
    metrics: Metrics
    baseline: Metrics
    rows_without_shares: int = 0  # of those with a target; left out of AUC, KS and the like
    classes: Sequence[ClassScore] = ()
    confusion: list[list[int]] = field(default_factory=list)  # true class down, predicted across
    notes: tuple[str, ...] = ()  # on how the table was read
    weights: str | None = None  # the column by which rows count
    stand_ins: dict[str, StandInCount] = field(default_factory=dict)  # where any was used
    ledger: Ledger | None = None  # by action, where there is an event

    @property
    def actions(self) -> Any:
        """A DataFrame of each action's rows, events and money."""
        if self.ledger is None:
            raise RulebookError(
                f"Actions are judged by an event. Name it with {option_name('outcome')}."
            )
        return self.ledger.actions

    @property
    def _shows_ledger(self) -> bool:
        ledger = self.ledger
        return bool(ledger and (ledger.model.strategy or ledger.basis.amount or ledger.basis.by))

    def __getitem__(self, metric: str) -> float | None:
        if metric not in self.metrics:
            raise KeyError(f"`{metric}` is not among the metrics: {', '.join(self.metrics)}.")
        return self.metrics[metric]

    @property
    def known(self) -> int:
        """The rows that have a target."""
        return self.rows - self.rows_without_target

    @property
    def labels(self) -> list[Label]:
        return [score.label for score in self.classes]

    @property
    def event_rate(self) -> float | None:
        totals = self.totals
        if not isinstance(totals, ClassTotals) or totals.event is None:
            return None
        return ratio(
            totals.weight[totals.actual == totals.event].sum(),
            totals.weight[totals.actual >= 0].sum(),
        )

    @property
    def gains(self) -> list[Gain]:
        """Bands of rows from the riskiest down, with the shares of rows and of events so far."""
        return classes.gains(self.totals) if isinstance(self.totals, ClassTotals) else []

    @property
    def caveats(self) -> list[str]:
        """Sentences on rows that some figures leave out or count in a special way."""
        caveats = []
        if self.weights:
            caveats.append(
                f"Rates and scores are weighted by {literal(self.weights)}; counts are of rows."
            )
        if not self.metrics and self.rules.model.target.kind is TargetKind.HAZARD:
            caveats.append(
                "A relative hazard is measured on single rows, so these are only counts."
            )
        elif self.rows_without_target:
            rows = counted(self.rows_without_target, "row")
            caveats.append(f"No usable target in {rows}: counted in support only.")
        if self.rows_without_shares:
            rows = counted(self.rows_without_shares, "row")
            caveats.append(
                f"No probabilities for {rows}: left out of AUC, KS, log loss and calibration."
            )
        if strangers := self.classes[len(self.rules.model.target.classes) :]:
            rows = counted(sum(score.rows for score in strangers), "row")
            names = ", ".join(literal(score.label) for score in strangers[:5])
            caveats.append(
                f"A class that the rules do not list ({names}) in {rows}: counted wrong."
            )
        return caveats

    def as_json(self) -> dict[str, Any]:
        about_classes = {
            "rows_without_shares": self.rows_without_shares,
            "event": self.rules.event,
            "gains": [band._asdict() for band in self.gains],
            "classes": [asdict(score) for score in self.classes],
            "confusion": {"labels": self.labels, "rows": self.confusion},
        }
        return {
            "target": self.rules.model.target.name,
            "rows": self.rows,
            "sample_weight": self.weights,
            "rows_without_target": self.rows_without_target,
            "stand_ins": {name: count._asdict() for name, count in self.stand_ins.items()},
            "metrics": _finite(self.metrics),
            "baseline": _finite(self.baseline),
            **(about_classes if self.classes else {}),
            "rules": [rule.as_json() for rule in self.rules],
            **(self._ledger_json() if self._shows_ledger else {}),
        }

    def _ledger_json(self) -> dict[str, Any]:
        assert self.ledger
        figures = self.ledger.as_json()
        return {"action_rules": figures.pop("rules")} | figures

    def __repr__(self) -> str:
        target = literal(self.rules.model.target.name)
        head = [f"{target} on {counted(self.rows, 'row')}", *self.caveats]
        if self.stand_ins:
            uses = (f"{literal(n)} ({counted(sum(by), 'row')})" for n, by in self.stand_ins.items())
            head.append(f"Stand-ins or unlisted labels were met in {', '.join(uses)}.")
        if self.event_rate is not None:
            head[0] += f", of which {percent(self.event_rate)} are {quoted(self.rules.event)}"
        parts: list[object] = [*[self.ledger] * self._shows_ledger, "\n".join(head)]
        if self.metrics:
            parts.append(metrics_grid({"Rules": self.metrics, "Trivial": self.baseline}))
        if self.classes:
            parts += [confusion_grid(self), classes_grid(self)]
        return "\n\n".join(map(str, [*parts, self.rules.text(_LISTED_RULES)])).rstrip()

    @property
    def ranks_event(self) -> bool:
        return "gini" in self.metrics


def judge_model(
    model: Model, data: Any, reading: ReadOptions | None = None, judging: JudgingOptions = UNSTATED
) -> Evaluation | Ledger:
    """Score a table that holds the outcomes, and measure the result."""
    source = open_table(data, reading)
    model, measures_prediction = judged_as(model, judging, source.names)
    if not measures_prediction:
        rows = read_rows(model, source, None, judging, optional=False)
        tell(rows.table.notes)
        return ledger_of(rows, model, rows.table.notes)
    target = model.target.name
    if model.final.target.classes and name_key(target) not in map(name_key, source.names):
        outcome = option_name("outcome", {"COLUMN": "VALUE"})
        advice = f"To judge them by another column, pass {outcome}."
        raise RulebookError(
            f"{source.origin.title} has no column `{target}`, which the rules predict. "
            + suggestion(target, source.names, advice)
        )
    table = read_answered(model, source, sample_weight=judging.sample_weight)
    scores = predictor_of(model).score(table)
    evaluation = evaluate_scores(model, table, scores)
    if wants_ledger(model, judging) or (
        model.target.classes and evaluation.rules.event is not None
    ):
        basis, answers = basis_of(model, judging, source.names), table.columns[model.target.name]
        outcomes = read_outcomes(model, source, basis, True, answers)
        tally = outcomes.tally(row_slots(model, scores), len(slots_of(model)))
        notes = tuple(dict.fromkeys((*table.notes, *source.origin.notes)))
        evaluation = replace(
            evaluation, ledger=Ledger(model, outcomes.basis, outcomes.periods, tally), notes=notes
        )
    tell(evaluation.notes)
    return evaluation


def judged_as(model: Model, judging: JudgingOptions, columns: Sequence[str]) -> tuple[Model, bool]:
    """The model with its event, and whether the outcome is what it predicts."""
    judging.refuse_several_groupings()
    event = stated_event(judging, columns) or model.event
    is_own = event is None or name_key(event.column) == name_key(model.target.name)
    if not model.final.target.classes and (judging.outcome or wants_ledger(model, judging)):
        raise RulebookError(
            "These rules give a number, so there are no actions to count by. Add a `decide` list, "
            f"as `cutoff` does. For errors by group, use `report` with {option_name('by')}."
        )
    if model.target.is_action or not is_own or (judging.outcome and not model.target.classes):
        return model, False
    label = event.value if event and judging.outcome else judging.event
    if model.event and name_key(model.target.name) not in map(name_key, columns):
        return with_event(model, label), False  # which says what is missing, and what to do
    return with_event(model, label), True


def wants_ledger(model: Model, judging: JudgingOptions) -> bool:
    return bool(model.strategy or judging.amount or judging.by)


def evaluate_scores(
    model: Model, table: Table, scores: Scores, covered: Mask | None = None
) -> Evaluation:
    evaluation = evaluate_totals(model, row_totals(model, table, scores, covered))
    if not evaluation.known:
        raise nothing_to_measure(model)
    used = {name: count for name, count in stand_in_counts(model, table).items() if any(count)}
    return replace(evaluation, notes=table.notes, weights=table.weights, stand_ins=used)


def nothing_to_measure(model: Model) -> RulebookError:
    return RulebookError(
        f"No row has a value in `{model.target.name}`, so there is nothing to measure. "
        "Give a table with the true answers, or use `predict`."
    )


def evaluate_totals(model: Model, totals: Totals) -> Evaluation:
    rules = rule_table(model, totals)
    if not isinstance(totals, ClassTotals):
        rows, known = int(totals.rows.sum()), int(totals.known.sum())
        metrics, baseline = number_metrics(model.target.kind, totals)
        return Evaluation(totals, rules, rows, rows - known, metrics, baseline)
    scores, trivial = classes.class_scores(totals), classes.trivial_totals(totals)
    rows, known = int(totals.count.sum()), sum(score.rows for score in scores)
    return Evaluation(
        totals,
        rules,
        rows,
        rows - known,
        classes.class_metrics(totals, scores),
        classes.class_metrics(trivial, classes.class_scores(trivial)),
        known
        - int(classes.with_shares(trivial).count.sum())
        - int(totals.count[(totals.weight == 0) & (totals.actual >= 0)].sum()),
        scores,
        classes.confusion_matrix(totals, totals.count).astype(np.int64).tolist(),
    )


def measure_rules(model: Model, data: Any, reading: ReadOptions | None = None) -> RuleTable:
    """Each rule's support and, if the table holds the target, how right the rule is."""
    table = read_answered(model, data, reading, optional=True)
    scores = predictor_of(model).score(table)
    if has_answer_columns(model, table):
        return rule_table(model, row_totals(model, table, scores))
    rows = np.bincount(rule_slots(model, scores), minlength=n_slots(model))
    return counted_rules(model, rows.tolist())


def rule_counts(
    model: Model, data: Any, reading: ReadOptions | None = None, member: str | None = None
) -> Counts:
    """For each rule, or each rule of a member (the first), its rows and any events among them."""
    table, chosen = read_answered(model, data, reading, optional=True), member_named(model, member)
    if chosen is None:
        reached, size = predictor_of(model).score(table).rule, len(model.rule_names)
    else:
        alone = replace(model, body=Ensemble(Combine.SUM, (chosen,)), overrides=())
        reached, size = predictor_of(alone).member_rules(table)[:, 0], len(chosen.body.rules) + 1
    rows = np.bincount(reached, minlength=size).tolist()
    if model.event_class is None or not has_answer_columns(model, table):
        return Counts(rows)
    actual, weight = table.columns[model.target.name].values, read_weights(table, table.weights)
    known, events = (
        np.bincount(reached, weight * is_in, size).tolist()
        for is_in in (actual >= 0, actual == model.event_class)
    )
    return Counts(rows, known, events)


def confusion_grid(evaluation: Evaluation) -> Grid:
    """The matrix, with numbered classes if they are many; past a page's width, its worst cells."""
    names, matrix = list(map(literal, evaluation.labels)), evaluation.confusion
    if len(names) > _WIDEST_MATRIX:
        cells = [
            (n, i, j) for i, row in enumerate(matrix) for j, n in enumerate(row) if n and i != j
        ]
        worst = sorted(cells, key=lambda cell: -cell[0])[:_LISTED_CONFUSIONS]
        rows = [[names[i], names[j], f"{n:,}"] for n, i, j in worst]
        return Grid(["Actual", "Most often mistaken for", "Rows"], rows, "llr")
    across, blank = names, "0"
    if sum(map(len, names)) > 60:
        across, blank = [str(i) for i in range(1, len(names) + 1)], "·"
        names = [f"({i}) {name}" for i, name in enumerate(names, 1)]
    counts = ([f"{n:,}" if n else blank for n in row] for row in matrix)
    rows = [[name, *row] for name, row in zip(names, counts, strict=True)]
    return Grid(["Actual ↓ predicted →", *across], rows, "l" + "r" * len(across))


def classes_grid(evaluation: Evaluation) -> Grid:
    rows = [
        [
            literal(score.label),
            *(f"{n:,}" for n in (score.rows, score.predicted)),
            *map(percent, (score.precision, score.recall)),
            *map(decimals, (score.f1, score.auc, score.ks)),
        ]
        for score in evaluation.classes
    ]
    header = ["Class", "Rows", "Predicted", "Precision", "Recall", "F1", "AUC", "KS"]
    return Grid(header, rows, "lrrrrrrr")


def _finite(metrics: Metrics) -> Metrics:
    """JSON has no infinity."""
    return {k: v if v is not None and math.isfinite(v) else None for k, v in metrics.items()}
