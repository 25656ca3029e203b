"""Everything that a report measures. The templates only lay it out."""

from __future__ import annotations

from dataclasses import dataclass

from rulebook.databases.verify.run import Verification, verify_model
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.language.identity import edited_since_fit
from rulebook.logic.check.findings import Findings
from rulebook.logic.check.run import check_model
from rulebook.logic.diff.result import Difference
from rulebook.reports.options import ReportOptions
from rulebook.reports.scored_table import ScoredTable, spaced_rows
from rulebook.reports.sections.drift import Drift, drifts
from rulebook.reports.sections.groups import Group, groups_by
from rulebook.reports.sections.inputs import reliance
from rulebook.reports.sections.repeated_fit import RepeatedFit, repeat_fit
from rulebook.reports.sections.rule_review import Review, review_rules
from rulebook.strategy.swaps import Swaps, diff_with_flips
from rulebook.tables.table import Table

VERIFIED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Study:
    model: Model
    samples: list[ScoredTable]  # the training data, then any test data
    edited: bool | None
    reviews: list[Review]
    reliance: dict[str, float]
    refit: RepeatedFit
    groups: dict[str, list[Group]]
    drifts: list[Drift]
    findings: Findings
    verification: Verification | str  # or why there is none
    changes: Difference | None
    flips: Swaps | None

    @property
    def train(self) -> ScoredTable:
        return self.samples[0]

    @property
    def judged(self) -> ScoredTable:
        """The test data if there are any: the fairest table at hand."""
        return self.samples[-1]

    @property
    def ranks_events(self) -> bool:
        """Whether the figures say how well the score ranks an event."""
        return self.judged.evaluation.ranks_event


_MOST_VERIFIED_RULES = 20_000


def study_model(
    model: Model, samples: list[ScoredTable], baseline: Model | None, options: ReportOptions
) -> Study:
    judged, changes, flips = samples[-1], None, None
    if baseline is not None:
        flips = judged.source.swaps(baseline, model, options)
        changes = diff_with_flips(flips)
    return Study(
        model=model,
        samples=samples,
        edited=edited_since_fit(model),
        groups={
            name: groups_by(judged.evaluation.rules.model, judged, name) for name in options.by
        },
        reviews=review_rules(model, samples),
        reliance=reliance(model, judged),
        refit=repeat_fit(model.predicting, samples[0], options),
        drifts=drifts(model, *samples) if len(samples) > 1 else [],
        findings=check_model(model),
        verification=verified(model, judged.table),
        changes=changes,
        flips=flips,
    )


def verified(model: Model, table: Table) -> Verification | str:
    if model.n_rules > _MOST_VERIFIED_RULES:
        return f"A report runs the exports of up to {_MOST_VERIFIED_RULES:,} rules. Use `verify`."
    try:
        return verify_model(model, table.take(spaced_rows(table, VERIFIED_ROWS)))
    except RulebookError as refusal:  # an export that cannot keep the meaning is a finding here
        return str(refusal)
