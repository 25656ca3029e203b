"""Growing and pruning one rule at a time, as an analyst directs it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulebook.compile.outline import outline
from rulebook.display import Grid, amount, percent
from rulebook.edit.carry_over import carry_over
from rulebook.edit.statements import Place, place_of
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import judge_model, measure_rules
from rulebook.ir.conditions import Expression, IsMissing, Name, conjunction, conjuncts
from rulebook.ir.guards import Atom
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name, numbered_list, with_class_order, with_model_outcomes
from rulebook.ir.rules import Outcome, Rule, RuleList
from rulebook.ir.schema import TargetKind
from rulebook.ir.source import NO_COMMENTS, Comments
from rulebook.ir.valuesets import EVERYTHING, union
from rulebook.language.diagnostics import Severity
from rulebook.language.identity import recorded_setting
from rulebook.language.printer import print_expression
from rulebook.logic.check.monotone import monotone_findings
from rulebook.logic.edited import checked_edit
from rulebook.options import given_options, option_name
from rulebook.scoring.predict import predictor_of
from rulebook.sequences import SequenceOf
from rulebook.solver.boxes import box_of
from rulebook.solver.search import Search
from rulebook.solver.to_condition import condition_of
from rulebook.tables.directions import monotone_texts, recorded_directions
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.training.constraints import FirstSplit, read_split
from rulebook.training.keeping import as_declared_in
from rulebook.training.measure import rule_outcomes
from rulebook.training.tasks import with_smoothing
from rulebook.trees.algorithms import growth_for
from rulebook.trees.defaults import with_defaults
from rulebook.trees.fit import prepare_fit
from rulebook.trees.options import FitOptions
from rulebook.trees.segment_options import SegmentOptions
from rulebook.trees.stumps import stump
from rulebook.trees.to_rules import flat_tree

# What the record of any learner says of the problem, as opposed to the search.
_OF_THE_PROBLEM = (
    "task", "exposure", "time", "exclude", "include", "categorical", "ordered", "derive",
    "sample_weight", "class_weight", "costs",
)  # fmt: skip


@dataclass(frozen=True)
class Side:
    condition: str
    rows: int
    rate: float  # of the event; without one, the mean of a number or the share of the main class


@dataclass(frozen=True)
class Split:
    column: str
    gain: float  # the fall in impurity, for each row of the rule
    left: Side
    right: Side


@dataclass(frozen=True, repr=False)
class Splits(SequenceOf[Split]):
    """The best split of each column on one rule's rows, best first."""

    rule: str
    splits: tuple[Split, ...]
    is_rate: bool

    @property
    def _items(self) -> Sequence[Split]:
        return self.splits

    def __repr__(self) -> str:
        shown, title = (percent, "Rate") if self.is_rate else (amount, "Mean")
        rows = [
            [
                s.left.condition,
                amount(s.gain),
                *(
                    cell
                    for side in (s.left, s.right)
                    for cell in (f"{side.rows:,}", shown(side.rate))
                ),
            ]
            for s in self.splits
        ]
        grid = Grid(["Split", "Gain", "Rows", title, "Other rows", title], rows, "lrrrrr")
        return (
            f"Splits of {self.rule}, best first:\n{grid}"
            if rows
            else f"{self.rule} has no split within the limits."
        )


