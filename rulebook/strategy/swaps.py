"""Two books on the same rows: who gets another answer, and what that does to the figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Mask
from rulebook.display import Grid, amount, counted, percent
from rulebook.edit.event import with_event
from rulebook.edit.naming import rule_title
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation
from rulebook.evaluation.ledger import Line, frame_of, grid_of, lines_of, records_of
from rulebook.evaluation.metrics import metrics_grid
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.tally import ROWS, Outcomes, Tally, weights_column
from rulebook.ir.model import Model
from rulebook.ir.schema import Label
from rulebook.language.literals import print_value
from rulebook.language.words import literal
from rulebook.logic.diff.compare import MAX_REGIONS, diff_models
from rulebook.logic.diff.result import Change, Difference
from rulebook.options import given

_LISTED = 20
_MOST_CELLS = 10_000
_REGIONS_COUNTED = 2000  # of which the largest are shown
RulePair = tuple[str | None, str | None]


class Move(NamedTuple):
    """Flipped rows with the same rules and answers. Numbers are means; no rule means members."""

    old_rule: str | None
    new_rule: str | None
    old: Label
    new: Label
    rows: int


class Answers(NamedTuple):
    """Of the list that has the last word, numbered as in `Scores`."""

    rule: NDArray[Any]
    decision: NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Swaps:
    """The arrays have an entry for each row or, from a database, for each group of like rows."""

    whole: tuple[Model, Model]
    answers: tuple[Answers, Answers]
    is_flipped: Mask
    evaluations: tuple[Evaluation, ...]  # old and new, if the table has the true answers
    outcomes: Outcomes

    @property
    def books(self) -> tuple[Model, Model]:
        """The lists that have the last word."""
        return self.whole[0].final, self.whole[1].final

    @cached_property
    def _sizes(self) -> Floats:
        return given(self.outcomes.sums[ROWS], np.broadcast_to(1.0, len(self.is_flipped)))

    @cached_property
    def n_rows(self) -> int:
        return int(self._sizes.sum())

    @cached_property
    def n_flipped(self) -> int:
        return int(self._sizes[self.is_flipped].sum())

    @cached_property
    def moves(self) -> list[Move]:
        """The largest first."""
        flipped, sizes = np.flatnonzero(self.is_flipped), self._sizes[self.is_flipped]
        keys = [one.rule[flipped] for one in self.answers]
        if self.books[0].target.classes:
            keys += (one.decision[flipped] for one in self.answers)
        _, firsts, group = np.unique(
            np.column_stack(keys), axis=0, return_index=True, return_inverse=True
        )
        rows, rules, answers = np.bincount(group.ravel(), sizes), [], []
        for model, one in zip(self.books, self.answers, strict=True):
            names: list[str | None] = [*model.rule_names, None]
            rules.append([names[rule] for rule in one.rule[flipped[firsts]]])
            if classes := model.target.classes:
                answers.append([classes[code] for code in one.decision[flipped[firsts]]])
            else:
                sums = np.bincount(group.ravel(), one.decision[flipped] * sizes)
                answers.append((sums / rows).tolist())
        moves = map(Move, *rules, *answers, rows.astype(int).tolist())
        return sorted(moves, key=lambda move: -move.rows)

    @property
    def swaps(self) -> Any:
        """A DataFrame with a line for each pair of an old and a new answer."""
        if not self._cells:
            raise RulebookError(
                "A swap set needs classes or actions, and these rules give numbers."
            )
        return frame_of(self._cells, self.outcomes.basis)

    @cached_property
    def _tally(self) -> Tally:
        n_old, n_new = (len(book.target.classes) for book in self.books)
        before, after = (one.decision for one in self.answers)
        return self.outcomes.tally(before * n_new + after, n_old * n_new)

    @property
    def _pairs(self) -> list[dict[str, Any]]:
        old, new = (book.target.classes for book in self.books)
        is_small = len(old) * len(new) <= _MOST_CELLS
        return [{"old": one, "new": other} for one in old for other in new if is_small]

    @cached_property
    def _cells(self) -> list[Line]:
        return lines_of(self._pairs, self._tally.sum(axis=1)) if self._pairs else []

    def swap_grids(self) -> list[Grid]:
        """The matrix of old against new, then its cells with their events and money."""
        old, new = (book.target.classes for book in self.books)
        if not self._cells or max(len(old), len(new)) > _LISTED:
            return []
        basis, counts = self.outcomes.basis, iter(f"{figures.rows:,}" for _, figures in self._cells)
        rows = [[literal(one), *islice(counts, len(new))] for one in old]
        grids = [Grid(["Old ↓ new →", *map(literal, new)], rows, "l" + "r" * len(new))]
        if basis.event or basis.amount:
            grids.append(grid_of([line for line in self._cells if line[1].rows], basis))
        if basis.by:
            lines = (
                line
                for place, period in enumerate(self.outcomes.periods)
                for line in lines_of(
                    [{"group": period} | p for p in self._pairs], self._tally[:, place]
                )
            )
            grids.append(
                grid_of([(n, f) for n, f in lines if f.rows and n["old"] != n["new"]], basis)
            )
        return [grid for grid in grids if grid.rows]

    def swap_set(self) -> str:
        return "\n\n".join(map(str, self.swap_grids()))

    def rows_in(self, changes: Sequence[Change]) -> list[int | None]:
        """For each region, its rows that get its two rules."""
        pairs = [(change.old.rule, change.new.rule) for change in changes]
        n_regions, nothing = Counter(pairs), np.empty(0, np.intp)
        return [
            None
            if change.guard is None
            else self._rows_among(self._by_rules.get(pair, nothing), change, n_regions[pair])
            for change, pair in zip(changes, pairs, strict=True)
        ]

    def _rows_among(self, entries: NDArray[np.intp], change: Change, n_regions: int) -> int | None:
        """Totals cannot be shared out among several regions of the same two rules."""
        rows = int(self._sizes[entries].sum())
        return None if rows and n_regions > 1 else rows

    @cached_property
    def _by_rules(self) -> dict[RulePair, NDArray[np.intp]]:
        old, new = ([*book.rule_names, None] for book in self.books)
        before, after = (one.rule for one in self.answers)
        pair = before % len(old) * np.int64(len(new)) + after % len(new)
        order = pair.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
        runs = np.split(order, starts[1:])
        return {(old[pair[r[0]] // len(new)], new[pair[r[0]] % len(new)]): r for r in runs}

    @property
    def rates(self) -> dict[Label, tuple[float, float]]:
        """The share of rows given each class, before and after."""
        old, new = map(self._class_shares, self.books, self.answers)
        return {label: (old.get(label, 0.0), new.get(label, 0.0)) for label in old | new}

    def _class_shares(self, model: Model, answers: Answers) -> dict[Label, float]:
        if not (classes := model.target.classes):
            return {}
        counts = np.bincount(answers.decision, self._sizes, len(classes))
        return dict(zip(classes, (counts / self.n_rows).tolist(), strict=True))

    def __repr__(self) -> str:
        total, count = self.n_rows, self.n_flipped
        share = f"{count:,} ({percent(count / total)})"
        what = "action" if self.books[1].target.is_action else "prediction"
        parts: list[object] = [f"Of {counted(total, 'row')}, {share} get another {what}."]
        if self.moves:
            parts.append(self.moves_grid())
        if len(self.moves) > _LISTED:
            parts.append(f"... and {counted(len(self.moves) - _LISTED, 'smaller group')}.")
        if rates := self.rates:
            rows = [[print_value(label), *map(percent, pair)] for label, pair in rates.items()]
            parts.append(
                Grid(["Action" if what == "action" else "Predicted", "Old", "New"], rows, "lrr")
            )
        else:
            means = (amount(float(one.decision @ self._sizes / total)) for one in self.answers)
            parts.append("The mean prediction goes from {} to {}.".format(*means))
        if self.evaluations:
            old, new = self.evaluations
            parts += [metrics_grid({"Old": old.metrics, "New": new.metrics}), *new.caveats]
        return "\n\n".join(map(str, parts))

    def moves_grid(self) -> Grid:
        is_class = bool(self.books[0].target.classes)
        rows = [
            [
                f"{move.rows:,}",
                *(print_value(v) if is_class else amount(float(v)) for v in (move.old, move.new)),
                *(
                    rule_title(rule) if rule else "members"
                    for rule in (move.old_rule, move.new_rule)
                ),
            ]
            for move in self.moves[:_LISTED]
        ]
        return Grid(["Rows", "From", "To", "Old rule", "New rule"], rows, "rllll")

    def as_json(self) -> dict[str, Any]:
        metrics = (evaluation.as_json()["metrics"] for evaluation in self.evaluations)
        return {
            "rows": self.n_rows,
            "flipped": self.n_flipped,
            "swaps": records_of(self._cells, self.outcomes.basis),
            "moves": [move._asdict() for move in self.moves],
            "rates": [{"class": c, "old": old, "new": new} for c, (old, new) in self.rates.items()],
            "metrics": dict(zip(("old", "new"), metrics, strict=False)),
        }


def to_compare(
    old: Model, new: Model, judging: JudgingOptions, columns: Sequence[str]
) -> tuple[tuple[Model, Model], Model, JudgingOptions]:
    """Both books with one event, the one whose outcome counts, and options with the weights."""
    if bool(old.final.target.classes) != bool(new.final.target.classes):
        raise RulebookError("One file predicts classes and the other numbers: no row can agree.")
    event = given(judging.event, given(new.event_label, old.event_label))
    weights = weights_column(judging.sample_weight, columns, new, old) or ""
    old, new = _toward(old, event, judging), _toward(new, event, judging)
    judge = new if new.event or not old.event else old
    return (old, new), judge, replace(judging, sample_weight=weights)


def _toward(model: Model, event: Label | None, judging: JudgingOptions) -> Model:
    """With the event of both books, where that changes no answer."""
    is_free = event in model.target.classes and not (model.scale or model.final.target.is_action)
    return with_event(model, event if is_free or judging.event is not None else None)


def decisions_in_terms_of(model: Model, other: Model, decision: NDArray[Any]) -> NDArray[Any]:
    """The other book's decisions, with classes numbered as in `model`; -1 for one it lacks."""
    if not (classes := model.target.classes):
        return decision
    codes = np.array([classes.index(c) if c in classes else -1 for c in other.target.classes])
    return codes.take(decision)


def diff_with_flips(
    flips: Swaps, decisions: bool = False, max_regions: int = MAX_REGIONS
) -> Difference:
    difference = diff_models(*flips.whole, decisions, max(max_regions, _REGIONS_COUNTED))
    if flips.whole[0].strategy or flips.whole[1].strategy:  # regions of predictions have no counts
        actions = flips.books[1].target
        changes = (
            c if c.new.target == actions else replace(c, guard=None) for c in difference.changes
        )
        difference = replace(difference, changes=tuple(changes))
    return difference.with_flips(flips, max_regions)
