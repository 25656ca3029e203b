"""Text to statements with their comments. A broken statement is reported and passed over."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lark import Token, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from rulebook.errors import did_you_mean
from rulebook.ir.schema import Value
from rulebook.ir.source import Comments, Span
from rulebook.language import literals
from rulebook.language.diagnostics import MAX_ERRORS, Diagnostic, error
from rulebook.language.grammar import lark_parser, span_of_token
from rulebook.language.slips import SLIP_TERMINALS, hint_for, read_slip

OPENERS = (
    "RULEBOOK", "PREDICT", "FITTED", "INPUT", "LET", "OVERRIDE", "RULES", "RULE", "IF", "ELSE",
    "COMBINE", "MEMBER", "TEST", "OUTCOME", "DECIDE", "SCORECARD", "POINTS", "WHEN", "END",
)  # fmt: skip
_RESERVED = {word.upper() for word in literals.RESERVED}
_READERS: dict[str, Callable[[str], Value]] = {
    "NUMBER": literals.read_number,
    "STRING": literals.read_quoted,
    "QUOTED_NAME": literals.read_quoted,
    "MOMENT": literals.read_datetime,
    "TRUE": lambda text: True,
    "FALSE": lambda text: False,
}
_HEADING = re.compile(r"\w+ +(?:\w+|`[^`\n]*`):")  # as in `rule r2:`
_END = "$END"
_IN_WORDS = {
    "NAME": "a name", "QUOTED_NAME": "a name", "PREDICTED": "a name",
    "NUMBER": "a number", "STRING": "quoted text",
    "MOMENT": "a date", "COMPARISON": "a comparison such as `<=`", _END: "the next statement",
}  # fmt: skip
_ARITHMETIC = {"PLUS", "MINUS", "STAR", "SLASH"}


@dataclass
class Statement:
    """`tree` is None if the statement is broken; `opening` then still tells what it was to be."""

    opening: list[Token]  # its first two tokens
    last: Token
    above: list[str]
    beside: str | None = None
    n_tokens: int = 0
    tree: Any = None  # a Lark tree

    @property
    def keyword(self) -> str:
        return self.opening[0].type

    @property
    def subject(self) -> str:
        """The name that an `input`, `let` or `predict` declares."""
        return str(self.opening[-1].value)

    @property
    def span(self) -> Span:
        return span_of_token(self.opening[0])

    @property
    def comments(self) -> Comments:
        return Comments(tuple(self.above), self.beside)


@dataclass
class StatementReader:
    """Iterate once; `errors` and `closing_comments` are complete after that."""

    text: str
    errors: list[Diagnostic] = field(default_factory=list)
    closing_comments: list[str] = field(default_factory=list)
    _current: Statement | None = None
    _parser: InteractiveParser | None = None  # None while passing over a broken statement

    def __iter__(self) -> Iterator[Statement]:
        for token in self._tokens():
            if token.type == "COMMENT":
                self._add_comment(token)
                continue
            if self._current is not None and self._opens_statement(token):
                yield self._finish(self._current)
            self._take(token)
        if self._current is not None:
            yield self._finish(self._current)

    def _tokens(self) -> Iterator[Token]:
        """Tokens with their constants decoded, and slips reported and mended."""
        for token in lark_parser().lex(self.text):
            if len(self.errors) >= MAX_ERRORS:
                return
            if token.type not in SLIP_TERMINALS:
                yield self._decoded(token)
                continue
            problem, fix, meant = read_slip(token.type, token)
            is_in_broken_statement = self._current is not None and self._parser is None
            if meant or not is_in_broken_statement:
                self.errors.append(error("slip", problem, span_of_token(token), fix))
            if meant is None:
                yield token
            for mended in lark_parser().lex(meant or ""):
                yield self._decoded(token.update(mended.type, mended.value))

    def _decoded(self, token: Token) -> Token:
        if token.type in _READERS:
            try:
                token.value = _READERS[token.type](token.value)
            except literals.LiteralError as unreadable:
                problem, fix = unreadable.args
                self.errors.append(error("constant", problem, span_of_token(token), fix))
                token.type = "STRAY"
        return token

    def _add_comment(self, token: Token) -> None:
        if self._current is not None and self._current.last.line == token.line:
            self._current.beside = token[1:].rstrip()
        else:
            self.closing_comments.append(token[1:].rstrip())

    def _opens_statement(self, token: Token) -> bool:
        if token.type not in OPENERS and not (token.type == "NAME" and token.column == 1):
            return False
        assert self._current is not None
        last = self._current.last
        if self._parser is None:
            # In a broken statement, only a keyword that starts a line is a safe place to resume.
            awaits_if = self._current.keyword in ("RULE", "OVERRIDE") and last.type == "COLON"
            return token.line != last.line and not (token.type == "IF" and awaits_if)
        choices = self._parser.choices()
        if token.type not in _RESERVED and "NAME" in choices:
            return token.column == 1 and bool(_HEADING.match(self.text, token.start_pos or 0))
        if token.type in choices:
            return False
        return token.line != last.line or _END in choices

    def _take(self, token: Token) -> None:
        current = self._current
        if current is None:
            current = self._current = Statement([], token, [])
            self._parser = lark_parser().parse_interactive()
        if current.beside is not None:  # it turns out to stand inside the statement
            current.above.append(current.beside)
            current.beside = None
        if self.closing_comments:
            current.above += self.closing_comments
            self.closing_comments = []
        if current.n_tokens < 2:
            current.opening.append(token)
        current.n_tokens += 1
        if self._parser is not None:
            self._feed(self._parser, token)
        current.last = token

    def _feed(self, parser: InteractiveParser, token: Token) -> None:
        choices = parser.choices()
        is_word = token.type not in choices and token.type not in _RESERVED and token.isalpha()
        if is_word and "NAME" in choices:
            token.type = "NAME"
        try:
            parser.feed_token(token)
        except UnexpectedToken:
            expected = parser.accepts()
            if "THEN" in expected and token.type in ("STRING", "NUMBER", "TRUE", "FALSE"):
                fix = "Write `then` between the condition and the outcome."
                self.errors.append(error("syntax", "`then` is missing.", span_of_token(token), fix))
                parser.feed_token(token.update("THEN"))
                parser.feed_token(token)
                return
            if token.type not in SLIP_TERMINALS:
                self.errors.append(self._unexpected(token, expected))
            self._parser = None

    def _finish(self, current: Statement) -> Statement:
        if self._parser is not None:
            try:
                current.tree = self._parser.feed_eof(current.last)
            except UnexpectedToken:
                line, column, width = span_of_token(current.last)
                message = f"The statement ends early: expected {_in_words(self._parser.accepts())}."
                fix = "Complete the statement."
                self.errors.append(error("syntax", message, Span(line, column + width), fix))
        self._current = self._parser = None
        return current

    def _unexpected(self, token: Token, expected: set[str]) -> Diagnostic:
        span = span_of_token(token)
        keywords = (name.lower() for name in expected if name not in _IN_WORDS)
        if token.type == "NAME" and (keyword := did_you_mean(token, keywords)):
            fix = f"Did you mean `{keyword}`?"
        elif token.type in _RESERVED and "NAME" in expected and "NUMBER" not in expected:
            fix = f"`{token}` is a keyword; put it in backticks to use it as a name."
        else:
            fix = hint_for(self._lines[span.line - 1], span.column)
        found = token if len(token) < 40 else token[:37] + "..."
        message = f"Expected {_in_words(expected)}, but found `{found}`."
        return error("syntax", message, span, fix or "Add what is expected, or remove this.")

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")


def _in_words(terminals: set[str]) -> str:
    if terminals >= _ARITHMETIC:
        terminals = terminals - _ARITHMETIC
    if "NUMBER" in terminals:
        terminals = terminals - {"MINUS", "TRUE", "FALSE", "MOMENT"}
    if "COMPARISON" in terminals:
        terminals = terminals - {"EQUALS", "NOT"}
    *others, last = sorted({_IN_WORDS.get(name) or _spelling(name) for name in terminals})
    return f"{', '.join(others)} or {last}" if others else last


def _spelling(terminal: str) -> str:
    return f"`{lark_parser().get_terminal(terminal).pattern.value}`"
