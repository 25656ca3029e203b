"""Learning from a table where it is: from all its rows, from its counts, or from a sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name
from rulebook.options import refuse_unknown, tell
from rulebook.tables.options import ReadOptions
from rulebook.trees.options import FitOptions
from rulebook.warehouse import opening
from rulebook.warehouse.opening import SourceOptions, is_spark, opened

if TYPE_CHECKING:
    from rulebook.databases.sampling import EngineTable

_OF_SAMPLING = ("task", "time", "exposure", "sample_weight", "random_state")
Learn = Callable[..., tuple[Model, Any]]  # from rows and `options` to a model and its training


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
    with opened(data, source, reading) as table:
        if table is None:
            from rulebook.tables.sample import check_row_order

            check_row_order(data, options.sample_weight, "sample_weight")
            return learn(data, options=options)
        notes, seed = [], options.random_state
        if source.db is None and not is_spark(data):
            notes.append(f"DuckDB reads {data}, so it need not fit in memory.")
        if source.sample_rows or table.n_rows <= opening.MOST_FETCHED_ROWS:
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
        table.sample_by_class(target, opening.MOST_FETCHED_ROWS, seed)
        if target and is_of_classes
        else table.sample(opening.MOST_FETCHED_ROWS, seed)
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
