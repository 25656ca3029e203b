"""Declaring a column for learning: its kind, its labels and their other spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind, Label
from rulebook.options import option_name
from rulebook.tables.arrow import Cells, Factorized, factorize, is_text
from rulebook.tables.encoding import encode_cells, kind_held
from rulebook.tables.parse.detect import FEW, interpret
from rulebook.tables.parse.tidying import Tidied, label_texts
from rulebook.tables.raw_table import CellError, Origin
from rulebook.tables.schema.cast import conform_column
from rulebook.tables.schema.identifiers import are_codes, are_identifiers, counts_rows
from rulebook.tables.schema.missing_codes import codes_to_declare, without_codes
from rulebook.tables.spelling import quoted_names, shown, spelling_key, text_of, tidy
from rulebook.tables.table import Column

MAX_LABELS = 50_000
COUNTER = "an identifier, which numbers the rows"
# The names that pandas, and our own reader, give to a column that had none: mostly row numbers.
_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__")


class TooManyLabelsError(RulebookError):
    """A column is of labels, and they are more than can be learned from."""


@dataclass(frozen=True)
class ColumnOverride:
    """What the caller asked of a column. With `order` it is ordered: as listed, else as sorted."""

    keep: bool = False  # it has a role, such as the target
    include: bool = False
    categorical: bool = False
    order: Sequence[Any] | None = None

    @property
    def labels(self) -> bool:
        return self.categorical or self.order is not None


NO_OVERRIDE = ColumnOverride()


def learn_column(cells: Cells, name: str, origin: Origin, override: ColumnOverride) -> Column | str:
    """The typed column, or the reason for leaving it out."""
    column = _typed(cells, name, origin, override)
    if isinstance(column, str) or not origin.reading.na_values:
        return column
    codes = codes_to_declare(
        column.declared, origin.reading.na_values, bool(column.is_missing().any())
    )
    codes = tuple(dict.fromkeys((*column.declared.missing_codes, *codes)))
    return replace(column, declared=replace(column.declared, missing_codes=codes))


def learn_as_declared(cells: Cells, declared: Input, origin: Origin) -> Column:
    """The column as a rule file's comparisons see it, with any new labels listed."""
    lenient = replace(origin, reading=replace(origin.reading, allow_near_labels=True))
    column = conform_column(cells, declared, lenient)
    values, labels = column.values, declared.labels
    if declared.other_as is not None:
        values = np.where(column.is_unlisted(), np.int32(declared.codes[declared.other_as]), values)
    elif column.unlisted and declared.kind is Kind.ORDERED:
        problem = (
            f"the kept rule file does not say where {quoted_names(column.unlisted)} would stand. "
            "Add the new labels to its `input` line."
        )
        raise CellError(int(column.is_unlisted().argmax()), problem)
    else:
        labels += column.unlisted
    return Column(replace(declared, labels=labels, missing_as=None, other_as=None), values)


def _typed(cells: Cells, name: str, origin: Origin, override: ColumnOverride) -> Column | str:
    if override is NO_OVERRIDE and _UNNAMED.fullmatch(name):
        return "it has no name"
    kind = kind_held(cells)
    if kind is Kind.LABELS and not isinstance(cells, Factorized):
        cells = interpret(cells, name, origin, exact=override.keep, as_labels=override.labels)
        kind = kind_held(cells)
        if kind and not (kind.has_labels or origin.is_sheet or isinstance(cells, np.ndarray)):
            origin.note(
                "text", f"its text is read as a {kind}. SQL needs a column of that type.", name
            )
    if kind is None:
        reason = "it holds neither numbers, labels nor dates"
        if override is not NO_OVERRIDE:
            raise RulebookError(f"Column {shown(name)} cannot be used: {reason}.")
        return reason
    cells = without_codes(cells, origin.reading.na_values)
    if not (kind.has_labels or override.labels):
        encoded_values = encode_cells(cells)
        is_doubted = override is NO_OVERRIDE and kind is Kind.NUMBER
        if is_doubted and counts_rows(name, encoded_values):
            return COUNTER
        if is_doubted and are_codes(name, encoded_values):
            return _labelled(factorize(cells), name, origin, override)
        if not (override.keep and kind is Kind.NUMBER and _are_long_codes(cells, encoded_values)):
            return Column(Input(name, kind), encoded_values)
    if kind is Kind.BOOLEAN:
        return Column(Input(name, kind), encode_cells(cells))
    return _labelled(factorize(cells), name, origin, override)


def _are_long_codes(cells: Cells, encoded_values: Any) -> bool:
    """Whether a few integers, such as classes, would lose digits as doubles."""
    if encoded_values is cells or not (np.abs(encoded_values) >= 2**53).any():
        return False
    values = factorize(cells).values
    return len(values) <= FEW and isinstance(values[0].as_py(), int)


