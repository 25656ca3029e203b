"""Options are declared once, as fields of dataclasses; this fills them from keyword arguments."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from rulebook.display import suggestion
from rulebook.errors import RulebookError

Options = TypeVar("Options")


def option(description: str, default: Any = None, **about: Any) -> Any:
    """A field that is also a dashed option of the command line."""
    return field(default=default, metadata={"help": description, **about})


def take_options(given: dict[str, Any], group: type[Options]) -> Options:
    """Move the arguments that are fields of `group` out of `given`, and into an instance."""
    return group(**{name: given.pop(name) for name in _names(group) if name in given})


def refuse_unknown(given: Mapping[str, Any], *groups: type) -> None:
    known = [name for group in groups for name in _names(group)]
    for name in given:
        if name not in known:
            advice = suggestion(name, known, f"The options are {', '.join(known)}.")
            raise RulebookError(f"`{name}` is not an option here. {advice}")


def _names(group: Any) -> list[str]:
    return [declared.name for declared in fields(group)]
