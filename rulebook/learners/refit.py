"""Measuring a model's figures again, whichever learner they came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.language.identity import is_card
from rulebook.options import option_name
from rulebook.scorecards.refit import refit_card
from rulebook.tables.options import ReadOptions
from rulebook.training.refit import Refit, refit


def refit_model(
    model: Model,
    data: Any,
    reading: ReadOptions | None,
    sample_weight: str | None,
    hold: Sequence[str] = (),
) -> Refit:
    if is_card(model):
        return refit_card(
            model, data, reading, sample_weight, [hold] if isinstance(hold, str) else hold
        )
    if hold:
        raise RulebookError(
            f"{option_name('hold')} keeps the points of a scorecard, and this is none."
        )
    return refit(model, data, reading, sample_weight)
