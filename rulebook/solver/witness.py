"""From a region to a real row in it. Every row is evaluated before it is handed out."""

from __future__ import annotations

import math
import random
from itertools import islice
from typing import NamedTuple

from rulebook.ir.evaluation import EncodedValues, Row, encode_row
from rulebook.ir.functions import DAY, FUNCTIONS, OF_NUMBERS, PATTERNS, date_part, microseconds_in
from rulebook.ir.guards import Calculation, Comparison, NamedCondition, Variable, with_sources
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.valuesets import EVERYTHING, ValueSet, after
from rulebook.solver.boxes import Box
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.search import Region

_BOXES_TRIED = 8
_REPAIRS_TRIED = 60
_ORDINARY_NUMBERS = (1.0, 0.0, 2.0, 10.0, 100.0, -1.0)


class Answer(NamedTuple):
    """Whether some row is as asked (None: unknown), and if so such a row.

    The row names only the inputs that matter; leave the others missing.
    """

    possible: bool | None
    row: Row | None = None


NO = Answer(False)
UNKNOWN = Answer(None)


def find_row(region: Region) -> Answer:
    answer = NO
    try:
        for box in islice(region.boxes(), _BOXES_TRIED):
            if (row := row_in(box)) is not None:
                return Answer(True, row)
            answer = UNKNOWN
    except OutOfBudgetError:
        return UNKNOWN
    return answer


def has_row(region: Region) -> bool | None:
    """As `find_row`, but the row is worked out only where arithmetic leaves a doubt."""
    try:
        if region.guess_a_row():
            return True
        box = next(region.boxes(), None)
    except OutOfBudgetError:
        return None
    if box is None:
        return False
    return find_row(region).possible if any(map(_is_computed, box)) else True


def _is_computed(variable: Variable) -> bool:
    return isinstance(variable.derivation, Calculation | Comparison)


def row_in(box: Box) -> Row | None:
    """A row in the box. Where it limits arithmetic, a short search may fail to find one."""
    variables = with_sources(box)
    inputs = [variable for variable in variables if variable.derivation is None]
    computed = with_sources(filter(_is_computed, box))
    row = {v.name: _samples(v.declared, EVERYTHING)[0] for v in computed if v.derivation is None}
    row |= {v.name: _samples(v.declared, box[v])[0] for v in inputs if v in box}
    row |= _texts_for_patterns(box)
    repair = None
    for _ in range(_REPAIRS_TRIED):
        positions = encode_row(variables, row)
        wrong = [v for v, values in box.items() if not values.holds(positions[v])]
        if not wrong:
            return {v.name: row[v.name] for v in inputs if v.name in row}
        repair = repair or _Repair(box, row)
        repair.step(wrong, positions)
    return None


def _texts_for_patterns(box: Box) -> dict[str, Value | None]:
    """For each input that may be unlisted, a text with just the patterns that the box wants."""
    wanted: dict[Variable, dict[str, list[str]]] = {}
    for variable, values in box.items():
        if isinstance(source := variable.derivation, Comparison) and isinstance(source.right, str):
            pieces = wanted.setdefault(source.left, {name: [""] for name in PATTERNS})
            pieces[source.operator] += [source.right] * (values.holds(1) and not values.holds(0))
    texts: dict[str, Value | None] = {}
    for variable, pieces in wanted.items():
        values, declared = box.get(variable, EVERYTHING), variable.declared
        if values.holds(declared.other_code) and declared.other_as is None:
            first, last = (max(pieces[end], key=len) for end in ("starts with", "ends with"))
            texts[variable.name] = f"{first}{'~'.join(pieces['contains'])}~{last}"
    return texts


def _samples(declared: Input, values: ValueSet) -> list[Value | None]:
    """Some values of the set, the plainest first."""
    if declared.is_coded:
        positions = [float(code) for code in values.codes(declared.n_codes)[:8]]
    else:
        near = [p for ends in values.intervals()[:4] for p in _near_ends(*ends, declared.kind)]
        near.sort(key=lambda p: (math.isinf(p), len(str(declared.decode(p)))))
        positions = [p for p in (*near, *_ORDINARY_NUMBERS) if values.holds(p)]
    decoded = [declared.decode(position) for position in positions]
    found: list[Value | None] = [one for one in decoded if not declared.is_missing_code(one)]
    return [*found, None] if values.missing or not found else found


