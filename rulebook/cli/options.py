"""Dashed options from the dataclasses that also serve the functions and the estimators."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from rulebook.cli.common import ENSEMBLES, EVERYDAY, LEARNING, READING, SOURCE, Command
from rulebook.errors import RulebookError
from rulebook.tables.options import ReadOptions
from rulebook.training.options import TREES, DatasetOptions
from rulebook.trees.options import FitOptions
from rulebook.warehouse.opening import SourceOptions

_EVERYDAY = (
    "event", "exclude", "sample_weight", "monotone", "algorithm", "max_depth", "max_leaf_nodes",
    "min_samples_leaf", "size",
)  # fmt: skip


def with_options(**groups: type) -> Callable[[Command], Command]:
    """Give a command a dashed option for each field of these dataclasses.

    The command receives each group, filled in, under its keyword. A field's metadata may hold
    `help`, `metavar` and `parse` (from the option's text to the value). A group's `unused` names
    inherited fields to leave out. A keyword that is annotated as a dict gets only what was typed.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters
        parameters = [parameter for name, parameter in own.items() if name not in groups]
        options = {
            keyword: [
                _Option(field, typing.get_type_hints(group)[field.name], _section_of(field, group))
                for field in dataclasses.fields(group)
                if field.name not in (*own, *getattr(group, "unused", ()))
            ]
            for keyword, group in groups.items()
        }
        parameters += (option.parameter() for fields in options.values() for option in fields)

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            for keyword, fields in options.items():
                given = [(option, arguments.pop(option.field.name)) for option in fields]
                values = {o.field.name: o.read(value) for o, value in given if value is not None}
                is_by_name = typing.get_origin(own[keyword].annotation) is dict
                arguments[keyword] = values if is_by_name else groups[keyword](**values)
            command(**arguments)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _section_of(field: dataclasses.Field[Any], group: type) -> str:
    if group in (ReadOptions, SourceOptions):
        return READING if group is ReadOptions else SOURCE
    owner = next(one for one in group.__mro__ if field.name in inspect.get_annotations(one))
    if field.name in _EVERYDAY or owner not in (DatasetOptions, FitOptions):
        return EVERYDAY
    return LEARNING if set(TREES) & set(field.metadata.get("algorithms", TREES)) else ENSEMBLES


class _Option:
    """A dataclass field as an option. Left out, it keeps the field's default."""

    def __init__(self, field: dataclasses.Field[Any], hint: Any, section: str) -> None:
        self.field, self._section = field, section
        is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
        self._forms = [
            f for f in (typing.get_args(hint) if is_union else [hint]) if f is not type(None)
        ]

    def _type(self) -> Any:
        if "repeats" in self.field.metadata:
            return list[str]
        if "parse" in self.field.metadata:
            return str
        lists = [f for f in self._forms if typing.get_origin(f) in (tuple, list, Sequence)]
        if lists and all(form in lists or form is str for form in self._forms):
            item = typing.get_args(lists[0])[0]
            return list[item if item in (int, float) else str]  # type: ignore[misc]
        return self._forms[0] if self._forms in ([bool], [int], [float]) else str

    def _metavar(self) -> str | None:
        kind, about = self._type(), self.field.metadata
        if kind is bool:
            return None
        if "share" in about:
            return "N|SHARE" if "whole" in about else "SHARE"
        return "N" if kind in (int, float, list[int]) or "whole" in about else "TEXT"

    def parameter(self) -> inspect.Parameter:
        name, default, about = self.field.name, self.field.default, self.field.metadata
        flag = "--" + name.replace("_", "-")
        has_default = isinstance(default, str | int | float) and default is not False
        option = typer.Option(
            f"{flag}/--no-{flag[2:]}" if self._type() is bool and default is not False else flag,
            help=about["help"] + (f" Default: {default}." if has_default else ""),
            metavar=about.get("metavar") or self._metavar(),
            show_default=False,
            rich_help_panel=self._section,
        )
        annotation = Annotated[self._type() | None, option]  # type: ignore[valid-type]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def read(self, given: Any) -> Any:
        if isinstance(given, list):
            return tuple(given)
        if "parse" in self.field.metadata:
            try:
                return self.field.metadata["parse"](given)
            except RulebookError:
                raise
            except ValueError:
                flag, usage = self.field.name.replace("_", "-"), self.field.metadata["help"]
                raise RulebookError(f"--{flag} cannot be `{given}`. {usage}") from None
        for number in (int, float):  # an option such as `int | str` is a number if it reads as one
            if isinstance(given, str) and number in self._forms:
                try:
                    return number(given)
                except ValueError:
                    continue
        return given
