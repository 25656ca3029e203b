"""Printing a model for a file, with a check that the text reads back as that model."""

from collections.abc import Hashable, Iterator

from rulebook.errors import RulebookError
from rulebook.ir.flat import member_tree
from rulebook.ir.model import Model
from rulebook.ir.named_labels import with_text_labels
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model
from rulebook.language.statements import StatementReader


def verified_text(model: Model, read_from: str | None = None) -> str:
    """`read_from` is a text known to give the model, which spares reading it twice."""
    text = print_model(model)
    if text != read_from and not _reads_as(text, model):
        raise RulebookError(
            "The printed rules do not read back as they were, so nothing was written. "
            "This is a fault in rulebook; please report it with the rule file."
        )
    return text


def _reads_as(text: str, model: Model) -> bool:
    has_trees = any(map(member_tree, model.lists))
    read = read_rules(text, as_trees=has_trees).model
    return print_model(read) == text if read and has_trees else read == with_text_labels(model)


def in_layout_of(original: str, text: str) -> str:
    """`text`, in which each statement that `original` has too stands as it was typed there."""
    typed = dict(_statements(original))
    merged = "".join(typed.get(key, own) for key, own in _statements(text))
    read = read_rules(merged).model
    return merged if read and print_model(read) == text else text


def _statements(text: str) -> Iterator[tuple[Hashable, str]]:
    """What each says, and its lines with those before it. Last come the lines that are left."""
    lines, done = [f"{line}\n" for line in text.removesuffix("\n").split("\n")], 0
    for statement in StatementReader(text):
        end = statement.last.line or done
        # The indentation is all that tells one `end` from another.
        column = statement.span.column * (statement.keyword == "END")
        yield (statement.tree, statement.comments, column), "".join(lines[done:end])
        done = end
    yield None, "".join(lines[done:])
