"""The record of a fit: the options as a rule file keeps them, and back."""

from __future__ import annotations

from numbers import Real
from typing import Any, TypeVar

from rulebook.edit.nesting import in_nested_form
from rulebook.errors import RulebookError
from rulebook.ir.flat import member_tree
from rulebook.ir.model import Model
from rulebook.ir.reasons import has_support
from rulebook.language.identity import with_fit_record
from rulebook.options import given_options, tell
from rulebook.tables.directions import monotone_texts
from rulebook.tables.hashing import table_hash
from rulebook.training.dataset import Dataset
from rulebook.training.notes import calendar_cautions
from rulebook.training.options import TASKS, DatasetOptions
from rulebook.training.result import Training

Trained = TypeVar("Trained", bound=Training)
# What a record means if it does not name these, by algorithm and task. No record of 0.1 does.
_UNNAMED_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    **{("cart", task): {"prune": "1se"} for task in TASKS},
    ("distill", "class"): {"objective": "mistakes", "smoothing": 0},
}
PER_ROW = "(one for each row)"  # recorded in place of weights or folds that were given as arrays


def fit_record(options: Any, dataset: Dataset) -> dict[str, Any]:
    """The options as a rule file keeps them."""
    record = {"algorithm": options.algorithm, "task": dataset.task.name} | given_options(options)
    record.pop("n_jobs", None)
    for name in ("sample_weight", "folds"):
        if not isinstance(record.get(name, ""), str | Real):
            record[name] = PER_ROW
    if options.costs is not None:
        record["costs"] = dataset.task.costs  # type: ignore[attr-defined]
    if options.monotone:
        record["monotone"] = monotone_texts(dataset.limits.monotone)
    if options.event is not None:
        record["event"] = dataset.target.classes[dataset.event or 0]
    if hasattr(options.ordered, "items"):
        record["ordered"] = [
            f"{name}={'<'.join(map(str, order))}" for name, order in options.ordered.items()
        ]
    return record


def with_record(training: Trained, options: DatasetOptions, dataset: Dataset) -> Trained:
    """The result, with its model noting the options and the table that it came from."""
    record = fit_record(options, dataset) | training.recorded
    on_dates = calendar_cautions(training.model, options)
    tell([*dataset.cautions, *on_dates])
    training.notes = (*training.notes, *on_dates)
    model = dataset.on_raw_columns(training.model)
    model = (
        in_nested_form(model)
        if has_support(model) and not all(map(member_tree, model.lists))
        else model
    )
    training.model = with_fit_record(model, record, table_hash(dataset.whole_table))
    return training


def recorded_options(model: Model, **instead: Any) -> dict[str, Any]:
    """The options with which a model says that it was learned from a table alone."""
    record: dict[str, Any] = dict(model.fitted.options) if model.fitted else {}
    if "algorithm" not in record:
        raise RulebookError("These rules do not come from `fit`, so they cannot be fitted again.")
    if record.pop("teacher", "ensemble") != "ensemble":
        raise RulebookError("These rules imitate another model, which the file does not hold.")
    record = _UNNAMED_DEFAULTS.get((record["algorithm"], record.get("task", "class")), {}) | record
    if per_row := [name for name in record if record[name] == PER_ROW and name not in instead]:
        raise RulebookError(f"{per_row[0]} was given as an array, which a rule file does not keep.")
    return record | instead
