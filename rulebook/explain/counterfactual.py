"""Which of a row's values force its decision, and the smallest change that would alter it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import islice

from rulebook.compile.row import RowScorer
from rulebook.ir.conditions import Expression
from rulebook.ir.evaluation import Row, encode_row
from rulebook.ir.guards import AllOf, Atom, Guard, Variable, atoms_in
from rulebook.ir.model import Model
from rulebook.ir.phrasing import bound
from rulebook.ir.schema import Input, Kind, Label, Value
from rulebook.ir.valuesets import MISSING, ValueSet, after, compared, real_values
from rulebook.solver.boxes import Box
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.definitions import input_names, variables_in
from rulebook.solver.regions import Regions
from rulebook.solver.to_condition import condition_of
from rulebook.solver.witness import row_in

_MOST_TRIALS = 2000  # sets of inputs tried for one row
_MOST_BOXES = 200  # per rule and set of inputs
_HALVINGS = 60
_EXACT = Context(prec=800)  # holds any sum of two doubles' decimals

Inputs = frozenset[str]


@dataclass(frozen=True)
class Change:
    """New values for some inputs, and what the rules really decide with them."""

    values: dict[str, Value | None]
    prediction: Label
    rule: str | None


class Reasoner:
    """What all the rows of one single list share. `spreads` make distances comparable."""

    def __init__(self, model: Model, spreads: Mapping[str, float]) -> None:
        self.model, self.spreads = model, spreads
        self.regions, self.scorer = Regions(model), model.view(RowScorer)
        self.sources = {v: input_names([v]) for v in model.used_variables}
        self.inputs = {v.name: v for v in model.used_variables if v.derivation is None}
        found: dict[Variable, set[float]] = {v: set() for v in model.used_variables}
        for test in (test for guard in self.regions.guards for test in atoms_in(guard)):
            found[test.variable].update(test.values.cuts)
        self.cuts = {variable: sorted(own) for variable, own in found.items()}


class Case:
    """One row. `exact` turns false once a question about it was too hard to settle."""

    def __init__(self, reasoner: Reasoner, row: Row, rule: int) -> None:
        self._shared, self._row, self._rule = reasoner, row, rule
        self._decision = reasoner.model.outcomes[rule].value
        self._encoded_values = encode_row(reasoner.model.used_variables, row)
        self._pins = {v: _pin(v, encoded) for v, encoded in self._encoded_values.items()}
        self._everything = frozenset(reasoner.inputs)
        self._forcing: list[Inputs] = []
        self.exact = True

    def forcing_inputs(self) -> list[str]:
        """Inputs whose values settle the decision whatever the others hold. None can be spared."""
        guards = self._shared.regions.guards[self._rule : self._rule + 1]
        own = input_names(variables_in(guards))
        kept = self._shrunk(own if self._forces(own) else self._everything, last=own)
        return [name for name in self._shared.inputs if name in kept]

    def forcing_ranges(self, names: Sequence[str]) -> dict[str, Expression]:
        """Each forcing value that has an order, widened in turn for as long as all still force."""
        shared, kept, ranges = self._shared, frozenset(names), {}
        pins = {v: pin for v, pin in self._pins.items() if shared.sources[v] <= kept}
        for variable in (shared.inputs[name] for name in names):
            is_computed_with = any(
                v.derivation and variable.name in shared.sources[v] for v in pins
            )
            has_order = variable.kind not in (Kind.LABELS, Kind.BOOLEAN)
            if has_order and not is_computed_with and (pin := self._widened(variable, pins)):
                pins[variable], ranges[variable.name] = pin, condition_of(pin)
        return ranges

    def _widened(self, variable: Variable, pins: dict[Variable, Atom]) -> Atom | None:
        own, cuts = self._encoded_values[variable], self._shared.cuts[variable]
        real = real_values(variable.declared)

        def between(low: int, high: int) -> Atom:
            ends = tuple(cuts[i] for i in (low, high) if 0 <= i < len(cuts))
            return Atom(variable, ValueSet(low < 0, ends) & real)

        def fails(pin: Atom) -> bool:
            region = AllOf(tuple((pins | {variable: pin}).values()))
            return self._shared.regions.other_decision(region, self._decision).possible is not False

        cell = bisect_left(cuts, own)
        if not real.holds(own) or fails(between(cell - 1, cell)):
            return None
        high = cell + bisect_left(
            range(cell + 1, len(cuts) + 1), True, key=lambda i: fails(between(cell - 1, i))
        )
        down = bisect_left(range(cell - 2, -2, -1), True, key=lambda i: fails(between(i, high)))
        return between(cell - 1 - down, high)

    def smallest_change(self, fixed: Collection[str]) -> Change | None:
        """The fewest inputs and then the least distance.

        A value is blanked or given an unlisted label only if no real value will do.
        """
        if self._forces(self._everything.intersection(fixed)):
            return None
        return self._search(frozenset(fixed), True) or self._search(frozenset(fixed), False)

    def _search(self, fixed: Inputs, real: bool) -> Change | None:
        """Breadth first. A change must touch every forcing set, so only those are branched on."""
        level: list[Inputs] = [frozenset()]
        trials, spreads = 0, self._shared.spreads
        declared = {name: variable.declared for name, variable in self._shared.inputs.items()}
        while level and (trials := trials + len(level)) <= _MOST_TRIALS:
            open_sets = [free for free in level if free and all(free & s for s in self._forcing)]
            if found := [change for free in open_sets for change in self._changes(free, real)]:
                return min(found, key=lambda one: distance(one, self._row, declared, spreads))
            wider = (free | {name} for free in level for name in sorted(self._next(free) - fixed))
            level = list(dict.fromkeys(wider))
        self.exact &= not level
        return None

    def _next(self, free: Inputs) -> Inputs:
        """Inputs of which at least one more has to change."""
        if known := [forcing for forcing in self._forcing if not forcing & free]:
            return min(known, key=len)
        rest = self._everything - free
        return self._shrunk(rest) if self._forces(rest) else rest

    def _shrunk(self, kept: Inputs, last: Inputs = frozenset()) -> Inputs:
        for name in sorted(kept, key=lambda name: (name in last, -self._shared.inputs[name].index)):
            if self._forces(kept - {name}):
                kept -= {name}
        self._forcing.append(kept)
        return kept

    def _forces(self, kept: Inputs) -> bool:
        if any(forcing <= kept for forcing in self._forcing):
            return True
        answer = self._shared.regions.other_decision(self._pinned(kept), self._decision)
        self.exact &= answer.possible is not None
        return answer.possible is False

    def _pinned(self, kept: Inputs, *more: Guard) -> Guard:
        sources = self._shared.sources
        return AllOf((*(pin for v, pin in self._pins.items() if sources[v] <= kept), *more))

    def _changes(self, free: Inputs, real: bool) -> Iterator[Change]:
        variables = [variable for name, variable in self._shared.inputs.items() if name in free]
        limits = [Atom(v, real_values(v.declared)) for v in variables if real]
        region = self._pinned(self._everything - free, *limits)
        try:
            for part in self._shared.regions.other_parts(region, self._decision):
                for box in islice(part.boxes(), _MOST_BOXES):
                    if change := self._nearest_in(box, variables):
                        yield change
        except OutOfBudgetError:
            self.exact = False

    def _nearest_in(self, box: Box, variables: Sequence[Variable]) -> Change | None:
        moved = (v for v in variables if v in box and not box[v].holds(self._encoded_values[v]))
        change = self._tried(
            {v.name: nearest_value(v.declared, box[v], self._encoded_values[v]) for v in moved}
        )
        if change is None and (solved := row_in(box)) is not None:  # arithmetic is involved
            change = self._tried({v.name: solved[v.name] for v in variables if v.name in solved})
            for variable in variables:
                change = change and self._pulled_back(change, variable.declared)
                if change and variable in box and variable.name in change.values:
                    nearest = nearest_value(
                        variable.declared, box[variable], self._encoded_values[variable]
                    )
                    change = self._tried(change.values | {variable.name: nearest}) or change
        return change

    def _pulled_back(self, change: Change, declared: Input) -> Change:
        """The change with one number as near the row's own as halving the distance finds."""
        near, far = self._row.get(declared.name), change.values.get(declared.name)
        if declared.kind is not Kind.NUMBER or not isinstance(near, float) or far is None:
            return change
        own, far = near, declared.encode(far)
        for _ in range(_HALVINGS):
            middle = near / 2 + far / 2
            alters = self._tried(change.values | {declared.name: middle})
            near, far = (near, middle) if alters else (middle, far)
        rounded = (_stepped(near, far > own, places) for places in range(min(_places(own), 4), 12))
        tried = (self._tried(change.values | {declared.name: value}) for value in rounded)
        return next(filter(None, tried), change)

    def _tried(self, values: dict[str, Value | None]) -> Change | None:
        values = {name: value for name, value in values.items() if value != self._row.get(name)}
        decided = self._shared.scorer.decide({**self._row, **values})
        return (
            None if decided.value == self._decision else Change(values, decided.value, decided.rule)
        )


