"""Imitating a model: its answers take the place of the target."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.distillation.options import DistillOptions
from rulebook.distillation.synthetic import SyntheticRows
from rulebook.edit.event import class_code
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, Label
from rulebook.language.identity import fingerprint
from rulebook.options import given, option_name
from rulebook.scoring.predict import predictor_of
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import as_labels, conform, read_orders, typed_table
from rulebook.tables.spelling import find_names, quoted_names
from rulebook.tables.table import Column
from rulebook.training.dataset import Dataset
from rulebook.training.prepare import prepare
from rulebook.training.targets import infer_task


class Answers(NamedTuple):
    decided: NDArray[Any]  # a class or a number for each row
    probabilities: Floats | None  # in the order of the model's own classes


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
        self.classes, self.event = model.target.classes, model.event and model.event.value
        self._model, self._table = model, conform(source, used)

    def predict(self, rows: SyntheticRows | None) -> Answers:
        table = self._table
        if rows is not None:
            sources = {name: rows.rows_for(header) for name, header in self._headers.items()}
            table = SyntheticRows(rows.base, sources).of_table(table)
        scores = predictor_of(self._model).score(table)
        decided = np.array(self.classes)[scores.decision] if self.classes else scores.decision
        return Answers(decided, scores.probabilities)


class ObjectTeacher:
    """Anything with `predict`. It gets an array if the data is one, and else a pandas DataFrame."""

    labelled = orders = ()
    event = None

    def __init__(self, model: Any, data: Any, source: RawTable, aside: list[str]) -> None:
        if not callable(getattr(model, "predict", None)):
            raise RulebookError(
                f"A {type(model).__name__} has no `predict`. The teacher must be a rulebook, "
                "or a fitted model that has one."
            )
        self.name, self._model = type(model).__name__, model
        self.classes = tuple(np.asarray(getattr(model, "classes_", ())).tolist())
        self.task = "class" if self.classes else None
        # LightGBM writes spaces as underscores, and makes up names for an array's columns.
        headers = {name.replace(" ", "_"): name for name in source.names}
        headers |= {name: name for name in source.names}
        named = [headers.get(name, "") for name in getattr(model, "feature_names_in_", ())]
        known = named and set(named) <= set(source.names)
        self.inputs = named if known else [name for name in source.names if name not in aside]
        places = {name: place for place, name in enumerate(source.names)}
        self._is_array = isinstance(data, np.ndarray) and data.ndim == 2
        self._frame = _as_frame(data, source).iloc[:, [places[name] for name in self.inputs]]

    def predict(self, synthetic_rows: SyntheticRows | None) -> Answers:
        import pandas as pd

        frame = self._frame
        if synthetic_rows is not None:
            columns = (
                frame.iloc[synthetic_rows.rows_for(name), place].reset_index(drop=True)
                for place, name in enumerate(self.inputs)
            )
            frame = pd.concat(columns, axis=1)
        try:
            cells = frame.to_numpy() if self._is_array else frame
            answers = np.asarray(self._model.predict(cells))
            has_shares = self.classes and hasattr(self._model, "predict_proba")
            shares = np.asarray(self._model.predict_proba(cells), float) if has_shares else None
        except Exception as error:
            raise RulebookError(
                f"{self.name}.predict failed on the columns {quoted_names(self.inputs)}: {error}"
            ) from error
        if answers.shape not in ((len(frame),), (len(frame), 1)) or pd.isna(answers).any():
            raise RulebookError(
                f"{self.name}.predict must give one answer for each row, with none missing. "
                f"For {len(frame):,} rows it gave the shape {answers.shape}."
            )
        return Answers(answers.ravel(), shares)


def _as_frame(data: Any, source: RawTable) -> Any:
    import pandas as pd

    from rulebook.tables.to_pandas import read_table

    if isinstance(data, str | os.PathLike):
        return read_table(source)  # type: ignore[arg-type]  # a Source passes for its file
    return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)


class Alerts(NamedTuple):
    """The rows to which a model gives the event at least this probability."""

    classes: tuple[Label, ...]
    event: Label
    threshold: float

    def decided(self, said: Answers) -> NDArray[Any]:
        assert said.probabilities is not None
        event = self.classes.index(self.event)
        is_alert = said.probabilities[:, event] >= self.threshold
        return np.array(self.classes)[np.where(is_alert, event, 1 - event)]


@dataclass(frozen=True, eq=False)
class Imitation:
    """A `Teacher` for `dataset`, whose target is the model's decisions, or for any part of it."""

    teacher: BookTeacher | ObjectTeacher
    dataset: Dataset
    truth: Floats | None  # each row's real class, NaN if unknown, for all rows of the data
    alerts: Alerts | None
    said: Answers  # on all rows of the data
    for_probabilities: bool = False

    @property
    def name(self) -> str:
        return self.teacher.name

    @property
    def has_probabilities(self) -> bool:
        return self.said.probabilities is not None and self.alerts is None

    @property
    def notes(self) -> list[str]:
        what = "the probabilities of " * self.for_probabilities + "the alerts of " * bool(
            self.alerts
        )
        notes = [f"Imitating {what}{self.name}."]
        if self.dataset.target.classes and self.truth is None:
            notes.append("The table has none of its classes, so the shares are of its answers.")
        return notes

    def answers(self, dataset: Dataset, rows: SyntheticRows, seed: int) -> Floats:
        return self._taught(
            self.teacher.predict(rows if dataset.kept is None else rows.renumbered(dataset.kept))
        )

    def real_answers(self, dataset: Dataset) -> Floats:
        if not self.for_probabilities:
            return dataset.sample.y
        taught = self._taught(self.said)
        return taught if dataset.kept is None else taught[dataset.kept]

    def _taught(self, said: Answers) -> Floats:
        if not self.dataset.target.classes:
            return said.decided.astype(float)
        certain = self._indicators(
            said.decided if self.alerts is None else self.alerts.decided(said)
        )
        if said.probabilities is None or not self.for_probabilities:
            return certain
        shares = np.einsum("rk,kc->rc", said.probabilities, self._indicators(self.teacher.classes))
        return np.where(np.isnan(shares), certain, shares)

    def _indicators(self, labels: Any) -> Floats:
        """A class that the data set lacks is one that no rule can give, and so counts for none."""
        target = self.dataset.target
        codes = conform({target.name: labels}, [], target=target).columns[target.name].values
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
    said = teacher.predict(None)
    alerts = _alerts(teacher, said, options)
    decided = said.decided if alerts is None else alerts.decided(said)
    as_text = [target] if isinstance(decided[0], str) else []
    table = typed_table(
        source,
        categorical=[*options.categorical, *teacher.labelled, *set(as_text) & set(roles)],
        ordered=dict(teacher.orders) | read_orders(options.ordered, source),
        exclude=[*options.exclude, *set(source.names).difference(teacher.inputs)],
        include=teacher.inputs if isinstance(model, Model) else options.include,
        keep=roles,
    )
    answers = typed_table({target: decided}, categorical=as_text, keep=[target]).columns[target]
    task, truth = _task(teacher, answers, table.columns.get(target), options), None
    if task == "class":
        answers, truth = _with_real_classes(
            as_labels(answers), table.columns.get(target), teacher.classes
        )
    answered = replace(table, columns=table.columns | {target: answers})
    as_typed = replace(options, task=task, exclude=(), include=(), categorical=(), ordered=())
    if task == "class":
        as_typed = replace(
            as_typed, event=alerts.event if alerts else _event(teacher, said, options)
        )
    dataset = prepare(answered, target, as_typed)
    if isinstance(model, Model):  # a rate or a hazard is imitated as a number, but stays one
        kind, exposure = model.target.kind, model.target.exposure
        dataset = replace(dataset, target=replace(dataset.target, kind=kind, exposure=exposure))
    return Imitation(
        teacher, replace(dataset, notes=(*dataset.notes, *table.notes)), truth, alerts, said
    )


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


