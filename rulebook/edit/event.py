"""Naming the event of a model, as users name a class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulebook.edit.flatten import reads_of
from rulebook.errors import RulebookError
from rulebook.ir.model import PROBABILITY_OF_EVENT, Model
from rulebook.ir.schema import Event, Label
from rulebook.options import option_name
from rulebook.tables.spelling import quoted_names, shown


def with_event(model: Model, event: Label | None) -> Model:
    """The model itself if no event is given."""
    if event is None:
        return model
    label = model.target.classes[class_code(event, model.target.classes, "event")]
    if label != model.event_label and (model.scale or PROBABILITY_OF_EVENT in reads_of(model)):
        raise RulebookError(
            f"These rules rest on their own `outcome`, so {option_name('event')} cannot change it."
        )
    return replace(model, event=Event(model.target.name, label))


def class_code(label: Any, classes: Sequence[Label], option: str) -> int:
    """A class by its value or, as on the command line, by its text."""
    if label in classes:
        return classes.index(label)
    texts = [str(one).casefold() for one in classes]
    if texts.count(text := str(label).strip().casefold()) == 1:
        return texts.index(text)
    raise RulebookError(
        f"{option_name(option)} names {shown(label)}, but the classes are "
        f"{quoted_names(classes) or 'none'}."
    )
