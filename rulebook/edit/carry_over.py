"""Carrying what people wrote in one book over to a freshly fitted one."""

from __future__ import annotations

from dataclasses import replace

from rulebook.display import counted, listing
from rulebook.edit.flatten import reads_of
from rulebook.edit.generated_lets import lets_to_keep
from rulebook.edit.naming import title
from rulebook.edit.redeclare import Redeclaring
from rulebook.errors import RulebookError
from rulebook.ir.conditions import IsUnlisted, names_in, walk
from rulebook.ir.model import DECIDING_RULE, PROBABILITY_OF_EVENT, Model
from rulebook.ir.rewrite import free_name, with_class_order, with_lists, with_names, with_outcomes
from rulebook.ir.rules import Combine, Rule, RuleList
from rulebook.ir.schema import Input, Kind
from rulebook.ir.source import NO_COMMENTS
from rulebook.language.identity import edited_since_fit
from rulebook.language.literals import print_name, print_value
from rulebook.language.printer import print_input
from rulebook.options import option_name
from rulebook.solver.align import bare, common_input

_NAMED = 5


def carry_over(kept: Model, fresh: Model) -> Model:
    """The fresh rules under the kept overrides, lets and tests.

    The inputs that those use keep their declarations, and fresh conditions on such inputs are
    reworded to match the rows that they were fitted to. A test stops citing a rule that is gone.
    """
    carried = _carried(kept)
    fresh = _with_classes(_clear_of(fresh, carried), carried)
    inputs = _merged_inputs(carried, fresh)
    _refuse_relisting(carried, inputs)
    changed = {i.name: inputs[i.name] for i in fresh.inputs if bare(i) != bare(inputs[i.name])}
    new = Redeclaring(fresh.symbols, changed)
    overrides = (
        replace(
            rule, outcome=with_class_order(rule.outcome, kept.target.classes, fresh.target.classes)
        )
        for rule in carried.overrides
    )
    _refuse_unreadable(carried, fresh)
    return replace(
        with_lists(fresh, new.rule_list),
        inputs=tuple(inputs.values()),
        lets=(*carried.lets, *map(new.let, fresh.lets)),
        overrides=tuple(overrides),
        tests=carried.tests,
        strategy=carried.strategy,
    )


def kept_declarations(kept: Model) -> dict[str, Input]:
    """How fresh rules must see the columns, for `carry_over` to keep the meaning of both."""
    carried = {one.name: one for one in _carried(kept).inputs}
    by_hand = (
        replace(one, other_as=None)
        for one in kept.inputs
        if one.spellings or set(one.missing_codes) - {""}
    )
    return {
        one.name: bare(one)
        for one in (*by_hand, *carried.values())
        if one.labels or one.missing_codes
    }


def not_kept(kept: Model) -> list[str]:
    """What people wrote that fresh rules replace."""
    rules = [rule for listed in kept.lists for rule in listed.rules]
    notes = []
    if rules and (
        kept.fitted is None
        or edited_since_fit(
            replace(kept, overrides=(), lets=tuple(let for let in kept.lets if let.generated))
        )
    ):
        names = listing([title(rule) for rule in rules[:_NAMED]] + ["..."] * (len(rules) > _NAMED))
        notes.append(
            f"Not kept: the {counted(len(rules), 'rule')} beneath the overrides ({names}), with "
            "any edits. To keep one, make it an `override`."
        )
    outcomes = (outcome for listed in kept.lists for outcome in listed.outcomes)
    if reasons := [*dict.fromkeys(print_value(o.reason) for o in outcomes if o.reason is not None)]:
        notes.append(f"Not kept: the reasons {listing(reasons)}, since their rules are gone.")
    if comments := sum(rule.comments != NO_COMMENTS for rule in rules):
        notes.append(f"Not kept: the comments on {counted(comments, 'rule')}.")
    return notes


def _by_hand(kept: Model) -> list[Rule]:
    return [*kept.overrides, *kept.action_rules]


def _refuse_unreadable(carried: Model, fresh: Model) -> None:
    """A kept `decide` list must find what it reads, with the meaning that it had."""
    given = {declared.name for declared in fresh.answers_as_inputs()} - {DECIDING_RULE}
    if carried.event_label != fresh.event_label:
        given.discard(PROBABILITY_OF_EVENT)
    if lacking := sorted(reads_of(carried) - given):
        raise RulebookError(
            f"The kept `decide` list reads {lacking[0]}, which would not mean the same beneath "
            "the new rules. Remove those rules from it, and set them again with `cutoff`."
        )


def _carried(kept: Model) -> Model:
    """The kept book, less what only its old rules needed."""
    rules = _by_hand(kept)
    lets = lets_to_keep(kept, rules)
    written = (*(let.expression for let in lets), *(rule.condition for rule in rules))
    used = set().union(*map(names_in, written), *(dict(test.row) for test in kept.tests))
    cited = kept.rule_names[: len(kept.overrides)]
    tests = tuple(
        test if test.by in cited or kept.tests_action(test) else replace(test, by=None)
        for test in kept.tests
    )
    inputs = tuple(declared for declared in kept.inputs if declared.name in used)
    return replace(kept, inputs=inputs, lets=lets, tests=tests)


