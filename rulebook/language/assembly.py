"""Statements to a model, with every error of order, name and kind found in one run."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

from lark import Tree

from rulebook.ir.conditions import Constant, Name, names_in
from rulebook.ir.model import Let, Model
from rulebook.ir.named_labels import with_text_labels
from rulebook.ir.rewrite import with_lists
from rulebook.ir.rules import (
    Else,
    Ensemble,
    Group,
    Member,
    Outcome,
    Partition,
    Rule,
    RuleList,
    Strategy,
    grouped_rule,
)
from rulebook.ir.schema import Event, Input, Target, TargetKind, Value
from rulebook.ir.source import Span
from rulebook.language.diagnostics import MAX_ERRORS, Diagnostic, error
from rulebook.language.groups import in_groups, is_else
from rulebook.language.reading import (
    StatementError,
    read_combine,
    read_decide,
    read_event,
    read_fitted,
    read_input,
    read_member,
    read_outcome,
    read_points,
    read_scorecard,
    read_target,
    read_test,
)
from rulebook.language.scope import Scope
from rulebook.language.statements import Statement
from rulebook.language.validation import UNREAD, Validator, repeats
from rulebook.language.values import PLAIN_NUMBER

Part = TypeVar("Part")
_ONCE = ("RULEBOOK", "PREDICT", "FITTED", "RULES", "COMBINE", "OUTCOME", "DECIDE", "SCORECARD")
_HEADINGS = ("MEMBER", "POINTS")
_IN_BODY = (*_HEADINGS, "RULE", "IF", "ELSE", "WHEN", "END")
_IN_STRATEGY = ("RULES", "OVERRIDE", "RULE", "IF", "ELSE", "WHEN", "END")
_MENDED = ("slip", "syntax")  # errors that leave a statement standing only once mended
_NO_TARGET = Target("", TargetKind.NUMBER)
_SPLIT_NAME = re.compile(r"s_*\d+_*")


class Assembly:
    """Adds what it finds to `errors`; the model counts only if that stays empty."""

    def __init__(self, statements: Sequence[Statement], errors: list[Diagnostic]) -> None:
        self._errors, self._statements = errors, statements
        self._is_whole = all(statement.tree is not None for statement in statements)
        self._by_keyword: dict[str, list[Statement]] = defaultdict(list)
        self._body: list[Statement] = []
        self._deciding: list[Statement] = []  # the list beneath `decide`, if there is another
        predicts = any(statement.keyword == "PREDICT" for statement in statements)
        depth = 0
        for statement in statements:
            keyword = statement.keyword
            depth += (keyword == "WHEN") - (keyword == "END")
            if keyword == "OVERRIDE" and depth > 0:
                fix = "Move it above the groups, with its whole condition."
                self._misplaced("An override cannot stand in a `when`.", statement.span, fix)
            if predicts and self._by_keyword["DECIDE"] and keyword in _IN_STRATEGY:
                self._deciding.append(statement)
                continue
            self._by_keyword[keyword].append(statement)
            if keyword in _IN_BODY:
                self._body.append(statement)

    def model(self) -> Model | None:
        """With errors, it lacks the faulty statements and the claims that those could upset."""
        errors = self._errors
        for keyword in _ONCE:
            errors += repeats((keyword.lower(), s.span) for s in self._by_keyword[keyword])
        target = next(iter(self._read("PREDICT", lambda s: read_target(s.tree, errors))), None)
        actions = next(iter(self._read("DECIDE", lambda s: read_decide(s.tree))), None)
        if not self._by_keyword["PREDICT"]:
            target, actions = actions, None
        answers = target.as_input() if target else None
        event = next(iter(self._read("OUTCOME", lambda s: read_event(s.tree, answers))), None)
        if not self._by_keyword["PREDICT"] and not self._by_keyword["DECIDE"]:
            fix = 'Add a line such as: predict Status: one of ("bad", "good")'
            self._misplaced("The file does not say what it predicts.", Span(1, 1), fix)
        is_ensemble = self._by_keyword["COMBINE"] or self._by_keyword["SCORECARD"]
        body = self._ensemble(answers, event) if is_ensemble else self._single(answers)
        tests = self._read("TEST", lambda s: read_test(s.tree, answers, errors))
        model = Model(
            target or _NO_TARGET,
            self._read("INPUT", lambda s: read_input(s.tree, errors)),
            body or RuleList((), Else(UNREAD)),
            self._read("LET", lambda s: Let(s.tree.children[0].name, s.tree.children[1])),
            self._read("OVERRIDE", lambda s: self._rule(s, answers)),
            tests if self._is_whole and body else tuple(replace(test, by=None) for test in tests),
            next((read_fitted(s) for s in self._by_keyword["FITTED"] if s.tree), None),
            event=event,
            strategy=self._strategy(actions) if actions else None,
        )
        model = with_text_labels(model)
        declaring = self._by_keyword["INPUT"] + self._by_keyword["LET"]
        unread = {s.subject for s in declaring} - {s.subject for s in declaring if s.tree}
        validator = Validator(model, self._locate, unread, has_target=target is not None)
        errors += validator.errors
        if target is None or body is None:
            return None
        if self._is_whole and all(found.code in _MENDED for found in errors):
            return _with_generated_lets(model)
        return _sound_part(model, validator.scope)

    def _locate(self, span: Span | None, value: Value) -> Span | None:
        """The last place in a statement where a constant or a name has this value."""
        statement = self._statements[
            bisect_left(self._statements, span or Span(1, 1), key=lambda s: s.span)
        ]
        tree: Tree[Any] = statement.tree
        for part in reversed(
            list(tree.scan_values(lambda part: isinstance(part, Name | Constant)))
        ):
            if (part.name if isinstance(part, Name) else part.value) == value:
                return cast(Span, part.span)
        return span

    def _misplaced(self, message: str, span: Span, fix: str) -> None:
        """An error of order or of absence, which a broken statement may well explain."""
        if self._is_whole:
            self._errors.append(error("structure", message, span, fix))

    def _read(self, keyword: str, read: Callable[[Statement], Part]) -> tuple[Part, ...]:
        return self._read_each(self._by_keyword[keyword], read)

    def _read_each(
        self, statements: Iterable[Statement], read: Callable[[Statement], Any]
    ) -> tuple[Any, ...]:
        """What `read` makes of each sound statement, with its place and comments."""
        parts = []
        for statement in statements:
            if statement.tree is None or len(self._errors) >= MAX_ERRORS:
                continue
            try:
                parts.append(
                    replace(read(statement), comments=statement.comments, span=statement.span)
                )
            except StatementError as problem:
                self._errors += problem.args
        return tuple(parts)

    def _rule(
        self, statement: Statement, answers: Input | None, groups: Sequence[Group] = ()
    ) -> Rule:
        *head, outcome = statement.tree.children
        name, condition = (*head, None, None)[:2]
        return grouped_rule(name and name.name, condition, self._outcome(outcome, answers), groups)

    def _outcome(self, tree: Any, answers: Input | None) -> Outcome:
        try:
            return UNREAD if answers is None else read_outcome(tree, answers)
        except StatementError as problem:
            self._errors += problem.args
            return UNREAD

    def _list(self, statements: list[Statement], answers: Input | None, end: Span) -> RuleList:
        placed = list(in_groups(statements, self._misplaced))
        groups = {id(statement): around for statement, around in placed}
        elses = [s for s, around in placed if is_else(s) and not around]
        rules = self._read_each(
            (s for s, around in placed if around or s.keyword != "ELSE"),
            lambda s: self._rule(s, answers, groups[id(s)]),
        )
        otherwise = self._read_each(
            (s for s in elses if s.keyword == "ELSE"),
            lambda s: Else(self._outcome(s.tree.children[0], answers)),
        )
        if not elses and not (statements and statements[-1].keyword == "ELSE"):
            fix = "End the list with `else` and the outcome for rows that no rule matches."
            self._misplaced("The rules have no `else`.", end, fix)
        elif elses and elses[0] is not statements[-1]:
            fix = "A list has one `else`, after its last rule; move or remove this one."
            self._misplaced("This `else` is not last.", elses[0].span, fix)
        named = Else(rules[-1].outcome if elses and rules else UNREAD)
        return RuleList(rules, otherwise[0] if otherwise else named)

    def _single(self, answers: Input | None) -> RuleList | None:
        if self._deciding and not self._body:
            fix = "Put the rules that predict first, and `decide` beneath their `else`."
            self._misplaced("Nothing predicts.", self._by_keyword["DECIDE"][0].span, fix)
            return None
        if members := self._by_keyword["MEMBER"] + self._by_keyword["POINTS"]:
            fix = "Add `combine vote`, `combine mean`, `combine sum` or `scorecard` above them."
            self._misplaced("How do the members combine?", members[0].span, fix)
            return None
        listed = self._list(self._body, answers, (self._body or self._statements)[-1].span)
        claims = self._read("RULES", lambda s: Partition())
        return replace(listed, partition=claims[0] if claims else None)

    def _strategy(self, actions: Target) -> Strategy:
        answers, statements = actions.as_input(), self._deciding
        claims, overrides = ([s for s in statements if s.keyword == k] for k in _IN_STRATEGY[:2])
        rules = [statement for statement in statements if statement.keyword in _IN_BODY]
        listed = self._list(rules, answers, (rules or self._by_keyword["DECIDE"])[-1].span)
        if claims:
            message = "In a `decide` list the first match wins."
            self._misplaced(message, claims[0].span, "Remove this line.")
        return Strategy(
            actions, listed, self._read_each(overrides, lambda s: self._rule(s, answers))
        )

    def _ensemble(self, answers: Input | None, event: Event | None) -> Ensemble | None:
        is_card = bool(self._by_keyword["SCORECARD"])
        foreign = ("MEMBER", "COMBINE") if is_card else ("POINTS",)
        if mixed := [statement for keyword in foreign for statement in self._by_keyword[keyword]]:
            fix = "A `scorecard` has `points` lines, and `combine` has `member` lines."
            self._errors.append(error("structure", "This is out of place.", mixed[0].span, fix))
            return None
        groups: dict[int, list[Statement]] = {}
        strays, current = list(self._by_keyword["RULES"]), None
        for statement in self._body:
            if statement.keyword in _HEADINGS:
                current = groups[id(statement)] = []
            else:
                (strays if current is None else current).append(statement)
        if strays:
            fix = "Put each list under a `member` line; a rule above them all is an `override`."
            self._misplaced("An ensemble is made of members only.", strays[0].span, fix)
        if answers is None or not (
            heads := self._read("COMBINE", lambda s: read_combine(s.tree, answers))
            or self._read("SCORECARD", lambda s: read_scorecard(s.tree, answers, event))
        ):
            return None

        def member(statement: Statement) -> Member:
            gives = PLAIN_NUMBER if is_card or statement.tree.children[2] else answers
            body = self._list(groups[id(statement)], gives, statement.span)
            if scale := heads[0].scale:
                return read_points(statement.tree, body, answers.labels[scale.safe])
            return read_member(statement.tree, body, answers)

        members = self._read("POINTS" if is_card else "MEMBER", member)
        return (
            replace(heads[0], members=members)
            if members or (self._is_whole and not strays)
            else None
        )


def _sound_part(model: Model, scope: Scope) -> Model:
    def sound(rules: Iterable[Rule]) -> tuple[Rule, ...]:
        return tuple(rule for rule in rules if scope.is_sound(rule.condition))

    lets = tuple(let for let in model.lets if let.name not in scope.broken.union(scope.inputs))
    model = with_lists(model, lambda listed: RuleList(sound(listed.rules), listed.otherwise))
    inputs = tuple(scope.inputs.values())
    overrides = sound(model.overrides)
    return replace(model, inputs=inputs, lets=lets, overrides=overrides, tests=(), strategy=None)


def _with_generated_lets(model: Model) -> Model:
    """A fit with surrogates writes a numbered let for each split, which its rules then use."""
    if not (model.fitted and ("missing", "surrogate") in model.fitted.options):
        return model
    used = {name for rule in model.lists[0].rules for name in names_in(rule.condition)}
    lets = (
        replace(let, generated=let.name in used and bool(_SPLIT_NAME.fullmatch(let.name)))
        for let in model.lets
    )
    return replace(model, lets=tuple(lets))
