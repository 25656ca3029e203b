"""A whole rule file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

from rulebook.ir.conditions import Expression, count_conditions, names_in
from rulebook.ir.flat import TreeRules
from rulebook.ir.guards import Variable, atoms_in, with_sources
from rulebook.ir.rules import Ensemble, Outcome, Rule, RuleList, Scale, Strategy
from rulebook.ir.schema import Event, Input, Kind, Label, Target, Value
from rulebook.ir.semantics import SymbolTable
from rulebook.ir.source import NO_COMMENTS, Comments, Span

FORMAT_VERSION = 1
ELSE = "else"
# What a `decide` list can read of the prediction.
PREDICTED = VALUE, PROBABILITY_OF_EVENT, POINTS_TOTAL, DECIDING_RULE = tuple(
    f"predicted.{part}" for part in ("value", "probability", "points", "rule")
)

View = TypeVar("View")
Setting = Value | tuple["Setting", ...]


@dataclass(frozen=True, slots=True)
class Let:
    name: str
    expression: Expression
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
    generated: bool = field(default=False, compare=False)  # a learner wrote it for its own rules


@dataclass(frozen=True, slots=True)
class Example:
    """A `test` line. Inputs that `row` omits, or gives as None, are missing."""

    name: str | None
    row: tuple[tuple[str, Value | None], ...]
    gives: Label
    by: str | None = None  # one of `Model.rule_names`
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Fitted:
    """How the rules were made: the options, a hash of the table, their fingerprint back then.

    The fingerprint may be given as a function, so that a large model is printed only if needed.
    """

    options: tuple[tuple[str, Setting], ...]
    data_hash: str | None
    fingerprint_source: str | Callable[[], str]
    comments: Comments = NO_COMMENTS

    @cached_property
    def fingerprint(self) -> str:
        source = self.fingerprint_source
        return source if isinstance(source, str) else source()

    def __eq__(self, other: object) -> bool:
        parts = ("options", "data_hash", "comments", "fingerprint")
        return isinstance(other, Fitted) and all(
            getattr(self, part) == getattr(other, part) for part in parts
        )

    def __hash__(self) -> int:
        return hash((self.options, self.data_hash))


@dataclass(frozen=True)
class Model:
    """Everything a rule file says. Overrides decide first, then the body."""

    target: Target
    inputs: tuple[Input, ...]
    body: RuleList | Ensemble
    lets: tuple[Let, ...] = ()
    overrides: tuple[Rule, ...] = ()
    tests: tuple[Example, ...] = ()
    fitted: Fitted | None = None
    comments: Comments = NO_COMMENTS  # of the first line
    closing_comments: tuple[str, ...] = ()
    event: Event | None = None
    strategy: Strategy | None = None
    # No part of the file: how many ranked reasons the outputs hold, and what a stage comes after.
    n_reasons: int = field(default=0, compare=False)
    upstream: Model | None = field(default=None, compare=False, repr=False)

    @cached_property
    def predicting(self) -> Model:
        """The model without its strategy."""
        if self.strategy is None:
            return self
        tests = tuple(test for test in self.tests if not self.tests_action(test))
        return replace(self, strategy=None, tests=tests, n_reasons=0)

    @cached_property
    def final(self) -> Model:
        """The list that has the last word, as a model that reads the prediction as inputs."""
        if (strategy := self.strategy) is None:
            return self
        inputs = (*self.inputs, *self.answers_as_inputs())
        tests = tuple(filter(self.tests_action, self.tests))
        stage = Model(strategy.target, inputs, strategy.body, self.lets, strategy.overrides, tests)
        return replace(stage, upstream=self.predicting)

    @property
    def stages(self) -> list[Model]:
        return [self.predicting, self.final] if self.strategy else [self]

    def answers_as_inputs(self) -> list[Input]:
        """Those of `PREDICTED` that this model gives."""
        given = [Input(VALUE, self.target.as_input().kind, self.target.classes)]
        if self.event_class is not None and self.has_probabilities:
            given.append(Input(PROBABILITY_OF_EVENT, Kind.NUMBER))
        if self.scale:
            given.append(Input(POINTS_TOTAL, Kind.NUMBER))
        if self.rule_names:
            given.append(Input(DECIDING_RULE, Kind.LABELS, tuple(self.rule_names)))
        return given

    def tests_action(self, test: Example) -> bool:
        """Where an action is also a class, it is the action unless `by` says otherwise."""
        if self.strategy is None or test.gives not in self.strategy.target.classes:
            return False
        names = names_of_rules(self.strategy.overrides, self.strategy.body)
        return test.by is None or test.by in names or test.by not in self.rule_names

    @property
    def scale(self) -> Scale | None:
        """A scorecard's."""
        return self.body.scale if isinstance(self.body, Ensemble) else None

    @cached_property
    def symbols(self) -> SymbolTable:
        symbols = SymbolTable(self.inputs)
        for let in self.lets:
            symbols.define(let.name, let.expression)
        return symbols

    @property
    def rule_list(self) -> RuleList | None:
        """The body, if it is a single list."""
        return self.body if isinstance(self.body, RuleList) else None

    @property
    def ensemble(self) -> Ensemble | None:
        """The body, if it is an ensemble."""
        return self.body if isinstance(self.body, Ensemble) else None

    @property
    def lists(self) -> list[RuleList]:
        """The one list, or each member's."""
        body = self.body
        return [body] if isinstance(body, RuleList) else [member.body for member in body.members]

    @property
    def named_rules(self) -> list[Rule]:
        """The rules that the `rule` output can name: overrides, then those of a single list."""
        return [*self.overrides, *(self.rule_list.rules if self.rule_list else ())]

    @property
    def action_rules(self) -> list[Rule]:
        """The overrides and rules of the `decide` list beneath the prediction, if there is one."""
        return self.strategy.rules if self.strategy else []

    def expressions(self) -> Iterator[Expression]:
        """Those of the lets, and every rule's condition."""
        yield from (let.expression for let in self.lets)
        for rules in (self.overrides, *(listed.rules for listed in self.lists)):
            yield from (rule.condition for rule in rules)
        yield from (rule.condition for rule in self.action_rules)

    @property
    def event_class(self) -> int | None:
        """The index of the event among the classes, if it is one of them."""
        event, classes = self.event, self.target.classes
        if event is None or event.column != self.target.name or event.value not in classes:
            return None
        return classes.index(event.value)

    @property
    def event_label(self) -> Label | None:
        return None if self.event_class is None else self.target.classes[self.event_class]

    @cached_property
    def rule_names(self) -> list[str]:
        """The values of the `rule` output: overrides, then a single list's rules and `else`."""
        return names_of_rules(self.overrides, self.rule_list)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The outcome for each of `rule_names`."""
        listed = self.body.outcomes if isinstance(self.body, RuleList) else []
        return [rule.outcome for rule in self.overrides] + listed

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the outputs include a probability per class."""
        body = self.body
        if isinstance(body, Ensemble):
            return bool(self.target.classes) and (
                body.gives_probabilities or _any_shares(self.overrides)
            )
        return body.otherwise.outcome.shares is not None or any(
            map(_any_shares, (self.overrides, body.rules))
        )

    @cached_property
    def has_reasons(self) -> bool:
        """Whether the outputs include a reason."""
        return any(outcome.reason is not None for outcome in self._written_outcomes)

    @cached_property
    def has_codes(self) -> bool:
        return any(outcome.code is not None for outcome in self._written_outcomes)

    @property
    def _written_outcomes(self) -> list[Outcome]:
        if isinstance(self.body, RuleList) and isinstance(self.body.rules, TreeRules):
            return [self.body.otherwise.outcome, *(rule.outcome for rule in self.overrides)]
        return self.outcomes

    @cached_property
    def used_variables(self) -> list[Variable]:
        """The variables on which some rule depends, each after those it derives from."""
        symbols = self.symbols
        used: set[Variable] = set()
        for rules in (self.overrides, *(listed.rules for listed in self.lists)):
            if isinstance(rules, TreeRules):
                conditions: Iterable[Expression] = rules.tree.used_columns()
            else:
                conditions = (rule.condition for rule in rules)
            for condition in conditions:
                used.update(part.variable for part in atoms_in(symbols.guard(condition)))
        return with_sources(used)

    @cached_property
    def used_inputs(self) -> list[Input]:
        """The inputs that scoring requires."""
        own = [used.declared for used in self.used_variables if used.derivation is None]
        if self.strategy is None:
            return own
        names = {declared.name for declared in (*own, *self.final.used_inputs)}
        return [declared for declared in self.inputs if declared.name in names]

    @property
    def n_rules(self) -> int:
        deciding = len(self.action_rules)
        return len(self.overrides) + sum(len(listed.rules) for listed in self.lists) + deciding

    @cached_property
    def n_conditions(self) -> int:
        """The conditions of all rules, and once each those of the named conditions they use."""
        conditions = [rule.condition for rule in self.overrides]
        conditions += (rule.condition for listed in self.lists for rule in listed.rules)
        conditions += (rule.condition for rule in self.action_rules)
        used = set().union(*map(names_in, conditions)) if self.lets else set()
        for let in reversed(self.lets):
            if let.name in used:
                used |= names_in(let.expression)
                if self.symbols.is_condition(let.name):
                    conditions.append(let.expression)
        return sum(map(count_conditions, conditions))

    def view(self, build: Callable[[Model], View]) -> View:
        """`build(self)`, worked out once: a place for what other layers derive from a model."""
        views: dict[Callable[[Model], View], View] = self.__dict__.setdefault("_views", {})
        if build not in views:
            views[build] = build(self)
        return views[build]

    def __getstate__(self) -> dict[str, Any]:
        # Derived views are rebuilt after unpickling; they are large and deeply nested.
        return {part.name: getattr(self, part.name) for part in fields(self)}


def _any_shares(rules: Iterable[Rule]) -> bool:
    if isinstance(rules, TreeRules):
        return rules.tree.shares is not None
    return any(rule.outcome.shares is not None for rule in rules)


def names_of_rules(overrides: Sequence[Rule], listed: RuleList | None) -> list[str]:
    names = [rule.name or f"override {i}" for i, rule in enumerate(overrides, 1)]
    if listed is None:
        return names
    rules = listed.rules
    given = rules.names if isinstance(rules, TreeRules) else [rule.name for rule in rules]
    return [*names, *(name or str(i) for i, name in enumerate(given, 1)), ELSE]
