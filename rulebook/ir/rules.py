"""Rules, the lists they form and the ensembles that lists form."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from rulebook.ir.conditions import Constant, Expression, conjunction, conjuncts
from rulebook.ir.schema import Label, Target
from rulebook.ir.source import NO_COMMENTS, Comments, Span

# `link exp` takes no larger score than this, so that no engine overflows.
MAX_EXPONENT = 700.0
MOST_GROUPS = 100  # inside each other


@dataclass(frozen=True, slots=True)
class Outcome:
    """What follows `then` or `else`. Shares are in the order of the target's classes."""

    value: Label
    shares: tuple[float, ...] | None = None
    reason: str | None = None
    code: str | None = None  # of the reason
    # In a member, the weight of the training rows that came here. Only Shapley values read it.
    support: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """The lines `when` and `end` around some rules."""

    condition: Expression
    comments: Comments = NO_COMMENTS
    closing: Comments = NO_COMMENTS


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule or an override. Its condition is whole: it starts with those of its groups.

    So groups are layout, and a tool that does not print need not know of them.
    """

    name: str | None
    condition: Expression
    outcome: Outcome
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
    groups: tuple[Group, ...] = field(default=(), compare=False, repr=False)  # outermost first
    is_else: bool = field(default=False, compare=False, repr=False)  # with no test of its own

    def as_written(self) -> tuple[tuple[Group, ...], tuple[Expression, ...]]:
        """The groups that its condition still starts with, and the rest of that condition."""
        parts = conjuncts(self.condition)
        if self.is_else and self.condition == Constant(True):
            return (), ()
        for depth, group in enumerate(self.groups):
            if parts[: len(shared := conjuncts(group.condition))] != shared:
                return self.groups[:depth], parts
            parts = parts[len(shared) :]
        return self.groups, parts

    @property
    def is_named_else(self) -> bool:
        """Whether it is `rule NAME: else` outside all groups, which takes every row left."""
        return self.is_else and self.as_written() == ((), ())


def grouped_rule(
    name: str | None, own: Expression | None, outcome: Outcome, groups: Sequence[Group]
) -> Rule:
    """Without a condition of its `own` it is an else."""
    written = [*(group.condition for group in groups), *([] if own is None else [own])]
    whole = conjunction([part for one in written for part in conjuncts(one)])
    return Rule(name, whole, outcome, groups=tuple(groups), is_else=own is None)


@dataclass(frozen=True, slots=True)
class Else:
    outcome: Outcome
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Partition:
    """The line `rules partition`: the claim that exactly one rule matches each row."""

    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class RuleList:
    """The first rule that matches decides. `rules` is a tuple, or `TreeRules` built on demand."""

    rules: Sequence[Rule]
    otherwise: Else
    partition: Partition | None = None

    @property
    def outcomes(self) -> list[Outcome]:
        """Each rule's outcome, then the else's."""
        own = getattr(self.rules, "outcomes", None) or [rule.outcome for rule in self.rules]
        return [*own, self.otherwise.outcome]

    @property
    def statements(self) -> list[Rule | Else]:
        return [*self.rules, self.otherwise]

    @property
    def has_named_else(self) -> bool:
        """Whether it ends in `rule NAME: else`, which leaves no row for `otherwise`."""
        last = self.rules[-1] if isinstance(self.rules, tuple) and self.rules else None
        return last is not None and last.is_named_else

    @property
    def is_nested(self) -> bool:
        return isinstance(self.rules, tuple) and any(r.groups or r.is_else for r in self.rules)


@dataclass(frozen=True, slots=True)
class Member:
    """One list of an ensemble. With `for_class` its numbers add to that class's score."""

    name: str
    body: RuleList
    weight: float = 1.0
    for_class: Label | None = None
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
    # On a scorecard, what to say of a row that loses points here.
    reason: str | None = None
    code: str | None = None


class Combine(StrEnum):
    VOTE = "vote"
    MEAN = "mean"
    SUM = "sum"


class Link(StrEnum):
    LOGISTIC = "logistic"
    SOFTMAX = "softmax"
    EXP = "exp"


