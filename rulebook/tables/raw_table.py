"""A table before its columns are typed, whatever it came from."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input
from rulebook.language.literals import print_value
from rulebook.options import option_name, options_line
from rulebook.tables.arrow import Cells, Factorized
from rulebook.tables.options import ReadOptions
from rulebook.tables.spelling import quoted_names, shown
from rulebook.threads import in_parallel, thread_count

Result = TypeVar("Result")

_CELLS_WORTH_THREADS = 50_000
_MOST_FAULTS = 50
_DOUBLE = np.dtype(np.float64)


@dataclass
class CellError(Exception):
    """A cell that cannot be read. `RawTable.each` adds the file, row and column."""

    index: int
    problem: str
    remedy: tuple[str, Sequence[str]] | None = None  # an option and values that settle the column


@contextmanager
def on_distinct(factorized: Factorized) -> Iterator[None]:
    """While the distinct values are read, errors point to the first row that holds them."""
    try:
        yield
    except CellError as error:
        raise replace(error, index=factorized.first_row(error.index)) from None


@dataclass
class Origin:
    """What all the parts of one table share, so that they are read alike."""

    reading: ReadOptions
    path: str | None = None
    # CSV and Excel cells are typed by people. All other data is taken as a database would take it.
    is_sheet: bool = False
    has_decimal_commas: bool = False
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column, once cells show it
    date_orders: dict[str, str] = field(default_factory=dict)
    currencies: dict[str, set[str]] = field(default_factory=dict)
    tidied: dict[str, str] = field(default_factory=dict)  # an untidy label, by column
    _notes: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.path or "The table"

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [self._notes[key] for key in sorted(self._notes)]
        if self.tidied:
            notes.append(
                "Stray spaces or separate accents were tidied in "
                f"{quoted_names(sorted(self.tidied))}, as in "
                f"{print_value(self.tidied[min(self.tidied)])}. SQL matches labels exactly, so "
                "tidy them in your database too."
            )
        return tuple(notes)

    def note(self, topic: str, text: str, column: str = "") -> None:
        """Tell the user, once for each topic and column."""
        self._notes.setdefault(
            (column, topic), f"Column {shown(column)}: {text}" if column else text
        )


@dataclass
class RawTable:
    """Named columns that are fetched only when needed."""

    origin: Origin
    names: list[str]
    n_rows: int
    fetch: Callable[[int], Cells]
    row_numbers: NDArray[Any] | range | None = None  # in the file
    arrow: Any = None  # a file's columns as they were found
    declared: Mapping[str, Input] = field(default_factory=dict)  # how to learn these columns

    def __post_init__(self) -> None:
        self._places = {name: place for place, name in enumerate(self.names)}
        if len(self._places) < len(self.names):
            self.names = self._numbered_names()
            self._places = {name: place for place, name in enumerate(self.names)}

    def cells(self, name: str) -> Cells:
        return self.fetch(self._places[name])

    def each(
        self,
        read: Callable[[str, Cells], Result],
        names: Sequence[str],
        optional: Container[str] = (),
    ) -> list[Result]:
        """`read` on each named column and its cells, in threads if there is enough to convert.

        All faulty columns are refused together. Those that are `optional` could be excluded.
        """

        def attempt(job: tuple[str, Cells]) -> Result | CellError:
            try:
                return read(*job)
            except CellError as error:
                return error

        jobs = [(name, self.fetch(self._places[name])) for name in names]
        to_convert = sum(getattr(cells, "dtype", None) is not _DOUBLE for _, cells in jobs)
        threads = thread_count() if to_convert * self.n_rows > _CELLS_WORTH_THREADS else 1
        results = in_parallel(attempt, jobs, threads)
        faults = {
            n: one for n, one in zip(names, results, strict=True) if isinstance(one, CellError)
        }
        if faults:
            raise self._refusal(faults, optional)
        return cast(list[Result], results)

    def _refusal(self, faults: dict[str, CellError], optional: Container[str]) -> RulebookError:
        lines = [f"{self._where(one.index, name)}: {one.problem}" for name, one in faults.items()]
        if len(lines) == 1:
            return RulebookError(lines[0])
        lines[_MOST_FAULTS:] = ["... and more."] * (len(lines) > _MOST_FAULTS)
        remedies = [
            one.remedy or (("exclude", [name]) if name in optional else None)
            for name, one in faults.items()
        ]
        if all(remedies):
            chosen: dict[str, list[str]] = {}
            for name, values in filter(None, remedies):
                chosen[name] = list(
                    dict.fromkeys(
                        [*chosen.get(name, getattr(self.origin.reading, name, ())), *values]
                    )
                )
            lines += ("These options settle all of them:", f"  {options_line(chosen)}")
        return RulebookError(
            "\n".join([f"{len(faults):,} columns cannot be read as they are.", *lines])
        )

    def _where(self, index: int, name: str) -> str:
        if self.row_numbers is None:
            return f"Row {index} (counting from 0), column {shown(name)}"
        return f"{self.origin.title}, row {self.row_numbers[index]}, column {shown(name)}"

    def _numbered_names(self) -> list[str]:
        places: dict[str, int] = {}
        for place, name in enumerate(self.names, 1):
            if name in places and not self.origin.reading.number_duplicates:
                raise RulebookError(
                    f"{self.origin.title}: columns {places[name]} and {place} have the duplicate "
                    f"name {shown(name)}. Rename one, or pass "
                    f"{option_name('number_duplicates', True)} to read the second as "
                    f"{shown(f'{name}_{place}')}."
                )
            unique = name
            while unique in places or (unique != name and unique in self._places):
                unique += f"_{place}"
            places[unique] = place
        return list(places)


def with_column(source: RawTable, name: str, cells: Cells) -> RawTable:
    def fetch(place: int) -> Cells:
        return source.fetch(place) if place < len(source.names) else cells

    return replace(source, names=[*source.names, name], fetch=fetch)
