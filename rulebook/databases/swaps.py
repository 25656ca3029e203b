"""The swaps between two books on a table that stays in its database."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from rulebook.databases.sampling import DatabaseTable, EngineTable
from rulebook.databases.tallies import EngineRows, rule_numbers
from rulebook.databases.totals import evaluation_of
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation
from rulebook.evaluation.options import JudgingOptions
from rulebook.exporters.sql.literals import comparand
from rulebook.ir.model import Model
from rulebook.ir.outputs import PROBABILITY, outputs_of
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
    return Swaps(books, (was, now), np.array(flags, bool), both.evaluations(), outcomes)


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
        self._books = books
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

    def evaluations(self) -> tuple[Evaluation, ...]:
        """Probabilities count on the rows to which both books give them."""
        columns, pairs = (
            set(map(name_key, self.rows.types)),
            list(zip(self._books, self.outputs, strict=True)),
        )
        for target in (book.target for book in self._books):
            needed = {name_key(name) for name in (target.name, target.exposure) if name}
            if target.is_action or not needed <= columns:
                return ()
        shares = [
            [own[o.name] for o in outputs_of(book) if o.role == PROBABILITY] for book, own in pairs
        ]
        covered = " AND ".join(f"{own[0]} IS NOT NULL" for own in shares if all(shares))
        found = tuple(
            evaluation_of(self.rows, book, (self.sql, own), covered) for book, own in pairs
        )
        return found if all(one.known for one in found) else ()


def _numbered(stage: Model, rules: tuple[Any, ...], answers: tuple[Any, ...]) -> Answers:
    codes = {label: code for code, label in enumerate(stage.target.classes)}
    return Answers(
        rule_numbers(stage, rules),
        np.array([codes[answer] for answer in answers] if codes else answers),
    )
