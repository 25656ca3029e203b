"""Why each row got its answer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from rulebook.compile.row import RowScorer
from rulebook.display import counted, suggestion
from rulebook.edit.flatten import flattened
from rulebook.errors import RulebookError
from rulebook.evaluation.per_rule import rule_conditions
from rulebook.explain.attribution import Attribution, attributions, shapley_of
from rulebook.explain.counterfactual import Case, Reasoner
from rulebook.explain.points import Improver, bands_of
from rulebook.explain.result import Evidence, Explanation, stand_in_for
from rulebook.ir.conditions import Expression, conjuncts
from rulebook.ir.evaluation import EncodedValues, Row, encode_row, matches
from rulebook.ir.guards import Guard, NamedCondition, Variable
from rulebook.ir.model import Model
from rulebook.ir.schema import Value
from rulebook.options import option_name, tell
from rulebook.progress import progress
from rulebook.scoring.predict import predictor_of
from rulebook.scoring.shapley import Shapley
from rulebook.solver.definitions import variables_in
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Column, Table

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 512  # rows whose contributions are worked out together
_SHOWN = 5


def explain_rows(
    model: Model,
    data: Any,
    fixed: Iterable[str] = (),
    reading: ReadOptions | None = None,
    background: Any = None,
) -> Explanations:
    """An explanation for each row. No suggested change touches the inputs in `fixed`."""
    held = [fixed] if isinstance(fixed, str) else list(fixed)
    declared = [one.name for one in model.inputs]
    for name in held:
        if name not in declared:
            hint = suggestion(name, declared, "Name an input of the rule file.")
            raise RulebookError(f"`{name}` cannot be held fixed: it is not an input. {hint}")
    index = data.index if hasattr(data, "iloc") else None
    table = conform(data, model.used_inputs, reading)
    shapley = shapley_of(model, background, reading) if model.ensemble and not model.scale else None
    explanations = Explanations(model, table, tuple(held), index, shapley)
    if shapley and not shapley.is_measured:
        note = (
            "The file does not say where the training rows went, so both sides of each test count "
            f"as equally likely. Pass those rows as {option_name('background')}."
        )
        explanations.notes += (note,)
        tell([note])
    return explanations


class Explanations(Sequence[Explanation]):
    """Each is worked out when it is read, so one row of a large table costs little."""

    def __init__(
        self,
        model: Model,
        table: Table,
        fixed: tuple[str, ...],
        index: Any,
        shapley: Shapley | None = None,
    ) -> None:
        self._shapley = shapley
        self._model, self._table, self._fixed, self._index = model, table, fixed, index
        self._scores = predictor_of(model).score(table)
        self._rules = self._scores.rule
        self._block: tuple[int, list[Attribution]] = -1, []
        self._parts: dict[int, list[_Part]] = {}
        self.notes = table.notes

    def __len__(self) -> int:
        return self._table.n_rows

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Explanation]: ...
    def __getitem__(self, index: int | slice) -> Explanation | Sequence[Explanation]:
        chosen = range(len(self))[index]
        return self._explain(chosen) if isinstance(chosen, int) else [self[i] for i in chosen]

    def __iter__(self) -> Iterator[Explanation]:
        with progress("Explaining rows", len(self)) as advance:
            for position in range(len(self)):
                yield self._explain(position)
                advance()

    def __repr__(self) -> str:
        more = [f"... and {counted(len(self) - _SHOWN, 'more row')}."] if len(self) > _SHOWN else []
        return "\n\n".join([*map(str, self[:_SHOWN]), *more])

    def to_frame(self) -> pd.DataFrame:
        """One line a row, on the index of the frame that was explained."""
        import pandas as pd

        return pd.DataFrame([explanation.as_record() for explanation in self], index=self._index)

    def _explain(self, position: int) -> Explanation:
        model, rule = self._model, int(self._rules[position])
        row = self._table.take(np.array([position])).rows()[0]
        decided = model.view(RowScorer).decide(row)
        positions = encode_row(model.used_variables, row)
        passed = range(len(model.overrides) if rule < 0 else rule)
        failing = [self._failing(one, positions).evidence(row, positions) for one in passed]
        explanation = Explanation(
            position + 1,
            decided.value,
            decided.rule,
            decided.reason,
            dict(zip(model.target.classes, decided.shares or (), strict=False)),
            row,
            {d.name: seen for d in model.used_inputs if (seen := stand_in_for(d, row)) is not None},
            [] if rule < 0 else [part.evidence(row, positions) for part in self._parts_of(rule)],
            dict(zip(model.rule_names, failing, strict=False)),
            self._fixed,
        )
        if model.strategy:
            explanation.reason = None if rule < 0 else model.outcomes[rule].reason
            explanation.action = self._actions[position]
        last = explanation.action or explanation
        if rule < 0 and model.scale:
            explanation.points, explanation.bands = decided.points, bands_of(model, row)
            last.change, last.exact = self._improver.smallest_change(row)
            last.values = {**row, **last.values}
        elif rule < 0:
            explanation.attribution = self._attribution(position)
        if self._reasoner:
            case = Case(self._reasoner, row, int(self._flat_rules[position]))
            last.forced_by = {name: row[name] for name in case.forcing_inputs()}
            last.forced_within = case.forcing_ranges(list(last.forced_by))
            last.change, last.exact = case.smallest_change(self._fixed), case.exact
            last.values = {**row, **last.values}
        return explanation

    @cached_property
    def _actions(self) -> Explanations:
        final = self._model.final
        return Explanations(final, self._scores.passed_to(final), self._fixed, None)

    @cached_property
    def _flat_rules(self) -> NDArray[np.int32]:
        assert self._reasoner
        flat = self._reasoner.model
        return self._rules if flat is self._model else predictor_of(flat).score(self._table).rule

    @cached_property
    def _improver(self) -> Improver:
        return Improver(self._model, self._spreads, self._fixed)

    def _parts_of(self, rule: int) -> list[_Part]:
        if rule not in self._parts:
            condition = self._model.view(rule_conditions)[rule]
            self._parts[rule] = [] if condition is None else _parts(self._model, condition)
        return self._parts[rule]

    def _failing(self, rule: int, positions: EncodedValues) -> _Part:
        return next(part for part in self._parts_of(rule) if not matches(part.guard, positions))

    def _attribution(self, position: int) -> Attribution:
        start = position - position % _BLOCK
        if self._block[0] != start:
            block = self._table.take(np.arange(start, min(start + _BLOCK, len(self))))
            assert self._shapley
            self._block = start, attributions(self._shapley, self._shapley.values(block))
        return self._block[1][position - start]

    @cached_property
    def _reasoner(self) -> Reasoner | None:
        """On the one list from the inputs to the last answer, where there is such a list."""
        model = self._model
        if model.strategy:
            return Reasoner(flat.model, self._spreads) if (flat := flattened(model)) else None
        # A `decide` list alone would take the prediction to be free of the inputs.
        return Reasoner(model, self._spreads) if model.rule_list and not model.upstream else None

    @property
    def _spreads(self) -> dict[str, float]:
        columns = self._table.columns.items()
        return {name: _spread(one) for name, one in columns if not one.declared.is_coded}


class _Part(NamedTuple):
    """One of the conditions that a rule joins with `and`."""

    condition: Expression
    guard: Guard
    variables: list[Variable]

    def evidence(self, row: Row, positions: EncodedValues) -> Evidence:
        shown = (
            v for v in self.variables if v.name and not isinstance(v.derivation, NamedCondition)
        )
        return Evidence(self.condition, {v.name: _value(v, row, positions[v]) for v in shown})


def _parts(model: Model, condition: Expression) -> list[_Part]:
    def part(expression: Expression) -> _Part:
        guard = model.symbols.guard(expression)
        return _Part(expression, guard, variables_in([guard]))

    parts = list(map(part, conjuncts(condition)))
    # An input whose tests cancel out is never read, so such a rule is judged as a whole.
    is_read = set(model.used_variables).issuperset
    return parts if all(is_read(one.variables) for one in parts) else [part(condition)]


def _value(variable: Variable, row: Row, position: float) -> Value | None:
    if variable.derivation is None:
        return row[variable.name]
    return None if math.isnan(position) else variable.declared.decode(position)


def _spread(column: Column) -> float:
    finite = column.values[np.isfinite(column.values)]
    with np.errstate(over="ignore", invalid="ignore"):
        spread = float(finite.std()) if len(finite) else 0.0
    return spread if math.isfinite(spread) else 0.0
