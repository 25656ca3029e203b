"""Imitating a model: its answers take the place of the target."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.distillation.options import DistillOptions
from rulebook.distillation.synthetic import SyntheticRows
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.language.identity import fingerprint
from rulebook.options import option_name
from rulebook.scoring.predict import predictor_of
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import as_labels, conform, typed_table
from rulebook.tables.spelling import find_names, listing
from rulebook.tables.table import Column
from rulebook.training.dataset import Dataset, prepare
from rulebook.training.targets import infer_task


class BookTeacher:
    """A rule file, which reads the table by its own declarations."""

    def __init__(self, model: Model, source: RawTable) -> None:
        self.name = f"rules {fingerprint(model)}"
        used = model.used_inputs
        self._headers = find_names([one.name for one in used], source.names, source.origin.title)
        self.inputs = list(self._headers.values())
        # What it reads as labels, its imitation does too.
        self.labelled = [one.name for one in used if one.kind is Kind.LABELS]
        self.orders = {one.name: one.labels for one in used if one.kind is Kind.ORDERED}
        self.task: str | None = "class" if model.target.classes else "regression"
        self._model, self._table = model, conform(source, used)

    def predict(self, synthetic_rows: SyntheticRows | None) -> NDArray[Any]:
        table = self._table
        if synthetic_rows is not None:
            sources = {
                name: synthetic_rows.rows_for(header) for name, header in self._headers.items()
            }
            table = SyntheticRows(synthetic_rows.base, sources).of_table(table)
        decision = predictor_of(self._model).score(table).decision
        classes = self._model.target.classes
        return np.array(classes)[decision] if classes else decision


class ObjectTeacher:
    """Anything with `predict`. It gets an array if the data is one, and else a pandas DataFrame."""

    labelled = orders = ()

    def __init__(self, model: Any, data: Any, source: RawTable, aside: list[str]) -> None:
        if not callable(getattr(model, "predict", None)):
            raise RulebookError(
                f"A {type(model).__name__} has no `predict`. The teacher must be a rulebook, "
                "or a fitted model that has one."
            )
        self.name, self._model = type(model).__name__, model
        self.task = "class" if hasattr(model, "classes_") else None
        # LightGBM writes spaces as underscores, and makes up names for an array's columns.
        headers = {name.replace(" ", "_"): name for name in source.names}
        headers |= {name: name for name in source.names}
        named = [headers.get(name, "") for name in getattr(model, "feature_names_in_", ())]
        known = named and set(named) <= set(source.names)
        self.inputs = named if known else [name for name in source.names if name not in aside]
        places = {name: place for place, name in enumerate(source.names)}
        self._is_array = isinstance(data, np.ndarray) and data.ndim == 2
        self._frame = _as_frame(data, source).iloc[:, [places[name] for name in self.inputs]]

    def predict(self, synthetic_rows: SyntheticRows | None) -> NDArray[Any]:
        import pandas as pd

        frame = self._frame
        if synthetic_rows is not None:
            columns = (
                frame.iloc[synthetic_rows.rows_for(name), place].reset_index(drop=True)
                for place, name in enumerate(self.inputs)
            )
            frame = pd.concat(columns, axis=1)
        try:
            answers = np.asarray(self._model.predict(frame.to_numpy() if self._is_array else frame))
        except Exception as error:
            raise RulebookError(
                f"{self.name}.predict failed on the columns {listing(self.inputs)}: {error}"
            ) from error
        if answers.shape not in ((len(frame),), (len(frame), 1)) or pd.isna(answers).any():
            raise RulebookError(
                f"{self.name}.predict must give one answer for each row, with none missing. "
                f"For {len(frame):,} rows it gave the shape {answers.shape}."
            )
        return answers.ravel()


def _as_frame(data: Any, source: RawTable) -> Any:
    import pandas as pd

    from rulebook.tables.to_pandas import read_table

    if isinstance(data, str | os.PathLike):
        return read_table(source)  # type: ignore[arg-type]  # a Source passes for its file
    return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)


@dataclass(frozen=True, eq=False)
class Imitation:
    """`dataset` has the teacher's answers as its target."""

    teacher: BookTeacher | ObjectTeacher
    dataset: Dataset
    truth: Floats | None  # each row's real class, NaN if unknown, for all rows of the data

    @property
    def notes(self) -> list[str]:
        notes = [f"Imitating {self.teacher.name}."]
        if self.dataset.target.classes and self.truth is None:
            notes.append("The table has none of its classes, so the shares are of its answers.")
        return notes

    def answers(self, dataset: Dataset, synthetic_rows: SyntheticRows, seed: int) -> Floats:
        """A `Teacher` for the problem, or for any part of it."""
        if dataset.kept is not None:
            synthetic_rows = synthetic_rows.renumbered(dataset.kept)
        given, target = self.teacher.predict(synthetic_rows), dataset.target
        if not target.classes:
            return given.astype(float)
        codes = conform({target.name: given}, [], target=target).columns[target.name].values
        # A class that no real row gets is one that no rule can give, and so counts for none.
        return np.asarray(codes[:, None] == np.arange(len(target.classes)), float)


