"""`rulebook import`: a LightGBM or XGBoost model file as rules."""

from __future__ import annotations

import csv
import re
from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import OutputPath, emit_learned, note
from rulebook.errors import RulebookError


def command(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A LightGBM text or XGBoost JSON model file.")
    ],
    output: OutputPath = None,
    target: Annotated[str | None, typer.Option(help="The name of the predicted column.")] = None,
    classes: Annotated[
        str | None, typer.Option(help="The labels of classes 0, 1, ..., as in bad,good.")
    ] = None,
    feature_names: Annotated[
        str | None, typer.Option(help="The model's columns in order, as in Age,Job Years.")
    ] = None,
    categories: Annotated[
        list[str] | None,
        typer.Option(help="A column's labels in code order, as in Home=owner,rent. May repeat."),
    ] = None,
) -> None:
    """Turn a LightGBM or XGBoost model file into rules.

    They reach the same leaves as the model on every row.
    Pickles are never opened; for scikit-learn, call rulebook.from_model in Python.

    Example:
        rulebook import model.txt --target Status --classes bad,good -o model.rules
    """
    from rulebook.display import counted
    from rulebook.importers.dispatch import import_model

    rules = import_model(
        model,
        target=target,
        classes=None if classes is None else _labels(classes),
        feature_names=None if feature_names is None else _items(feature_names),
        categories=dict(map(_column_labels, categories or ())),
    )
    emit_learned(rules, output)
    trees, inputs = counted(len(rules.lists), "tree"), counted(len(rules.used_inputs), "input")
    note(f"Imported {trees} as {counted(rules.n_rules, 'rule')} on {inputs}.")
    if classes is None and rules.target.classes:
        note("The file does not name its classes, so they are 0, 1, ... Name them with --classes.")


def _items(text: str) -> list[str]:
    """One line of CSV, so an item that holds a comma goes in double quotes."""
    return [item for row in csv.reader(text.splitlines(keepends=True)) for item in row]


def _labels(text: str) -> list[str] | list[int]:
    items = _items(text)
    whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", item) for item in items)
    return list(map(int, items)) if whole else items


def _column_labels(text: str) -> tuple[str, list[str] | list[int]]:
    name, _, labels = text.partition("=")
    if not labels:
        raise RulebookError(f"--categories cannot be `{text}`. Write it as in Home=owner,rent.")
    return name, _labels(labels)
