"""Growing and pruning one rule at a time, as an analyst directs it."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.arrays import Integers
from rulebook.edit.carry_over import carry_over
from rulebook.edit.statements import place_of
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import judge_model, measure_rules
from rulebook.ir.conditions import Expression, IsMissing, Name, conjunction, conjuncts
from rulebook.ir.flat import FlatTree
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name, numbered_list, with_class_order, with_model_outcomes
from rulebook.ir.rules import Outcome, Rule, RuleList
from rulebook.ir.schema import Target, TargetKind
from rulebook.ir.source import NO_COMMENTS, Comments
from rulebook.language.diagnostics import Severity
from rulebook.language.identity import recorded_setting
from rulebook.language.printer import print_expression
from rulebook.logic.check.monotone import monotone_findings
from rulebook.logic.edited import checked_edit
from rulebook.options import given_options, option_name
from rulebook.scoring.predict import predictor_of
from rulebook.tables.directions import monotone_texts, recorded_directions
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.training.constraints import FirstSplit, read_split
from rulebook.training.keeping import as_declared_in
from rulebook.training.measure import rule_outcomes
from rulebook.training.prepare import TARGET_KINDS
from rulebook.training.record import PER_ROW
from rulebook.training.tasks import with_smoothing
from rulebook.trees.algorithms import growth_for
from rulebook.trees.defaults import with_defaults
from rulebook.trees.fit import prepare_fit
from rulebook.trees.joining import siblings_in_list, siblings_in_tree
from rulebook.trees.options import FitOptions
from rulebook.trees.segment_options import SegmentOptions
from rulebook.trees.split_report import Side, Split, Splits
from rulebook.trees.stumps import stump
from rulebook.trees.to_rules import flat_tree

# What the record of any learner says of the problem, as opposed to the search.
_OF_THE_PROBLEM = (
    "task", "exposure", "time", "exclude", "include", "categorical", "ordered", "derive",
    "sample_weight", "class_weight", "costs", "min_samples_leaf", "min_events_leaf",
)  # fmt: skip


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
        given: dict[str, Any] = {
            name: value
            for name, value in record.items()
            if name in _OF_THE_PROBLEM and value != PER_ROW
        }
        if record.get("sample_weight") == PER_ROW and chosen.sample_weight is None:
            raise RulebookError(
                "The rules were fitted with an array of weights, and new ones must be measured "
                f"alike. Put the weights in a column named in {option_name('sample_weight')}."
            )
        kind = TargetKind.CLASS if model.event or first.target.classes else first.target.kind
        given["task"] = next(task for task, own in TARGET_KINDS.items() if own is kind)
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

    def splits(self, on: str | None = None) -> Splits:
        """`on` is a column, perhaps with its cut."""
        return self._listed(self._candidates(on))

    def _listed(self, found: list[tuple[Split, FlatTree]]) -> Splits:
        splits = tuple(split for split, _ in found)
        return Splits(self._name, splits, bool(self._dataset.target.classes))

    def _candidates(self, on: str | None) -> list[tuple[Split, FlatTree]]:
        dataset = self._dataset
        wanted = [FirstSplit(column) for column in range(len(dataset.inputs))]
        if on:
            wanted = [read_split(on, dataset.inputs, "on", self._source.origin.reading)]
        found = [
            (split, tree)
            for split, tree in filter(None, map(self._split, wanted))
            if not (dataset.limits.monotone and self._breaks_a_direction(self._after(tree)))
        ]
        return sorted(found, key=lambda pair: -pair[0].gain)

    def _split(self, wanted: FirstSplit) -> tuple[Split, FlatTree] | None:
        dataset, options = self._dataset, self._options
        sample = replace(dataset.sample, rows=self._rows.astype(dataset.sample.rows.dtype))
        sample = sample.reweighted(dataset.task.growth_weight(dataset.sample))
        if wanted.left is not None:
            options = replace(options, min_samples_leaf=1, min_samples_split=2)
        if (tree := stump(dataset, growth_for(dataset, options), sample, wanted)) is None:
            return None
        flat = flat_tree(tree, dataset, np.zeros(tree.n_nodes))
        declared = dataset.inputs[wanted.column]
        alone = Model(
            Target("\nside", TargetKind.NUMBER),
            (declared,),
            numbered_list([flat.left_condition(0)], Outcome(0.0)),
        )
        side = predictor_of(alone).score(dataset.table).rule[self._rows]
        left, right = (
            self._side(condition, self._rows[side == i])
            for i, condition in enumerate(flat.leaf_conditions())
        )
        gain = float(tree.splits[0]["gain"] / sample.of_rows(sample.weight).sum())
        return Split(declared.name, gain, left, right), flat

    def _after(self, tree: FlatTree) -> Model:
        """The model with the rule split in two."""
        model, sides = self._declaring(list(tree.leaf_conditions()))
        place = place_of(model, self._name)
        old = place.rule or Rule(None, conjunction([]), place.stage.outcomes[-1])
        own = conjuncts(old.condition) if place.rule and not old.is_named_else else ()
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
        return self._measured(
            place.spliced(new, bool(place.rule)), [place.number, place.number + 1]
        )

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
        own = {let.name for let in model.lets}
        lets = (*model.lets, *(let for let in merged.lets if let.name not in own))
        sides = [rule.condition for rule in merged.lists[0].rules]
        return replace(model, inputs=tuple(inputs.values()), lets=lets), sides

    def _measured(self, model: Model, numbers: list[int]) -> Model:
        """With the outcomes of these rules measured. Actions and overrides are policy, and stay."""
        if self._place.stage.target.is_action or self._place.is_override:
            return model
        dataset, deciding = self._dataset, self._deciding(model)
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
        return with_model_outcomes(model, outcomes)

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

    def _side(self, condition: Expression, rows: Integers) -> Side:
        dataset, sample = self._dataset, self._dataset.sample
        values = dataset.events
        if dataset.target.classes and dataset.event is None:
            values = sample.y == np.bincount(sample.y[self._rows].astype(int)).argmax()
        per = sample.weight * sample.exposure if len(sample.exposure) else sample.weight
        total = float(per[rows].sum())
        rate = float((sample.weight * values)[rows].sum()) / total if total else math.nan
        return Side(print_expression(condition), len(rows), rate)

    def grown(self, on: str | None) -> tuple[Model, Splits]:
        if not (found := self._candidates(on)):
            raise RulebookError(
                f"No split of {self._name}{f' on {on}' if on else ''} leaves enough rows on each "
                "side, in any direction that is required. Lower "
                f"{option_name('min_samples_leaf')}, or choose another."
            )
        return checked_edit(self._after(found[0][1]), may_overlap=False), self._listed(found)

    def pruned(self) -> Model:
        """The rule, joined with those that came from the same split."""
        place = self._place
        numbers, joined = (
            siblings_in_tree(place)
            if place.stage.lists[0].partition and not place.is_override
            else siblings_in_list(place)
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
        after = self._measured(after, [min(numbers)])
        if self._breaks_a_direction(after):
            raise RulebookError(
                f"Joining {self._name} would break {option_name('monotone')}. Prune a neighbour "
                "first."
            )
        return checked_edit(after, may_overlap=False)

    def summary(self, model: Model) -> str:
        """The rules that predict or, if those are actions, the ledger."""
        if self._place.stage.target.is_action:
            return str(judge_model(model, self._source))
        return measure_rules(model, self._source).text()


def _holding_all(model: Model) -> Model:
    """The model as if all its rules were to be kept, so that each input keeps its meaning."""
    tests: list[Expression] = [IsMissing(Name(one.name)) for one in model.used_inputs]
    tests += (rule.condition for rule in model.named_rules)
    held = numbered_list(tests, Outcome((*model.target.classes, 0.0)[0]))
    rules = tuple(replace(rule, name=None) for rule in held.rules)
    return replace(
        model, overrides=rules, body=RuleList((), held.otherwise), strategy=None, fitted=None
    )
