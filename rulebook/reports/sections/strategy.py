"""What a report measures of a strategy, and of a file that only decides."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from rulebook.databases.ranking import ScoredInEngine
from rulebook.databases.tallies import EngineRows
from rulebook.databases.verify.run import Verification
from rulebook.display import Grid, percent
from rulebook.evaluation.ledger import Ledger, ledger_of
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.per_rule import rule_conditions
from rulebook.evaluation.tally import TableRows, read_rows
from rulebook.ir.model import Model
from rulebook.language.words import in_words, literal, quoted
from rulebook.logic.check.findings import Findings
from rulebook.logic.check.run import check_model
from rulebook.logic.diff.result import Difference
from rulebook.reports.scored_table import Source
from rulebook.reports.sections.study import verified
from rulebook.scoring.predict import predictor_of
from rulebook.strategy.gains import Gains, Ranked, gains_on, levels_of
from rulebook.strategy.monitor import has_score, in_a_sentence, watch
from rulebook.strategy.swaps import Swaps, diff_with_flips
from rulebook.tables.hashing import table_hash
from rulebook.tables.table import Table

Sources = Mapping[str, Source]  # by title


class JudgedTable(NamedTuple):
    title: str
    source: Source
    table: Table
    ledger: Ledger

    @property
    def fingerprint(self) -> str:
        return table_hash(self.table)


@dataclass(frozen=True, eq=False)
class StrategyStudy:
    model: Model
    samples: list[JudgedTable]  # the training data, then any test data
    gains: Gains | None  # on the last of those
    breaches: list[str]  # of the test data against the training data

    @property
    def ledger(self) -> Ledger:
        return self.samples[-1].ledger

    @property
    def summary(self) -> list[str]:
        return [
            f"{quoted(names['action'])} for {percent(figures.share)}"
            + f" (event rate {percent(figures.event_rate)})" * (figures.event_rate is not None)
            for names, figures in self.ledger.by_action()
        ]

    @property
    def rules_grid(self) -> Grid:
        final, rows = self.model.final, []
        for name, condition, outcome in zip(
            final.rule_names, rule_conditions(final), final.outcomes, strict=True
        ):
            reason = " ".join(literal(part) for part in (outcome.code, outcome.reason) if part)
            when = "no rule above matches" if condition is None else in_words(condition)
            rows.append([literal(name), when, literal(outcome.value), reason])
        return Grid(["Rule", "If", "Action", "Reason"], rows, "llll")

    @property
    def idle_rules(self) -> list[str]:
        return [
            literal(n["rule"])
            for n, figures in self.ledger.by_rule()
            if n["rule"] and not figures.rows
        ]


def study_strategy(model: Model, sources: Sources, judging: JudgingOptions) -> StrategyStudy:
    judging = replace(judging, by=judging.by[:1])
    read: list[TableRows] = []
    samples = []
    for title, source in sources.items():
        is_last = len(read) == len(sources) - 1
        own = judging if is_last else replace(judging, by=())
        rows = read_rows(model, source.rows, None, own, False)
        ledger = ledger_of(
            EngineRows(source.whole.table, model, own, False) if source.whole else rows, model
        )
        read.append(rows)
        samples.append(JudgedTable(title, source, rows.table, ledger))
    gains = gains_on(model, _ranked(model, source, rows, judging)) if has_score(model) else None
    measures = watch(model, *read).measures if len(read) > 1 else []
    return StrategyStudy(
        model, samples, gains, [in_a_sentence(one) for one in measures if one.breach]
    )


def _ranked(model: Model, source: Source, rows: TableRows, judging: JudgingOptions) -> Ranked:
    """`rows` are those of the source that have been read."""
    first = model.predicting
    if source.whole:
        return ScoredInEngine(first, source.whole, None, replace(judging, by=()), False).ranked(
            first
        )
    scores = predictor_of(first).score(rows.table)
    return Ranked(levels_of(first, scores), scores.rule, rows.outcomes, {})


@dataclass(frozen=True, eq=False)
class PolicyStudy:
    """For rules that predict nothing which the table holds."""

    model: Model
    samples: list[JudgedTable]
    findings: Findings
    verification: Verification | str
    changes: Difference | None
    flips: Swaps | None

    @property
    def judged(self) -> JudgedTable:
        return self.samples[-1]


def study_policy(
    model: Model, strategy: StrategyStudy, baseline: Model | None, judging: JudgingOptions
) -> PolicyStudy:
    judged = strategy.samples[-1]
    flips = judged.source.swaps(baseline, model, judging) if baseline else None
    changes = diff_with_flips(flips) if flips else None
    return PolicyStudy(
        model, strategy.samples, check_model(model), verified(model, judged.table), changes, flips
    )
