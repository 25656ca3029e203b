"""Learning from a table that stays where it is: in a database, in Spark, or in large files."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from rulebook.errors import RulebookError
from rulebook.evaluation.options import JudgingOptions
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name
from rulebook.options import OptionGroup, option, option_name, refuse_unknown, tell
from rulebook.tables.options import ReadOptions
from rulebook.trees.options import FitOptions

if TYPE_CHECKING:
    from rulebook.databases.sampling import EngineTable
    from rulebook.strategy.cutoff import Cutoffs
    from rulebook.strategy.gains import Gains
    from rulebook.strategy.options import CutoffOptions
    from rulebook.training.refit import Refit

MOST_FETCHED_ROWS = 1_000_000
_OF_SAMPLING = ("task", "time", "exposure", "sample_weight", "random_state")
Learn = Callable[..., tuple[Model, Any]]  # from rows and `options` to a model and its training


@dataclass(frozen=True, kw_only=True)
class SourceOptions(OptionGroup):
    db: str | None = option("Learn from a database, in place of DATA.", metavar="URL", text=True)
    table: str | None = option("The table in that database.", metavar="NAME", text=True)
    where: str | None = option(
        "Only the rows on which this holds, in the engine's SQL.", metavar="SQL", text=True
    )
    sample_rows: int | None = option(
        "Learn from a uniform sample of this many of its rows.", whole=1
    )


def learn_from(
    data: Any,
    target: str | None,
    options: Any,
    source: SourceOptions,
    reading: ReadOptions,
    learn: Learn,
    may_count: bool = False,
) -> tuple[Model, Any]:
    """With `may_count`, a CART tree of a large table is grown inside the engine."""
    with _opened(data, source, reading) as table:
        if table is None:
            from rulebook.tables.sample import check_row_order

            check_row_order(data, options.sample_weight, "sample_weight")
            return learn(data, options=options)
        notes, seed = [], options.random_state
        if source.db is None and not is_spark(data):
            notes.append(f"DuckDB reads {data}, so it need not fit in memory.")
        if source.sample_rows or table.n_rows <= MOST_FETCHED_ROWS:
            sample = table.sample(source.sample_rows or table.n_rows, seed)
            return _noted(learn(sample.data, options=options), [*notes, str(sample)])
        if may_count and target:
            from rulebook.databases.learning.fit import fit_in_engine
            from rulebook.databases.learning.schema import NotCountableError

            try:
                counted = fit_in_engine(table, target, options, reading)
                return _noted((counted.model, counted), notes)
            except NotCountableError as why:
                if options.algorithm == "cart":
                    notes.append(f"The splits come from a sample, since {why}.")
                tell(notes)
        return _noted(_from_a_sample(table, target, options, learn), notes)


def fit_from(
    data: Any,
    target: str | None,
    chosen: dict[str, Any],
    source: SourceOptions,
    reading: ReadOptions,
    keep: Model | None,
    like: Model | None,
) -> tuple[Model, Any]:
    """`fit`, with options by name, since `like` may name another learner."""
    from rulebook.learners.like import fit_as_asked
    from rulebook.training.record import PER_ROW

    stated = {name: value for name, value in chosen.items() if like is None or name in _OF_SAMPLING}
    refuse_unknown(stated, FitOptions, ReadOptions, SourceOptions)
    recorded: dict[str, Any] = {
        n: v for n, v in (like.fitted.options if like and like.fitted else ()) if n in _OF_SAMPLING
    }
    recorded = {name: value for name, value in recorded.items() if value != PER_ROW}

    def learn(rows: Any, options: FitOptions) -> tuple[Model, Any]:
        weights = {} if options.sample_weight is None else {"sample_weight": options.sample_weight}
        return fit_as_asked(rows, target, chosen | weights, reading, keep, like)

    named = target or (like.target.name if like else None)
    return learn_from(
        data,
        named,
        FitOptions(**recorded | stated),
        source,
        reading,
        learn,
        keep is None and like is None,
    )


def _noted(learned: tuple[Model, Any], notes: list[str]) -> tuple[Model, Any]:
    learned[1].notes = (*notes, *learned[1].notes)
    return learned


def _from_a_sample(
    table: EngineTable, target: str | None, options: Any, learn: Learn
) -> tuple[Model, Any]:
    """One that keeps the rare classes. A list's figures are then measured on all rows."""
    import pyarrow as pa

    from rulebook.databases.totals import refit_in_engine, rules_in_engine
    from rulebook.language.identity import with_fit_record
    from rulebook.training.notes import weight_note

    own, seed = options.sample_weight, options.random_state
    is_of_classes = (
        target is not None
        and options.task in (None, "class")
        and not (options.time or options.exposure)
    )
    sample = (
        table.sample_by_class(target, MOST_FETCHED_ROWS, seed)
        if target and is_of_classes
        else table.sample(MOST_FETCHED_ROWS, seed)
    )
    rows, notes = sample.data, [str(sample)]
    if sample.weights is not None:
        name, weights = own or free_name("weight", rows.column_names), sample.weights
        if own:
            weights = weights * rows[own := table.column(own).name].cast(pa.float64()).to_numpy()
            rows = rows.drop_columns(own)
        rows, options = (
            rows.append_column(name, pa.array(weights)),
            replace(options, sample_weight=name),
        )
    model, training = learn(rows, options=options)
    if sample.weights is not None and not own:  # the table has no such column
        training.notes = tuple(note for note in training.notes if note != weight_note(name))
    record = {
        n: v
        for n, v in (model.fitted.options if model.fitted else ())
        if own or n != "sample_weight"
    }
    model = with_fit_record(model, record, None)
    if model.rule_list and not (options.time or model.target.is_action):
        if record.get("algorithm") != "mine":  # whose rules state no figures
            model = with_fit_record(refit_in_engine(table, model).model, record, None)
        training.measured = rules_in_engine(table, model)
        notes.append("Each rule's figures were then measured on all the rows.")
    training.model = model
    return _noted((model, training), notes)