def distance(
    change: Change, row: Row, inputs: Mapping[str, Input], spreads: Mapping[str, float]
) -> tuple[int, float]:
    """A number moves in standard deviations; any other change counts as one."""
    total = 0.0
    for name, value in change.values.items():
        declared, own = inputs[name], row.get(name)
        old = math.nan if own is None else declared.encode(own)
        if name in spreads and value is not None and math.isfinite(old):
            total += abs(declared.encode(value) - old) / (spreads[name] or abs(old) or 1.0)
        else:
            total += 1
    return len(change.values), total


def _pin(variable: Variable, encoded: float) -> Atom:
    if math.isnan(encoded):
        return Atom(variable, MISSING)
    if variable.declared.is_coded:
        return Atom(variable, ValueSet.of_codes([int(encoded)], variable.declared.n_codes))
    return Atom(variable, compared("<=" if encoded == -math.inf else "=", encoded, variable.kind))


def nearest_value(declared: Input, values: ValueSet, encoded: float) -> Value | None:
    """The set's nearest value to one outside it; None if it holds only the missing value."""
    if math.isnan(encoded) and declared.missing_as is not None:
        encoded = declared.encoded_missing
    elif math.isnan(encoded):
        encoded = 0.0
    if values.holds(encoded):
        return declared.decode(encoded)
    if declared.is_coded:
        options = list(map(float, values.codes(declared.n_codes)))
    else:
        options = [_just_past(declared, values, cut, encoded) for cut in values.cuts]
        options = [option for option in options if values.holds(option)]
    return declared.decode(min(options, key=lambda p: abs(p - encoded))) if options else None


def _just_past(declared: Input, values: ValueSet, cut: float, encoded: float) -> float:
    """The first value past a cut, with no more decimals than the cut and the row's value need."""
    upwards = encoded <= cut
    edge = after(cut, declared.kind) if upwards else cut
    written = declared.encode(bound(declared, cut, upper=not upwards)[1])
    if declared.kind is not Kind.NUMBER or written == edge or not math.isfinite(written):
        return edge
    least = min(max(_places(written), _places(encoded)), _places(written) + 2)
    steps = (_stepped(written, upwards, places) for places in range(least, least + 17))
    return next((step for step in steps if values.holds(step)), edge)


def _places(number: float) -> int:
    exponent = Decimal(repr(number)).normalize(_EXACT).as_tuple().exponent
    return max(0, -exponent) if isinstance(exponent, int) else 0


def _stepped(number: float, upwards: bool, places: int) -> float:
    """The nearest number with this many decimals that is strictly above, or below."""
    if not upwards:
        return 0.0 - _stepped(-number, True, places)
    if not math.isfinite(number):
        return number
    step = Decimal(1).scaleb(-places)
    return float(_EXACT.add(Decimal(repr(number)).quantize(step, ROUND_FLOOR, _EXACT), step))
