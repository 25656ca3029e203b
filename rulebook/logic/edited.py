"""An edited model as the file that it would be, checked as any file is."""

from __future__ import annotations

from dataclasses import replace

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.language.diagnostics import RuleFileError
from rulebook.language.printer import print_model
from rulebook.logic.check.run import read_model, refusals
from rulebook.options import tell


def checked_edit(model: Model, *, may_overlap: bool = True) -> Model:
    """With `may_overlap`, a tree whose rules no longer exclude each other becomes a list."""
    try:
        read = read_model(text := print_model(model))
        listed = read.rule_list
        if may_overlap and listed and listed.partition and refusals(read):
            tell(["The rules are no longer a partition, so the first that matches decides."])
            notes = (*read.closing_comments, *listed.partition.comments.lines)
            return checked_edit(
                replace(read, body=replace(listed, partition=None), closing_comments=notes)
            )
        if errors := refusals(read):
            raise RuleFileError(errors, text)
    except RecursionError:
        raise RulebookError("The rule nests too deep. Name some of its parts with `let`.") from None
    return read
