"""Adding, dropping, replacing and reordering rules. The caller validates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rulebook.display import listing, suggestion
from rulebook.errors import RulebookError
from rulebook.ir import conditions as c
from rulebook.ir.model import Model
from rulebook.ir.rewrite import with_final
from rulebook.ir.rules import Else, Rule
from rulebook.ir.source import NO_COMMENTS
from rulebook.language.diagnostics import RuleFileError
from rulebook.language.reading import StatementError, read_outcome
from rulebook.language.statements import Statement, StatementReader


class Place(NamedTuple):
    """A rule, by its stage and its place in that one's `rule_names`."""

    model: Model
    stage: Model
    number: int

    @property
    def is_override(self) -> bool:
        return self.number < len(self.stage.overrides)

    @property
    def rule(self) -> Rule | None:
        """None for the else."""
        rules = self.stage.named_rules
        return rules[self.number] if self.number < len(rules) else None

    @property
    def is_else(self) -> bool:
        """Whether it is the else of the whole list, named or not."""
        return self.rule is None or self.rule.is_named_else

    def spliced(self, new: Sequence[Rule], n_old: int) -> Model:
        """The model with these rules in place of that many from here on."""
        rules, n_overrides = self.stage.named_rules, len(self.stage.overrides)
        rules[self.number : self.number + n_old] = new
        return self.holding(rules, n_overrides + (len(new) - n_old) * self.is_override)

    def holding(self, rules: Sequence[Rule], n_overrides: int) -> Model:
        body = self.stage.rule_list and replace(
            self.stage.rule_list, rules=tuple(rules[n_overrides:])
        )
        return self.with_stage(
            replace(self.stage, overrides=tuple(rules[:n_overrides]), body=body or self.stage.body)
        )

    def with_stage(self, stage: Model) -> Model:
        if self.stage.upstream:
            return with_final(self.model, stage)
        return replace(self.model, overrides=stage.overrides, body=stage.body)


def place_of(model: Model, name: str | int) -> Place:
    """A name that both lists have is that of the prediction, unless it starts with `decide `."""
    stages, wanted = model.stages, str(name)
    if model.strategy and wanted.startswith("decide "):
        stages, wanted = [model.final], wanted.removeprefix("decide ")
    for stage in stages:
        if wanted in stage.rule_names:
            return Place(model, stage, stage.rule_names.index(wanted))
    names = [one for stage in stages for one in stage.rule_names]
    hint = (
        f"The rules are {listing(names, 12)}."
        if names
        else "An ensemble's members have no named rules."
    )
    raise RulebookError(f"There is no rule `{name}`. {suggestion(wanted, names, hint)}")


def added(model: Model, text: str, before: str | None, after: str | None) -> Model:
    """By default it goes last: above the else, or beneath the other overrides.

    A rule whose value is only an action goes in the `decide` list.
    """
    if before is not None and after is not None:
        raise RulebookError("Give `before` or `after`, not both.")
    is_action = _gives_only_an_action(model, text)
    if (anchor := after if before is None else before) is not None:
        name = f"decide {str(anchor).removeprefix('decide ')}" if is_action else anchor
        place = place_of(model, name)
        if after is not None and place.is_else:
            raise RulebookError("No rule can follow the else. Put it `before` that.")
        stage, number = place.stage, min(place.number + (after is not None), _end_of(place.stage))
    else:
        stage = model.final if is_action else model.predicting
        number = _end_of(stage)
    rule, is_override = _read_rule(text, stage)
    rules, n_overrides = stage.named_rules, len(stage.overrides)
    if rule.is_else:
        raise RulebookError("A list has one else. Change it with `replace`.")
    if stage.ensemble and not is_override:
        raise RulebookError("Above an ensemble a rule is an override. Start it with `override:`.")
    if anchor is not None and (number > n_overrides if is_override else number < n_overrides):
        raise RulebookError("Overrides come before all other rules. Choose another place.")
    rules.insert(min(number, n_overrides) if is_override else number, rule)
    return Place(model, stage, number).holding(rules, n_overrides + is_override)