def _clear_of(fresh: Model, carried: Model) -> Model:
    """The fresh book with none of the names that the carried statements have."""
    let_names = {let.name for let in carried.lets}
    for name in sorted(let_names.intersection(one.name for one in fresh.used_inputs)):
        raise RulebookError(
            f"{print_name(name)} is a `let` in the kept rule file and a column of the data. "
            f"Rename the let, or leave the column out with {option_name('exclude')}."
        )
    taken = let_names | {one.name for one in carried.inputs} | set(fresh.symbols.terms)
    clashing = let_names.union(one.name for one in carried.inputs)
    renamed = {let.name: free_name(let.name, taken) for let in fresh.lets if let.name in clashing}
    overrides = {rule.name for rule in carried.overrides}

    def cleared(listed: RuleList) -> RuleList:
        rules = (
            replace(
                rule,
                name=rule.name and free_name(rule.name, overrides),
                condition=with_names(rule.condition, renamed),
            )
            for rule in listed.rules
        )
        return replace(listed, rules=tuple(rules))

    if renamed or not overrides.isdisjoint(fresh.rule_names):
        fresh = with_lists(fresh, cleared)
    lets = (
        replace(
            let,
            name=renamed.get(let.name, let.name),
            expression=with_names(let.expression, renamed),
        )
        for let in fresh.lets
    )
    inputs = tuple(one for one in fresh.inputs if one.name not in let_names)
    return replace(fresh, inputs=inputs, lets=tuple(lets))


def _with_classes(fresh: Model, carried: Model) -> Model:
    """The fresh book, listing also any class that only an override or a test gives."""
    target, classes = fresh.target, fresh.target.classes
    if target.kind is not carried.target.kind or (
        classes and common_input(target.as_input(), carried.target.as_input()) is None
    ):
        raise RulebookError(
            f"The kept rule file predicts {print_name(carried.target.name)} as "
            f"`{carried.target.kind}`, with values of another kind than this fit's. Check "
            f"{option_name('target')} and {option_name('task')}."
        )
    given = {test.gives for test in carried.tests if not carried.tests_action(test)}
    for rule in carried.overrides:
        shares = zip(carried.target.classes, rule.outcome.shares or (), strict=False)
        given |= {rule.outcome.value, *(label for label, share in shares if share)}
    extra = tuple(label for label in carried.target.classes if label in given - set(classes))
    if not extra:
        return fresh
    if fresh.ensemble and fresh.ensemble.combine is Combine.SUM:
        raise RulebookError(
            f"The data has no row of the class {print_value(extra[0])}, which the kept rule file "
            "gives, and a sum of trees cannot take a class without a score. Use another "
            f"{option_name('algorithm')}."
        )

    def widened(listed: RuleList) -> RuleList:
        return with_outcomes(
            listed, [with_class_order(o, classes, classes + extra) for o in listed.outcomes]
        )

    return replace(with_lists(fresh, widened), target=replace(target, classes=classes + extra))


def _refuse_relisting(carried: Model, inputs: dict[str, Input]) -> None:
    kept = [
        *(let.expression for let in carried.lets),
        *(rule.condition for rule in _by_hand(carried)),
    ]
    tests = (node for one in kept for node in walk(one) if isinstance(node, IsUnlisted))
    asked = set().union(*map(names_in, tests))
    for one in carried.inputs:
        if one.name in asked and (new := inputs[one.name].labels[len(one.labels) :]):
            raise RulebookError(
                f"Listing the new labels {listing([print_value(label) for label in new])} would "
                f"change what `{print_name(one.name)} is unlisted` means. Add them to its `input` "
                "line."
            )


def _merged_inputs(carried: Model, fresh: Model) -> dict[str, Input]:
    used = {one.name: one for one in fresh.used_inputs}
    return {one.name: one for one in fresh.inputs} | {
        one.name: _merged(one, used[one.name]) if one.name in used else one
        for one in carried.inputs
    }


def _merged(kept: Input, fresh: Input) -> Input:
    """The kept declaration, with any new labels that the fresh rules need."""
    if common_input(kept, fresh) is None or (kept.labels and not fresh.labels):
        option = option_name("categorical" if kept.labels else "exclude")
        raise RulebookError(
            f"The kept rule file declares `{print_input(kept)}`, but the column was read as "
            f"`{fresh.kind}`. Change the declaration, or name the column in {option}."
        )
    new = tuple(label for label in fresh.labels if kept.labels and label not in kept.codes)
    if new and (kept.kind is Kind.ORDERED or kept.other_as is not None):
        labels = listing([print_value(label) for label in new])
        raise RulebookError(
            f"The kept rule file does not say where {labels} of {print_name(kept.name)} would "
            "stand. Add the new labels to its `input` line."
        )
    return replace(kept, labels=kept.labels + new)
