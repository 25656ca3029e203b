"""A decision table as rules. The table becomes the text of a rule file, so it is judged as one."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

from openpyxl.utils import get_column_letter
from python_calamine import CalamineError, CalamineWorkbook

from rulebook.errors import RulebookError
from rulebook.exporters import workbook as titles
from rulebook.files import PathLike
from rulebook.importers.policies.cells import CellError, condition_in, is_anything, value_in
from rulebook.importers.policies.kinds import Known, target_for
from rulebook.ir import conditions as c
from rulebook.ir.model import PREDICTED, Let, Model
from rulebook.ir.rules import Else, Outcome, RuleList, Strategy
from rulebook.ir.schema import Input, Kind, Value, kind_of
from rulebook.language.literals import print_name, print_value
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_expression, print_target
from rulebook.language.reading import read_decide, read_input, read_target
from rulebook.language.statements import StatementReader
from rulebook.tables.spelling import shown, text_of

_TITLES = {
    titles.RULE: ("rule", "rule name", "rule id", "name", "#", "id", "no", "no.", "priority"),
    titles.ALSO: ("and also",),
    titles.REASON: ("because", "reason"),
    titles.CODE: ("reason code", "code"),
    titles.COMMENT: ("comment", "comments", "note", "notes"),
}
_ANSWERS = ("then", "action", "decision", "outcome", "result")
_MOST_CELLS = 5_000_000
Line = tuple[str, str]  # of the rule file, and the cell or row that it came from


def read_workbook(
    path: PathLike, target: str | None, known: Known, sheet: str | None = None
) -> Model:
    try:
        book = CalamineWorkbook.from_path(os.fspath(path))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    except (CalamineError, OSError) as error:
        raise RulebookError(f"{path} cannot be read as a workbook: {error}.") from None
    if any(
        one.end and (one.end[0] + 1) * (one.end[1] + 1) > _MOST_CELLS for one in sheets.values()
    ):
        raise RulebookError(
            f"{path} has a sheet of over {_MOST_CELLS:,} cells. Delete what is no part of the "
            "table."
        )
    cells = {name: one.to_python(skip_empty_area=False) for name, one in sheets.items() if one.end}
    if sheet is not None and sheet not in cells:
        raise RulebookError(f"{path} has no sheet {shown(sheet)} with anything on it.")
    first = sheet or (
        titles.RULES_SHEET if titles.RULES_SHEET in cells else next(iter(cells), None)
    )
    if first is None:
        raise RulebookError(f"{path} is empty.")
    rest = [
        (str(row[0]), f"{titles.REST_SHEET}!A{n}")
        for n, row in enumerate(cells.get(titles.REST_SHEET, ()), 1)
    ]
    declared = _declarations(path, rest) if rest else None
    tables = [_Table(path, first, cells[first], target, known, declared and declared.predicting)]
    if declared and declared.strategy:
        if titles.DECIDE_SHEET not in cells:
            raise RulebookError(
                f"{path} declares a `decide` list, but has no sheet {titles.DECIDE_SHEET}."
            )
        tables.append(
            _Table(
                path, titles.DECIDE_SHEET, cells[titles.DECIDE_SHEET], None, known, declared.final
            )
        )
    rules = [list(table.rules()) for table in tables]
    head = rest or [("rulebook 1", first), (tables[0].target_line(), first)]
    cut = (
        next(
            (i for i, (text, _) in enumerate(head) if text.lower().startswith("decide ")), len(head)
        )
        if len(tables) > 1
        else len(head)
    )
    inputs = {text: place for table in tables for text, place in table.new_inputs()}
    return _parsed(
        path,
        [
            *head[:cut],
            *inputs.items(),
            *rules[0],
            *head[cut:],
            *(line for one in rules[1:] for line in one),
        ],
    )


def _declarations(path: PathLike, lines: list[Line]) -> Model:
    """Each list gets an `else` for the while, and tests wait for the real rules."""
    text = "\n".join(text for text, _ in lines)
    statements = [one for one in StatementReader(text) if one.tree is not None]
    targets = [
        read_decide(s.tree) if s.keyword == "DECIDE" else read_target(s.tree, [])
        for s in statements
        if s.keyword in ("PREDICT", "DECIDE")
    ]
    if not targets:
        raise RulebookError(
            f"{path}: the sheet {titles.REST_SHEET} has no `predict` or `decide` line that can be "
            "read."
        )
    inputs = tuple(read_input(s.tree, []) for s in statements if s.keyword == "INPUT")
    lets = tuple(Let(s.subject, c.Constant(0)) for s in statements if s.keyword == "LET")
    listed = RuleList((), Else(Outcome(0)))
    return Model(
        targets[0],
        inputs,
        listed,
        lets,
        strategy=Strategy(targets[1], listed) if len(targets) > 1 else None,
    )


def _parsed(path: PathLike, lines: list[Line]) -> Model:
    places = [place for text, place in lines for _ in text.split("\n")]
    model, errors, _ = read_rules("\n".join(text for text, _ in lines))
    if model is None:
        found = (
            f"{path}, {places[min(e.span.line, len(places)) - 1] if e.span else 'all'}: "
            f"{e.message} {e.fix}"
            for e in errors
        )
        raise RulebookError("\n".join(found))
    return model


class _Table:
    def __init__(
        self,
        path: PathLike,
        sheet: str,
        rows: list[list[Any]],
        target: str | None,
        known: Known,
        declared: Model | None,
    ) -> None:
        self._path, self._sheet, self._known, self._declared = path, sheet, known, declared
        filled = [
            (number, row)
            for number, row in enumerate(rows, 1)
            if any(str(cell).strip() for cell in row)
        ]
        # A title above the table fills one cell.
        start = next(
            (
                i
                for i, (_, row) in enumerate(filled)
                if sum(bool(str(cell).strip()) for cell in row) > 1
            ),
            None,
        )
        if start is None or start == len(filled) - 1:
            raise RulebookError(
                f"{path}, {sheet}: there is no table of a header and at least one rule."
            )
        (top, header), self._rows = filled[start], filled[start + 1 :]
        self._names = {
            place: text_of(cell).strip() for place, cell in enumerate(header) if str(cell).strip()
        }
        for number, row in self._rows:
            for place in (
                p for p, cell in enumerate(row) if p not in self._names and not is_anything(cell)
            ):
                raise self._error(number, place, "This column has no title.")
        inputs = (
            {one.name for one in declared.inputs} | {let.name for let in declared.lets}
            if declared
            else set()
        )
        self._own: dict[str, int] = {}
        for title, words in _TITLES.items():
            own = (
                p
                for p, name in self._names.items()
                if name == title
                or (name.lower() in words and name not in inputs and name not in known.columns)
            )
            if (found := next(own, None)) is not None:
                self._own[title] = found
        self._shares = {
            place: name[len(titles.SHARE) :]
            for place, name in self._names.items()
            if name.startswith(titles.SHARE)
        }
        free = [place for place in self._names if place not in (*self._own.values(), *self._shares)]
        words = (target.lower(),) if target else ()
        answers = [
            p
            for word in (*words, *_ANSWERS)
            for p in free
            if self._names[p].lower() == word and self._names[p] not in inputs
        ]
        if not free:
            raise self._error(top, 0, "No column holds the answer. Title it Then.")
        self._then = answers[0] if answers else free[-1]
        self._target = target or (
            "decision" if self._names[self._then] == titles.THEN else self._names[self._then]
        )
        self._inputs = {
            place: known.name_of(self._names[place], inputs)
            for place in free
            if place != self._then
        }
        self._values: dict[str, list[Value]] = defaultdict(list)
        self._answers: list[Value] = []

    def _at(self, number: int, place: int) -> str:
        return f"{self._sheet}!{get_column_letter(place + 1)}{number}"

    def _error(self, number: int, place: int, problem: str) -> RulebookError:
        return RulebookError(f"{self._path}, {self._at(number, place)}: {problem}")

    def rules(self) -> Iterator[Line]:
        has_else = False
        for number, row in self._rows:
            place = self._then
            try:
                parts = []
                for place, name in self._inputs.items():
                    is_else = str(row[place]).strip().lower() in titles.ELSE_CELLS
                    if not (is_else or is_anything(row[place])):
                        parts.append((self._condition(row[place], name), self._at(number, place)))
                place = self._then
                if is_anything(row[place]):
                    raise CellError("The rule gives no answer.")
                self._answers.append(
                    value_in(
                        row[place],
                        self._kind(self._declared.target.as_input() if self._declared else None),
                    )
                )
                outcome = print_value(self._answers[-1])
                shares = []
                for place, label in self._shares.items():
                    shares += (
                        [f"{label}: {print_value(value_in(row[place]))}"]
                        if row[place] != ""
                        else []
                    )
                outcome += f" ({', '.join(shares)})" * bool(shares)
                for word, title in (("because", titles.REASON), ("code", titles.CODE)):
                    if title in self._own and not is_anything(row[place := self._own[title]]):
                        outcome += f" {word} {print_value(value_in(row[place], Kind.LABELS))}"
            except CellError as problem:
                raise self._error(
                    number, place, f"Cannot read {shown(text_of(row[place]))}. {problem}"
                ) from None
            own = {title: text_of(row[place]).strip() for title, place in self._own.items()}
            if own.get(titles.ALSO):
                parts.append((f"({own[titles.ALSO]})", self._at(number, self._own[titles.ALSO])))
            where = self._at(number, self._then)
            if has_else:
                raise self._error(
                    number, self._then, "No row gets here, since a rule above holds for anything."
                )
            yield from ((f"# {line}", where) for line in own.get(titles.COMMENT, "").splitlines())
            if has_else := not parts:
                yield f"else {outcome}", where
                continue
            yield (
                _heading(own.get(titles.RULE, "")),
                self._at(number, self._own.get(titles.RULE, self._then)),
            )
            yield from (
                (f"  {'and' if i else 'if'} {text}", cell) for i, (text, cell) in enumerate(parts)
            )
            yield f"  then {outcome}", where
        if not has_else:
            raise self._error(
                number + 1,
                self._then,
                "What do the other rows get? Add a last row with an answer and no condition.",
            )

    @staticmethod
    def _kind(declared: Input | None) -> Kind | None:
        return (
            None if declared is None else Kind.LABELS if declared.is_text else declared.value_kind
        )

    def _condition(self, cell: Any, name: str) -> str:
        inputs = self._declared.inputs if self._declared else ()
        stated = next((one for one in inputs if one.name == name), None)
        kind = self._kind(stated) or self._known.kinds.get(name)

        def value_of(text: Any) -> Value:
            value, earlier = value_in(text, kind), self._values[name]
            wanted = kind or (kind_of(earlier[0]) if earlier else None)
            if (
                wanted
                and wanted is not kind_of(value)
                and {wanted, kind_of(value)} != {Kind.DATE, Kind.TIMESTAMP}
            ):
                hint = " If Excel made a date of a range, type it as 10 to 20." * isinstance(
                    value, date
                )
                raise CellError(
                    f"This column takes {'text' if wanted is Kind.LABELS else f'a {wanted}'}.{hint}"
                )
            earlier.append(value)
            return value

        text = print_expression(condition := condition_in(cell, name, value_of))
        return f"({text})" if isinstance(condition, c.Or) else text

    def target_line(self) -> str:
        return print_target(target_for(self._target, self._answers))

    def new_inputs(self) -> Iterator[Line]:
        declared = self._declared
        stated = (
            {
                *PREDICTED,
                *(one.name for one in declared.inputs),
                *(let.name for let in declared.lets),
            }
            if declared
            else set()
        )
        for place, name in self._inputs.items():
            if name not in stated:
                kinds = {kind_of(value) for value in self._values[name]}
                if kinds == {Kind.DATE, Kind.TIMESTAMP}:  # the only kinds that may mix
                    kinds = {Kind.TIMESTAMP}
                kind = self._known.kinds.get(name) or next(iter(kinds), Kind.NUMBER)
                words = "text" if kind is Kind.LABELS else str(kind)
                if order := self._known.orders.get(name):
                    words = f"ordered ({', '.join(map(print_value, order))})"
                yield (
                    f"input {print_name(name)}: {words}",
                    f"{self._sheet}, column {get_column_letter(place + 1)}",
                )


def _heading(name: str) -> str:
    word, _, rest = name.partition(" ")
    keyword, name = (
        (titles.OVERRIDE, rest.strip()) if word.lower() == titles.OVERRIDE else ("rule", name)
    )
    if not name or name.isdecimal():
        return f"{keyword}:"
    return f"{keyword} {name if re.fullmatch('`.*`', name) else print_name(name)}:"
