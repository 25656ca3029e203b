"""What `diff` found, as data and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from rulebook.display import counted, json_ready, listing
from rulebook.edit.naming import rule_title
from rulebook.errors import RulebookError
from rulebook.ir.evaluation import Row
from rulebook.ir.guards import Guard
from rulebook.ir.rules import Outcome
from rulebook.ir.schema import Target
from rulebook.language.literals import print_row
from rulebook.language.printer import print_outcome
from rulebook.logic.diff.bands import MOVED_POINTS
from rulebook.options import option_name
from rulebook.solver.outcomes import decision_of


@dataclass(frozen=True)
class Side:
    """What one book does in a region. `rule` is None where an ensemble's members decide."""

    rule: str | None
    outcome: Outcome
    target: Target
    unless: tuple[str, ...] = ()  # earlier rules that may take some of the region's rows

    def __str__(self) -> str:
        by = "the members" if self.rule is None else rule_title(self.rule)
        outcome = self.outcome
        if self.rule is None and outcome.shares:  # worked out, so with more digits than help
            outcome = replace(outcome, shares=tuple(float(f"{s:.5g}") for s in outcome.shares))
        return f"{print_outcome(outcome, self.target)}, by {by}"

    def as_json(self) -> dict[str, Any]:
        shares = self.outcome.shares
        return {
            "rule": self.rule,
            "prediction": self.outcome.value,
            "probabilities": shares and dict(zip(self.target.classes, shares, strict=True)),
            "reason": self.outcome.reason,
            "code": self.outcome.code,
            "unless": list(self.unless),
        }


@dataclass(frozen=True)
class Change:
    """Rows that the two books treat differently.

    `where` is a condition on the raw values, or None if only the example is known to differ.
    The example has every input that either book uses; None is a blank.
    """

    old: Side
    new: Side
    where: str | None
    example: Row
    guard: Guard | None = field(default=None, compare=False, repr=False)  # of `where`
    rows: int | None = None  # of a table

    @property
    def flips(self) -> bool:
        """Whether the decision changes, and not just the probabilities or the reason."""
        return decision_of(self.old.outcome) != decision_of(self.new.outcome)

    def __str__(self) -> str:
        lines = ["On this row:" if self.where is None else f"Where {self.where}"]
        if self.rows is not None:
            lines[0] += f" ({counted(self.rows, 'row')})"
        exceptions = {" in the old file": self.old.unless, " in the new file": self.new.unless}
        if self.old.unless == self.new.unless:
            exceptions = {"": self.old.unless}
        for place, names in exceptions.items():
            if names:
                rules = listing([rule_title(name) for name in names], 5)
                lines.append(f"  but for rows taken first{place} by {rules}")
        given = [(name, value) for name, value in self.example.items() if value is not None]
        blanks = ", the rest missing" if len(given) < len(self.example) else ""
        example = print_row(given) + blanks if given else "every input missing"
        return "\n".join(
            [*lines, f"  old: {self.old}", f"  new: {self.new}", f"  example: {example}"]
        )

    def as_json(self) -> dict[str, Any]:
        sides = {"old": self.old.as_json(), "new": self.new.as_json()}
        return {
            "where": self.where,
            "flips": self.flips,
            "rows": self.rows,
            **sides,
            "example": json_ready(self.example),
        }


class OnData(Protocol):
    """The two books' answers on a table: `strategy.swaps.Swaps`."""

    @property
    def n_flipped(self) -> int: ...
    @property
    def swaps(self) -> Any: ...
    def swap_set(self) -> str: ...
    def rows_in(self, changes: Sequence[Change]) -> list[int | None]: ...
    def as_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True, repr=False)
class Difference:
    """The comparison of two books over every possible row. None stands for unknown.

    `equivalent` covers decisions, probabilities and reasons, but not the names of rules.
    Changes of decision are listed first, and `has_more` says that the list was cut short.
    """

    equivalent: bool | None
    same_decisions: bool | None
    changes: tuple[Change, ...] = ()
    has_more: bool = False
    notes: tuple[str, ...] = ()
    flips: OnData | None = None

    def with_flips(self, flips: OnData, max_regions: int) -> Difference:
        """The largest regions come first. A real row that flips settles what logic left unknown."""
        settled = replace(self, equivalent=False, same_decisions=False)
        changes = [
            replace(change, rows=rows)
            for change, rows in zip(self.changes, flips.rows_in(self.changes), strict=True)
        ]
        changes.sort(key=lambda change: (not change.flips, change.rows == 0, -(change.rows or 0)))
        return replace(
            settled if flips.n_flipped else self,
            flips=flips,
            changes=tuple(changes[:max_regions]),
            has_more=self.has_more or len(changes) > max_regions,
        )

    @property
    def swaps(self) -> Any:
        """A DataFrame with a line for each pair of an old and a new answer."""
        if self.flips is None:
            raise RulebookError(
                f"A swap set is counted on rows, so it needs {option_name('data')}."
            )
        return self.flips.swaps

    @property
    def verdict(self) -> str:
        return {True: "equivalent", False: "different", None: "unknown"}[self.equivalent]

    def __repr__(self) -> str:
        more = [
            f"There are more such regions; raise {option_name('max_regions')} to see them."
        ] * self.has_more
        # Between scorecards, the points that moved are the cause of every region that follows.
        moved = [note for note in self.notes if note.startswith(MOVED_POINTS)]
        notes = [note for note in self.notes if note not in moved]
        if self.flips is None and (self.equivalent is None or self.same_decisions is None):
            notes.append(f"To compare them on real rows, add {option_name('data')}.")
        parts = [
            self.flips and self.flips.swap_set(),
            self.headline(),
            *moved,
            *self.changes,
            *more,
            *notes,
            self.flips,
        ]
        return "\n\n".join(str(part) for part in parts if part)

    def headline(self) -> str:
        if self.equivalent:
            return "The rule files are equivalent: they agree on every possible row."
        if self.same_decisions is False:
            return "The rule files differ: some rows get another decision."
        if self.equivalent is None:
            return "Equivalence is unknown: no row was found on which the rule files disagree."
        decisions = "every decision is the same" if self.same_decisions else "decisions may too"
        return f"The rule files differ in probabilities or reasons; {decisions}."

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "equivalent": self.equivalent,
            "same_decisions": self.same_decisions,
            "regions": [change.as_json() for change in self.changes],
            "has_more": self.has_more,
            "notes": list(self.notes),
            "data": self.flips and self.flips.as_json(),
        }
