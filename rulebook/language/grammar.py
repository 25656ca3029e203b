"""The Lark parser for grammar/rules.lark, which builds conditions as it goes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer
from lark.lark import PostLex

from rulebook.ir import conditions as written
from rulebook.ir.conditions import Expression
from rulebook.ir.source import Span
from rulebook.language.slips import SLIP_TERMINALS


def span_of_token(token: Token) -> Span:
    return Span(token.line or 1, token.column or 1, len(token))


class _Expressions(Transformer[Token, Any]):
    """Statements stay Lark trees; `assembly` reads them once all declarations are known."""

    def name(self, parts: list[Token]) -> Expression:
        return written.Name(parts[0].value, span_of_token(parts[0]))

    def constant(self, parts: list[Token]) -> Expression:
        return written.Constant(parts[0].value, span_of_token(parts[0]))

    def minus(self, parts: list[Expression]) -> Expression:
        match parts[0]:
            case written.Constant(int() | float() as number, span) if not isinstance(number, bool):
                return written.Constant(-number, span)
        return written.Minus(parts[0])

    def arithmetic(self, parts: list[Any]) -> Expression:
        return written.Arithmetic(parts[0], parts[1].value, parts[2])

    def compared(self, parts: list[Any]) -> Expression:
        return written.Compare(parts[0], parts[1].value, parts[2])

    def listed(self, parts: list[Any]) -> Expression:
        return written.In(parts[0], tuple(parts[2].children), negated=parts[1] is not None)

    def missing(self, parts: list[Any]) -> Expression:
        return written.IsMissing(parts[0], negated=parts[1] is not None)

    def unlisted(self, parts: list[Any]) -> Expression:
        return written.IsUnlisted(parts[0], negated=parts[1] is not None)

    def between(self, parts: list[Any]) -> Expression:
        return written.Between(parts[0], parts[2], parts[3], negated=parts[1] is not None)

    def matches(self, parts: list[Any]) -> Expression:
        how = parts[1].lower()
        return written.Matches(parts[0], how if how == "contains" else f"{how} with", parts[2])

    def call(self, parts: list[Any]) -> Expression:
        return written.Call(parts[0].name.lower(), tuple(parts[1].children))

    def inverted(self, parts: list[Expression]) -> Expression:
        return written.Not(parts[0])

    def conjunction(self, parts: list[Expression]) -> Expression:
        return written.conjunction(parts)

    def expression(self, parts: list[Expression]) -> Expression:
        return written.disjunction(parts)


class _KeepUnusedTerminals(PostLex):
    always_accept = ("COMMENT", *SLIP_TERMINALS)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def lark_parser() -> Lark:
    return Lark(
        files("rulebook.grammar").joinpath("rules.lark").read_text(encoding="utf-8"),
        start="statement",
        parser="lalr",
        lexer="basic",
        transformer=_Expressions(),
        postlex=_KeepUnusedTerminals(),
    )
