"""Whether a model is valid, whoever built it: the parser, a learner, an importer or a caller."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rulebook.errors import did_you_mean
from rulebook.ir.conditions import Name
from rulebook.ir.flat import TreeRules
from rulebook.ir.model import ELSE, PREDICTED, Let, Model
from rulebook.ir.outputs import outputs_of
from rulebook.ir.rules import Combine, Ensemble, Link, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Event, Input, Kind, Label, Value, kind_of
from rulebook.ir.source import Span
from rulebook.language.diagnostics import MAX_ERRORS, Diagnostic, RuleFileError, error
from rulebook.language.literals import print_name, print_value
from rulebook.language.scope import Scope
from rulebook.language.values import PLAIN_NUMBER, value_error

# Narrows a statement's span to where a value or a name stands in it.
Locate = Callable[[Span | None, Value], Span | None]
UNREAD = Outcome(0)  # holds the place of an outcome that the parser could not read
_MOST_POINTS = 10**9
_SHARE_TOLERANCE = 1e-9  # far above the rounding of doubles, far below a printed digit


def validated(model: Model) -> Model:
    if errors := Validator(model).errors:
        raise RuleFileError(errors)
    return model


class Validator:
    """Finds every error of a model in one run.

    `unread` are names whose declarations the parser had to pass over; their uses are not reported.
    """

    def __init__(
        self,
        model: Model,
        locate: Locate = lambda span, value: span,
        unread: Iterable[str] = (),
        has_target: bool = True,
    ) -> None:
        self.errors: list[Diagnostic] = []
        self._model, self._locate = model, locate
        inputs = [usable for declared in model.inputs if (usable := self._input(declared))]
        broken = {one.name for one in model.inputs} - {one.name for one in inputs}
        let_names = {let.name for let in model.lets}
        self.scope = Scope(inputs, let_names, broken.union(unread), model.target.name)
        declarations: list[Input | Let] = [*model.inputs, *model.lets]
        self.errors += repeats(sorted(((d.name, d.span) for d in declarations), key=_by_place))
        for let in model.lets:
            if let.name not in self.scope.inputs:
                self.errors += self.scope.define(let.name, let.expression)
        answers = replace(model.target.as_input(), span=model.target.span)
        self._answers = self._input(answers) if has_target else None
        self._event(model.event)
        self._rules(model.overrides, self._answers)
        if isinstance(model.body, RuleList):
            self._list(model.body, self._answers)
        else:
            self._ensemble(model.body)
        self._names_and_tests(model.predicting, self._answers)
        if model.strategy:
            self._strategy(model.final)
        self._actions(model)

    def _strategy(self, final: Model) -> None:
        assert final.upstream
        given, scope = final.upstream.answers_as_inputs(), self.scope
        for name in scope.inputs.keys() & PREDICTED:
            message = f"Beside `decide`, {name} is part of the prediction."
            self._report("duplicate", message, "Rename this input.", scope.inputs[name].span)
        # Rule names that repeat have been reported.
        given = [replace(one, labels=tuple(dict.fromkeys(one.labels))) for one in given]
        self.scope = scope.reading_too(given, final.lets)
        actions = self._input(replace(final.target.as_input(), span=final.target.span))
        self._rules(final.overrides, actions)
        self._list(final.lists[0], actions)
        self.scope = scope
        self._names_and_tests(final, actions)

    def _actions(self, model: Model) -> None:
        final = model.final
        if not final.target.is_action:
            return
        name, span = final.target.name, final.target.span
        if final.ensemble or final.has_probabilities:
            message = "An action is decided by one list, and has no shares."
            self._report("wrong-kind", message, "Put those under `predict`.", span)
        elif self.errors:
            return
        outputs = [output.name for stage in model.stages for output in outputs_of(stage)]
        if len(set(outputs)) < len(outputs) or (model.event and model.event.column == name):
            message = f"{print_name(name)} is the name of another output, or of the outcome."
            self._report("duplicate", message, "Name it otherwise, as in `decide action`.", span)

    def _report(
        self, code: str, message: str, fix: str, span: Span | None, at: Value | None = None
    ) -> None:
        self.errors.append(
            error(code, message, span if at is None else self._locate(span, at), fix)
        )

    def _holds(self, declared: Input, value: Value, span: Span | None, listed: bool = True) -> bool:
        if found := value_error(declared, value, span, listed):
            self._report(found.code, found.message, found.fix, span, value)
        return found is None

    def _has_sound_labels(self, declared: Input) -> bool:
        if bool(declared.labels) != declared.kind.has_labels:
            message = f"The labels of {print_name(declared.name)} do not suit `{declared.kind}`."
            self._report(
                "wrong-kind", message, "List labels for `one of` and `ordered` only.", declared.span
            )
            return False
        seen: set[Label] = set()
        kind = declared.value_kind
        for label in declared.labels:
            if kind_of(label) is not kind or kind in (Kind.DATE, Kind.TIMESTAMP):
                message = "The labels of a list are all text, all numbers, or true and false."
                self._report(
                    "wrong-kind", message, "Put each in double quotes.", declared.span, label
                )
                return False
            if label in seen:
                self._report(
                    "duplicate",
                    f"{print_value(label)} is listed twice.",
                    "Keep one.",
                    declared.span,
                    label,
                )
                return False
            seen.add(label)
        return True

    def _input(self, declared: Input) -> Input | None:
        """The input as conditions may use it: without its stand-ins if one of them is wrong."""
        if not self._has_sound_labels(declared):
            return None
        plain = Input(declared.name, declared.kind, declared.labels, is_text=declared.is_text)
        span = declared.span
        n_errors = len(self.errors)
        for_labels = [label for _, label in declared.spellings] + [declared.other_as] * (
            declared.other_as is not None
        )
        if for_labels and not declared.labels:
            message = f"Only labels have this stand-in, and {print_name(declared.name)} has none."
            self._report(
                "stand-in", message, "Remove it; `missing as` is allowed.", span, for_labels[0]
            )
            return plain
        for value in (*for_labels, declared.missing_as):
            if value is not None:
                self._holds(plain, value, span)
        for found, _ in declared.spellings:
            if self._holds(plain, found, span, listed=False) and found in plain.codes:
                message = f"{print_value(found)} is a listed label, so it cannot stand for another."
                self._report("stand-in", message, "Take it out of the list of labels.", span, found)
        for code in declared.missing_codes:
            if (isinstance(code, str) or self._holds(plain, code, span, listed=False)) and code in (
                *plain.codes,
                declared.missing_as,
            ):
                message = f"{print_value(code)} is declared both as missing and as a value."
                self._report("stand-in", message, "Keep one of the two.", span, code)
        if declared.is_text and declared.other_as is not None:
            message = "A `text` input lists no labels, so it has no others."
            del self.errors[n_errors:]
            self._report("stand-in", message, "Remove `other as`, or use `one of (...)`.", span)
        return declared if len(self.errors) == n_errors else plain

    def _event(self, event: Event | None) -> None:
        answers = self._answers
        if event is None or answers is None or self._model.target.is_action:
            return
        if self._model.strategy and event.column != answers.name:  # it judges the actions
            return
        if event.column != answers.name or not answers.labels:
            message = "The outcome must be one of the classes that the file predicts."
            self._report(
                "wrong-kind",
                message,
                "Name that column and one of its classes.",
                event.span,
                event.column,
            )
        else:
            self._holds(answers, event.value, event.span)

    def _list(self, listed: RuleList, gives: Input | None) -> None:
        if not isinstance(listed.rules, TreeRules):  # those come from arrays, and only on demand
            self._rules(listed.rules, gives)
        self._outcome(listed.otherwise.outcome, gives, listed.otherwise.span)

    def _rules(self, rules: Iterable[Rule], gives: Input | None) -> None:
        for rule in rules:
            if len(self.errors) >= MAX_ERRORS:
                return
            self.errors += self.scope.check(rule.condition)
            if rule.name in ("", ELSE):
                self._report(
                    "duplicate", "A rule cannot have this name.", "Rename it.", rule.span, rule.name
                )
            self._outcome(rule.outcome, gives, rule.span)

    def _is_class_beneath_decide(self, value: Label, gives: Input) -> bool:
        strategy = self._model.strategy
        is_action = strategy is not None and gives.name == strategy.target.name
        return is_action and value not in gives.labels and value in self._model.target.classes

    def _outcome(self, outcome: Outcome, gives: Input | None, span: Span | None) -> None:
        shares = outcome.shares
        if gives and self._is_class_beneath_decide(outcome.value, gives):
            message = f"{print_value(outcome.value)} is a class of the prediction, not an action."
            fix = "Move this rule above `decide`."
            self._report("unknown-label", message, fix, span, outcome.value)
            return
        if (
            gives is None
            or outcome is UNREAD
            or not self._holds(gives, outcome.value, span)
            or shares is None
        ):
            return
        if len(shares) != len(gives.labels):
            self._report(
                "shares", "There must be one share for each class.", "Give each its share.", span
            )
        elif wrong := [share for share in shares if not 0 <= share <= 1]:
            self._report(
                "shares", "A share lies between 0 and 1.", "Write 30% as 0.3.", span, wrong[0]
            )
        elif abs(sum(shares) - 1) > _SHARE_TOLERANCE:
            fix = "Make them sum to 1, or remove them; `rulebook refit` measures them on data."
            self._report(
                "shares",
                f"These shares sum to {sum(shares):.10g}, not 1.",
                fix,
                span,
                next(filter(None, shares), 0),
            )

    def _ensemble(self, ensemble: Ensemble) -> None:
        answers, combine, link, span = self._answers, ensemble.combine, ensemble.link, ensemble.span
        if answers is None:
            return
        n_classes = len(answers.labels)
        suited = (
            [Link.SOFTMAX, *[Link.LOGISTIC] * (n_classes == 2)]
            if n_classes
            else [Link.LOGISTIC, Link.EXP]
        )
        if combine is not Combine.SUM and (ensemble.start is not None or link):
            self._report(
                "ensemble",
                f"`{combine}` takes no `start` and no `link`.",
                "Remove them, or use `combine sum`.",
                span,
            )
        elif combine is Combine.VOTE and not n_classes:
            self._report("ensemble", "Only classes can be voted on.", "Use `mean`.", span)
        elif link and link not in suited:
            self._report(
                "ensemble",
                f"`link {link}` does not suit this target.",
                f"Use `link {suited[-1]}`.",
                span,
            )
        elif ensemble.start is not None and len(ensemble.start) != (n_classes or 1):
            fix = (
                f"Name it, as in: start ({print_value((0, *answers.labels)[-1])}: "
                f"{print_value(ensemble.start[0])})"
            )
            self._report("ensemble", "Whose score starts here?", fix, span, ensemble.start[0])
        if not ensemble.members:
            self._report(
                "structure",
                "The ensemble has no member.",
                "Put each list under a `member` line.",
                span,
            )
        for member in ensemble.members:
            self._member(member, combine, answers)
        if ensemble.scale and ensemble.start:
            self._whole_points(ensemble.base_points, span)
            for listed in self._model.lists:
                statements = listed.statements
                for statement in statements:
                    self._whole_points(statement.outcome.value, statement.span)
        self.errors += repeats((member.name, member.span) for member in ensemble.members)

    def _whole_points(self, points: Label, span: Span | None) -> None:
        if isinstance(points, float) and not (points.is_integer() and abs(points) <= _MOST_POINTS):
            message = f"Points are whole numbers, up to {_MOST_POINTS:,}."
            self._report("wrong-kind", message, "Round it, or change the scale.", span, points)

    def _member(self, member: Member, combine: Combine, answers: Input) -> None:
        n_errors, span = len(self.errors), member.span
        gives = answers if member.for_class is None else PLAIN_NUMBER
        self._list(member.body, gives)
        if member.for_class is not None:
            if combine is Combine.SUM and answers.labels:
                self._holds(answers, member.for_class, span)
            else:
                self._report(
                    "ensemble",
                    "`for` belongs to classes under `combine sum`.",
                    "Remove it.",
                    span,
                    member.for_class,
                )
        if (
            self._holds(PLAIN_NUMBER, member.weight, span)
            and member.weight <= 0
            and combine is not Combine.SUM
        ):
            message = f"Under `combine {combine}` a weight is above 0."
            self._report(
                "ensemble", message, "Raise it, or remove the member.", span, member.weight
            )
        if len(self.errors) > n_errors or isinstance(member.body.rules, TreeRules):
            return
        outcomes = member.body.outcomes
        if any((outcome.reason, outcome.code) != (None, None) for outcome in outcomes):
            message = "No single member decides, so its rules cannot give a reason."
            self._report("ensemble", message, "Use `because` on an override.", span, member.name)
        if not gives.labels and any(math.isinf(member.weight * float(o.value)) for o in outcomes):
            self._report(
                "ensemble", "Weight times value is too large.", "Lower it.", span, member.name
            )

    def _names_and_tests(self, model: Model, answers: Input | None) -> None:
        inputs = self.scope.inputs
        is_tree = model.rule_list and isinstance(model.rule_list.rules, TreeRules)
        if not is_tree:
            self.errors += repeats(
                zip(model.rule_names, (rule.span for rule in model.named_rules), strict=False)
            )
        elif model.overrides:
            self.errors += repeats((name, None) for name in model.rule_names)
        self.errors += repeats((test.name, test.span) for test in model.tests)
        known = set(model.rule_names if model.tests else ())
        for test in model.tests:
            if len(self.errors) >= MAX_ERRORS:
                return
            for name, value in test.row:
                if name not in inputs:
                    self.errors += self.scope.unknown_name(
                        Name(name, self._locate(test.span, name)), inputs
                    )
                elif value is not None:
                    self._holds(inputs[name], value, test.span, listed=False)
            if answers:
                self._holds(answers, test.gives, test.span)
            if test.by is not None and test.by not in known:
                near = did_you_mean(test.by, model.rule_names)
                fix = f"Did you mean {print_name(near)}?" if near else "Name a rule, or drop `by`."
                self._report("unknown-name", f"No rule is named {test.by}.", fix, test.span)


def repeats(names: Iterable[tuple[str | None, Span | None]]) -> Iterator[Diagnostic]:
    first: dict[str, Span | None] = {}
    for name, span in names:
        if name in first:
            earlier = first[name]
            where = f"stands on line {earlier.line}" if earlier else "exists"
            yield error(
                "duplicate",
                f"{print_name(name)} already {where}.",
                span,
                "Rename or remove one of the two.",
            )
        elif name is not None:
            first[name] = span


def _by_place(named: tuple[str, Span | None]) -> Span:
    return named[1] or Span(0, 0)