class Segment:
    """One rule, and the rows that it decides."""

    def __init__(
        self,
        model: Model,
        data: Any,
        rule: str,
        chosen: SegmentOptions,
        reading: ReadOptions | None,
    ) -> None:
        self._name, self._place = rule, place_of(model, rule)
        stage, first = self._place.stage, model.predicting
        if stage.target.is_action and model.event is None and first.target.is_action:
            raise RulebookError("Actions are judged by an outcome. Name it in an `outcome` line.")
        target = model.event.column if model.event else first.target.name
        record = dict(model.fitted.options) if model.fitted else {}
        given: dict[str, Any] = {n: record[n] for n in _OF_THE_PROBLEM if n in record}
        given |= (
            {"task": "class"}
            if model.event or first.target.classes
            else {"task": _TASKS[first.target.kind]}
        )
        given |= {"event": model.event.value} if model.event else {}
        if extent := first.target.exposure:
            given["time" if given["task"] == "survival" else "exposure"] = extent
        if directions := recorded_directions(model):
            given["monotone"] = monotone_texts(directions)
        self._source = as_declared_in(_holding_all(model), open_table(data, reading))
        options = FitOptions(**given | given_options(chosen))
        self._dataset, self._options, _ = with_defaults(
            prepare_fit(self._source, target, options), options
        )
        self._rows = np.flatnonzero(self._deciding(model) == self._place.number)
        if not len(self._rows):
            raise RulebookError(f"No row of the data reaches {rule}.")

    def _deciding(self, model: Model) -> Any:
        table = conform(self._source, model.used_inputs, ReadOptions(allow_near_labels=True))
        kept = self._dataset.kept
        scores = predictor_of(model).score(table if kept is None else table.take(kept))
        return (scores.final if self._place.stage.upstream else scores).rule

    def splits(self, on: str | None = None) -> tuple[Splits, list[Model]]:
        """Also the model after each. `on` is a column, perhaps with its cut."""
        dataset = self._dataset
        wanted = (
            [read_split(on, dataset.inputs, "on")]
            if on
            else map(FirstSplit, range(len(dataset.inputs)))
        )
        found = sorted(filter(None, map(self._split, wanted)), key=lambda pair: -pair[0].gain)
        return Splits(self._name, tuple(one for one, _ in found), bool(dataset.target.classes)), [
            m for _, m in found
        ]

    def _split(self, wanted: FirstSplit) -> tuple[Split, Model] | None:
        dataset, place = self._dataset, self._place
        weights = dataset.task.growth_weight(dataset.sample)
        sample = replace(
            dataset.sample, rows=self._rows.astype(dataset.sample.rows.dtype)
        ).reweighted(weights)
        options = (
            self._options
            if wanted.left is None
            else replace(self._options, min_samples_leaf=1, min_samples_split=2)
        )
        if (tree := stump(dataset, growth_for(dataset, options), sample, wanted)) is None:
            return None
        model, sides = self._declaring(
            list(flat_tree(tree, dataset, np.zeros(tree.n_nodes)).leaf_conditions())
        )
        place = place_of(model, self._name)
        old = place.rule or Rule(None, conjunction([]), place.stage.outcomes[-1])
        own = conjuncts(old.condition) if place.rule and old.as_written() != ((), ()) else ()
        names = [
            free_name(f"{old.name}_{i}", place.stage.rule_names) if old.name else None
            for i in (1, 2)
        ]
        new = [
            replace(
                old,
                name=names[0],
                condition=conjunction([*own, *conjuncts(sides[0])]),
                is_else=False,
            )
        ]
        # Outside a partition the second rule needs no test: it gets what the first leaves.
        is_alone = place.stage.lists[0].partition and not place.is_override
        second = conjunction([*own, *conjuncts(sides[1])]) if is_alone else old.condition
        new += (
            [replace(old, name=names[1], condition=second, comments=NO_COMMENTS)]
            if place.rule
            else []
        )
        after, deciding = self._measured(
            place.spliced(new, bool(place.rule)), [place.number, place.number + 1]
        )
        if self._breaks_a_direction(after):
            return None
        left, right = (
            self._side(side, deciding == place.number + i) for i, side in enumerate(sides)
        )
        gain = float(tree.splits[0]["gain"] / sample.of_rows(sample.weight).sum())
        return Split(dataset.input_names[wanted.column], gain, left, right), after

    def _declaring(self, sides: list[Expression]) -> tuple[Model, list[Expression]]:
        """The model with any input or let that the sides need, and the sides in its words."""
        model, dataset = self._place.model, self._dataset
        fresh = dataset.on_raw_columns(
            dataset.model(numbered_list(sides, Outcome((*dataset.target.classes, 0.0)[0])))
        )
        kept = replace(_holding_all(model), target=fresh.target, tests=())
        merged = carry_over(
            replace(
                kept, overrides=tuple(replace(r, outcome=fresh.outcomes[0]) for r in kept.overrides)
            ),
            fresh,
        )
        needed = {one.name: one for one in replace(merged, overrides=()).used_inputs}
        inputs = {one.name: one for one in model.inputs} | needed
        lets = {let.name: let for let in merged.lets} | {let.name: let for let in model.lets}
        lets = {let.name: let for let in model.lets} | lets
        return replace(model, inputs=(*inputs.values(),), lets=(*lets.values(),)), [
            r.condition for r in merged.lists[0].rules
        ]

    def _measured(self, model: Model, numbers: list[int]) -> tuple[Model, Any]:
        """With the outcomes of these rules measured. Actions and overrides are policy, and stay."""
        dataset, deciding = self._dataset, self._deciding(model)
        if self._place.stage.target.is_action or self._place.is_override:
            return model, deciding
        task = with_smoothing(
            dataset.task, recorded_setting(model, "smoothing", 0.0), dataset.sample
        )
        measured = rule_outcomes(
            task, dataset.target, deciding, len(model.rule_names), dataset.sample
        )
        outcomes, classes = list(model.outcomes), model.target.classes
        for number in numbers:
            if new := measured[number]:
                shares = with_class_order(new, dataset.target.classes, classes).shares
                outcomes[number] = replace(
                    outcomes[number],
                    value=new.value,
                    shares=shares if model.has_probabilities else None,
                )
        return with_model_outcomes(model, outcomes), deciding

    def _breaks_a_direction(self, after: Model) -> bool:
        """One that held before."""

        def breaks(model: Model, name: str, sign: int) -> bool:
            found = (
                monotone_findings(model.predicting, {name: sign})
                if name in model.symbols.terms
                else ()
            )
            return any(one.severity is Severity.ERROR for one in found)

        return not self._place.stage.target.is_action and any(
            breaks(after, *direction) and not breaks(self._place.model, *direction)
            for direction in self._dataset.limits.monotone.items()
        )

    def _side(self, condition: Expression, is_inside: Any) -> Side:
        dataset, sample = self._dataset, self._dataset.sample
        values = dataset.events
        if dataset.target.classes and dataset.event is None:
            values = sample.y == np.bincount(sample.y[self._rows].astype(int)).argmax()
        per = sample.weight * sample.exposure if len(sample.exposure) else sample.weight
        total = float(per[is_inside].sum())
        rate = float((sample.weight * values)[is_inside].sum()) / total if total else math.nan
        return Side(print_expression(condition), int(is_inside.sum()), rate)

    def grown(self, on: str | None) -> tuple[Model, Splits]:
        splits, models = self.splits(on)
        if not models:
            raise RulebookError(
                f"No split of {self._name}{f' on {on}' if on else ''} leaves enough rows on each "
                "side, in any direction that is required. Lower "
                f"{option_name('min_samples_leaf')}, or choose another."
            )
        return checked_edit(models[0], False), splits

    def pruned(self) -> Model:
        """The rule, joined with those that came from the same split."""
        place = self._place
        numbers, joined = (
            _in_tree(place)
            if place.stage.lists[0].partition and not place.is_override
            else _in_list(place)
        )
        rules = place.stage.named_rules
        members = [rules[number] for number in numbers if number < len(rules)]
        stems = {re.sub(r"_[12]_*$", "", rule.name or "") for rule in members}
        name = members[0].name if len(stems) > 1 else stems.pop() or None
        name = members[0].name if name in place.stage.rule_names else name
        lines = [line for rule in members for line in rule.comments.lines]
        comments = (
            members[0].comments
            if not any(any(r.comments) for r in members[1:])
            else Comments(tuple(lines))
        )
        new = (
            []
            if joined is None
            else [replace(members[-1], name=name, condition=joined, comments=comments)]
        )
        rest = [rule for number, rule in enumerate(rules) if number not in numbers]
        rest[min(numbers) : min(numbers)] = new
        n_overrides = len(place.stage.overrides) - (len(members) - len(new)) * place.is_override
        after = place.holding(rest, n_overrides)
        if (listed := after.rule_list) and not listed.rules:
            after = replace(after, body=replace(listed, partition=None))
        after, _ = self._measured(after, [min(numbers)])
        if self._breaks_a_direction(after):
            raise RulebookError(
                f"Joining {self._name} would break {option_name('monotone')}. Prune a neighbour "
                "first."
            )
        return checked_edit(after, False)

    def summary(self, model: Model) -> str:
        """The rules that predict or, if those are actions, the ledger."""
        if self._place.stage.target.is_action:
            return str(judge_model(model, self._source))
        return measure_rules(model, self._source).text()


