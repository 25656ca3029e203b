"""The result of `monitor`: as text, as data and as a report."""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulebook.databases.sampling import DatabaseTable
from rulebook.databases.tallies import EngineRows
from rulebook.display import NOTHING, Grid, counted, decimals, percent
from rulebook.edit.event import with_event
from rulebook.evaluation.metrics import ratio
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.tally import ROWS, read_rows
from rulebook.files import PathLike
from rulebook.ir.model import Model
from rulebook.language.identity import fingerprint
from rulebook.language.words import literal
from rulebook.options import tell
from rulebook.strategy.gains import with_risk
from rulebook.strategy.monitor import Measure, Watch, in_a_sentence, watch
from rulebook.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from rulebook.reports.document import Document

_BREACHES_LISTED = 30


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring:
    watched: Watch
    notes: tuple[str, ...]

    @property
    def breaches(self) -> list[Measure]:
        return [measure for measure in self.watched.measures if measure.breach]

    @property
    def ok(self) -> bool:
        return not self.breaches

    def to_frame(self) -> pd.DataFrame:
        """A line for each figure of each period."""
        import pandas as pd

        return pd.DataFrame(self._records(self.watched.measures))

    @staticmethod
    def _records(measures: list[Measure]) -> list[dict[str, Any]]:
        shown = ("period", "kind", "subject", "value", "expected", "rows", "breach")
        return [{key: getattr(measure, key) for key in shown} for measure in measures]

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "breaches": self._records(self.breaches),
            "measures": self._records(self.watched.measures),
        }

    @property
    def verdict(self) -> str:
        new, old = (
            counted(one.total.rows, "row") for one in (self.watched.new, self.watched.reference)
        )
        found = counted(len(self.breaches), "breach", "breaches") if self.breaches else "No breach"
        return f"{found} in {new}, against a reference of {old}."

    @property
    def sentences(self) -> list[str]:
        first = sorted(self.breaches, key=lambda one: -one.surprise)[:_BREACHES_LISTED]
        more = len(self.breaches) - len(first)
        return [
            *map(in_a_sentence, sorted(first, key=lambda one: one.period)),
            *[f"And {more:,} more."] * bool(more),
        ]

    def periods_grid(self) -> Grid:
        """A line for the reference and each period."""
        old, new = self.watched.reference, self.watched.new
        shares = list(dict.fromkeys(m.subject for m in self.watched.measures if m.kind == "share"))[
            :6
        ]
        rate = ["Event rate"] * bool(new.basis.event)
        header = ["Period", "Rows", *shares, *rate, "Highest PSI", "Of", "Breaches"]
        found = {(m.period, m.kind, m.subject): m for m in self.watched.measures}
        expected = {(m.kind, m.subject): m.expected for m in self.watched.measures}
        keys = [
            *(("share", share) for share in shares),
            *[("event_rate", "(all rows)")] * len(rate),
        ]
        rows = [
            [
                "(reference)",
                f"{old.total.rows:,}",
                *(percent(expected.get(key)) for key in keys),
                "",
                "",
                "",
            ]
        ]
        by_period = self._by_period
        for place, period in enumerate(new.periods):
            own = by_period.get(period, [])
            top = max((m for m in own if m.kind == "psi"), key=lambda m: m.value, default=None)
            cells = [_marked(found.get((period, *key))) for key in keys]
            n_rows = f"{round(new.tally[:, place, :, ROWS].sum()):,}"
            breaches = str(sum(m.breach for m in own))
            rows.append(
                [
                    period,
                    n_rows,
                    *cells,
                    _marked(top),
                    literal(top.subject) if top else "",
                    breaches,
                ]
            )
        return Grid(header, rows, "l" + "r" * (len(header) - 3) + "lr")

    @property
    def _by_period(self) -> dict[str, list[Measure]]:
        grouped: dict[str, list[Measure]] = {}
        for measure in self.watched.measures:
            grouped.setdefault(measure.period, []).append(measure)
        return grouped

    def inputs_grid(self) -> Grid:
        """Each one's worst period."""
        worst: dict[str, dict[str, Measure]] = {}
        for measure in sorted(self.watched.measures, key=lambda one: (one.breach, one.value)):
            if measure.kind in ("psi", "missing", "unseen"):
                worst.setdefault(measure.subject, {})[measure.kind] = measure
        rows = [
            [
                literal(subject),
                _marked(own["psi"]),
                own["psi"].period,
                percent(own["missing"].expected) if "missing" in own else NOTHING,
                *(_marked(own.get(kind)) for kind in ("missing", "unseen")),
            ]
            for subject, own in sorted(worst.items(), key=lambda pair: -pair[1]["psi"].value)
        ]
        header = ["Of", "Highest PSI", "In", "Missing in reference", "Most missing", "Most unseen"]
        return Grid(header, rows, "lrlrrr")

    def rules_grid(self) -> Grid:
        """Actual against expected, over all periods."""
        rows = [
            [
                literal(m.subject),
                f"{m.rows:,}",
                _marked(m),
                percent(m.expected),
                decimals(ratio(m.value, m.expected), 2),
            ]
            for m in self._by_period.get("all", self.watched.measures)
            if m.kind in ("event_rate", "rule_rate")
        ]
        return Grid(["Rule", "Rows", "Event rate", "Expected", "Actual / expected"], rows, "lrrrr")

    def mix_grid(self) -> Grid:
        pairs = zip(self.watched.reference.by_rule(), self.watched.new.by_rule(), strict=True)
        rows = [
            [literal(n["rule"]), percent(old.share), percent(new.share)]
            for (n, old), (_, new) in pairs
            if n["rule"]
        ]
        return Grid(["Rule", "Share of reference", "Share of new rows"], rows, "lrr")

    def __repr__(self) -> str:
        grids = (self.periods_grid(), self.inputs_grid(), self.mix_grid(), self.rules_grid())
        head = "\n".join([self.verdict, *(f"  {line}" for line in self.sentences)])
        return "\n\n".join([head, *(str(grid) for grid in grids if grid.rows)])

    def report(self) -> Document:
        from rulebook.reports.document import Document
        from rulebook.reports.markup import Templates
        from rulebook.reports.pictures.strategy_charts import periods_chart

        model = self.watched.new.model
        content = {
            "result": self,
            "title": f"Monitoring of the rules for {literal(model.final.target.name)}",
            "fingerprint": fingerprint(model),
            "version": version("rulebook"),
            "arguments": [],
        }
        pictures = {"periods": periods_chart(self.watched)} if self.watched.measures else {}
        return Document("monitoring.md.jinja", pictures, (), content, Templates())

    def save(self, path: PathLike) -> list[Path]:
        """Write the report, as `.html` or `.md`."""
        return self.report().save(path)


