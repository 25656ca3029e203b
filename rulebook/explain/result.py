"""One row's explanation: as data, as text and as JSON."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from rulebook.display import Grid, json_ready, listing, percent
from rulebook.edit.naming import rule_title
from rulebook.evaluation.bands import with_few_labels
from rulebook.explain.attribution import Attribution
from rulebook.explain.counterfactual import Change
from rulebook.explain.points import Band
from rulebook.ir.conditions import Expression
from rulebook.ir.evaluation import Row, seen_label
from rulebook.ir.schema import Input, Label, Value
from rulebook.language.printer import print_expression
from rulebook.language.words import exact_percent, in_signs, in_words, literal, quoted

_LISTED = 12


class Evidence(NamedTuple):
    """A condition, and the row's values for the inputs and lets that it reads."""

    condition: Expression
    values: Row


@dataclass(repr=False)
class Explanation:
    """`forced_by` and `change` are for single lists, and `attribution` for ensembles.

    No change is searched for where members decide, so there None does not mean that none exists.
    If `exact` is false, both still hold, but a smaller set or change may exist.
    """

    row: int  # counted from 1
    prediction: Label
    rule: str | None
    reason: str | None
    probabilities: dict[Label, float]
    values: Row
    stand_ins: Row  # what the rules read in place of a missing or unlisted value
    conditions: list[Evidence]
    passed_over: dict[str, Evidence]  # for each earlier rule, a condition that failed
    fixed: Sequence[str] = ()
    forced_by: Row | None = None
    change: Change | None = None
    exact: bool = True
    attribution: Attribution | None = None
    points: int | None = None
    bands: Sequence[Band] = ()
    action: Explanation | None = None  # it then has `forced_by` and `change`
    # For inputs of `forced_by` that have an order, the range that forces it as well.
    forced_within: dict[str, Expression] = field(default_factory=dict)

    def __repr__(self) -> str:
        lines = [f"Row {self.row}: {self._headline()}", *(f"  {line}" for line in self._body())]
        if self.action:
            lines += (
                f"Action: {self.action._headline()}",
                *(f"  {line}" for line in self.action._body()),
            )
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        def found(evidence: Evidence) -> dict[str, Any]:
            return {"condition": print_expression(evidence.condition), "values": evidence.values}

        shown = {name: getattr(self, name) for name in ("row", "prediction", "rule", "reason")} | {
            "probabilities": {literal(c): share for c, share in self.probabilities.items()},
            "values": self.values,
            "stand_ins": self.stand_ins,
            "conditions": list(map(found, self.conditions)),
            "passed_over": [{"rule": name} | found(f) for name, f in self.passed_over.items()],
        }
        if self.forced_by is not None or self.change:
            change = self.change and asdict(self.change)
            shown |= {"forced_by": self.forced_by, "change": change, "exact": self.exact}
            shown["forced_within"] = {n: print_expression(c) for n, c in self.forced_within.items()}
        shown |= asdict(self.attribution) if self.attribution else {}
        if self.points is not None:
            lines = (band._asdict() for band in self.bands)
            shown |= {"points": self.points, "bands": list(lines)}
        shown |= {"action": self.action.as_json()} if self.action else {}
        return dict(json_ready(shown, quoted))

    def as_record(self) -> dict[str, Any]:
        """One flat line, for a table."""
        record = {name: getattr(self, name) for name in ("prediction", "rule", "reason")}
        record["conditions"] = "; ".join(map(self._evidence, self.conditions))
        if self.forced_by is not None:
            record["forced_by"] = self._forcing(self.forced_by)
        if self.forced_by is not None or self.change:
            record["smallest_change"] = self.change and self._moves(self.change)
            record["prediction_after_change"] = self.change and self.change.prediction
        if self.attribution is not None:
            record |= {"score": self.attribution.score, "base": self.attribution.base}
            amounts = self.attribution.contributions  # none for what only a `decide` list reads
            record |= {f"contribution_{n}": amounts[n] for n in self.values if n in amounts}
        if self.points is not None:
            record |= {"points": self.points} | {f"points_{b.name}": b.points for b in self.bands}
        if self.action:
            own = self.action.as_record()
            record |= {"action": own.pop("prediction")} | {f"action_{k}": v for k, v in own.items()}
        return record

    def _headline(self) -> str:
        share = self.probabilities.get(self.prediction)
        shown = percent if self.rule is None else exact_percent
        sureness = "" if share is None else f" (probability {shown(share)})"
        source = "the ensemble" if self.rule is None else rule_title(self.rule)
        source = source if self.points is None else f"{self.points:,} points"
        return f"{quoted(self.prediction)}{sureness}, by {source}"

    def _body(self) -> Iterator[str]:
        if self.reason is not None:
            yield f"Reason: {literal(self.reason)}"
        if self.conditions:
            yield "It fired because"
            yield from (f"  {self._evidence(evidence)}" for evidence in self.conditions)
        if self.passed_over:
            yield "Earlier rules did not fire"
            yield from self._passed_over()
        if self.points is not None:
            yield from self._sum(self.points)
        if self.forced_by is not None:
            yield "Enough to force this answer, whatever the other inputs hold"
            yield f"  {self._forcing(self.forced_by) or 'nothing: every row gets it'}"
            if not self.forced_by and len(self.probabilities) == 2:
                other = next(one for one in self.probabilities if one != self.prediction)
                share = exact_percent(self.probabilities[other])
                yield f"  Its rate of {quoted(other)} is {share}; `cutoff` makes rates actions."
        if self.forced_by is not None or self.change:
            yield from self._smallest_change()
        if self.attribution is not None:
            yield from self._contributions(self.attribution)
            yield "For an ensemble, no change that alters the answer is searched for."

    def _passed_over(self) -> Iterator[str]:
        """A line for each failed condition or, if those are many, for each input that failed."""
        many = len({evidence.condition for evidence in self.passed_over.values()}) > _LISTED // 2
        groups: dict[object, list[str]] = {}
        for name, (condition, values) in self.passed_over.items():
            groups.setdefault(tuple(values) if many else condition, []).append(name)
        for names in groups.values():
            first, *others = (self.passed_over[name] for name in names)
            vary = any(other.condition != first.condition for other in others)
            rules = listing([rule_title(name) for name in names], 2)
            verb = "fails" if len(names) == 1 else "fail"
            tests = f"their tests of [{self._cells(first.values)}]"
            yield f"  {rules} {verb} on: {tests if vary else self._evidence(first)}"

    def _sum(self, total: int) -> Iterator[str]:
        rows = [
            [
                literal(band.name),
                self._shown(band.name, self.values[band.name]) if band.name in self.values else "",
                with_few_labels(band.condition),
                f"{band.points:+}",
                str(band.best - band.points or ""),
            ]
            for band in self.bands
        ]
        base = total - sum(band.points for band in self.bands)
        rows = [["(base)", "", "", str(base), ""], *rows, ["(total)", "", "", str(total), ""]]
        yield from str(
            Grid(["Input", "Value", "Band", "Points", "Below best"], rows, "lllrr")
        ).splitlines()

    def _smallest_change(self) -> Iterator[str]:
        held = f", with {', '.join(map(literal, self.fixed))} held fixed" if self.fixed else ""
        yield f"Smallest change that alters it{held}"
        if self.change is not None:
            by = f", by {rule_title(self.change.rule)}" if self.change.rule else ""
            yield f"  {self._moves(self.change)} gives {quoted(self.change.prediction)}{by}"
        else:
            yield "  there is none" if self.exact else "  none was found"
        if not self.exact:
            yield "The search was not exhaustive, so a smaller set or change may exist."

    def _contributions(self, attribution: Attribution) -> Iterator[str]:
        ranked = [pair for pair in attribution.contributions.items() if pair[1]]
        lines = [(literal(name), self._shown(name, self.values[name]), by) for name, by in ranked]
        if rest := lines[_LISTED:]:
            lines[_LISTED:] = [(f"({len(rest)} more)", "", sum(by for _, _, by in rest))]
        lines = [("(base)", "", attribution.base), *lines, ("(total)", "", attribution.score)]
        places = max(0, 3 - math.floor(math.log10(max(abs(by) for _, _, by in lines) or 1)))
        rows = [[name, value, f"{by:+,.{places}f}"] for name, value, by in lines]
        yield f"What makes up the {attribution.scale}"
        grid = Grid(["Input", "Value", "Contribution"], rows, "llr")
        yield from (f"  {line}" for line in str(grid).splitlines())

    def _evidence(self, evidence: Evidence) -> str:
        values = f" [{self._cells(evidence.values)}]" if evidence.values else ""
        return in_words(evidence.condition) + values

    def _cells(self, values: Row) -> str:
        return ", ".join(f"{literal(name)} = {self._shown(name, v)}" for name, v in values.items())

    def _forcing(self, values: Row) -> str:
        ranges = self.forced_within
        return ", ".join(
            in_signs(ranges[n]) if n in ranges else self._cells({n: v}) for n, v in values.items()
        )

    def _moves(self, change: Change) -> str:
        return " and ".join(
            f"{literal(name)} from {quoted(self.values[name])} to {quoted(value)}"
            for name, value in change.values.items()
        )

    def _shown(self, name: str, value: Value | None) -> str:
        seen = f" (read as {quoted(self.stand_ins[name])})" if name in self.stand_ins else ""
        return quoted(value) + seen


def stand_in_for(declared: Input, row: Row) -> Value | None:
    """What comparisons read in place of the row's value, if anything."""
    value = row[declared.name]
    seen = seen_label(declared, value) if declared.labels or value is None else value
    return None if seen == value else seen
