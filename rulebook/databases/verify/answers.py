"""What `predict` answers for some rows, what an export answers, and where the two differ."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from rulebook.databases.engines.engine import Engine
from rulebook.databases.records import (
    Fetched,
    Schema,
    arrow_records,
    arrow_table,
    fetched_array,
    plain,
)
from rulebook.exporters.identifiers import Namer
from rulebook.exporters.python import to_python
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage, storage_of
from rulebook.ir.evaluation import Row
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    STAND_IN_FLAG,
    outputs_of,
)
from rulebook.scoring.outputs import output_columns
from rulebook.scoring.predict import predictor_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Table

Outputs = dict[str, Any]  # by output

# Engines compute `exp` to within an ulp or two, and the SQL keeps it from underflowing.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-12, 1e-300
AS_IN_SQL = ReadOptions(allow_near_labels=True)
_MOST_EXAMPLES = 5


class Mismatch(NamedTuple):
    origin: str  # the kind of probe, or the row's place in the data
    row: Row
    expected: Outputs
    got: Outputs


@dataclass
class Check:
    """One export against `predict` on one set of rows."""

    side: ClassVar[str] = "export"  # what stands before its answer, beneath that of `predict`

    export: str
    rows: str
    n_rows: int = 0
    n_differing: int = 0
    examples: list[Mismatch] = field(default_factory=list)

    def compare(
        self,
        model: Model,
        cases: Iterable[tuple[str, Row, Outputs]],
        answers: Iterable[Outputs],
        rounded: bool = False,
    ) -> None:
        """Each case is a row's origin, the row, and the answer of `predict`."""
        for (origin, row, expected), got in zip(cases, answers, strict=True):
            self.n_rows += 1
            if wrong := [
                n for n in got if not _agree(expected[n], got[n], rounded or is_rounded(model))
            ]:
                self.n_differing += 1
                if len(self.examples) < _MOST_EXAMPLES:
                    sides = ({name: side[name] for name in wrong} for side in (expected, got))
                    self.examples.append(Mismatch(origin, row, *sides))


def is_rounded(model: Model) -> bool:
    """Whether outputs pass through `exp`; all others must agree to the last bit."""
    return model.ensemble is not None and model.ensemble.link is not None


def _agree(expected: Any, got: Any, rounded: bool) -> bool:
    got = plain(got)
    if rounded and isinstance(expected, float) and isinstance(got, float):
        return math.isclose(expected, got, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(expected == got)


def input_schema(model: Model) -> Schema:
    return {declared.name: storage_of(declared) for declared in model.used_inputs}


def table_of(model: Model, rows: Sequence[Row]) -> Table:
    """The rows, read as `predict` reads any table."""
    if not (schema := input_schema(model)):
        return Table({}, len(rows))
    records = [[row[name] for name in schema] for row in rows]
    return conform(arrow_table(schema, records), model.used_inputs, AS_IN_SQL)


def predicted(model: Model, table: Table) -> list[Outputs]:
    outputs = output_columns(model, predictor_of(model).score(table))
    flagged = np.zeros(table.n_rows, bool)
    for declared in model.used_inputs:
        column = table.columns[declared.name]
        if declared.missing_as is not None:
            flagged |= column.is_missing()
        if declared.other_as is not None:
            flagged |= column.is_unlisted()
    outputs[STAND_IN_FLAG] = pa.array(flagged)
    return [dict(zip(outputs, r, strict=True)) for r in arrow_records(pa.table(outputs))]


def sql_answers(engine: Engine, query: Query, rows: Sequence[Row]) -> list[Outputs]:
    """Runs the exported SELECT over a temporary table of the rows."""
    inputs, columns, outputs = input_schema(query.model), query.column_names, query.output_names
    number = Namer([*columns.values(), *outputs.values()]).fresh("probe number")
    schema = {number: Storage.WHOLE} | {columns[name]: kept for name, kept in inputs.items()}
    records = [[i, *(row[name] for name in inputs)] for i, row in enumerate(rows)]
    wanted = ", ".join(f"s.{engine.quoted(name)}" for name in (number, *outputs.values()))
    with engine.scratch_table(schema, records) as table:
        fetched = engine.fetch(f"SELECT {wanted} FROM (\n{query.select(table)}) AS s")
    by_number: dict[int, Fetched] = {record[0]: record[1:] for record in fetched}
    lost = [None] * len(outputs)
    return [dict(zip(outputs, by_number.get(i, lost), strict=True)) for i in range(len(rows))]


def python_answerer(model: Model) -> Callable[[Row], Outputs]:
    """Loads the exported module, which is our own text: a user's words in it are only literals."""
    module: dict[str, Any] = {"__name__": __name__}
    exec(compile(to_python(model), "<exported rules>", "exec"), module)
    first = outputs_of(model)[0].name
    return lambda row: module["score"](row) | {first: module["predict"](row)}


def fetched_inputs(model: Model, names: Iterable[str], rows: Sequence[Fetched]) -> Table:
    """Rows that start with the inputs of these names, read as the SQL reads them."""
    cells = {name: fetched_array([row[i] for row in rows]) for i, name in enumerate(names)}
    if not (cells and rows):
        return Table({}, len(rows))
    return conform(pa.table(cells), model.used_inputs, AS_IN_SQL)
