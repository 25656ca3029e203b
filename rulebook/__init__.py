"""Turn data into rules that people can read, edit, audit and run anywhere."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulebook.errors import RulebookError, RulebookWarning

if TYPE_CHECKING:
    from rulebook.api import (
        cross_validate,
        diff,
        distill,
        fit,
        from_model,
        from_sql,
        load,
        mine,
        parse,
        scorecard,
        slices,
    )
    from rulebook.book import Rulebook
    from rulebook.tables.to_pandas import read_table

__version__ = "0.2.0"
__all__ = [
    "Rulebook", "RulebookError", "RulebookWarning", "cross_validate", "diff", "distill", "fit",
    "from_model", "from_sql", "load", "mine", "parse", "read_table", "scorecard", "slices",
]  # fmt: skip

_HOMES = {"Rulebook": "book", "read_table": "tables.to_pandas"}


def __getattr__(name: str) -> Any:
    """Public names load on first use, so a command imports only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'rulebook' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"rulebook.{_HOMES.get(name, 'api')}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
