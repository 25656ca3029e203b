"""Printing a model for a file, with a check that the text reads back as that model."""

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.named_labels import with_text_labels
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model


def verified_text(model: Model, read_from: str | None = None) -> str:
    """`read_from` is a text known to give the model, which spares reading it twice."""
    text = print_model(model)
    if text != read_from and read_rules(text).model != with_text_labels(model):
        raise RulebookError(
            "The printed rules do not read back as they were, so nothing was written. "
            "This is a fault in rulebook; please report it with the rule file."
        )
    return text
