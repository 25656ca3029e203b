"""Carrying what people wrote in one book over to a freshly fitted one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from rulebook.display import listing
from rulebook.errors import RulebookError
from rulebook.ir.conditions import Constant, Name, names_in
from rulebook.ir.guards import Comparison
from rulebook.ir.model import Model
from rulebook.ir.rules import Combine, Ensemble, Outcome, RuleList
from rulebook.ir.schema import Input, Kind, Label
from rulebook.language.literals import print_name, print_value
from rulebook.language.printer import print_input
from rulebook.logic.joint import bare, common_input
from rulebook.logic.naming import free_name
from rulebook.logic.redeclaring import Redeclaring
from rulebook.logic.results import with_outcomes
from rulebook.logic.splits import lets_to_keep


def carry_over(kept: Model, fresh: Model) -> Model:
    """The fresh rules under the kept overrides, lets and tests.

    The inputs that those use keep their declarations, and fresh conditions on such inputs are
    reworded to match the rows that they were fitted to. A test stops citing a rule that is gone.
    """
    carried = _carried(kept)
    fresh = _with_classes(_clear_of(fresh, carried), carried)
    inputs = _merged_inputs(carried, fresh)
    relisted = {
        one.name: inputs[one.name]
        for one in carried.inputs
        if one.other_as is not None and inputs[one.name].labels != one.labels
    }
    changed = {i.name: inputs[i.name] for i in fresh.inputs if bare(i) != bare(inputs[i.name])}
    old, new = Redeclaring(carried.meaning, relisted), Redeclaring(fresh.meaning, changed)
    overrides = (
        replace(rule, outcome=_recast(rule.outcome, kept.target.classes, fresh.target.classes))
        for rule in map(old.rule, carried.overrides)
    )
    return replace(
        _with_lists(fresh, new.rule_list),
        inputs=tuple(inputs.values()),
        lets=(*map(old.let, carried.lets), *map(new.let, fresh.lets)),
        overrides=tuple(overrides),
        tests=carried.tests,
    )


def _carried(kept: Model) -> Model:
    """The kept book, less what only its old rules needed."""
    lets = lets_to_keep(kept, kept.overrides)
    written = (*(let.expression for let in lets), *(rule.condition for rule in kept.overrides))
    used = set().union(*map(names_in, written), *(dict(test.row) for test in kept.tests))
    cited = kept.rule_names[: len(kept.overrides)]
    tests = tuple(test if test.by in cited else replace(test, by=None) for test in kept.tests)
    inputs = tuple(declared for declared in kept.inputs if declared.name in used)
    return replace(kept, inputs=inputs, lets=lets, tests=tests)


def _with_lists(model: Model, change: Callable[[RuleList], RuleList]) -> Model:
    body = model.body
    if isinstance(body, RuleList):
        return replace(model, body=change(body))
    members = tuple(replace(member, body=change(member.body)) for member in body.members)
    return replace(model, body=replace(body, members=members))


def _clear_of(fresh: Model, carried: Model) -> Model:
    """The fresh book with none of the names that the carried statements have."""
    let_names = {let.name for let in carried.lets}
    for name in sorted(let_names.intersection(one.name for one in fresh.used_inputs)):
        raise RulebookError(
            f"{print_name(name)} is a `let` in the kept book and a column of the data. "
            "Rename the let, or leave the column out with --exclude."
        )
    taken = let_names | {one.name for one in carried.inputs} | set(fresh.meaning.terms)
    clashing = let_names.union(one.name for one in carried.inputs)
    renamed = {let.name: free_name(let.name, taken) for let in fresh.lets if let.name in clashing}
    overrides = {rule.name for rule in carried.overrides}

    def cleared(listed: RuleList) -> RuleList:
        rules = (
            replace(
                rule,
                name=rule.name and free_name(rule.name, overrides),
                condition=_renamed(rule.condition, renamed),
            )
            for rule in listed.rules
        )
        return replace(listed, rules=tuple(rules))

    if renamed or not overrides.isdisjoint(fresh.rule_names):
        fresh = _with_lists(fresh, cleared)
    lets = (
        replace(
            let, name=renamed.get(let.name, let.name), expression=_renamed(let.expression, renamed)
        )
        for let in fresh.lets
    )
    inputs = tuple(one for one in fresh.inputs if one.name not in let_names)
    return replace(fresh, inputs=inputs, lets=tuple(lets))


def _renamed(part: Any, names: Mapping[str, str]) -> Any:
    """An expression, or a field of one, with these names replaced."""
    if isinstance(part, Name):
        return Name(names.get(part.name, part.name))
    if isinstance(part, tuple):
        return tuple(_renamed(inner, names) for inner in part)
    if isinstance(part, Constant | str | bool):
        return part
    return type(part)(*(_renamed(getattr(part, field.name), names) for field in fields(part)))


def _with_classes(fresh: Model, carried: Model) -> Model:
    """The fresh book, listing also any class that only an override or a test gives."""
    target, classes = fresh.target, fresh.target.classes
    if target.kind is not carried.target.kind or (
        classes and common_input(target.as_input(), carried.target.as_input()) is None
    ):
        raise RulebookError(
            f"The kept book predicts {print_name(carried.target.name)} as `{carried.target.kind}`, "
            "with values of another kind than this fit's. Check --target and --task."
        )
    given = {test.gives for test in carried.tests}
    for rule in carried.overrides:
        shares = zip(carried.target.classes, rule.outcome.shares or (), strict=False)
        given |= {rule.outcome.value, *(label for label, share in shares if share)}
    extra = tuple(label for label in carried.target.classes if label in given - set(classes))
    if not extra:
        return fresh
    if isinstance(fresh.body, Ensemble) and fresh.body.combine is Combine.SUM:
        raise RulebookError(
            f"The data has no row of the class {print_value(extra[0])}, which the kept book gives, "
            "and a sum of trees cannot take a class without a score. Use another --algorithm."
        )

    def widened(listed: RuleList) -> RuleList:
        return with_outcomes(
            listed, [_recast(o, classes, classes + extra) for o in listed.outcomes]
        )

    return replace(_with_lists(fresh, widened), target=replace(target, classes=classes + extra))


def _recast(outcome: Outcome, classes: tuple[Label, ...], new: tuple[Label, ...]) -> Outcome:
    if outcome.shares is None:
        return outcome
    shares = dict(zip(classes, outcome.shares, strict=True))
    return replace(outcome, shares=tuple(shares.get(label, 0.0) for label in new))


def _merged_inputs(carried: Model, fresh: Model) -> dict[str, Input]:
    used = {one.name: one for one in fresh.used_inputs}
    compared = {
        side.name
        for variable in carried.meaning.variables
        if isinstance(source := variable.derivation, Comparison)
        for side in (source.left, source.right)
    }
    return {one.name: one for one in fresh.inputs} | {
        one.name: _merged(one, used[one.name], one.name in compared) if one.name in used else one
        for one in carried.inputs
    }


def _merged(kept: Input, fresh: Input, is_compared: bool) -> Input:
    """The kept declaration, with any new labels that the fresh rules need."""
    if common_input(kept, fresh) is None or (kept.labels and not fresh.labels):
        option = "--categorical" if kept.labels else "--exclude"
        raise RulebookError(
            f"The kept book declares `{print_input(kept)}`, but the column was read as "
            f"`{fresh.kind}`. Change the declaration, or name the column in {option}."
        )
    new = tuple(label for label in fresh.labels if kept.labels and label not in kept.codes)
    if new and (kept.kind is Kind.ORDERED or (is_compared and kept.other_as is not None)):
        labels = listing([print_value(label) for label in new])
        raise RulebookError(
            f"The kept book does not say where {labels} of {print_name(kept.name)} would stand. "
            "Add the new labels to its `input` line."
        )
    return replace(kept, labels=kept.labels + new)
