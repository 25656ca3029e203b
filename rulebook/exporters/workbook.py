"""A model as a decision table in Excel: one rule a row, and one input a column."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any
from unicodedata import is_normalized

from rulebook.edit.nesting import in_flat_form
from rulebook.errors import RulebookError
from rulebook.files import PathLike, atomic_writer
from rulebook.ir import conditions as c
from rulebook.ir.model import ELSE, Model
from rulebook.ir.rules import Else, Outcome, Rule, RuleList, Strategy
from rulebook.ir.schema import Label, Value
from rulebook.language.literals import print_name, print_value
from rulebook.language.printer import print_expression, print_model

# The titles that are no inputs, and the sheets.
RULE, ALSO, THEN, REASON, CODE, COMMENT = (
    "Rule",
    "And also",
    "Then",
    "Because",
    "Reason code",
    "Comment",
)
SHARE = "Share of "
OWN_TITLES = (RULE, ALSO, THEN, REASON, CODE, COMMENT)
RULES_SHEET, DECIDE_SHEET, REST_SHEET = "Rules", "Decide", "Declarations"
OVERRIDE = "override"
# Cells that the importer does not take at face value, in any case. Such text is written in quotes.
ANYTHING_CELLS = ("", "-", "–", "—", "any", "*", "all")
ELSE_CELLS = (ELSE, "otherwise")
_RESERVED_CELLS = (
    *ANYTHING_CELLS, *ELSE_CELLS, "missing", "blank", "null", "not", "or", "and", "to", "true",
    "false",
)  # fmt: skip
_MOST_CHARACTERS, _MOST_COLUMNS = 32_767, 16_000
_GUIDE = (
    "The first row of a table whose cells all hold decides. A blank cell or a dash holds for "
    "anything.",
    'A cell takes >= 3, 10-20, > 2 and <= 5, A, B, not A, missing, and "or missing" after any.',
)


def save_workbook(model: Model, path: PathLike) -> None:
    from openpyxl import Workbook

    if model.ensemble:
        raise RulebookError(
            "A decision table holds one list of rules, and this is a sum of many. `distill` "
            "makes a list of it."
        )
    book, model = Workbook(), in_flat_form(model)
    book.remove(book.worksheets[0])
    for title, stage in zip((RULES_SHEET, DECIDE_SHEET), model.stages, strict=False):
        _fill(book.create_sheet(title), _table(stage), has_header=True)
    _fill(
        book.create_sheet(REST_SHEET), [[line] for line in _declarations(model)], has_header=False
    )
    _fill(book.create_sheet("How to edit"), [[line] for line in _GUIDE], has_header=False)
    with atomic_writer(path) as file:
        book.save(file)


def _declarations(model: Model) -> list[str]:
    """The file without its rules."""
    empty = RuleList((), Else(Outcome(model.outcomes[-1].value)))
    strategy = model.strategy and Strategy(
        model.strategy.target, RuleList((), Else(Outcome(model.final.outcomes[-1].value)))
    )
    lines = print_model(replace(model, body=empty, overrides=(), strategy=strategy)).splitlines()
    return [line for line in lines if line and not line.startswith("else ")]


def _table(model: Model) -> list[list[Any]]:
    names = {name for name in model.symbols.terms if name.strip() == name and name.isprintable()}
    names = {
        n
        for n in names
        if n.casefold() not in map(str.casefold, OWN_TITLES) and not n.startswith(SHARE) and n
    }
    statements: list[Rule | Else] = [*model.named_rules, model.lists[0].otherwise]
    lines = []
    for number, statement in enumerate(statements):
        outcome, cells = statement.outcome, _condition_cells(statement, names)
        name = (
            ELSE
            if isinstance(statement, Else)
            else print_name(statement.name)
            if statement.name
            else ""
        )
        cells[RULE] = f"{OVERRIDE} {name}".strip() if number < len(model.overrides) else name
        cells |= {
            THEN: _constant(outcome.value),
            REASON: _text(outcome.reason),
            CODE: _text(outcome.code),
        }
        cells |= {
            SHARE + print_value(label): share
            for label, share in zip(model.target.classes, outcome.shares or (), strict=False)
        }
        cells[COMMENT] = "\n".join(line.strip() for line in statement.comments.lines).strip()
        lines.append({title: cell for title, cell in cells.items() if cell not in ("", None)})
    shares = [SHARE + print_value(label) for label in model.target.classes]
    titles = [RULE, *model.symbols.terms, ALSO, THEN, *shares, REASON, CODE, COMMENT]
    titles = [
        t
        for t in dict.fromkeys(titles)
        if t in (RULE, THEN, REASON) or any(t in line for line in lines)
    ]
    if len(titles) > _MOST_COLUMNS:
        raise RulebookError(
            f"These rules need {len(titles):,} columns, which is more than a sheet has."
        )
    return [list(titles), *([line.get(title) for title in titles] for line in lines)]


def _condition_cells(statement: Rule | Else, names: set[str]) -> dict[str, Any]:
    parts: dict[str, list[str]] = defaultdict(list)
    for part in c.conjuncts(statement.condition) if isinstance(statement, Rule) else ():
        name, *others = c.names_in(part) or [""]
        text = None if others or name not in names else _of_one_input(part)
        # In a cell `and` binds tighter than `or`, and a list of labels stands alone.
        if text is None or (
            parts[name] and not all(t[0] in "<>" and " or " not in t for t in (*parts[name], text))
        ):
            is_joined = isinstance(part, c.Or)
            parts[ALSO].append(
                f"({print_expression(part)})" if is_joined else print_expression(part)
            )
        else:
            parts[name].append(text)
    return {title: " and ".join(texts) for title, texts in parts.items()}


def _of_one_input(part: c.Expression) -> str | None:
    match part:
        case c.Compare(c.Name(), "=" | "!=" as sign, c.Constant(value)):
            return "not " * (sign == "!=") + _label(value)
        case c.Compare(c.Name(), sign, c.Constant(value)):
            return f"{sign} {print_value(value)}"
        case c.In(c.Name(), options, negated) if all(
            isinstance(one, c.Constant) for one in options
        ):
            return "not " * negated + ", ".join(_label(one.value) for one in options)  # type: ignore[union-attr]
        case c.IsMissing(c.Name(), negated):
            return "not " * negated + "missing"
        case c.Or((first, c.IsMissing(c.Name(), False))) if not isinstance(
            first, c.Or | c.IsMissing
        ):
            return (text := _of_one_input(first)) and f"{text} or missing"
    return None


def _label(value: Value) -> str:
    """Without quotes, unless it could be read as something else."""
    is_plain = isinstance(value, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", value)
    return (
        str(value) if is_plain and str(value).lower() not in _RESERVED_CELLS else print_value(value)
    )


def _constant(value: Label) -> Any:
    return value if isinstance(value, float) and float(f"{value:.15g}") == value else _label(value)


def _text(text: str | None) -> str | None:
    is_plain = text is None or (
        text.lower() not in ANYTHING_CELLS
        and text.isprintable()
        and text == text.strip()
        and text[0] != '"'
        and is_normalized("NFC", text)
    )
    return text if is_plain else print_value(text or "")


def _fill(sheet: Any, rows: list[list[Any]], has_header: bool) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row, 1):
            cell = sheet.cell(number, place)
            if isinstance(value, float) and float(f"{value:.15g}") == value:  # all that Excel keeps
                cell.value = value
                continue
            cell.number_format = "@"  # so that Excel takes 10-20 for no date, and =A for no formula
            if value is not None:
                text = ILLEGAL_CHARACTERS_RE.sub(
                    " ", repr(value) if isinstance(value, float) else value
                )
                if len(text) > _MOST_CHARACTERS:
                    raise RulebookError(
                        f"Row {number} needs a cell of {len(text):,} characters, which is more "
                        "than Excel takes."
                    )
                cell.value = text
                cell.data_type = "s"
    for place, column in enumerate(zip(*rows, strict=True), 1):
        width = max(len(str(value or "")) for value in column)
        sheet.column_dimensions[get_column_letter(place)].width = min(
            width + 3, 45 if has_header else 120
        )
    if has_header:
        sheet.freeze_panes = "B2"
        for cell in sheet[1]:
            cell.font = Font(bold=True)