def _event(teacher: BookTeacher | ObjectTeacher, said: Answers, options: DistillOptions) -> Any:
    """The class that was named, or the model's own event, or the less likely of its two classes."""
    if options.event is not None or teacher.event is not None:
        return given(options.event, teacher.event)
    if said.probabilities is None or len(teacher.classes) != 2:
        return None
    return teacher.classes[
        int(np.nansum(said.probabilities[:, 1]) <= np.nansum(said.probabilities[:, 0]))
    ]


def _alerts(
    teacher: BookTeacher | ObjectTeacher, said: Answers, options: DistillOptions
) -> Alerts | None:
    if options.threshold is None:
        return None
    if said.probabilities is None or len(teacher.classes) != 2:
        raise RulebookError(
            f"{option_name('threshold')} needs a model that gives the probabilities of two classes."
        )
    event = teacher.classes[class_code(_event(teacher, said, options), teacher.classes, "event")]
    return Alerts(teacher.classes, event, options.threshold)


def _with_real_classes(
    answers: Column, truth: Column | None, own: tuple[Label, ...]
) -> tuple[Column, Floats | None]:
    """The answers, listing the model's and the real classes too, and the real ones by those codes.

    Real classes that have none in common with the model's, as when it gives codes in their place,
    are of no use.
    """
    labels = set(answers.declared.labels)
    labels |= set(own) if labels <= set(own) else set()
    real = as_labels(truth) if truth is not None else None
    if real is not None and labels.isdisjoint(real.declared.labels):
        real = None
    classes = tuple(sorted(labels.union(real.declared.labels if real else ())))
    declared = Input(answers.declared.name, Kind.LABELS, classes)

    def recoded(column: Column) -> Floats:
        return np.take([*map(declared.encode, column.declared.labels), np.nan], column.values)

    return Column(declared, recoded(answers).astype(np.int32)), recoded(real) if real else None
