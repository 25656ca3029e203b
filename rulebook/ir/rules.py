"""Rules, the lists they form and the ensembles that lists form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from rulebook.ir.conditions import Expression
from rulebook.ir.schema import Label
from rulebook.ir.source import NO_COMMENTS, Comments, Span

# `link exp` takes no larger score than this, so that no engine overflows.
MAX_EXPONENT = 700.0


@dataclass(frozen=True, slots=True)
class Outcome:
    """What follows `then` or `else`. Shares are in the order of the target's classes."""

    value: Label
    shares: tuple[float, ...] | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule or an override."""

    name: str | None
    condition: Expression
    outcome: Outcome
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)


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
        return [rule.outcome for rule in self.rules] + [self.otherwise.outcome]


@dataclass(frozen=True, slots=True)
class Member:
    """One list of an ensemble. With `for_class` its numbers add to that class's score."""

    name: str
    body: RuleList
    weight: float = 1.0
    for_class: Label | None = None
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)


class Combine(StrEnum):
    VOTE = "vote"
    MEAN = "mean"
    SUM = "sum"


class Link(StrEnum):
    LOGISTIC = "logistic"
    SOFTMAX = "softmax"
    EXP = "exp"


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
        odds = [maths.exp(score - best) for score in scores]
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