def _labelled(
    factorized: Factorized, name: str, origin: Origin, override: ColumnOverride
) -> Column | str:
    tidied = (
        label_texts(factorized, name, origin)
        if is_text(factorized.values)
        else Tidied(factorized, {}, [])
    )
    factorized = tidied.labels
    counts = factorized.counts()
    n_labels, n_present = int(np.count_nonzero(counts)), int(counts.sum())
    if override is NO_OVERRIDE and not factorized.ordered and are_identifiers(n_labels, n_present):
        return f"an identifier or free text ({n_labels:,} different values in {n_present:,} rows)"
    if n_labels > MAX_LABELS:
        raise TooManyLabelsError(
            f"Column {shown(name)} has {n_labels:,} different labels, and the limit is "
            f"{MAX_LABELS:,}. Group them, or leave the column out with {option_name('exclude')}."
        )
    found = _as_labels(factorized.values.to_pylist())
    seen = {
        label: count
        for label, count in zip(found, counts.tolist(), strict=True)
        if label is not None and (count or factorized.ordered)
    }
    if not seen:
        return Column(Input(name, Kind.NUMBER), np.full(len(factorized.codes), np.nan))
    declared = _declared(name, seen, factorized.ordered, origin, override)
    if declared.value_kind is Kind.LABELS and not override.keep:
        untidy = (
            (text, declared.labels[declared.codes[label]])
            for text, label in tidied.spellings.items()
        )
        # A CSV file cannot tell empty text from a gap, so neither does the rule file.
        declared = replace(
            declared,
            spellings=tuple(sorted((*declared.spellings, *untidy))),
            missing_codes=("", *tidied.blanks),
        )
    return Column(declared, factorized.recoded([declared.codes.get(label, -1) for label in found]))


def _as_labels(values: list[Any]) -> list[Any]:
    """Values in the types that a rule file can list; None for NaN."""
    values = [value if value == value else None for value in values]
    present = [value for value in values if value is not None]
    if all(isinstance(value, str | int) for value in present):
        return values
    if all(isinstance(value, float) and np.isfinite(value) for value in present):
        whole = all(value.is_integer() for value in present)
        return [int(value) if whole and value is not None else value for value in values]
    return [None if value is None else text_of(value) for value in values]


def _declared(
    name: str, seen: dict[Any, int], ordered: bool, origin: Origin, override: ColumnOverride
) -> Input:
    is_text_column = isinstance(next(iter(seen)), str)
    merging = is_text_column and not origin.reading.keep_spellings
    spellings = _other_spellings(seen) if merging else {}
    if spellings:
        found, label = min(spellings.items())
        if override.keep and not origin.reading.merge_spellings:
            raise RulebookError(
                f"Column {shown(name)} holds both {shown(found)} and {shown(label)}. If they are "
                f"different classes, pass {option_name('keep_spellings', True)}. If they are one, "
                f"pass {option_name('merge_spellings', True)}."
            )
        origin.note(
            "spellings",
            f"spellings such as {shown(found)} and {shown(label)} are taken as one label. "
            f"{option_name('keep_spellings', True)} keeps them apart.",
            name,
        )
    labels = [label for label in seen if label not in spellings]
    declared = Input(name, Kind.ORDERED, tuple(labels), tuple(sorted(spellings.items())))
    if override.order:
        return replace(declared, labels=_in_order(declared, override.order))
    if ordered and not override.categorical:
        return declared
    labels.sort()
    if override.order is not None and is_text_column:
        advice = (
            f"For another order, pass {shown(f'{name}=first<second<third')} to "
            f"{option_name('ordered')}."
        )
        origin.note("order", f"ordered as {quoted_names(labels)}. {advice}", name)
    kind = Kind.LABELS if override.order is None else Kind.ORDERED
    return replace(declared, kind=kind, labels=tuple(labels))


def _other_spellings(seen: dict[str, int]) -> dict[Label, Label]:
    """Each spelling that gives way to a commoner one. Ties go to the tidy and lower-case one."""
    groups: dict[str, list[str]] = {}
    for text in seen:
        groups.setdefault(spelling_key(text), []).append(text)
    spellings: dict[Label, Label] = {}
    for texts in groups.values():
        if len(texts) > 1:
            label = max(texts, key=lambda t: (seen[t], t == tidy(t), -len(t.encode()), t))
            spellings |= {text: label for text in texts if text != label}
    return spellings


def _in_order(declared: Input, order: Sequence[Any]) -> tuple[Label, ...]:
    """The labels as the user ranked them. Text labels that the data lacks keep their rank."""
    by_text = {text_of(found): declared.labels[code] for found, code in declared.codes.items()}
    texts = [text_of(item) for item in order]
    if not isinstance(declared.labels[0], str):
        texts = [text for text in texts if text in by_text]
    ranked = dict.fromkeys(by_text.get(text, text) for text in texts)
    if lacking := [label for label in declared.labels if label not in ranked]:
        raise RulebookError(
            f"The order given for column {shown(declared.name)} leaves out {quoted_names(lacking)}."
        )
    return tuple(ranked)
