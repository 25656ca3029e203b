"""The swaps between two books on a table that stays in its database."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rulebook.databases.sampling import DatabaseTable, EngineTable
from rulebook.databases.tallies import EngineRows
from rulebook.databases.totals import evaluation_of
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation, evaluate_totals
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.totals import ClassTotals
from rulebook.exporters.sql.literals import comparand
from rulebook.ir.model import Model
from rulebook.ir.outputs import outputs_of
from rulebook.strategy.flips import Flips, compare_on_data
from rulebook.strategy.swaps import Answers, Swaps, to_compare
from rulebook.tables.options import ReadOptions
from rulebook.tables.spelling import name_key


def swaps_on(
    old: Model, new: Model, data: Any, reading: ReadOptions | None, judging: JudgingOptions
) -> Swaps:
    """`data` may be a `DatabaseTable`, which is fetched only if it is small."""
    if not isinstance(data, DatabaseTable):
        return compare_on_data(old, new, data, reading, judging)
    if not data.is_large:
        return compare_on_data(old, new, data.rows, reading, judging)
    books, judge, judging = to_compare(old, new, judging, list(data.table.types))
    both = _BothScored(data.table, books, judge, judging)
    rows, finals = both.rows, [book.final for book in books]
    keys = [*map(rows.answer_keys, finals, both.outputs)]
    is_flipped = f"CASE WHEN {both.differ} THEN 1 ELSE 0 END"
    means = [] if finals[0].target.classes else both.answers
    groups, outcomes = rows.outcomes_by(both.sql, [is_flipped, *keys[0], *keys[1]], means)
    flags, *columns = zip(*groups, strict=True)
    if not means:
        columns = [*columns[::2], *columns[1::2]]
    was, now = map(_numbered, finals, columns[:2], columns[2:])
    return Swaps(books, (was, now), np.array(flags, bool), _evaluations(rows, books), outcomes)


def flipped_rows(swaps: Swaps, data: Any) -> pa.Table:
    """With each book's outputs. Of a large table, only these rows leave the database."""
    if isinstance(swaps, Flips):
        return swaps.rows()
    if swaps.n_flipped > data.most_rows:
        raise RulebookError(
            f"{swaps.n_flipped:,} rows flip, and at most {data.most_rows:,} are fetched. Compare "
            "the rules on a view of fewer rows."
        )
    table, judging = data.table, JudgingOptions(sample_weight="")
    both = _BothScored(table, swaps.whole, swaps.whole[1], judging)
    own = ", ".join(f"s.{table.engine.quoted(name)}" for name in table.types)
    flipped = f"(SELECT {own} FROM {both.sql} AS s WHERE {both.differ})"
    # With no row to show them, the columns come from one that stays.
    source = EngineTable(table.engine, table.name, reference=flipped) if swaps.n_flipped else table
    rows = source.sample(data.most_rows if swaps.n_flipped else 1).data
    return compare_on_data(*swaps.whole, rows, None, judging).rows()


class _BothScored:
    """`sql` is a subquery with the outputs of both books, and the rest is SQL on it as `s`."""

    def __init__(
        self, table: EngineTable, books: tuple[Model, Model], judge: Model, judging: JudgingOptions
    ) -> None:
        self.rows = EngineRows(table, judge, judging, optional=judging.outcome is None)
        first, old_outputs = self.rows.scored(books[0])
        self.sql, new_outputs = self.rows.scored(books[1], first)
        self.outputs, old, new = (old_outputs, new_outputs), books[0].final, books[1].final
        self.answers = [old_outputs[outputs_of(old)[0].name], new_outputs[outputs_of(new)[0].name]]
        self.differ = " <> ".join(self.answers)
        if classes := old.target.classes:  # which the books may hold in different types

            def numbered(stage: Model, outputs: dict[str, str]) -> str:
                whens = " ".join(
                    f"WHEN {comparand(label, table.engine.dialect)} THEN "
                    f"{classes.index(label) if label in classes else -1}"
                    for label in stage.target.classes
                )
                return f"CASE {self.rows.answer_keys(stage, outputs)[1]} {whens} END"

            self.differ = f"{numbered(old, old_outputs)} <> {numbered(new, new_outputs)}"


def _numbered(stage: Model, rules: tuple[Any, ...], answers: tuple[Any, ...]) -> Answers:
    places = {name: place for place, name in enumerate(stage.rule_names)}
    codes = {label: code for code, label in enumerate(stage.target.classes)}
    return Answers(
        np.array([places.get(rule, -1) for rule in rules]),
        np.array([codes[answer] for answer in answers] if codes else answers),
    )


def _evaluations(rows: EngineRows, books: tuple[Model, Model]) -> tuple[Evaluation, ...]:
    """Probabilities are left out if the books do not give them to equally many rows."""
    columns = set(map(name_key, rows.types))
    for target in (book.target for book in books):
        needed = {name_key(name) for name in (target.name, target.exposure) if name}
        if target.is_action or not needed <= columns:
            return ()
    found = old, new = tuple(evaluation_of(rows, book) for book in books)
    if not (old.known and new.known):
        return ()
    if old.rows_without_shares == new.rows_without_shares:
        return found
    return tuple(
        evaluate_totals(book, replace(one.totals, probabilities=None))
        for book, one in zip(books, found, strict=True)
        if isinstance(one.totals, ClassTotals)
    )
