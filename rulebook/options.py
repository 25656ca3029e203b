"""Options are declared once, as fields of dataclasses, for functions, commands and estimators.

A field's metadata holds its help and its limits: `choices`, `whole` (the least whole number),
`share`, `least`, `between`, `flag` or `text`. With `many`, it holds any number of such values.
"""

from __future__ import annotations

import inspect
import json
import math
import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from rulebook.display import listing, suggestion
from rulebook.errors import RulebookError, RulebookWarning

Options = TypeVar("Options")
Choice = TypeVar("Choice")

_LIMITS = frozenset({"choices", "whole", "share", "least", "between", "flag", "text"})
_OTHER_FLAGS = {"teacher": "from", "columns": "column", "output_names": "name"}
_OTHER_KEYWORDS = {"output_names": "names"}
_is_command_line = False  # not a context variable, which worker threads would not inherit


@contextmanager
def command_line() -> Iterator[None]:
    """Within this, messages name options as flags."""
    global _is_command_line
    before, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = before


def option_name(name: str, value: object = None) -> str:
    """An option as the caller would write it: `--max-depth 3`, or in Python `max_depth=3`."""
    if not _is_command_line:
        written = json.dumps(value, ensure_ascii=False) if isinstance(value, str | dict) else value
        return f"`{_OTHER_KEYWORDS.get(name, name)}={'' if value is None else written}`"
    flag = "--" + _OTHER_FLAGS.get(name, name).replace("_", "-")
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={item}" for key, item in value.items())
    return flag if value is None or value is True else f"{flag} {value}"


def options_line(chosen: Mapping[str, Sequence[str]]) -> str:
    """Options with their values, to be pasted into a command or a call."""
    if not _is_command_line:
        return ", ".join(
            f"{name}={json.dumps(list(values), ensure_ascii=False)}"
            for name, values in chosen.items()
        )
    pairs = (
        (option_name(name), shlex.quote(one)) for name, values in chosen.items() for one in values
    )
    return " ".join(f"{flag}{'=' if value[0] == '-' else ' '}{value}" for flag, value in pairs)


def tell(notes: Iterable[str]) -> None:
    """What a command would print as notes reaches a Python caller as warnings."""
    if _is_command_line:
        return
    for text in notes:
        level, frame = 1, inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").startswith("rulebook."):
            level, frame = level + 1, frame.f_back
        warnings.warn(text, RulebookWarning, stacklevel=level)


def option(description: str, default: Any = None, **about: Any) -> Any:
    """A field that is also a dashed option of the command line."""
    return field(default=default, metadata={"help": description, **about})


def choice(description: str, default: str | None = None, **about: Any) -> Any:
    return option(description, default, metavar="|".join(about["choices"]), **about)


@dataclass(frozen=True)
class OptionGroup:
    """Holds each field to its limits, so that an instance is always valid."""

    def __post_init__(self) -> None:
        for name, value, limits in given_fields(self):
            if "many" in limits:
                value = (value,) if isinstance(value, str | Real) else (*(value or ()),)
                object.__setattr__(self, name, value)
            if _LIMITS.isdisjoint(limits) or (value is None and "required" not in limits):
                continue
            for one in value if "many" in limits else (value,):
                if not _is_within(one, limits):
                    hint = suggestion(str(one), limits.get("choices", ()), "")
                    refusal = f"{option_name(name)} cannot be {one!r}."
                    raise RulebookError(f"{refusal} It must be {_allowed(limits)}. {hint}".rstrip())


def given(option: Choice | None, default: Choice) -> Choice:
    return default if option is None else option


def given_options(options: Any) -> dict[str, Any]:
    """The options that are not at their default."""
    return {name: value for name, value, _ in given_fields(options)}


def given_fields(options: Any) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    for declared in fields(options):
        value = getattr(options, declared.name)
        if value is not declared.default:
            is_plain = isinstance(value, str | Real | tuple)
            if not (is_plain and value == declared.default):
                yield declared.name, value, declared.metadata


def take_options(given: dict[str, Any], group: type[Options]) -> Options:
    """Move the arguments that are fields of `group` out of `given`, and into an instance."""
    return group(**{name: given.pop(name) for name in _names(group) if name in given})


def refuse_unknown(given: Mapping[str, Any], *groups: type) -> None:
    known = [name for group in groups for name in _names(group)]
    for name in given:
        if name not in known:
            advice = suggestion(name, known, f"The options are {', '.join(known)}.")
            raise RulebookError(f"`{name}` is not an option here. {advice}")


def require_applicable(subject: str, what: str, actual: str, allowed: Any) -> None:
    """Refuse an option that was given for an algorithm or a task that has no use for it."""
    if actual not in allowed:
        raise RulebookError(
            f"{subject} does not apply to {what} `{actual}`. "
            f"It is for {listing(allowed, joiner='or')}."
        )


def _names(group: Any) -> list[str]:
    return [declared.name for declared in fields(group)]


def _is_within(value: Any, limits: Mapping[str, Any]) -> bool:
    if isinstance(value, str):
        return "text" in limits or value in limits.get("choices", ())
    if isinstance(value, bool) or not isinstance(value, Real):
        return "flag" in limits and type(value).__name__ == "bool"  # numpy's has that name too
    if "whole" in limits and isinstance(value, Integral):
        return bool(limits["whole"] <= value <= limits.get("most", math.inf))
    if "share" in limits:
        return 0 < float(value) <= 1
    low, high = limits.get("between", (limits.get("least", math.nan), math.inf))
    return bool(low <= value <= high and math.isfinite(value))


def _allowed(limits: Mapping[str, Any]) -> str:
    forms = [word if word.isidentifier() else f"`{word}`" for word in limits.get("choices", ())]
    if "most" in limits:
        forms.append(f"a whole number from {limits['whole']} to {limits['most']:,}")
    elif "whole" in limits:
        forms.append("a whole number" + f" of {limits['whole']} or more" * (limits["whole"] >= 0))
    if "share" in limits:
        forms.append("a share above 0 and up to 1")
    if "least" in limits:
        forms.append(f"a number of {limits['least']:g} or more")
    if "between" in limits:
        forms.append("a number from {:g} to {:g}".format(*limits["between"]))
    return listing(forms or (["text"] if "text" in limits else ["true", "false"]), joiner="or")


def count_of(limit: int | float, total: int) -> int:
    """A whole number is a count, and a fraction a share of the total, rounded up."""
    return int(limit) if isinstance(limit, Integral) else math.ceil(limit * total)