def imitate(
    model: Any, data: Any, source: RawTable, target: str, options: DistillOptions
) -> Imitation:
    """The target need not be among the columns. Rules use only inputs that the model reads."""
    weights = [options.sample_weight] if isinstance(options.sample_weight, str) else []
    roles = find_names([target, *weights], source.names, source.origin.title, {target})
    teacher: BookTeacher | ObjectTeacher
    if isinstance(model, Model):
        teacher = BookTeacher(model, source)
    else:
        teacher = ObjectTeacher(model, data, source, list(roles.values()))
    if not source.n_rows:
        raise RulebookError("The table has no rows to learn from.")
    given = teacher.predict(None)
    as_text = [target] if isinstance(given[0], str) else []
    table = typed_table(
        source,
        categorical=[*_names(options.categorical), *teacher.labelled, *set(as_text) & set(roles)],
        ordered=options.ordered or teacher.orders,
        exclude=[*_names(options.exclude), *set(source.names).difference(teacher.inputs)],
        keep=roles,
    )
    answers = typed_table({target: given}, categorical=as_text, keep=[target]).columns[target]
    task, truth = _task(teacher, answers, table.columns.get(target), options), None
    if task == "class":
        answers, truth = _with_real_classes(as_labels(answers), table.columns.get(target))
    answered = replace(table, columns=table.columns | {target: answers})
    as_typed = replace(options, task=task, exclude=(), categorical=(), ordered=())
    dataset = prepare(answered, target, as_typed)
    if isinstance(model, Model):  # a rate or a hazard is imitated as a number, but stays one
        kind, exposure = model.target.kind, model.target.exposure
        dataset = replace(dataset, target=replace(dataset.target, kind=kind, exposure=exposure))
    return Imitation(teacher, replace(dataset, notes=(*dataset.notes, *table.notes)), truth)


def _names(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _task(
    teacher: BookTeacher | ObjectTeacher,
    answers: Column,
    truth: Column | None,
    options: DistillOptions,
) -> str:
    if teacher.task is not None:
        if options.task not in (None, teacher.task):
            raise RulebookError(
                f"{option_name('task')} is `{options.task}`, but the teacher's is `{teacher.task}`."
            )
        return teacher.task
    task = infer_task(answers, options)
    if task == "class" and answers.declared.kind is Kind.NUMBER and truth is not None:
        return infer_task(truth, options)  # a few whole numbers may still be quantities
    return task


def _with_real_classes(answers: Column, truth: Column | None) -> tuple[Column, Floats | None]:
    """The answers, listing every real class too, and the real classes by the same codes.

    Real classes that have none in common with the answers, as when the teacher gives codes in
    their place, are of no use.
    """
    given = answers.declared.labels
    real = as_labels(truth) if truth is not None else None
    if real is None or set(given).isdisjoint(real.declared.labels):
        return answers, None
    classes = tuple(sorted({*given, *real.declared.labels}))
    declared = Input(answers.declared.name, Kind.LABELS, classes)

    def recoded(column: Column) -> Floats:
        return np.take([*map(declared.encode, column.declared.labels), np.nan], column.values)

    return Column(declared, recoded(answers).astype(np.int32)), recoded(real)
