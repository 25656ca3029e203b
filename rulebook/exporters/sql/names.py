"""The names of columns and tables in SQL."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from rulebook.display import suggestion
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import Dialect
from rulebook.language.literals import print_name
from rulebook.options import option_name

# Stands for a line break inside a name until the query has been indented. No name may hold it.
_LINE_BREAK = "\0"
_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[(?:[^\]]|\]\])+\]|[^."`\[][^.]*'


def quoted(name: str, dialect: Dialect, quotes: str | None = None) -> str:
    if not name or len(name) > dialect.longest_name or re.search(dialect.impossible_name, name):
        raise RulebookError(
            f"{dialect.title} does not allow the name {print_name(name)}. Give the name that an "
            f"input has there with {option_name('columns')}, or rename an output with "
            f"{option_name('output_names')}."
        )
    opening, closing = tuple(quotes or dialect.quotes)
    escapes = {"\n": _LINE_BREAK, **(dialect.name_escapes or {closing: closing * 2})}
    return opening + name.translate(str.maketrans(escapes)) + closing


def column_name(name: str, dialect: Dialect, quotes: str | None = None) -> str:
    """The column that this name means when written without quotes, unless it comes in them."""
    if dialect.upper_names and re.fullmatch('".+"', name):
        return quoted(name[1:-1], dialect)
    is_folded = dialect.upper_names and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
    return quoted(name.upper() if is_folded else name, dialect, quotes)


def with_line_breaks(query: str) -> str:
    """The last step in writing a query that holds quoted names."""
    return query.replace(_LINE_BREAK, "\n")


def table_reference(table: str, dialect: Dialect) -> str:
    """`schema.table`, quoted. A part that holds a dot comes in quotes of any style."""
    if dialect.dots_in_quotes and re.fullmatch(r"[\w.`-]*[\w*]`?", table):
        return f"`{table.replace('`', '')}`"
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", table):
        raise RulebookError(
            f"Cannot read the table name `{table}`. Write it as table or schema.table, with"
            " double quotes around a part that holds a dot."
        )
    return ".".join(_table_part(part, dialect) for part in re.findall(_PART, table))


def _table_part(part: str, dialect: Dialect) -> str:
    if part[0] in '"`[':
        return quoted(part[1:-1].replace(part[-1] * 2, part[-1]), dialect)
    return column_name(part, dialect)


def renamed(names: Iterable[str], changes: Mapping[str, str], what: str) -> dict[str, str]:
    """Each name with what it becomes."""
    result = {name: changes.get(name, name) for name in names}
    for name in changes:
        check_known(name, result, what)
    return result


def check_known(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        advice = suggestion(name, known, f"There are: {', '.join(known)}.")
        raise RulebookError(f"The rules have no {what} `{name}`. {advice}")


def check_columns_differ(used: Iterable[str], known: Iterable[str], dialect: Dialect) -> None:
    """Refuses a column that the engine would mistake for another of the table's."""
    alike: dict[str, set[str]] = {}
    for name in known:
        alike.setdefault(dialect.fold(name), set()).add(name)
    for name in used:
        if others := alike[dialect.fold(name)] - {name}:
            raise RulebookError(
                f"{dialect.title} cannot tell the columns `{name}` and `{min(others)}` apart."
                f" Rename one in the table, and give its name there with {option_name('columns')}."
            )


def check_outputs_differ(
    outputs: Mapping[str, str], known: Iterable[str], dialect: Dialect
) -> None:
    taken = {dialect.fold(name): name for name in known}
    for output, name in outputs.items():
        if (other := taken.get(dialect.fold(name))) is not None:
            raise RulebookError(
                f"{dialect.title} cannot tell the output `{name}` from the column `{other}`."
                f" Rename the output with {option_name('output_names', {output: 'NEW_NAME'})}."
            )
        taken[dialect.fold(name)] = name