def _gives_only_an_action(model: Model, text: str) -> bool:
    value = _one_statement(text).tree.children[-1].children[0].value
    return value in model.final.target.classes and value not in model.target.classes


def _end_of(stage: Model) -> int:
    """The place of the else, named or not."""
    return len(stage.named_rules) - bool(stage.rule_list and stage.rule_list.has_named_else)


def dropped(model: Model, names: Sequence[str]) -> Model:
    """Names are looked up first, since an unnamed rule is known by its place."""
    places = {
        (bool(p.stage.upstream), p.number): p for p in (place_of(model, name) for name in names)
    }
    for (is_later, number), place in sorted(places.items(), key=lambda pair: pair[0], reverse=True):
        if place.rule is None:
            raise RulebookError("The else cannot be dropped, since every row needs an answer.")
        model = Place(model, model.stages[is_later], number).spliced([], 1)
    return model


def replaced(model: Model, name: str, text: str) -> Model:
    """The old name and comments stay, unless the text has its own."""
    place = place_of(model, name)
    new, _ = _read_rule(text, place.stage)
    # An else that has a name, such as a tree's last leaf, may also be given a test.
    fits = new.is_else if place.rule is None else place.rule.is_else or not new.is_else
    if not fits:
        raise RulebookError("A rule is replaced by `if ... then ...`, and the else by `else ...`.")
    if place.rule is None:  # where the else has a name, that is the one meant
        place = place._replace(number=_end_of(place.stage))
    old = place.rule
    if new.comments == NO_COMMENTS:
        new = replace(new, comments=(old or place.stage.lists[0].otherwise).comments)
    listed, n_overrides = place.stage.rule_list, len(place.stage.overrides)
    if listed and old is None and new.name is None:
        otherwise = Else(new.outcome, new.comments)
        return place.with_stage(replace(place.stage, body=replace(listed, otherwise=otherwise)))
    if old:
        condition = old.condition if new.is_else else new.condition
        new = replace(new, name=new.name or old.name, condition=condition, groups=old.groups)
    if listed and new.is_named_else:  # `otherwise` is then not printed, but must say the same
        rules = (*listed.rules[: place.number - n_overrides], new)
        body = replace(listed, rules=rules, otherwise=Else(new.outcome))
        return place.with_stage(replace(place.stage, body=body))
    return place.spliced([new], 1)


def reordered(model: Model, names: Sequence[str]) -> Model:
    """The named rules take, in this order, the places that they held between them."""
    places = [place_of(model, name) for name in names]
    kinds = {(id(place.stage), place.is_override, place.is_else) for place in places}
    numbers = [place.number for place in places]
    if len(kinds) != 1 or places[0].is_else or len(set(numbers)) < len(numbers):
        raise RulebookError(
            "Name rules of one list, or its overrides, once each. The else stays last."
        )
    rules, old = places[0].stage.named_rules, places[0].stage.named_rules
    for slot, number in zip(sorted(numbers), numbers, strict=True):
        rules[slot] = old[number]
    return places[0].holding(rules, len(places[0].stage.overrides))


def _one_statement(text: str) -> Statement:
    reader = StatementReader(text)
    statements = list(reader)
    if reader.errors:
        raise RuleFileError(reader.errors, text)
    kinds = ("rule", "override", "otherwise", "named_else")
    if len(statements) != 1 or statements[0].tree.data not in kinds:
        raise RulebookError('Give one rule, as in: if Income <= 100 then "bad".')
    return statements[0]


def _read_rule(text: str, stage: Model) -> tuple[Rule, bool]:
    """The rule or else, and whether it is an override."""
    statement = _one_statement(text)
    *head, written = statement.tree.children
    try:
        outcome = read_outcome(written, stage.target.as_input())
    except StatementError as problem:
        raise RuleFileError(problem.args, text) from None
    name, condition = (*head, None, None)[:2]
    rule = Rule(
        name and name.name,
        c.Constant(True) if condition is None else condition,
        outcome,
        statement.comments,
        is_else=condition is None,
    )
    return rule, statement.keyword == "OVERRIDE"
