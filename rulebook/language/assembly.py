"""Statements to a model, with every error of order, name and kind found in one run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lark import Token

from rulebook.errors import did_you_mean
from rulebook.ir.conditions import Constant, Name
from rulebook.ir.model import ELSE, Example, Fitted, Let, Model, Setting
from rulebook.ir.rules import Else, Ensemble, Member, Outcome, Partition, Rule, RuleList
from rulebook.ir.schema import Input, Value
from rulebook.ir.source import Span
from rulebook.language import declarations, outcomes
from rulebook.language.declarations import StatementError
from rulebook.language.diagnostics import Diagnostic, error
from rulebook.language.literals import print_name
from rulebook.language.scope import Scope
from rulebook.language.statements import MAX_ERRORS, Statement

Part = TypeVar("Part")

_ONCE = ("RULEBOOK", "PREDICT", "FITTED", "RULES", "COMBINE")
_IN_BODY = ("MEMBER", "RULE", "IF", "ELSE")
_MENDED = ("slip", "syntax")  # errors that leave a statement standing only once mended
_UNREAD = Outcome(0)  # holds the place of an outcome whose error has been reported


class Assembly:
    """Adds what it finds to `errors`; the model counts only if that stays empty."""

    def __init__(self, statements: Sequence[Statement], errors: list[Diagnostic]) -> None:
        self._errors = errors
        self._is_whole = all(statement.tree is not None for statement in statements)
        self._by_keyword: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            self._by_keyword[statement.keyword].append(statement)
        self._body = [statement for statement in statements if statement.keyword in _IN_BODY]
        self._end = statements[-1].span
        inputs = self._read("INPUT", lambda s: declarations.read_input(s.tree, errors))
        declaring = self._by_keyword["INPUT"] + self._by_keyword["LET"]
        let_names = {s.subject for s in self._by_keyword["LET"]}
        usable = {declared.name for declared in inputs}
        usable |= {s.subject for s in self._by_keyword["LET"] if s.tree}
        target = next((s.subject for s in self._by_keyword["PREDICT"]), None)
        self._scope = Scope(inputs, let_names, {s.subject for s in declaring} - usable, target)
        self._report_repeats((s.subject, s.span) for s in declaring if s.tree)

    def model(self) -> Model | None:
        for keyword in _ONCE:
            self._report_repeats((keyword.lower(), s.span) for s in self._by_keyword[keyword])
        lets = self._read("LET", self._let)
        targets = self._read("PREDICT", lambda s: declarations.read_target(s.tree))
        answers = targets[0].as_input() if targets else None
        if self._is_whole and not self._by_keyword["PREDICT"]:
            fix = 'Add a line such as: predict Status: one of ("bad", "good")'
            self._report("structure", "The file does not say what it predicts.", Span(1, 1), fix)
        overrides = self._read("OVERRIDE", lambda s: self._rule(s, answers))
        body = self._ensemble(answers) if self._by_keyword["COMBINE"] else self._single(answers)
        tests = self._read("TEST", lambda s: self._test(s, answers))
        if not targets or body is None:
            return None
        fitted = next((_read_fitted(s) for s in self._by_keyword["FITTED"] if s.tree), None)
        inputs = tuple(self._scope.inputs.values())
        model = Model(targets[0], inputs, body, lets, overrides, tests, fitted)
        self._check_names(model)
        return model

    def sound_part(self, model: Model) -> Model:
        """The model less its faulty statements, and less the claims that those could upset."""
        if self._is_whole and all(found.code in _MENDED for found in self._errors):
            return model

        def sound(rules: Iterable[Rule]) -> tuple[Rule, ...]:
            return tuple(rule for rule in rules if self._scope.is_sound(rule.condition))

        def sound_list(listed: RuleList) -> RuleList:
            return RuleList(sound(listed.rules), listed.otherwise)

        body = model.body
        if isinstance(body, RuleList):
            body = sound_list(body)
        else:
            members = tuple(replace(m, body=sound_list(m.body)) for m in body.members)
            body = replace(body, members=members)
        unusable = self._scope.broken.union(self._scope.inputs)
        lets = tuple(let for let in model.lets if let.name not in unusable)
        return replace(model, body=body, lets=lets, overrides=sound(model.overrides), tests=())

    def _report(self, code: str, message: str, span: Span | None, fix: str) -> None:
        self._errors.append(error(code, message, span, fix))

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
                part = read(statement)
                parts.append(replace(part, comments=statement.comments, span=statement.span))
            except StatementError as problem:
                self._errors.append(problem.diagnostic)
        return tuple(parts)

    def _report_repeats(self, names: Iterable[tuple[str | None, Span | None]]) -> None:
        lines: dict[str, int] = {}
        for name, span in names:
            if name is None or span is None:
                continue
            if name in lines:
                message = f"{print_name(name)} already stands on line {lines[name]}."
                self._report("duplicate", message, span, "Rename or remove one of the two.")
            lines.setdefault(name, span.line)

    def _let(self, statement: Statement) -> Let:
        name, expression = statement.tree.children
        if name.name not in self._scope.inputs:
            self._errors += self._scope.define(name.name, expression)
        return Let(name.name, expression)

    def _rule(self, statement: Statement, answers: Input | None) -> Rule:
        name, condition, outcome = statement.tree.children
        self._errors += self._scope.check(condition)
        if name and name.name in ("", ELSE):
            self._report("duplicate", "A rule cannot have this name.", name.span, "Rename it.")
        return Rule(name and name.name, condition, self._outcome(outcome, answers))

    def _outcome(self, tree: Any, answers: Input | None) -> Outcome:
        try:
            return _UNREAD if answers is None else outcomes.read_outcome(tree, answers)
        except StatementError as problem:
            self._errors.append(problem.diagnostic)
            return _UNREAD

    def _list(self, statements: list[Statement], answers: Input | None, end: Span) -> RuleList:
        elses = [statement for statement in statements if statement.keyword == "ELSE"]
        rules = self._read_each(
            (s for s in statements if s.keyword != "ELSE"), lambda s: self._rule(s, answers)
        )
        otherwise = self._read_each(
            elses, lambda s: Else(self._outcome(s.tree.children[0], answers))
        )
        if self._is_whole and not elses:
            fix = "End the list with `else` and the outcome for rows that no rule matches."
            self._report("structure", "The rules have no `else`.", end, fix)
        elif self._is_whole and elses[0] is not statements[-1]:
            fix = "A list has one `else`, after its last rule; move or remove this one."
            self._report("structure", "This `else` is not last.", elses[0].span, fix)
        return RuleList(rules, otherwise[0] if otherwise else Else(_UNREAD))

    def _single(self, answers: Input | None) -> RuleList | None:
        if members := self._by_keyword["MEMBER"]:
            if self._is_whole:
                fix = "Add `combine vote`, `combine mean` or `combine sum` above the members."
                self._report("structure", "How do the members combine?", members[0].span, fix)
            return None
        listed = self._list(self._body, answers, self._body[-1].span if self._body else self._end)
        claims = self._read("RULES", lambda s: Partition())
        return replace(listed, partition=claims[0] if claims else None)

    def _ensemble(self, answers: Input | None) -> Ensemble | None:
        groups: dict[int, list[Statement]] = {}
        members = self._by_keyword["MEMBER"]
        strays, current = list(self._by_keyword["RULES"]), None
        for statement in self._body:
            if statement.keyword == "MEMBER":
                current = groups[id(statement)] = []
            else:
                (strays if current is None else current).append(statement)
        if self._is_whole and (strays or not members):
            where = (strays or self._by_keyword["COMBINE"])[0].span
            fix = "Put each list under a `member` line; a rule above them all is an `override`."
            self._report("structure", "An ensemble is made of members only.", where, fix)
        if answers is None:
            return None
        heads = self._read("COMBINE", lambda s: outcomes.read_combine(s.tree, answers, s.span))
        if not heads:
            return None

        def read_member(statement: Statement) -> Member:
            gives = answers if statement.tree.children[2] is None else outcomes.PLAIN_NUMBER
            body = self._list(groups[id(statement)], gives, statement.span)
            return outcomes.read_member(statement.tree, body, heads[0].combine, answers)

        read = self._read_each(members, read_member)
        self._report_repeats((member.name, member.span) for member in read)
        return replace(heads[0], members=read)

    def _test(self, statement: Statement, answers: Input | None) -> Example:
        name, cells, gives, by = statement.tree.children
        row: dict[str, Value | None] = {}
        self._report_repeats((c.children[0].name, c.children[0].span) for c in cells.children)
        for column, value in (cell.children for cell in cells.children):
            if column.name not in self._scope.inputs:
                self._errors += self._scope.unknown_name(column, self._scope.inputs)
            elif isinstance(value, Constant):
                row[column.name] = declarations.held_value(self._scope.inputs[column.name], value)
            else:
                row[column.name] = None
        expected = declarations.listed_value(answers, gives) if answers else gives.value
        rule = by.lower() if isinstance(by, Token) else by.name if isinstance(by, Name) else None
        return Example(name and name.name, tuple(row.items()), expected, rule)

    def _check_names(self, model: Model) -> None:
        rules = (*model.overrides, *(model.body.rules if isinstance(model.body, RuleList) else ()))
        self._report_repeats(zip(model.rule_names, (rule.span for rule in rules), strict=False))
        self._report_repeats((test.name, test.span) for test in model.tests)
        known = set(model.rule_names)
        for test in model.tests if self._is_whole else ():
            if test.by is not None and test.by not in known and len(self._errors) < MAX_ERRORS:
                near = did_you_mean(test.by, model.rule_names)
                fix = f"Did you mean {print_name(near)}?" if near else "Name a rule, or drop `by`."
                self._report("unknown-name", f"No rule is named {test.by}.", test.span, fix)


def _read_fitted(statement: Statement) -> Fitted:
    settings, data_hash, fingerprint = statement.tree.children
    pairs = (setting.children for setting in settings.children) if settings else ()
    options = tuple((name.name, _read_setting(value)) for name, value in pairs)
    return Fitted(options, data_hash and data_hash.value, fingerprint.value, statement.comments)


def _read_setting(setting: Any) -> Setting:
    if isinstance(setting, Constant):
        return setting.value
    return tuple(map(_read_setting, setting.children))
