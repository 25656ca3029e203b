"""Imitating a model: its answers take the place of the target."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.distillation.options import DistillOptions
from rulebook.distillation.variants import Variants
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, Label, TargetKind
from rulebook.language.identity import fingerprint
from rulebook.scoring.predict import predictor_of
from rulebook.tables.columns import Column
from rulebook.tables.source import Source
from rulebook.tables.spelling import find_names, listing, shown
from rulebook.tables.typed import as_labels, conform, typed_table
from rulebook.trees.problem import Problem, prepare
from rulebook.trees.records import Floats
from rulebook.trees.targets import infer_task


class BookTeacher:
    """A rule file, which reads the table by its own declarations."""

    def __init__(self, model: Model, source: Source) -> None:
        self.name = f"rules {fingerprint(model)}"
        self.inputs = [declared.name for declared in model.used_inputs]
        self.classes: tuple[Label, ...] | None = model.target.classes
        self._model, self._table = model, conform(source, model.used_inputs)

    def predict(self, variants: Variants | None) -> NDArray[Any]:
        table = self._table if variants is None else variants.of_table(self._table)
        decision = predictor_of(self._model).score(table).decision
        return np.array(self.classes)[decision] if self.classes else decision


class ObjectTeacher:
    """Anything with `predict`. It gets an array if the data is one, and else a pandas DataFrame."""

    def __init__(self, model: Any, data: Any, source: Source, aside: list[str]) -> None:
        if not callable(getattr(model, "predict", None)):
            raise RulebookError(
                f"A {type(model).__name__} has no `predict`. The teacher must be a rulebook, "
                "or a fitted model that has one."
            )
        self.name, self._model = type(model).__name__, model
        self.classes = (
            tuple(np.ravel(model.classes_).tolist()) if hasattr(model, "classes_") else None
        )
        # LightGBM and others make up names, or alter them, so these count only if all are here.
        named = [str(name) for name in getattr(model, "feature_names_in_", ())]
        known = named and set(named) <= set(source.names)
        self.inputs = named if known else [name for name in source.names if name not in aside]
        places = {name: place for place, name in enumerate(source.names)}
        self._is_array = isinstance(data, np.ndarray) and data.ndim == 2
        self._frame = _as_frame(data, source).iloc[:, [places[name] for name in self.inputs]]

    def predict(self, variants: Variants | None) -> NDArray[Any]:
        import pandas as pd

        frame = self._frame
        if variants is not None:
            columns = (
                frame.iloc[variants.rows_for(name), place].reset_index(drop=True)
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


def _as_frame(data: Any, source: Source) -> Any:
    import pandas as pd

    from rulebook.tables.reading import read_table

    if isinstance(data, str | os.PathLike):
        return read_table(source)
    return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)


@dataclass(frozen=True, eq=False)
class Imitation:
    """`problem` has the teacher's answers as its target."""

    teacher: BookTeacher | ObjectTeacher
    problem: Problem
    truth: Floats | None  # each row's real class, NaN if unknown, for all rows of the data

    @property
    def notes(self) -> list[str]:
        notes = [f"Imitating {self.teacher.name}."]
        if self.problem.target.classes and self.truth is None:
            notes.append("The table has none of its classes, so the shares are of its answers.")
        return notes

    def answers(self, problem: Problem, variants: Variants, seed: int) -> Floats:
        """A `Teacher` for the problem, or for any part of it."""
        given = self.teacher.predict(
            variants if problem.kept is None else variants.renumbered(problem.kept)
        )
        classes = problem.target.classes
        if not classes:
            return given.astype(float)
        # A class that no real row gets is one that no rule can give, and so counts for none.
        return np.column_stack([given == label for label in classes]).astype(float)


def imitate(
    model: Any, data: Any, source: Source, target: str, options: DistillOptions
) -> Imitation:
    """The target need not be among the columns. Rules use only inputs that the model reads."""
    weights = [options.sample_weight] if isinstance(options.sample_weight, str) else []
    roles = find_names([target, *weights], source.names, source.origin.title, {target})
    teacher: BookTeacher | ObjectTeacher
    if isinstance(model, Model):
        teacher, options = BookTeacher(model, source), _with_kinds_of(model, options)
    else:
        teacher = ObjectTeacher(model, data, source, list(roles.values()))
    read = find_names(teacher.inputs, source.names, source.origin.title)
    unread = [name for name in source.names if name not in read.values()]
    table = typed_table(
        source,
        categorical=options.categorical,
        ordered=options.ordered,
        exclude=[
            *unread,
            *([options.exclude] if isinstance(options.exclude, str) else options.exclude),
        ],
        keep=[*roles, *(name for name, found in read.items() if name != found)],
    )
    truth = table.columns.get(target)
    answers = typed_table({target: teacher.predict(None)}, keep=[target]).columns[target]
    task = _task(teacher, answers, truth, options)
    classes = None
    if task == "class":
        answers, classes = _with_real_classes(as_labels(answers), truth)
    table = replace(table, columns=table.columns | {target: answers})
    problem = prepare(
        table, target, replace(options, task=task, exclude=(), categorical=(), ordered=())
    )
    if isinstance(model, Model) and model.target.kind is not TargetKind.CLASS:
        kind, exposure = model.target.kind, model.target.exposure
        problem = replace(problem, target=replace(problem.target, kind=kind, exposure=exposure))
    return Imitation(teacher, replace(problem, notes=(*problem.notes, *table.notes)), classes)


def _with_kinds_of(model: Model, options: DistillOptions) -> DistillOptions:
    """Columns that a rule file reads as labels are labels to its imitation too."""
    used = model.used_inputs
    labelled = [one.name for one in used if one.kind is Kind.LABELS]
    ordered: Any = {one.name: one.labels for one in used if one.kind is Kind.ORDERED}
    return replace(
        options, categorical=options.categorical or labelled, ordered=options.ordered or ordered
    )


def _task(
    teacher: BookTeacher | ObjectTeacher,
    answers: Column,
    truth: Column | None,
    options: DistillOptions,
) -> str:
    if teacher.classes is not None:
        task = "class" if teacher.classes else "regression"
        if options.task not in (None, task):
            raise RulebookError(f"task is {shown(options.task)}, but the teacher's is `{task}`.")
        return task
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
        return np.array([*map(declared.position, column.declared.labels), np.nan])[column.values]

    return Column(declared, recoded(answers).astype(np.int32)), recoded(real)
