"""Refusing options that are out of range. `--help` imports this, so it stays light."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from rulebook.display import listing, suggestion
from rulebook.errors import RulebookError

_LIMITS = ("choices", "whole", "share", "least", "between", "flag")


def given_options(options: Any) -> dict[str, Any]:
    """The options that are not at their default."""
    return {name: value for name, value, _ in given_fields(options)}


def given_fields(options: Any) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    for field in fields(options):
        value = getattr(options, field.name)
        plain = value is None or isinstance(value, str | Real | tuple)
        if not (plain and value == field.default):
            yield field.name, value, field.metadata


def check_values(options: Any) -> None:
    """Hold each field of a dataclass of options to the limits in its metadata."""
    for name, value, limits in given_fields(options):
        if value is None and name != "algorithm":
            continue
        if any(limit in limits for limit in _LIMITS) and not _is_within(value, limits):
            hint = suggestion(str(value), limits.get("choices", ()), "")
            message = f"{name} cannot be {value!r}. It must be {_allowed(limits)}. {hint}"
            raise RulebookError(message.rstrip())


def _is_within(value: Any, limits: Mapping[str, Any]) -> bool:
    if isinstance(value, str):
        return value in limits.get("choices", ())
    if isinstance(value, bool) or not isinstance(value, Real):
        return "flag" in limits and type(value).__name__ == "bool"  # numpy's has that name too
    if "whole" in limits and isinstance(value, Integral):
        return bool(value >= limits["whole"])
    if "share" in limits:
        return 0 < float(value) <= 1
    low, high = limits.get("between", (limits.get("least", math.nan), math.inf))
    return bool(low <= value <= high and math.isfinite(value))


def _allowed(limits: Mapping[str, Any]) -> str:
    forms = list(limits.get("choices", ()))
    if "whole" in limits:
        forms.append("a whole number" + f" of {limits['whole']} or more" * (limits["whole"] >= 0))
    if "share" in limits:
        forms.append("a share above 0 and up to 1")
    if "least" in limits:
        forms.append(f"a number of {limits['least']:g} or more")
    if "between" in limits:
        forms.append("a number from {:g} to {:g}".format(*limits["between"]))
    return listing(forms or ["true", "false"], joiner="or")