_TASKS = {
    TargetKind.NUMBER: "regression",
    TargetKind.RATE: "poisson",
    TargetKind.HAZARD: "survival",
}


def _holding_all(model: Model) -> Model:
    """The model as if all its rules were to be kept, so that each input keeps its meaning."""
    tests: list[Expression] = [IsMissing(Name(one.name)) for one in model.used_inputs]
    tests += (rule.condition for rule in model.named_rules)
    held = numbered_list(tests, Outcome((*model.target.classes, 0.0)[0]))
    rules = tuple(replace(rule, name=None) for rule in held.rules)
    return replace(
        model, overrides=rules, body=RuleList((), held.otherwise), strategy=None, fitted=None
    )


def _in_list(place: Place) -> tuple[list[int], Expression | None]:
    """A rule and the next one, if that has just some of its conditions.

    None stands for the else.
    """
    rules, n_overrides = place.stage.named_rules, len(place.stage.overrides)
    for number in (place.number, place.number - 1):
        if not 0 <= number < len(rules) or number + 1 == n_overrides:
            continue
        wider = rules[number + 1] if number + 1 < len(rules) else None
        if (
            wider is None
            or wider.as_written() == ((), ())
            or set(conjuncts(wider.condition)) < set(conjuncts(rules[number].condition))
        ):
            return [number, number + 1], wider.condition if wider else None
    raise RulebookError(
        "This rule is no side of a split, so there is nothing to join it with. Drop it instead."
    )


