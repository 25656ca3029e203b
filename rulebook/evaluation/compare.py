"""Two books on the same rows: who gets another answer, and what that does to the figures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulebook.arrays import Mask
from rulebook.display import Grid, amount, counted, percent
from rulebook.edit.event import with_event
from rulebook.edit.naming import rule_title
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation, evaluate_scores
from rulebook.evaluation.ledger import Line, frame_of, grid_of, lines_of, records_of
from rulebook.evaluation.metrics import metrics_grid
from rulebook.evaluation.options import UNSTATED, JudgingOptions
from rulebook.evaluation.tally import Outcomes, Tally, basis_of, read_outcomes, weights_column
from rulebook.evaluation.totals import has_answer_columns, read_answered
from rulebook.ir.guards import atoms_in, with_sources
from rulebook.ir.model import Model
from rulebook.ir.schema import Label
from rulebook.language.literals import print_value
from rulebook.language.words import literal
from rulebook.logic.diff.compare import MAX_REGIONS, diff_models
from rulebook.logic.diff.result import Change, Difference
from rulebook.options import given
from rulebook.scoring.derived import EncodedValues, encode_columns, guard_mask
from rulebook.scoring.outputs import output_columns
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.arrow import from_numpy
from rulebook.tables.io.open import open_table
from rulebook.tables.io.write import with_outputs
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Table

_LISTED = 20
_MOST_CELLS = 10_000
_REGIONS_COUNTED = 2000  # of which the largest are shown


class Move(NamedTuple):
    """Flipped rows with the same rules and answers. Numbers are means; no rule means members."""

    old_rule: str | None
    new_rule: str | None
    old: Label
    new: Label
    rows: int


@dataclass(frozen=True, eq=False, repr=False)
class Flips:
    whole: tuple[Model, Model]
    whole_scores: tuple[Scores, Scores]
    source: RawTable
    flipped: NDArray[np.intp]  # positions of the rows whose prediction changes
    moves: list[Move]  # the largest first
    evaluations: tuple[Evaluation, ...]  # old and new, if the table has the true answers
    outcomes: Outcomes

    @property
    def books(self) -> tuple[Model, Model]:
        """The lists that have the last word."""
        return self.whole[0].final, self.whole[1].final

    @property
    def scores(self) -> tuple[Scores, Scores]:
        return self.whole_scores[0].final, self.whole_scores[1].final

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
        before, after = (scores.decision for scores in self.scores)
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

    def rows_in(self, change: Change) -> int | None:
        """The rows in a region that get its two rules."""
        if change.guard is None:
            return None
        rows = self._rows_by_rules.get((change.old.rule, change.new.rule))
        if rows is None:
            return 0
        values = {}
        for variable in {part.variable for part in atoms_in(change.guard)}:
            if variable not in self._encoded:
                chain = with_sources([variable])
                inputs = [one.declared for one in chain if one.derivation is None]
                self._encoded[variable] = encode_columns(chain, conform(self.source, inputs))[
                    variable
                ]
            values[variable] = self._encoded[variable][rows]
        return int(guard_mask(change.guard, values, len(rows)).sum())

    @cached_property
    def _encoded(self) -> EncodedValues:
        return {}

    @cached_property
    def _rows_by_rules(self) -> dict[tuple[str | None, str | None], NDArray[np.intp]]:
        old, new = ([*book.rule_names, None] for book in self.books)
        pair = self.scores[0].rule % len(old) * np.int64(len(new)) + self.scores[1].rule % len(new)
        order = pair.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
        runs = np.split(order, starts[1:])
        return {(old[pair[r[0]] // len(new)], new[pair[r[0]] % len(new)]): r for r in runs}

    @property
    def rates(self) -> dict[Label, tuple[float, float]]:
        """The share of rows given each class, before and after."""
        old, new = map(_class_shares, self.books, self.scores)
        return {label: (old.get(label, 0.0), new.get(label, 0.0)) for label in old | new}

    def rows(self) -> pa.Table:
        """The flipped rows as they were read, with each book's outputs."""
        outputs = {
            f"{side}_{name}": column
            for side, model, scores in zip(
                ("old", "new"), self.whole, self.whole_scores, strict=True
            )
            for name, column in output_columns(model, scores).items()
        }
        return with_outputs(self.source, outputs).take(from_numpy(self.flipped))

    def __repr__(self) -> str:
        total, count = self.source.n_rows, len(self.flipped)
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
            means = (amount(float(scores.decision.mean())) for scores in self.scores)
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
            "rows": self.source.n_rows,
            "flipped": len(self.flipped),
            "swaps": records_of(self._cells, self.outcomes.basis),
            "moves": [move._asdict() for move in self.moves],
            "rates": [{"class": c, "old": old, "new": new} for c, (old, new) in self.rates.items()],
            "metrics": dict(zip(("old", "new"), metrics, strict=False)),
        }


