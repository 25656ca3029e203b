"""What an import needs to know that the source may not record."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulebook.options import OptionGroup, choice, option


def items_of(text: str) -> list[str]:
    """One line of CSV, so an item that holds a comma goes in double quotes."""
    return [item for row in csv.reader(text.splitlines(keepends=True)) for item in row]


def labels_of(text: str) -> list[str] | list[int]:
    items = items_of(text)
    whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", item) for item in items)
    return list(map(int, items)) if whole else items


@dataclass(frozen=True)
class ImportOptions(OptionGroup):
    target: str | None = option("The name of the predicted column.", text=True)
    classes: Sequence[Any] | None = option(
        "The labels of classes 0, 1, ..., as in bad,good.", parse=labels_of
    )
    feature_names: Sequence[str] | None = option(
        "The model's columns in order, as in Age,Job Years.", parse=items_of
    )
    categories: Mapping[str, Sequence[Any]] | Sequence[str] | None = option(
        "A column's labels in code order, as in Home=owner,rent. May repeat.", repeats=True
    )
    missing: float | None = option("The number that XGBoost was told is missing.")
    exposure: str | None = option(
        "The column whose logarithm was the base margin or initial score.", metavar="COL", text=True
    )
    precision: str | None = choice(
        "How LightGBM sees its input: it rounds an array of integers to float32.",
        choices=("float32", "float64"),
    )
    threshold: float | None = option(
        "Add a `decide` list that declines from this probability of the second class.",
        between=(0, 1),
    )
    predictions: str | None = option(
        "The column of the data with the model's own numbers, classes or probabilities "
        "(prediction).",
        metavar="COL",
        text=True,
    )
