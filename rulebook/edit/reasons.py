"""Asking a model for ranked reasons among its outputs."""

from __future__ import annotations

from dataclasses import replace

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.reasons import has_support, ranking_of
from rulebook.options import option_name

MOST_REASONS = 20


def with_reasons(model: Model, n_reasons: int) -> Model:
    if type(n_reasons) is not int or not 0 <= n_reasons <= MOST_REASONS:
        raise RulebookError(f"{option_name('reasons')} is a whole number up to {MOST_REASONS}.")
    if not n_reasons:
        return model
    if not (ranking_of(model).reasons or has_support(model)):
        raise RulebookError(
            f"{option_name('reasons')} needs a scorecard of an event, a learned ensemble, or rules "
            "that say `because` or `code` in the list that has the last word."
        )
    return model.view(_asked).setdefault(n_reasons, replace(model, n_reasons=n_reasons))


def _asked(model: Model) -> dict[int, Model]:
    """Each is kept, so that it is compiled only once."""
    return {}


def refuse_contributions(model: Model) -> None:
    """For an export."""
    if model.n_reasons and has_support(model):
        raise RulebookError(
            "An ensemble's reasons are its Shapley values, which an export cannot work out. Get "
            "them from `predict`, or learn a `scorecard`."
        )
