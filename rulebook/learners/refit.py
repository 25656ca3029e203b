"""Measuring a model's figures again, whichever learner they came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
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
        held = [hold] if isinstance(hold, str) else hold
        result = refit_card(model, data, reading, sample_weight, held)
    elif hold:
        raise RulebookError(
            f"{option_name('hold')} keeps the points of a scorecard, and this is none."
        )
    else:
        result = refit(model, data, reading, sample_weight)
    if model.strategy and result.model != model:
        advice = "The `decide` list is as it was. If it cuts the score, run `cutoff` again."
        return replace(result, notes=(*result.notes, advice))
    return result
