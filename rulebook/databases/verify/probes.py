"""Rows made to expose a wrong export: one for each rule, varied where exports go wrong."""

from __future__ import annotations

import math
import random
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from rulebook.compile.row import RowScorer, passed_on
from rulebook.databases.verify.answers import table_of
from rulebook.databases.verify.crossing import find_crossing
from rulebook.edit.flatten import flattened
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.storage import Storage, storage_of
from rulebook.ir.evaluation import Row, encode_row
from rulebook.ir.guards import (
    ALWAYS,
    AnyOf,
    Atom,
    Calculation,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    all_of,
    atoms_in,
    complement,
    with_sources,
)
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.valuesets import ValueSet, after, before
from rulebook.scoring.predict import predictor_of
from rulebook.solver.regions import Regions, row_matching
from rulebook.solver.witness import UNKNOWN, Answer

_REPEATS = 3000  # variations of a threshold or input that has been probed under another rule
_MEMBER_RULES = 3000  # an ensemble's members are probed until they have this many rules
_SHORT_LIST = 400
_MOST_PARTS = 100
_MIXTURES = 300
_LABELS_REPEATED = 4
_CALENDAR_EDGES = (date(1970, 1, 1), date(2024, 1, 1), date(2024, 3, 1))
_TAME = (1e-150, 1e150)  # no operation on two such numbers overflows or underflows


class ProbeKind(StrEnum):
    RULE = "reaches a rule"
    THRESHOLD = "on or beside a threshold"
    BLANK = "blank"
    NAN = "NaN"
    INFINITE = "infinite"
    LISTED = "listed label"
    UNSEEN = "unseen label"
    ODD = "odd label"
    MIXED = "mixed"


class Probe(NamedTuple):
    kind: ProbeKind
    row: Row


@dataclass
class Probes:
    rows: list[Probe] = field(default_factory=list)
    n_lists: int = 0  # that the probes aim at
    n_rules: int = 0  # of those lists, less rules that no row can reach
    n_reached: int = 0


def make_probes(model: Model) -> Probes:
    """The same probes for the same rules."""
    probes = _Prober(model).probes()
    if model.strategy:
        flat = flattened(model)
        plain = {declared.name: _plain_value(declared) for declared in model.used_inputs}
        for kind, row in (
            _Prober(flat.model if flat else replace(model.final, tests=())).probes().rows
        ):
            probes.rows.append(Probe(kind, {name: row.get(name, plain[name]) for name in plain}))
    return probes


def engine_takes(model: Model, dialect: Dialect, row: Row) -> bool:
    """False if the engine cannot store the row, or may raise an error on its arithmetic."""
    if not all(map(dialect.holds, row.values())):
        return False
    if not dialect.overflow_fails or not (computed := model.view(_in_calculations)):
        return True
    if model.strategy:
        row = {**row, **passed_on(model, model.view(RowScorer).decide(row))}
    sizes = map(abs, encode_row(computed, row).values())
    return not any(0 < size < _TAME[0] or size > _TAME[1] for size in sizes)


def _in_calculations(model: Model) -> list[Variable]:
    used = (variable for stage in model.stages for variable in stage.used_variables)
    return with_sources(v for v in used if isinstance(v.derivation, Calculation))


class _Scene(NamedTuple):
    """A row for which a guard matters, and the rule whose guard that is."""

    row: Row
    guard: Guard
    regions: Regions | None = None  # given where an earlier rule could take a varied row
    rule: int = 0
    context: Guard = ALWAYS  # under which the guard, a part of the rule's, settles the whole


def _definitions(scenes: list[_Scene]) -> list[_Scene]:
    """Each named condition, on the row of the first rule that uses it."""
    rows: dict[Variable, Row] = {}
    for scene in scenes:
        fresh = (part.variable for part in atoms_in(scene.guard) if part.variable not in rows)
        for variable in with_sources(fresh):
            rows.setdefault(variable, scene.row)
    return [
        _Scene(row, AnyOf((variable.derivation.holds,)))  # so that each of its atoms gets a scene
        for variable, row in rows.items()
        if isinstance(variable.derivation, NamedCondition)
    ]


def _pivotal(scene: _Scene) -> Iterator[_Scene]:
    """For each atom under an `or`, a row on which it alone settles the guard."""
    pending: list[tuple[Guard, Guard, bool]] = [(scene.guard, ALWAYS, False)]
    while pending:
        guard, context, is_optional = pending.pop()
        if isinstance(guard, Atom):
            if is_optional and (row := row_matching(all_of([context, guard])).row) is not None:
                yield scene._replace(row={**scene.row, **row}, guard=guard, context=context)
            continue
        is_or = isinstance(guard, AnyOf)
        for i, part in enumerate(guard.parts[:_MOST_PARTS]):
            if is_optional or is_or or not isinstance(part, Atom):
                others = guard.parts[:i] + guard.parts[i + 1 :]
                beside = all_of([context, *(map(complement, others) if is_or else others)])
                pending.append((part, beside, is_optional or is_or))