@dataclass(frozen=True, slots=True)
class Scale:
    """At `points` the odds against the event are `odds`, and `doubling` more points double them.

    The members add to the score of the class `safe`. The event's score stays at even odds.
    """

    points: float
    odds: float
    doubling: float
    safe: int

    def points_at(self, odds: float) -> float:
        return self.points + self.doubling * math.log2(odds / self.odds)

    def start(self, base: float) -> tuple[float, float]:
        even = self.points_at(1)
        return (even, float(base)) if self.safe else (float(base), even)


@dataclass(frozen=True, slots=True)
class Ensemble:
    """Weighted lists, added in file order into one score per class, or one score in all.

    A class is decided on the raw scores, the first class winning ties. `vote` and `mean` divide
    the scores by `total_weight` to get the probabilities or the number. With `sum`, the link does:
    `logistic` is the softmax of two scores, and classes without a link have no probabilities.
    """

    combine: Combine
    members: tuple[Member, ...]
    start: tuple[float, ...] | None = None  # one per score
    link: Link | None = None
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
    scale: Scale | None = None  # makes it a scorecard

    @property
    def steepness(self) -> float:
        """The log-odds that one unit of a class's score is worth."""
        return math.log(2) / self.scale.doubling if self.scale else 1.0

    @property
    def base_points(self) -> float:
        """What a row starts with on a scorecard."""
        assert self.scale and self.start
        return self.start[self.scale.safe]

    @property
    def total_weight(self) -> float:
        total = 0.0
        for member in self.members:  # not sum(), whose rounding differs between Python versions
            total += member.weight
        return total

    def starting_scores(self, classes: Sequence[Label]) -> list[float]:
        return [float(start) for start in self.start or [0] * (len(classes) or 1)]

    def results(self, scores: Sequence[Any], best: Any, maths: Any) -> list[Any]:
        """The number, or each class's probability, from the scores and the greatest of them.

        They are floats or arrays, and `maths` has `exp` and `minimum` to suit.
        """
        if self.combine is not Combine.SUM:
            total = self.total_weight
            return [score / total for score in scores]
        if self.link is Link.EXP:
            return [maths.exp(maths.minimum(best, MAX_EXPONENT))]
        if self.link is None:
            return list(scores)
        if len(scores) == 1 and self.link is Link.LOGISTIC:
            return [1 / (1 + maths.exp(maths.minimum(-best, MAX_EXPONENT)))]
        odds = [maths.exp((score - best) * self.steepness) for score in scores]
        total = sum(odds)
        return [one / total for one in odds]

    @property
    def gives_probabilities(self) -> bool:
        """Whether the scores of classes become probabilities; a plain sum's do not."""
        return self.combine is not Combine.SUM or self.link is not None

    def member_additions(self, member: Member, classes: Sequence[Label]) -> list[dict[int, float]]:
        """For each of a member's outcomes, the amount that it adds to each score."""
        return [dict(self.additions(member, o, classes)) for o in member.body.outcomes]

    def additions(
        self, member: Member, outcome: Outcome, classes: Sequence[Label]
    ) -> list[tuple[int, float]]:
        """(score, amount) for each score that a member's outcome adds to."""
        if not classes or member.for_class is not None:
            score = 0 if member.for_class is None else classes.index(member.for_class)
            return [(score, member.weight * float(outcome.value))]
        if self.combine is Combine.MEAN and outcome.shares is not None:
            return [(i, member.weight * share) for i, share in enumerate(outcome.shares) if share]
        return [(classes.index(outcome.value), member.weight)]


def scorecard_of(scale: Scale, base: float, members: Sequence[Member]) -> Ensemble:
    return Ensemble(Combine.SUM, tuple(members), scale.start(base), Link.LOGISTIC, scale=scale)


@dataclass(frozen=True, slots=True)
class Strategy:
    """The `decide` list beneath a prediction. The actions are the classes of its `target`."""

    target: Target
    body: RuleList
    overrides: tuple[Rule, ...] = ()

    @property
    def rules(self) -> list[Rule]:
        return [*self.overrides, *self.body.rules]