def _near_ends(above: float | None, up_to: float | None, kind: Kind) -> list[float]:
    near = [] if up_to is None else [up_to]
    if above is not None:
        near.append(after(above, kind))
    if kind is Kind.NUMBER:
        if above is not None and math.isfinite(above):
            near += [math.floor(above) + 1.0, above + abs(above)]
        if up_to is not None and math.isfinite(up_to):
            near += [float(math.floor(up_to)), up_to - abs(up_to)]
        if above is not None and up_to is not None:
            near.append(above / 2 + up_to / 2)
    return near


class _Repair:
    """Moves one input at a time towards values for which the arithmetic lands in the box."""

    def __init__(self, box: Box, row: dict[str, Value | None]) -> None:
        self._box, self._row = box, row
        self._inputs = {v.name: v for v in box if v.derivation is None}
        self._random = random.Random(0)
        self._steps = 0

    def step(self, wrong: list[Variable], positions: EncodedValues) -> None:
        self._steps += 1
        variable = self._random.choice(
            [v for v in wrong if not isinstance(v.derivation, NamedCondition)] or wrong
        )
        sample = self._sample(variable.declared, self._box[variable])
        goal = math.nan if sample is None else variable.declared.encode(sample)
        while (source := variable.derivation) is not None:
            if isinstance(source, NamedCondition):
                return
            sides = (source.left, source.right)
            variable = self._random.choice([s for s in sides if isinstance(s, Variable)])
            on_left = variable is source.left
            other = _seen(sides[on_left], positions)
            if source.operator in FUNCTIONS:
                assert isinstance(source, Calculation)
                goal = _argument_for(goal, source, positions[variable], other, on_left)
                goal *= self._random.choice((1, -1)) if source.operator == "abs" else 1
            elif isinstance(source, Calculation):
                goal = _operand_for(goal, source.operator, other, on_left)
            elif not math.isnan(goal):
                goal = other + self._random.choice((-1, 0, 1))
        self._move(variable.name, variable.declared, goal)

    def _move(self, name: str, declared: Input, goal: float) -> None:
        """Give an input the value it needs if the box allows that, else any that it allows."""
        limited = self._inputs.get(name)
        allowed = self._box[limited] if limited else EVERYTHING
        declared = limited.declared if limited else declared
        exact = not declared.is_coded and not math.isinf(goal)
        if exact and allowed.holds(goal) and self._steps % 5:
            self._row[name] = None if math.isnan(goal) else declared.decode(goal + 0.0)
        else:
            self._row[name] = self._sample(declared, allowed)

    def _sample(self, declared: Input, values: ValueSet) -> Value | None:
        return self._random.choice(_samples(declared, values)[: self._steps])


def _seen(operand: Variable | float | str, positions: EncodedValues) -> float:
    if not isinstance(operand, Variable):
        return 0.0 if isinstance(operand, str) else operand
    declared = operand.declared
    if math.isnan(positions[operand]):
        return declared.encoded_missing
    return positions[operand]


def _operand_for(result: float, operator: str, other: float, on_left: bool) -> float:
    """The operand that gives this result beside the other one; infinite if there is none."""
    if math.isnan(result):
        return 0.0 if operator == "/" and not on_left else math.nan
    if operator == "+":
        return result - other
    if operator == "-":
        return result + other if on_left else other - result
    if operator == "/" and on_left:
        return result * other
    above, below = (result, other) if operator == "*" else (other, result)
    return above / below if below else math.inf


def _argument_for(
    result: float, source: Calculation, now: float, other: float, on_left: bool
) -> float:
    """As `_operand_for`, for a function. A date keeps its other parts as they are `now`."""
    name, sides = source.operator, (source.left, source.right)
    unit = microseconds_in(sides[not on_left])
    if not math.isfinite(result) or name in OF_NUMBERS:
        return result
    if name == "days":
        start = other * microseconds_in(sides[on_left])
        return (start + result * DAY * (1 if on_left else -1)) // unit
    moment = 0.0 if math.isnan(now) else now * unit
    steps = round(result) - date_part(name, moment)
    days = {"hour": 1 / 24, "day": 1, "weekday": 1, "month": 30, "year": 365}[name]
    return float((moment + round(steps * days * DAY)) // unit)
