"""The columns that another library's trees read, each as a function of one raw column."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from rulebook.arrays import Floats
from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind, Label, kind_of

Cell = Label | None  # None is a blank
UNLISTED: Any = object()  # a value that no recoding lists


@dataclass(frozen=True, eq=False)
class Recoding:
    """One step of preprocessing. An imputer `keeps` unlisted values; an encoder replaces them."""

    listed: Mapping[Cell, Cell]
    otherwise: Cell = None
    keeps: bool = False
    categories: tuple[Cell, ...] = ()  # all that an encoder knows, in its own order

    @staticmethod
    def by_position(categories: Iterable[Any]) -> Recoding:
        """Each label becomes its position, and anything else a blank."""
        labels = tuple(map(cell_of, categories))
        codes: dict[Cell, Cell] = {label: code for code, label in enumerate(labels)}
        return Recoding(codes | {None: None}, categories=labels)

    @staticmethod
    def of_codes(codes: Iterable[int]) -> Recoding:
        """Says that a column of numbers holds category codes."""
        labels = tuple(sorted(codes))
        return Recoding({code: code for code in labels} | {None: None}, -1, categories=labels)

    def apply(self, value: Cell) -> Cell:
        return self.listed.get(value, value if self.keeps else self.otherwise)


@dataclass(frozen=True, eq=False)
class Rescaling(Recoding):
    """A step that never turns the order of two numbers round. Below `least` it gives NaN."""

    function: Callable[[Floats], Floats] = np.positive
    least: float = -math.inf

    @staticmethod
    def by(function: Callable[[Floats], Floats], least: float = -math.inf) -> Rescaling:
        return Rescaling({}, keeps=True, function=function, least=least)

    def apply(self, value: Cell) -> Cell:
        with np.errstate(all="ignore"):
            return None if value is None else cell_of(self.function(np.array([value], float))[0])

    def raw_cuts(self, cuts: Floats) -> Floats:
        """For each cut, the greatest double that comes out at or below it, found by halving."""
        low, high = (
            np.full(len(cuts), _rank(np.array([end]))[0]) for end in (self.least, math.inf)
        )
        low, high = low - (self.least > -math.inf), high + 1
        with np.errstate(all="ignore"):
            while (is_open := low + 1 < high).any():
                middle = (low >> 1) + (high >> 1) + (low & high & 1)
                passes = self.function(_rank(middle).view(np.float64)) <= cuts
                low, high = (
                    np.where(is_open & passes, middle, low),
                    np.where(is_open & ~passes, middle, high),
                )
        return np.asarray(_rank(low).view(np.float64) + 0.0)


def _rank(numbers: Any) -> Any:
    """Doubles as integers in the same order. The same step leads back."""
    bits = numbers.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


@dataclass(frozen=True, eq=False)
class Feature:
    column: int
    recodings: tuple[Recoding, ...] = ()

    def then(self, recoding: Recoding) -> Feature:
        return Feature(self.column, (*self.recodings, recoding))

    def seen(self, value: Cell) -> Cell:
        """What the trees see for a raw value."""
        for recoding in self.recodings:
            value = recoding.apply(value)
        return value

    @property
    def is_number(self) -> bool:
        """Whether the trees see the raw value, bar a few that are replaced."""
        return all(recoding.keeps for recoding in self.recodings)

    @property
    def encoder(self) -> Recoding | None:
        return next((recoding for recoding in self._on_raw_values if not recoding.keeps), None)

    @property
    def _on_raw_values(self) -> list[Recoding]:
        return list(takewhile(lambda one: not isinstance(one, Rescaling), self.recodings))

    @property
    def rescalings(self) -> list[Rescaling]:
        return [one for one in self.recodings if isinstance(one, Rescaling)]

    @property
    def singled_out(self) -> list[Label]:
        """The raw values that some step treats apart from the rest."""
        values: list[Cell] = []
        for recoding in self._on_raw_values:
            values += recoding.listed
            if not recoding.keeps:
                break
        return [value for value in values if value is not None]

    @property
    def fill(self) -> Cell:
        """The raw value that takes the place of a blank before any encoder."""
        first = self.recodings[0] if self.recodings else None
        return first.apply(None) if first and first.keeps else None


def cell_of(value: Any) -> Cell:
    """A library's category or fill value as a plain label; whole numbers become integers."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        value = value.item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if not isinstance(value, str | int | float):
        raise RulebookError(
            f"Cannot import the category {value!r}: labels must be text, numbers or booleans."
        )
    return int(value) if isinstance(value, float) and value.is_integer() else value


def declare_input(name: str, features: Sequence[Feature]) -> Input:
    """The raw column from which these features are made."""
    encoders = [feature.encoder for feature in features]
    known = {id(e.categories): e.categories for e in encoders if e}  # one-hot columns share theirs
    found = [label for categories in known.values() for label in categories if label is not None]
    if not found or None in encoders:
        return Input(name, Kind.NUMBER)
    labels = tuple(dict.fromkeys(found + [v for f in features for v in f.singled_out]))
    kinds = set(map(kind_of, labels))
    if len(kinds) > 1:
        raise RulebookError(
            f"Cannot import the column {name}: its labels are of several types. "
            "Convert them all to text and fit again."
        )
    return Input(name, Kind.BOOLEAN) if Kind.BOOLEAN in kinds else Input(name, Kind.LABELS, labels)