def _marked(measure: Measure | None) -> str:
    if measure is None:
        return NOTHING
    return "! " * measure.breach + (decimals if measure.kind == "psi" else percent)(measure.value)


def monitor_model(
    model: Model,
    data: Any,
    reference: Any,
    reading: ReadOptions | None,
    judging: JudgingOptions,
) -> Monitoring:
    judging.refuse_several_groupings()
    model = with_risk(model, judging)
    old = read_rows(model, reference, reading, replace(judging, by=(), amount=None), optional=True)
    if old.basis.event and not (judging.outcome or model.event):
        model = with_event(model, old.basis.event.value)  # the rarer class of the reference
    notes = old.table.notes
    if isinstance(data, DatabaseTable):
        watched = watch(model, old, EngineRows(data.table, model, judging, optional=True))
    else:
        new = read_rows(model, data, reading, judging, optional=True)
        notes, watched = (*notes, *new.table.notes), watch(model, old, new)
    if not watched.new.basis.event:
        if judging.outcome:
            notes += ("The new rows hold no outcomes, so only their mix is compared.",)
        elif not (model.event or len(model.target.classes) == 2):
            notes += (
                "Only the mix is compared. To judge these rules by outcomes, use `evaluate`.",
            )
    tell(notes)
    return Monitoring(watched, notes)
