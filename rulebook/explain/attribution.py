"""Each input's Shapley value: for one row, and for a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name
from rulebook.ir.schema import Label
from rulebook.language.words import quoted
from rulebook.options import option_name
from rulebook.scoring.shapley import Shapley, Values
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Table


@dataclass(frozen=True)
class Attribution:
    """`base` plus the `contributions` is the `score`, which `scale` names."""

    scale: str
    score: float
    base: float
    contributions: dict[str, float]  # the largest first


def shapley_of(model: Model, background: Any, reading: ReadOptions | None) -> Shapley:
    model = model.predicting
    if background is None:
        return model.view(Shapley)
    if not (table := conform(background, model.used_inputs, reading)).n_rows:
        raise RulebookError(f"{option_name('background')} has no rows.")
    return Shapley(model, table)


def measured_values(shapley: Shapley, table: Table, toward: Label | None) -> Values:
    classes = shapley.model.target.classes
    if not shapley.is_measured:
        raise RulebookError(
            "Shapley values compare a row with the usual ones, and this file does not say where "
            f"those go. Pass a table, such as the training rows, as {option_name('background')}."
        )
    if toward is not None and toward not in classes:
        raise RulebookError(
            f"{option_name('toward')} must be a class, and {quoted(toward)} is none."
        )
    return shapley.values(table, None if toward is None else classes.index(toward))


def attributions(shapley: Shapley, found: Values) -> list[Attribution]:
    def ranked(amounts: list[float]) -> dict[str, float]:
        return dict(
            sorted(zip(shapley.names, amounts, strict=True), key=lambda pair: -abs(pair[1]))
        )

    return [
        Attribution(shapley.scale(toward), base + sum(amounts), base, ranked(amounts))
        for amounts, base, toward in zip(*(part.tolist() for part in found), strict=True)
    ]


def contribution_frame(shapley: Shapley, found: Values, index: Any) -> Any:
    import numpy as np
    import pandas as pd

    columns = shapley.model.view(_columns)
    return pd.DataFrame(np.column_stack(found[:2]), index, columns.copy(), copy=False)


def _columns(model: Model) -> Any:
    import pandas as pd

    names = [declared.name for declared in model.used_inputs]
    return pd.Index([*names, free_name("base", names)])
