"""The report's remaining tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rulebook.display import NOTHING, Grid, amount, decimals, listing, percent
from rulebook.edit.naming import rule_title
from rulebook.evaluation.classification import confusion_matrix, with_shares
from rulebook.evaluation.evaluate import Evaluation
from rulebook.evaluation.metrics import METRICS, metrics_grid, ratio
from rulebook.evaluation.totals import ClassTotals
from rulebook.ir.model import Model
from rulebook.language.words import literal, quoted, row_in_words, stated_share
from rulebook.logic.check.run import tested_answer
from rulebook.logic.diff.result import Side
from rulebook.reports.sections.groups import Group
from rulebook.reports.sections.repeated_fit import RepeatedFit, Stability
from rulebook.reports.sections.rule_review import MOST_LISTED
from rulebook.reports.sections.strategy import PolicyStudy
from rulebook.reports.sections.study import Study

HEADLINE_METRICS = ("accuracy", "balanced_accuracy", "auc", "rmse", "mae", "r2", "concordance",
                    "deviance_explained", "actual_to_expected")  # fmt: skip
EVENT_METRICS = ("gini", "ks", "average_precision", "log_loss", "calibration_error")
_BAR_WIDTH = 16
_CP_LINES = 15


def scores_grid(study: Study, keys: Sequence[str] = tuple(METRICS)) -> Grid:
    columns = {sample.title: sample.evaluation.metrics for sample in study.samples}
    if study.flips is not None and study.flips.evaluations:
        columns["Old rules"] = study.flips.evaluations[0].metrics
    columns["Trivial"] = study.judged.evaluation.baseline
    return metrics_grid(
        {n: {k: v for k, v in one.items() if k in keys} for n, one in columns.items()}
    )


def headline_metrics(study: Study) -> Sequence[str]:
    """Where there is an event: how well it is ranked, and how true its stated rates are."""
    return EVENT_METRICS if study.ranks_events else HEADLINE_METRICS


def gains_grid(study: Study) -> Grid:
    evaluation = study.judged.evaluation
    rows = [
        [
            str(number),
            f"{band.rows:,}",
            percent(band.stated),
            percent(band.event_rate),
            decimals(band.lift, 2),
            percent(band.share_of_rows),
            percent(band.share_of_events),
        ]
        for number, band in enumerate(evaluation.gains, 1)
    ]
    header = [
        "Band",
        "Rows",
        "Stated rate",
        evaluation.rules.title,
        "Lift",
        "Rows so far",
        "Events so far",
    ]
    return Grid(header, rows, "lrrrrrr")


def importance_grid(study: Study) -> Grid:
    is_class, fitted = bool(study.model.target.classes), study.refit.importance
    most = max(study.reliance.values(), default=0) or 1
    header = ["Input", "Mean change" + " in probability" * is_class, ""]
    rows = [
        [
            literal(name),
            f"{100 * effect:.2f} points" if is_class else amount(effect),
            "█" * round(_BAR_WIDTH * effect / most),
        ]
        for name, effect in study.reliance.items()
    ]
    if not fitted:
        return Grid(header, rows, "lrl")
    names = [
        *study.reliance,
        *(n for n, gain in fitted.items() if gain and n not in study.reliance),
    ]
    rows += ([literal(name), NOTHING, ""] for name in names[len(rows) :])
    for row, name in zip(rows, names, strict=True):
        row.append(percent(ratio(fitted.get(name, 0), sum(fitted.values()))))
    return Grid([*header, "Share of the fit's gain"], rows, "lrlr")


def drift_grid(study: Study) -> Grid:
    rows = [[literal(one.name), decimals(one.psi), one.verdict] for one in study.drifts]
    return Grid(["Distribution of", "PSI", "Reading"], rows, "lrl")


def groups_grid(study: Study, column: str, groups: Sequence[Group]) -> Grid:
    overall = study.judged.evaluation
    keys = [key for key in headline_metrics(study) if key in overall.metrics]
    header = [
        literal(column),
        "Rows",
        *_outcome_rates(overall, overall),
        *(METRICS[k].title for k in keys),
    ]
    rows = [
        [
            name,
            f"{result.rows:,}",
            *_outcome_rates(result, overall).values(),
            *(METRICS[key].show(result.metrics.get(key)) for key in keys),
        ]
        for name, result in (*groups, ("(all)", overall))
    ]
    return Grid(header, rows, "l" + "r" * (len(header) - 1))


def tests_grid(study: Study | PolicyStudy) -> Grid:
    model = study.model
    failed = [(one.span, one.example) for one in study.findings if one.code == "test"]
    rows = [
        [
            literal(test.name or str(number)),
            row_in_words(test.row),
            _answer(test.gives, test.by),
            _answer(*tested_answer(model, test)[:2]),
            "FAILS" if (test.span, dict(test.row)) in failed else "passes",
        ]
        for number, test in enumerate(model.tests, 1)
    ]
    return Grid(["Test", "Row", "Expects", "Gets", "Result"], rows, "lllll")


def pruning_grid(refit: RepeatedFit) -> Grid:
    """Of a long table: the lines around the chosen tree, and the last."""
    lines = refit.cp_table
    chosen = next((i for i, line in enumerate(lines) if line["nsplit"] + 1 == refit.n_leaves), None)
    first = max(0, (chosen or 0) - _CP_LINES // 2)
    rows = [
        [
            amount(line["cp"]),
            f"{line['nsplit']:,}",
            *(decimals(line[column]) for column in ("rel_error", "xerror", "xstd")),
            "← chosen" * (number == chosen),
        ]
        for number, line in enumerate(lines)
        if first <= number < first + _CP_LINES or number in (0, len(lines) - 1)
    ]
    header = ["cp", "Splits", "Training error", "Cross-validated error", "Standard error", ""]
    return Grid(header, rows, "rrrrrl")


def stability_grid(study: Study) -> Grid:
    stability, is_class = study.refit.stability, bool(study.model.target.classes)
    header = [
        "Rule",
        "Training rows",
        "Survives in",
        "Decisions changed" if is_class else "Mean change",
    ]
    if not isinstance(stability, Stability):
        return Grid(header, [], "lrrr")
    parts = study.train.evaluation.rules, stability.survival_by_rule, stability.change_by_rule
    rows = [
        [
            literal(rule.name),
            f"{rule.rows:,}",
            percent(survival),
            (percent if is_class else amount)(change),
        ]
        for rule, survival, change in zip(*parts, strict=False)
        if rule.rows
    ]
    return Grid(header, rows[:MOST_LISTED], "lrrr")


def regions_grid(study: Study | PolicyStudy) -> Grid:
    """Where the baseline and the rules part, whether or not a table has such rows."""

    def side(one: Side) -> str:
        share, unless = stated_share(one.outcome, one.target), list(map(rule_title, one.unless))
        lines = [
            _answer(one.outcome.value, one.rule),
            share,
            one.outcome.reason and f"because: {literal(one.outcome.reason)}",
            f"unless taken by {listing(unless, 4)}" if unless else None,
        ]
        return "\n".join(filter(None, lines))

    rows = [
        [change.where or row_in_words(change.example.items()), side(change.old), side(change.new)]
        for change in (study.changes.changes if study.changes else ())
    ]
    return Grid(["Where", "Old", "New"], rows, "lll")


def members_grid(model: Model) -> Grid:
    sizes = np.array([len(listed.rules) + 1 for listed in model.lists])
    figures = len(sizes), sizes.sum(), sizes.min(), np.median(sizes), sizes.max()
    header = ["Members", "Leaves", "Smallest member", "Median member", "Largest member"]
    return Grid(header, [[amount(float(figure)) for figure in figures]], "rrrrr")


def _answer(value: str | float, rule: str | None) -> str:
    return quoted(value) + ("" if rule is None else f" by {rule_title(rule)}")


def _outcome_rates(result: Evaluation, overall: Evaluation) -> dict[str, str]:
    """What a group really had beside what it was given; of two classes, the rarer."""
    totals = result.totals
    if not isinstance(totals, ClassTotals):
        sums = {"Actual": totals.actual, "Predicted": totals.expected}
        return {
            title: amount(ratio(one.sum(), totals.exposure.sum())) for title, one in sums.items()
        }
    if (event := totals.event) is None:
        return {}
    label, scored, weights = (
        quoted(totals.labels[event]),
        with_shares(totals),
        confusion_matrix(totals, totals.weight),
    )
    rates = {f"Actual\n{label}": percent(result.event_rate)}
    if overall.ranks_event:
        assert scored.probabilities is not None
        stated = (scored.weight * scored.probabilities[:, event]).sum()
        rates[f"Stated\n{label}"] = percent(ratio(stated, scored.weight.sum()))
    if overall.classes[event].predicted:
        alarms, others = (
            weights[:, event].sum() - weights[event, event],
            weights.sum() - weights[event].sum(),
        )
        rates[f"Predicted\n{label}"] = percent(ratio(weights[:, event].sum(), weights.sum()))
        rates[f"Recall of\n{label}"] = percent(result.classes[event].recall)
        rates["False\nalarms"] = percent(ratio(alarms, others))
    return rates
