"""What counts when two outcomes are compared."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from rulebook.ir.rules import Ensemble, Member, Outcome
from rulebook.ir.schema import Label


def decision_of(outcome: Outcome) -> Hashable:
    return outcome.value, isinstance(outcome.value, bool)  # the class true is not the class 1


def result_of(outcome: Outcome, classes: Sequence[Label]) -> Hashable:
    """The decision, the probabilities in whatever order the classes are listed, and the reason."""
    shares = outcome.shares and frozenset(
        pair for pair in zip(classes, outcome.shares, strict=True) if pair[1]
    )
    return decision_of(outcome), shares, outcome.reason, outcome.code


def member_results(ensemble: Ensemble, member: Member, classes: Sequence[Label]) -> list[Hashable]:
    """What each of a member's outcomes adds to the scores."""
    return [tuple(ensemble.additions(member, o, classes)) for o in member.body.outcomes]
