"""A model's fingerprint, and the record of how it was fitted."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from rulebook.ir.model import Fitted, Model, Setting
from rulebook.language.printer import printed_statements

_FIT_RECORD = re.compile(r'^fitted .*?(?:\n  .*)?as rules "(\w+)"$', re.MULTILINE)
_HEADER = re.compile(r"^\W?rulebook +\d", re.MULTILINE | re.IGNORECASE)


def fingerprint(model: Model) -> str:
    """A hash of all that bears on the outputs. Layout, comments and tests do not change it."""
    return model.view(_hash_rules)


def _hash_rules(model: Model) -> str:
    return _hash(printed_statements(model))


def _hash(statements: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for number, text in enumerate(statements):
        digest.update(b"\n" * bool(number) + text.encode())
    return digest.hexdigest()[:16]


def holds_handwork(text: str) -> bool:
    """Whether this is a rule file with anything in it that a learner did not write.

    It is not parsed, so the answer is quick for a large file and right for a half-edited one.
    """
    if record := _FIT_RECORD.search(text):
        lines = (text[: record.start()] + text[record.end() :]).split("\n")
        return _hash(filter(None, lines)) != record[1]
    return _HEADER.search(text) is not None


def with_fit_record(model: Model, options: Mapping[str, Any], data_hash: str | None) -> Model:
    """The model, noting that these very rules came from these options and this table.

    Options that are None are left out, and a mapping is recorded as its pairs.
    """
    settings = tuple((key, _setting(value)) for key, value in options.items() if value is not None)
    return replace(model, fitted=Fitted(settings, data_hash, partial(fingerprint, model)))


def edited_since_fit(model: Model) -> bool | None:
    """Of the rules that predict. None if the file has no record of a fit."""
    return (
        None if model.fitted is None else model.fitted.fingerprint != fingerprint(model.predicting)
    )


def _setting(value: Any) -> Setting:
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        value = value.tolist()
    if isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if isinstance(value, int | float | date):
        return value
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, Iterable):
        return tuple(map(_setting, value.items() if isinstance(value, Mapping) else value))
    return str(value)


def recorded_setting(model: Model, name: str, default: Any) -> Any:
    """An option of the fit, if the record has it and in the type of the default."""
    value = dict(model.fitted.options).get(name) if model.fitted else None
    return (
        value
        if isinstance(value, int | float if isinstance(default, float) else type(default))
        else default
    )


def recorded_weights(model: Model) -> str | None:
    """The column of weights that the rules were fitted with."""
    return recorded_setting(model, "sample_weight", "") or None


def is_card(model: Model) -> bool:
    """A scorecard, or the sum of bands that the same learner writes for a number."""
    return bool(model.scale) or (
        model.ensemble is not None and recorded_setting(model, "algorithm", "") == "scorecard"
    )