class _Prober:
    def __init__(self, model: Model) -> None:
        self._model, self._random = model, random.Random(0)
        self._plain = {declared.name: _plain_value(declared) for declared in model.used_inputs}
        self._found = Probes()
        self._rows: set[tuple[Value | None, ...]] = set()
        self._varied: set[tuple[Variable, float | None]] = set()

    def probes(self) -> Probes:
        scenes = list(self._rule_scenes())
        for scene in scenes:
            self._add(ProbeKind.RULE, scene.row)
        pivotal = [inner for scene in scenes + _definitions(scenes) for inner in _pivotal(scene)]
        scenes = pivotal + scenes  # a threshold's first probes are the only sure ones
        for scene in scenes:
            self._vary(scene, _REPEATS / len(scenes))
        self._add(ProbeKind.BLANK, dict.fromkeys(self._plain))
        made = [probe.row for probe in self._found.rows]
        for _ in range(_MIXTURES):
            self._add(ProbeKind.MIXED, {n: self._random.choice(made)[n] for n in self._plain})
        return self._found

    def _add(self, kind: ProbeKind, row: Row) -> None:
        whole = {name: row.get(name, plain) for name, plain in self._plain.items()}
        if (key := tuple(whole.values())) not in self._rows:
            self._rows.add(key)
            self._found.rows.append(Probe(kind, whole))

    def _rule_scenes(self) -> Iterator[_Scene]:
        model, found = self._model, self._found
        lists = list(enumerate(model.lists))
        for index, listed in self._random.sample(lists, len(lists)):
            if found.n_rules > _MEMBER_RULES:
                return
            regions = Regions(model, listed)
            guards = [*regions.guards, ALWAYS]
            is_short = len(guards) <= _SHORT_LIST
            answers = self._reaching(regions, {} if is_short else self._lucky_rows(guards, index))
            may_shadow = model.overrides or (listed is model.body and listed.partition is None)
            first = len(model.overrides) if found.n_lists else 0
            found.n_lists += 1
            for rule, (possible, row) in list(enumerate(answers))[first:]:
                found.n_rules += possible is not False
                if row is not None:
                    found.n_reached += 1
                    searched = regions if may_shadow and is_short else None
                    yield _Scene({**self._plain, **row}, guards[rule], searched, rule)

    @staticmethod
    def _reaching(regions: Regions, known: dict[int, Row]) -> Iterator[Answer]:
        """A row for each rule. A search reads every earlier rule, so a long list gets few."""
        n_rules = len(regions.guards) + 1
        searches = _SHORT_LIST**2 // n_rules
        for rule in range(n_rules):
            if rule in known:
                yield Answer(True, known[rule])
            else:
                searches -= 1
                yield regions.reaching(rule) if searches >= 0 else UNKNOWN

    def _lucky_rows(self, guards: list[Guard], index: int) -> dict[int, Row]:
        """Rows that match a rule of a list, by the rule that does decide them."""
        model = self._model
        rows = [{**self._plain, **(row_matching(guard).row or {})} for guard in guards]
        table, predictor = table_of(model, rows), predictor_of(model)
        override = predictor.score(table).rule.tolist()
        within = predictor.member_rules(table)[:, index].tolist()
        n_overrides = len(model.overrides)
        return {
            first if 0 <= first < n_overrides else n_overrides + rule: row
            for first, rule, row in zip(override, within, rows, strict=True)
        }

    def _vary(self, scene: _Scene, quota: float) -> None:
        """Tries each threshold and input once for sure, and again as far as the quota goes."""
        spots: dict[tuple[Variable, float | None], Atom] = {}
        for part in atoms_in(scene.guard):
            variable = part.variable
            if isinstance(variable.derivation, NamedCondition):
                continue
            if not variable.declared.is_coded:
                spots |= {(variable, cut): part for cut in part.values.cuts}
            spots |= {(source, None): part for source in with_sources([variable])}
        for (variable, cut), part in spots.items():
            is_new = (variable, cut) not in self._varied
            if is_new or self._random.random() * len(spots) < quota:
                self._varied.add((variable, cut))
                if cut is not None:
                    self._straddle(scene, part, cut)
                elif isinstance(variable.derivation, Comparison):
                    self._equalize(scene.row, variable.derivation)
                elif variable.derivation is None:
                    for kind, value in self._special_values(variable.declared, scene.row, is_new):
                        self._add(kind, {**scene.row, variable.name: value})

    def _straddle(self, scene: _Scene, part: Atom, cut: float) -> None:
        variable, row, kind = part.variable, scene.row, part.variable.kind
        if scene.regions is not None:
            inside = cut if part.values.holds(cut) else after(cut, kind)
            edge = Atom(variable, ValueSet(False, (before(inside, kind), inside)))
            row = {
                **row,
                **(scene.regions.reaching(scene.rule, all_of([scene.context, edge])).row or {}),
            }
        if variable.derivation is None:
            self._around(row, variable.declared, cut)
            return
        self._add(ProbeKind.THRESHOLD, row)
        variables = with_sources([variable])
        for source in variables:
            if source.derivation is None and not source.declared.is_coded:
                crossing = find_crossing(variables, row, source.declared, cut)
                if crossing is not None:
                    self._around(row, source.declared, crossing)

    def _around(self, row: Row, declared: Input, position: float) -> None:
        above = after(position, declared.kind)
        for near in (before(position, declared.kind), position, above, after(above, declared.kind)):
            self._add(ProbeKind.THRESHOLD, {**row, declared.name: declared.decode(near)})

    def _equalize(self, row: Row, comparison: Comparison) -> None:
        """Brings one side of a comparison of two variables to the other."""
        if isinstance(pattern := comparison.right, str):
            wild = pattern.replace("%", "x").replace("_", "x")
            for text in (
                pattern,
                f"{pattern}~",
                f"~{pattern}",
                f"~{pattern}~",
                pattern[:-1],
                pattern.swapcase(),
                wild,
            ):
                self._add(ProbeKind.ODD, {**row, comparison.left.name: text})
            return
        sides = comparison.left, pattern
        positions = encode_row(with_sources(sides), row)
        for moved, other in (sides, sides[::-1]):
            if moved.derivation is not None or math.isnan(positions[other]):
                continue
            if moved.declared.is_coded:
                value = other.declared.decode(positions[other])
                self._add(ProbeKind.THRESHOLD, {**row, moved.name: value})
            else:
                self._around(row, moved.declared, positions[other])

    def _special_values(
        self, declared: Input, row: Row, every_label: bool
    ) -> Iterator[tuple[ProbeKind, Value | None]]:
        yield from ((ProbeKind.BLANK, code) for code in (None, *declared.own_missing_codes))
        storage = storage_of(declared)
        if storage is Storage.NUMBER:
            yield ProbeKind.NAN, math.nan
        if declared.kind is Kind.NUMBER:
            yield from ((ProbeKind.INFINITE, math.inf), (ProbeKind.INFINITE, -math.inf))
            yield ProbeKind.THRESHOLD, 0.0  # as a divisor
        if declared.kind in (Kind.DATE, Kind.TIMESTAMP) and every_label:
            edges = (declared.encode(day) - step for day in _CALENDAR_EDGES for step in (0, 1))
            yield from ((ProbeKind.THRESHOLD, declared.decode(edge)) for edge in edges)
        if storage is Storage.BOOLEAN:
            yield from ((ProbeKind.LISTED, False), (ProbeKind.LISTED, True))
        elif declared.labels:
            yield ProbeKind.UNSEEN, declared.decode(declared.other_code)
            labels = list(declared.codes)
            if not every_label and len(labels) > _LABELS_REPEATED:
                labels = self._random.sample(labels, _LABELS_REPEATED)
            yield from ((ProbeKind.LISTED, label) for label in labels)
            for label in (row[declared.name], self._random.choice(labels)):
                yield from ((ProbeKind.ODD, odd) for odd in _odd_spellings(label, storage))


def _plain_value(declared: Input) -> Value:
    return declared.labels[0] if declared.labels else declared.decode(1.0)


def _odd_spellings(label: Value | None, storage: Storage) -> list[Value]:
    """Labels that a collation, a cast or an escape could take for this one."""
    if storage is Storage.WHOLE and isinstance(label, int):
        return [label + 1, label - 1]
    if not isinstance(label, str):
        return []
    unaccented = "".join(c for c in unicodedata.normalize("NFD", label) if c.isascii())
    accented = unicodedata.normalize("NFC", f"{label[:1]}\u0301{label[1:]}")
    return [label.swapcase(), f"{label} ", f"0{label}", accented, unaccented, f"{label}'\\", ""]
