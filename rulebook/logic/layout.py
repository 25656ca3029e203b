"""Changing between the nested and the flat form, with a proof that nothing else changes."""

from __future__ import annotations

from rulebook.edit.nesting import in_flat_form, in_nested_form
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.logic.diff.compare import diff_models


def laid_out(model: Model, nested: bool) -> Model:
    after = in_nested_form(model) if nested else in_flat_form(model)
    if after != model and not diff_models(model, after).equivalent:
        raise RulebookError(
            "The other form could not be proven equivalent, so nothing was changed."
        )
    return after