def refit_from(
    model: Model,
    data: Any,
    db: str | None,
    reading: ReadOptions,
    sample_weight: str | None,
    hold: Sequence[str],
) -> Refit:
    """With `db`, `data` names a table there. A scorecard's points need its rows."""
    from rulebook.language.identity import is_card
    from rulebook.learners.refit import refit_model

    if db is None or hold or is_card(model):
        rows, notes = _fetched(data, db)
        result = refit_model(model, rows, reading, sample_weight, hold)
        return replace(result, notes=(*notes, *result.notes))
    from rulebook.databases.totals import refit_in_engine

    with _opened(data, SourceOptions(db=db), reading) as table:
        assert table is not None
        return refit_in_engine(table, model, sample_weight)


def cutoffs_from(
    model: Model, data: Any, db: str | None, options: CutoffOptions, reading: ReadOptions
) -> Cutoffs:
    """Of a large table, a sample chooses the cut-offs, and the engine counts what they achieve."""
    from rulebook.strategy.cutoff import set_cutoffs

    with located(data, db) as found:
        if found is data:
            return set_cutoffs(model, data, options, reading)
        from rulebook.databases.tallies import EngineRows

        whole = partial(EngineRows, found.table, judging=options, optional=True)
        return set_cutoffs(model, found.rows, options, reading, whole if found.is_large else None)


def gains_from(
    model: Model, data: Any, db: str | None, judging: JudgingOptions, reading: ReadOptions
) -> Gains:
    from rulebook.strategy.gains import gains_of

    rows, notes = _fetched(data, db)
    tell(notes)
    gains = gains_of(model, rows, reading, judging)
    return replace(gains, notes=(*notes, *gains.notes))


def _fetched(data: Any, db: str | None) -> tuple[Any, list[str]]:
    """For a job that needs the rows: all or, of a large table, a uniform sample; and notes."""
    with located(data, db) as found:
        if found is data:
            return data, []
        sample = found.table.sample(found.most_rows)
        return sample.data, [f"{sample} The figures are those of the sample."] * found.is_large


@contextmanager
def located(data: Any, db: str | None) -> Iterator[Any]:
    """A `DatabaseTable` for a table in `db` or a Spark DataFrame; other data as it is."""
    if data is None or not (db or is_spark(data)):
        yield data
        return
    from rulebook.databases.sampling import DatabaseTable

    with _opened(data, SourceOptions(db=db), ReadOptions()) as table:
        assert table is not None
        yield DatabaseTable(table, MOST_FETCHED_ROWS)


@contextmanager
def _opened(data: Any, source: SourceOptions, reading: ReadOptions) -> Iterator[EngineTable | None]:
    """None for data that is simply read."""
    if (data is None) == (source.table is None) or (source.table and not source.db):
        raise RulebookError(
            f"Give either the data, or {option_name('db')} with {option_name('table')}."
        )
    files = None if source.db or is_spark(data) else _files_for_duckdb(data, source, reading)
    if not (source.db or files or is_spark(data)):
        yield None
        return
    from rulebook.databases.engines.connect import connect
    from rulebook.databases.sampling import EngineTable

    if not is_spark(data):
        with connect(source.db or "duckdb://") as engine:
            yield EngineTable(engine, str(source.table or data), source.where, files)
        return
    data.createTempView(view := f"rb_{uuid.uuid4().hex}")
    try:
        with connect("spark://local", data.sparkSession) as engine:
            yield EngineTable(engine, "the DataFrame", source.where, view)
    finally:
        data.sparkSession.catalog.dropTempView(view)


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql.")


def _files_for_duckdb(data: Any, source: SourceOptions, reading: ReadOptions) -> str | None:
    """The SQL that reads a folder, or a file that is too large for memory or is to be filtered."""
    from rulebook.databases.large_files import fit_in_memory, readable_files, reading_sql

    files, is_plain = readable_files(data), replace(reading, na_values=()) == ReadOptions()
    if not (source.where or source.sample_rows):
        is_needed = files and is_plain and (os.path.isdir(data) or not fit_in_memory(files))
        return reading_sql(files) if is_needed else None
    if not (files and is_plain):
        raise RulebookError(
            f"{option_name('where' if source.where else 'sample_rows')} needs {option_name('db')}, "
            "or a Parquet or CSV file that is read with no options."
        )
    return reading_sql(files)


def evaluate_from(
    model: Model,
    data: Any,
    db: str | None,
    standalone: bool,
    judging: JudgingOptions,
    reading: ReadOptions,
) -> Any:
    """With `db`, `data` names a table there, and only totals leave it."""
    if standalone:
        from rulebook.evaluation.standalone import measure_standalone

        rows, notes = _fetched(data, db)
        result = measure_standalone(model, rows, reading, judging)
        tell(notes)
        return replace(result, notes=(*notes, *result.notes))
    if db is None:
        from rulebook.evaluation.evaluate import judge_model

        return judge_model(model, data, reading, judging)
    from rulebook.databases.totals import evaluate_in_engine

    return evaluate_in_engine(model, db, data, judging)