def _in_tree(place: Place) -> tuple[list[int], Expression | None]:
    """The leaves under the split above a leaf, and the condition of that split's node."""
    stage, rules = place.stage, place.stage.named_rules
    parent = outline(stage).path_to(stage.rule_names[place.number])[-1].parent
    if place.rule and (twin := _twin_of(place)) is not None:
        numbers = sorted([place.number, twin])
    elif parent and parent.variable:
        numbers = sorted(node.rule for node in parent.walk() if node.rule is not None)
    else:
        raise RulebookError("These rules form no tree, so there is no split to undo.")
    if len(numbers) == len(stage.lists[0].rules):
        return numbers, None
    conditions = [rules[number].condition for number in numbers]
    common = [
        part
        for part in conjuncts(conditions[0])
        if all(part in conjuncts(one) for one in conditions)
    ]
    boxes = [box_of(stage.symbols.guard(one)) or {} for one in conditions]
    stated = box_of(stage.symbols.guard(conjunction(common))) or {}
    for variable in boxes[0]:
        hull = union(box.get(variable, EVERYTHING) for box in boxes)
        if not (stated.get(variable) or Search().possible(variable)).within(hull):
            common = [
                part
                for part in common
                if set(box_of(stage.symbols.guard(part)) or ()) != {variable}
            ]
            common += conjuncts(condition_of(Atom(variable, hull)))
    return numbers, conjunction(common)


def _twin_of(place: Place) -> int | None:
    """The other rule that `grow` made with this one, if that is still a leaf."""
    names = place.stage.rule_names
    twin = re.sub(r"_([12])$", lambda found: f"_{3 - int(found[1])}", names[place.number])
    return names.index(twin) if twin != names[place.number] and twin in names else None
