"""What a reviewer should look at first, the gravest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulebook.display import counted, decimals, listing, percent
from rulebook.edit.naming import rule_title
from rulebook.evaluation.intervals import share_interval
from rulebook.evaluation.metrics import METRICS
from rulebook.evaluation.per_rule import THIN_ROWS
from rulebook.ir.schema import TargetKind
from rulebook.language.diagnostics import Severity
from rulebook.language.words import literal, quoted
from rulebook.reports.sections.inputs import gaps_in
from rulebook.reports.sections.rule_review import LEAST_RATE_GAP, Flag, Review
from rulebook.reports.sections.study import Study

# For each kind of target: a score from about 0 to 1, and the fall in it that is worth a mention.
_SKILL = {
    TargetKind.CLASS: ("accuracy", 0.03),
    TargetKind.NUMBER: ("r2", 0.1),
    TargetKind.RATE: ("deviance_explained", 0.1),
    TargetKind.HAZARD: ("concordance", 0.05),
}
_RANKING_SKILL = "gini", 0.1
_LOW_RECALL = 0.5
_MANY_STAND_INS = 0.01
_GROUP_GAP = 0.05
_NAMED = 4


class Concern(NamedTuple):
    headline: str
    detail: str = ""
    is_first: bool = False


def concerns(study: Study, are_alerts: bool) -> list[Concern]:
    checks = [_faults, _skill, _rules, _classes, _groups, _provenance, _drift, _unknown_values]
    if are_alerts:  # they miss events by design, and the summary says how many they catch
        checks.remove(_classes)
    found = [concern for check in checks for concern in check(study)]
    return sorted(found, key=lambda concern: not concern.is_first)


def _faults(study: Study) -> Iterator[Concern]:
    for severity in (Severity.ERROR, Severity.WARNING):
        if found := [one for one in study.findings if one.severity is severity]:
            headline = f"The rule file has {counted(len(found), severity)}."
            yield Concern(headline, f"{'The first: ' * (len(found) > 1)}{found[0].message}")
    if isinstance(study.verification, str):
        yield Concern("The exports could not be verified.", study.verification)
    elif not study.verification.ok:
        yield Concern("An export disagrees with the rule file.", "See Checks.")


def _skill(study: Study) -> Iterator[Concern]:
    ranks = study.ranks_events
    key, margin = _RANKING_SKILL if ranks else _SKILL[study.model.target.kind]
    metric, judged = METRICS[key], study.judged.evaluation
    trained, score = study.train.evaluation.metrics[key], judged.metrics[key]
    trivial = judged.baseline[key]
    if score is None or trained is None or trivial is None:
        return
    if score <= trivial:
        figures = f"{metric.title} is {metric.show(score)}, against {metric.show(trivial)}."
        yield Concern(f"{metric.title} is no better than the trivial answer's.", figures)
    if trained - score > margin:
        figures = f"{metric.title} falls from {metric.show(trained)} to {metric.show(score)}."
        yield Concern("The rules do worse on the test data.", figures)


def _rules(study: Study) -> Iterator[Concern]:
    flagged = {flag: [r for r in study.reviews if flag in r.flags] for flag in Flag}
    headlines = {
        Flag.FALLS: ("does not hold up on the test data", "do not hold up on the test data"),
        Flag.STALE: (
            "states a figure that the training data rule out",
            "state figures that the training data rule out",
        ),
        Flag.THIN: (
            f"rests on fewer than {THIN_ROWS} training rows",
            f"rest on fewer than {THIN_ROWS} training rows each",
        ),
        Flag.IDLE: ("never fires on these rows", "never fire on these rows"),
    }
    for flag, reviews in flagged.items():
        if reviews:
            headline = f"{counted(len(reviews), 'rule')} {headlines[flag][len(reviews) > 1]}:"
            names = listing([rule_title(review.name) for review in reviews], _NAMED)
            pooled = _pooled(study, reviews, flag) if flag in (Flag.FALLS, Flag.THIN) else ""
            advice = " The refit command measures rules again." if flag is Flag.STALE else ""
            yield Concern(headline, f"{names}.{pooled}{advice}", flag is Flag.FALLS)


def _pooled(study: Study, reviews: Sequence[Review], flag: Flag) -> str:
    """Small rules prove nothing one by one, but together they do."""
    results, event = [], study.train.evaluation.rules.event
    if flag is Flag.FALLS and event is not None and len(set(map(_rises, reviews))) > 1:
        return " Some rates rise and some fall."
    for number, sample in enumerate(study.samples if study.model.target.classes else ()):
        figures = [review.figures[number] for review in reviews]
        if weight := sum(one.weight for one in figures):
            hits = sum((one.shown.observed or 0) * one.weight for one in figures)
            rows = counted(sum(one.known for one in figures), f"{sample.title.lower()} row")
            results.append(f"{percent(hits / weight)} of {rows}")
    if event is not None:
        subject = f"{'Together, their' if len(reviews) > 1 else 'Its'} rate of {quoted(event)} is"
    else:
        subject = "Together they are right on" if len(reviews) > 1 else "It is right on"
    return f" {subject} {' and '.join(results)}." if results else ""


def _rises(review: Review) -> bool:
    trained, tested = (figures.shown.observed or 0 for figures in review.figures)
    return tested > trained


def _misstated_groups(study: Study) -> Iterator[Concern]:
    for column, groups in study.groups.items():
        wrong = []
        for name, result in groups:
            bands = result.gains
            shares = np.diff([0, *(band.share_of_rows for band in bands)])
            stated, rows = float((shares * [band.stated for band in bands]).sum()), result.known
            if bands and (rate := result.event_rate) is not None:
                low, high = share_interval(rate * rows, rows, 0.99)
                if not low <= stated <= high and abs(rate - stated) > LEAST_RATE_GAP * stated:
                    wrong.append(f"{percent(rate)} for {name} (stated: {percent(stated)})")
        if wrong:
            yield Concern(
                f"The stated rates do not hold by {literal(column)}.",
                f"The rate is {listing(wrong, _NAMED)}.",
            )


def _classes(study: Study) -> Iterator[Concern]:
    if study.ranks_events:
        return  # a rare event is ranked, and is seldom any rule's likelier class
    scores = [score for score in study.judged.evaluation.classes if score.recall is not None]
    if missed := [score for score in scores if (score.recall or 0) < _LOW_RECALL]:
        found = [f"{percent(score.recall)} of {quoted(score.label)}" for score in missed]
        which = "one class" if len(missed) == 1 else f"{len(missed)} classes"
        yield Concern(
            f"Most rows of {which} are missed.", f"The rules find {listing(found, _NAMED)}."
        )


def _groups(study: Study) -> Iterator[Concern]:
    if study.ranks_events:
        yield from _misstated_groups(study)
        return
    overall = study.judged.evaluation.metrics.get("accuracy")
    for column, groups in study.groups.items():
        weak = []
        for name, result in groups:
            accuracy, known = result.metrics.get("accuracy"), result.known
            if accuracy is None or overall is None or overall - accuracy < _GROUP_GAP:
                continue
            if share_interval(accuracy * known, known)[1] < overall:
                weak.append(f"{percent(accuracy)} for {name}")
        if weak:
            detail = f"It is {listing(weak, _NAMED)}, against {percent(overall)} overall."
            yield Concern(f"Accuracy differs by {literal(column)}.", detail)


def _provenance(study: Study) -> Iterator[Concern]:
    if study.edited:
        yield Concern("The rules have been edited since they were fitted.")
    if study.refit.same_data is False:
        yield Concern("The training table is not the one that the rules were fitted on.")


def _drift(study: Study) -> Iterator[Concern]:
    for moved in (one for one in study.drifts if one.rates):
        yield Concern(f"From the training to the test data, {moved.verdict}.")
    if shifted := sorted((one for one in study.drifts if one.shifted), key=lambda one: -one.psi):
        named = [f"{decimals(one.psi, 2)} for {literal(one.name)}" for one in shifted]
        yield Concern(
            "The test data differ from the training data.", f"PSI is {listing(named, _NAMED)}."
        )


def _unknown_values(study: Study) -> Iterator[Concern]:
    for sample in study.samples:
        unlisted, replaced = [], []
        for declared in study.model.used_inputs:
            gaps, name = gaps_in(sample.table.columns[declared.name]), literal(declared.name)
            if gaps.unlisted:
                unlisted.append(f"{name} ({counted(gaps.unlisted, 'row')})")
            if (
                declared.missing_as is not None
                and gaps.missing > _MANY_STAND_INS * sample.table.n_rows
            ):
                replaced.append(f"{name} ({counted(gaps.missing, 'row')})")
        data = f"{sample.title.lower()} data"
        if unlisted:
            yield Concern(
                f"The {data} hold labels that the rules do not list:",
                f"{listing(unlisted, _NAMED)}.",
            )
        if replaced:
            yield Concern(
                f"Stand-ins replace many missing values in the {data}:",
                f"{listing(replaced, _NAMED)}.",
            )