def compare_on_data(
    old: Model,
    new: Model,
    data: Any,
    reading: ReadOptions | None = None,
    judging: JudgingOptions = UNSTATED,
) -> Flips:
    """Each book reads the table by its own declarations."""
    if bool(old.final.target.classes) != bool(new.final.target.classes):
        raise RulebookError("One file predicts classes and the other numbers: no row can agree.")
    event = given(judging.event, given(new.event_label, old.event_label))
    source = open_table(data, reading)
    weights = weights_column(judging.sample_weight, source.names, new, old) or ""
    old, new = books = (
        _toward(old, event, judging),
        _toward(new, event, judging),
    )
    if source.n_rows == 0:
        raise RulebookError(f"{source.origin.title} has no rows to compare.")
    tables = [
        conform(source, model.used_inputs)
        if model.target.is_action
        else read_answered(model, source, optional=True, sample_weight=weights)
        for model in books
    ]
    before, after = (predictor_of(m).score(t) for m, t in zip(books, tables, strict=True))
    flipped = np.flatnonzero(
        before.final.decision != decisions_in_terms_of(old.final, new.final, after.final)
    )
    evaluations: tuple[Evaluation, ...] = ()
    if all(map(_has_answers, books, tables)):
        evaluations = tuple(
            map(evaluate_scores, books, tables, (before, after), [_covered(before, after)] * 2)
        )
    moves = _moves((old.final, new.final), (before.final, after.final), flipped)
    judge = new if new.event or not old.event else old
    basis = basis_of(judge, replace(judging, sample_weight=weights or ""), source.names)
    outcomes = read_outcomes(judge, source, basis, optional=judging.outcome is None)
    return Flips(books, (before, after), source, flipped, moves, evaluations, outcomes)


def diff_with_flips(
    flips: Flips, decisions: bool = False, max_regions: int = MAX_REGIONS
) -> Difference:
    difference = diff_models(*flips.whole, decisions, max(max_regions, _REGIONS_COUNTED))
    if flips.whole[0].strategy or flips.whole[1].strategy:  # regions of predictions have no counts
        actions = flips.books[1].target
        changes = (
            c if c.new.target == actions else replace(c, guard=None) for c in difference.changes
        )
        difference = replace(difference, changes=tuple(changes))
    return difference.with_flips(flips, max_regions)


def _toward(model: Model, event: Label | None, judging: JudgingOptions) -> Model:
    """With the event of both books, where that changes no answer."""
    is_free = event in model.target.classes and not (model.scale or model.final.target.is_action)
    return with_event(model, event if is_free or judging.event is not None else None)


def decisions_in_terms_of(model: Model, other: Model, scores: Scores) -> NDArray[Any]:
    """The other book's decisions, with classes numbered as in `model`; -1 for one it lacks."""
    if not (classes := model.target.classes):
        return scores.decision
    codes = np.array([classes.index(c) if c in classes else -1 for c in other.target.classes])
    return codes.take(scores.decision)


def _has_answers(model: Model, table: Table) -> bool:
    if model.target.is_action or not has_answer_columns(model, table):
        return False
    return not table.columns[model.target.name].is_missing().all()


def _covered(*scores: Scores) -> Mask | None:
    """The rows to which both books give probabilities, if those are not the same for each."""
    old, new = (
        None if one.probabilities is None else ~np.isnan(one.probabilities[:, 0]) for one in scores
    )
    return None if old is None or new is None or (old == new).all() else old & new


def _class_shares(model: Model, scores: Scores) -> dict[Label, float]:
    if not (classes := model.target.classes):
        return {}
    counts = np.bincount(scores.decision, minlength=len(classes))
    return dict(zip(classes, (counts / len(scores.decision)).tolist(), strict=True))


def _moves(
    books: tuple[Model, Model], scores: tuple[Scores, Scores], flipped: NDArray[np.intp]
) -> list[Move]:
    keys = [one.rule[flipped] for one in scores]
    if books[0].target.classes:
        keys += (one.decision[flipped] for one in scores)
    _, firsts, group, sizes = np.unique(
        np.column_stack(keys), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    rules, answers = [], []
    for model, one in zip(books, scores, strict=True):
        names: list[str | None] = [*model.rule_names, None]
        rules.append([names[rule] for rule in one.rule[flipped[firsts]]])
        if classes := model.target.classes:
            answers.append([classes[code] for code in one.decision[flipped[firsts]]])
        else:
            answers.append((np.bincount(group.ravel(), one.decision[flipped]) / sizes).tolist())
    return sorted(map(Move, *rules, *answers, sizes.tolist()), key=lambda move: -move.rows)
