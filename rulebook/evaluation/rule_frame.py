"""The rules as a DataFrame."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rulebook.edit.views import views_of
from rulebook.evaluation.bands import card_figures
from rulebook.evaluation.evaluate import measure_rules
from rulebook.evaluation.totals import answered_rows
from rulebook.ir.model import Model
from rulebook.language.identity import is_card
from rulebook.scoring.predict import score_data
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions

_FIGURES = (
    "rows",
    "support",
    "observed",
    "lift",
    "events",
    "event_rate",
    "event_lift",
    "share_of_events",
)


def rule_frame(model: Model, data: Any, reading: ReadOptions | None) -> pd.DataFrame:
    """The rules of a `decide` list get their rows; `evaluate` has their other figures.

    With data, a scorecard gives its bands instead.
    """
    if is_card(model) and data is not None:
        table, sample, used = answered_rows(model, data, reading, None)
        card = card_figures(model, table.take(used), sample.take(np.flatnonzero(used)))
        return pd.DataFrame([band._asdict() for bands in card.members for band in bands])
    records = list(map(asdict, views_of(model)))
    if data is not None:
        source = open_table(data, reading)
        if not model.target.is_action:
            predicting = (record for record in records if not record["is_action"])
            for record, rule in zip(
                predicting, measure_rules(model.predicting, source), strict=False
            ):
                record |= {key: value for key, value in rule.as_json().items() if key in _FIGURES}
        if model.final.target.is_action:
            deciding = score_data(model, source).final.rule
            for number, record in enumerate(record for record in records if record["is_action"]):
                record |= {
                    "rows": (rows := int((deciding == number).sum())),
                    "support": rows / max(len(deciding), 1),
                }
    return pd.DataFrame(records, columns=None if records else ["name"]).set_index("name")
