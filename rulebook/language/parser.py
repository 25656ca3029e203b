"""Rule text to a model, or to diagnostics. Nothing in the text is ever run."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

from lark import Tree

from rulebook.errors import RulebookError
from rulebook.ir import conditions as written
from rulebook.ir.model import FORMAT_VERSION, Model
from rulebook.ir.source import Span
from rulebook.language.assembly import Assembly
from rulebook.language.diagnostics import MAX_ERRORS, Diagnostic, error, plain_lines
from rulebook.language.member_trees import find_blocks, with_trees, without_blocks
from rulebook.language.statements import OPENERS, Statement, StatementReader
from rulebook.language.storage import MAX_FILE_BYTES
from rulebook.memory import bulk_allocation

MAX_NESTING = 150

_HEADER = f"rulebook {FORMAT_VERSION}"
_OPENING = re.compile(rf"(?i)(?:\s|#.*+)*+(?:{'|'.join(OPENERS)})(?![,;|\w])")


class Reading(NamedTuple):
    """`model` is None exactly when there are diagnostics.

    `draft` is then what can still be reasoned about, so that one run finds errors of logic too.
    """

    model: Model | None
    diagnostics: list[Diagnostic]
    draft: Model | None = None


def read_rules(text: str, as_trees: bool = True) -> Reading:
    """Errors of syntax, names and kinds. Findings of logic are `logic.check`'s.

    With `as_trees`, members that stand as a learner wrote them become arrays, which know no lines.
    """
    if not isinstance(text, str):
        raise RulebookError("Expected the text of a rule file. For a path, use `rulebook.load`.")
    if len(text) > MAX_FILE_BYTES:
        message = f"The text is larger than the limit of {MAX_FILE_BYTES >> 20} MiB."
        return Reading(None, [error("limit", message, None, "Use fewer or smaller trees.")])
    text = plain_lines(text)
    if not _OPENING.match(text):  # a table would otherwise be read to its end as one statement
        return Reading(None, [_no_header(Span(1, 1))])
    blocks = find_blocks(text) if as_trees else {}
    while blocks and (model := _read_statements(without_blocks(text, blocks)).model):
        with bulk_allocation():
            model, read = with_trees(model, text, blocks)
        if len(read) == len(blocks):
            return Reading(model, [])
        blocks = read
    return _read_statements(text)


def _read_statements(text: str) -> Reading:
    reader = StatementReader(text)
    with bulk_allocation():
        stream = iter(reader)
        first = next(stream, None)
        if refusal := _refusal(first):
            return Reading(None, [refusal])
        assert first is not None
        statements, errors = [first, *stream], reader.errors
        if first.keyword != "RULEBOOK":
            errors.append(_no_header(first.span))
        errors += filter(None, map(_check_nesting, statements))
        model = Assembly(statements, errors).model()
    if model is not None and not errors:
        closing = tuple(reader.closing_comments)
        return Reading(replace(model, comments=first.comments, closing_comments=closing), [])
    errors = list({(one.span, one.message): one for one in errors}.values())  # rules share a `when`
    errors.sort(key=lambda found: found.span or Span(1, 1))
    if len(errors) >= MAX_ERRORS:
        message = f"Reading stopped after {MAX_ERRORS} errors."
        errors[MAX_ERRORS:] = [error("limit", message, None, "Fix these and check again.")]
    return Reading(None, errors, model)


def _refusal(first: Statement | None) -> Diagnostic | None:
    """Why the rest is not worth reading: it is no rule file, or one of another format."""
    if first is None:
        return _no_header(Span(1, 1))
    if first.tree is None:
        return None if first.keyword == "RULEBOOK" else _no_header(first.span)
    if first.keyword == "RULEBOOK" and (version := first.tree.children[0]) != str(FORMAT_VERSION):
        message = f"This release reads format {FORMAT_VERSION}, not {version}."
        return error("version", message, first.span, "Open it with the release that wrote it.")
    return None


def _no_header(span: Span) -> Diagnostic:
    fix = (
        "Add it as the first line. If this is a table, the two are swapped: the rule file comes "
        "first."
    )
    return error("structure", f"Expected `{_HEADER}`, which starts every rule file.", span, fix)


def _check_nesting(statement: Statement) -> Diagnostic | None:
    """Drops a statement that is too deep for the recursive passes that follow."""
    level = [statement.tree] if statement.n_tokens > MAX_NESTING else []
    for _ in range(MAX_NESTING):
        level = [inner for node in level for inner in _inside(node)]
        if not level:
            return None
    statement.tree = None
    message = f"This statement nests deeper than the limit of {MAX_NESTING} levels."
    return error("limit", message, statement.span, "Name some of its parts with `let`.")


def _inside(node: Any) -> Any:
    if isinstance(node, Tree):
        return node.children
    return written.children(node) if isinstance(node, written.Expression) else ()
