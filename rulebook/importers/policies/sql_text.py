"""From the text of a statement to the expression that holds the policy."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from rulebook.display import counted, listing, suggestion
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialects import DIALECTS, OTHER_NAMES
from rulebook.ir.outputs import PREDICTION
from rulebook.options import option_name

MOST_NESTING, MOST_CHARACTERS = 100, 16 << 20
_FRAMES_PER_LEVEL = 80
_OPENING, _CLOSING = (TokenType.L_PAREN, TokenType.CASE), (TokenType.R_PAREN, TokenType.END)
_UNARY = (TokenType.NOT, TokenType.DASH, TokenType.PLUS)
_ANCHORS = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.NUMBER, TokenType.STRING)
_ENDINGS = (*_CLOSING, TokenType.COMMA, TokenType.NULL, TokenType.TRUE, TokenType.FALSE)
Node = Any  # of sqlglot's tree


class SqlError(Exception):
    """A node, and what is wrong with it."""

    def __init__(self, node: Node, problem: str) -> None:
        found = node
        while found is not None and not (
            lines := [n.meta["line"] for n in found.walk() if "line" in n.meta]
        ):
            found = found.parent
        super().__init__(f"line {min(lines) if found is not None else 1}: {problem}")


class Policy(NamedTuple):
    name: str | None
    expression: Node
    beside: dict[str, Node]  # the other named columns of the SELECT
    comments: list[str]  # all of them
    is_export: bool  # of ours, whose comments are a header and the rules' names


@contextmanager
def deep_enough(title: str) -> Iterator[None]:
    """Room for the parser's recursion, and its errors as ours."""
    limit, log = sys.getrecursionlimit(), logging.getLogger("sqlglot")
    sys.setrecursionlimit(limit + MOST_NESTING * _FRAMES_PER_LEVEL)
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        yield
    except SqlError as error:
        raise RulebookError(f"{title}, {error}") from None
    except ParseError as error:
        first = error.errors[0] if error.errors else {"line": 1, "highlight": ""}
        raise RulebookError(
            f"{title}, line {first['line']}: this is not SQL that can be read, at "
            f"`{first['highlight']}`. Correct it, or name its {option_name('dialect')}."
        ) from None
    except SqlglotError:
        raise RulebookError(
            f"{title}: a quote or a comment is never closed. Close it, or name the "
            f"{option_name('dialect')}."
        ) from None
    except RecursionError:
        raise RulebookError(
            f"{title}: an expression nests deeper than the limit of {MOST_NESTING} levels."
        ) from None
    finally:
        sys.setrecursionlimit(limit)
        log.setLevel(level)


def family_of(dialect: str) -> str:
    name = str(dialect).lower()
    return OTHER_NAMES[name].name if name in OTHER_NAMES else name


def reader_for(dialect: str) -> Any:
    name = str(dialect).lower()
    if not sqlglot.Dialect.get(name):  # it has readers of their own for some of a family
        name = family_of(name)
    try:
        return sqlglot.Dialect.get_or_raise("" if name == "ansi" else name)
    except ValueError:
        raise RulebookError(
            f"There is no SQL dialect `{dialect}`. "
            f"{suggestion(name, DIALECTS, 'Name your engine, as in postgres.')}"
        ) from None


def policy_in(text: str, dialect: str, target: str | None) -> Policy:
    """Call this inside `deep_enough`."""
    reader = reader_for(dialect)
    if len(text) > MOST_CHARACTERS:
        raise RulebookError(f"The SQL is longer than the limit of {MOST_CHARACTERS:,} characters.")
    tokens, depth, run = reader.tokenize(text), 0, 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        run = run + 1 if token.token_type in _UNARY else 0
        if depth + run > MOST_NESTING:
            raise RulebookError(
                f"Line {token.line} of the SQL nests deeper than the limit of {MOST_NESTING} "
                "levels."
            )
    comments = _anchor_comments(tokens)
    is_export = any("Written by rulebook" in line for line in comments[:1])
    statements = [
        one
        for one in reader.parser().parse(tokens, text)
        if one is not None and not isinstance(one, exp.Semicolon)
    ]
    holding = [
        one for one in statements if one.find(exp.Case, exp.If, exp.DecodeCase)
    ] or statements
    if len(holding) != 1:
        raise RulebookError(
            f"The SQL has {counted(len(holding), 'statement')} with a policy. Give one CASE, "
            "SELECT or view."
        )
    statement = holding[0]
    query = (statement.expression if isinstance(statement, exp.Create) else statement) or statement
    query = query.unnest() if isinstance(query, exp.Subquery) else query
    if not isinstance(query, exp.Select):
        return Policy(target or query.alias or None, query.unalias(), {}, comments, is_export)
    for inner in (one for one in query.find_all(exp.Select) if one is not query):
        if not all(isinstance(item, exp.Star | exp.Column) for item in inner.expressions):
            raise SqlError(
                inner,
                "This subquery works out columns, which cannot be followed. Import the SELECT "
                "that holds the CASE.",
            )
    named = {item.alias: item.unalias() for item in query.expressions if item.alias}
    found = [item for item in query.expressions if item.find(exp.Case, exp.If, exp.DecodeCase)]
    found = found or [
        item
        for item in query.expressions
        if isinstance(item.unalias(), exp.Literal | exp.Neg | exp.Boolean)
    ]
    chosen = [
        item for item in found if item.alias.lower() == (target or PREDICTION).lower()
    ] or found
    if len(chosen) != 1:
        names = (
            listing([item.alias or "one without a name" for item in chosen]) if chosen else "none"
        )
        raise SqlError(
            query,
            f"One column must hold the policy, and of those with a CASE there are: {names}. Name "
            f"one with {option_name('target')}.",
        )
    return Policy(
        target or chosen[0].alias or None, chosen[0].unalias(), named, comments, is_export
    )


def _anchor_comments(tokens: list[Any]) -> list[str]:
    """Moves each comment to the nearest name or constant, since the parser drops a keyword's.

    Those at the very start belong to no rule. Returns them all.
    """
    comments = [comment for token in tokens for comment in token.comments]
    waiting: list[str] = []
    last = None
    for token in tokens:
        own, token.comments = token.comments * (token is not tokens[0]), []
        if token.token_type in _ANCHORS:
            token.comments, waiting, last = [*waiting, *own], [], token
        elif token.token_type in _ENDINGS and last:
            last.comments += own
        else:
            waiting += own
    return comments
