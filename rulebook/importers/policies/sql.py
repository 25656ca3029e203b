"""A policy in SQL as rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from sqlglot import exp

from rulebook.importers.policies.kinds import Known, target_for
from rulebook.importers.policies.sql_operands import cases_of
from rulebook.importers.policies.sql_predicates import Translator
from rulebook.importers.policies.sql_text import (
    Node,
    Policy,
    SqlError,
    deep_enough,
    family_of,
    policy_in,
)
from rulebook.importers.policies.sql_truth import FALSE, TRUE, both
from rulebook.ir.conditions import Constant, Expression
from rulebook.ir.model import ELSE, Model
from rulebook.ir.named_labels import with_text_labels
from rulebook.ir.outputs import REASON, probability_name
from rulebook.ir.rewrite import free_name, with_model_outcomes
from rulebook.ir.rules import Combine, Else, Ensemble, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Target, TargetKind, Value
from rulebook.ir.source import Comments
from rulebook.language.validation import validated

NULL_CLASS = "(null)"  # what a CASE of text gives where SQL gives NULL


class _Leaf(NamedTuple):
    condition: Expression
    value: Value | None
    node: Node
    comments: tuple[str, ...]


def read_sql(
    text: str, dialect: str, target: str | None, known: Known, title: str = "The SQL"
) -> Model:
    with deep_enough(title):
        policy = policy_in(text, dialect, target)
        translator = Translator(family_of(dialect), known)
        terms = list(_terms(policy.expression))
        lists = [list(_leaves(translator, term, TRUE)) for term in terms]
        answers = [leaf.value for leaves in lists for leaf in leaves]
        is_text = len(terms) == 1 and any(isinstance(value, str) for value in answers)
        is_text = is_text or all(value is None for value in answers)
        for leaf in (leaf for leaves in lists for leaf in leaves):
            if leaf.value is None and not is_text:
                raise SqlError(
                    leaf.node,
                    "Some rows get NULL here, and rules give every row an answer. Give the CASE "
                    "an ELSE.",
                )
            if leaf.value is not None and (
                isinstance(leaf.value, str) != is_text or isinstance(leaf.value, date)
            ):
                raise SqlError(
                    leaf.node, "The results must be all text, all numbers, or true and false."
                )
        inputs = translator.inputs()
        name = free_name(policy.name or "decision", [one.name for one in inputs])
        if len(terms) > 1:
            members = (
                Member(f"term{i}", _listed(leaves, float, False))
                for i, leaves in enumerate(lists, 1)
            )
            model = Model(
                Target(name, TargetKind.NUMBER), inputs, Ensemble(Combine.SUM, tuple(members))
            )
        else:
            answer = target_for(name, [NULL_CLASS if value is None else value for value in answers])
            answer = _with_unchosen_classes(answer, policy)
            model = Model(
                answer,
                inputs,
                _listed(
                    lists[0], (lambda value: value) if answer.classes else float, policy.is_export
                ),
            )
            model = _with_other_columns(model, policy, translator, lists[0])
    placed = {line for leaves in lists for leaf in leaves for line in leaf.comments}
    others = (line for line in _lines(policy.comments) if line not in placed)
    comments = Comments(() if policy.is_export else tuple(others))
    return validated(with_text_labels(replace(model, comments=comments)))


def _with_unchosen_classes(target: Target, policy: Policy) -> Target:
    """A class that no rule gives may still have a column of probabilities."""
    prefix, classes = probability_name(""), list(target.classes)
    for alias in policy.beside if classes else ():
        label: Any = alias[len(prefix) :].lower() if alias.isupper() else alias[len(prefix) :]
        if type(classes[0]) is not str:
            label = int(label) if label.isdecimal() else {"true": True, "false": False}.get(label)
        is_new = str(label).lower() not in (str(one).lower() for one in classes)
        if alias.lower().startswith(prefix) and is_new and type(label) is type(classes[0]):
            classes.append(label)
    return replace(target, classes=tuple(classes))


def _terms(node: Node) -> Iterator[Node]:
    """A sum of CASEs is a sum of lists."""
    later = []
    while isinstance(node := node.unnest(), exp.Add):
        later.append(node.expression)
        node = node.this
    yield from (node, *reversed(later))


def _leaves(
    translator: Translator, node: Node, within: Expression, at: Node = None
) -> Iterator[_Leaf]:
    """In order, so that the first that matches decides. The last matches all of `within`."""
    inner = node if node is None else node.unnest()
    if (cases := cases_of(inner)) is None:
        branches = translator.branches(node)
        for branch in branches:
            if branch.value is not None and not isinstance(branch.value, Constant):
                raise SqlError(node, "A rule gives a constant, and this result depends on the row.")
            where = within if branch is branches[-1] else both(within, branch.where)
            yield _Leaf(
                where,
                None if branch.value is None else branch.value.value,
                node or at,
                _comments(node),
            )
        return
    for when, then in cases:
        condition = within if when is None else both(within, translator.holds(when))
        if condition is not FALSE:
            first, *others = _leaves(translator, then, condition, inner)
            yield first._replace(comments=(*_comments(when), *first.comments))
            yield from others
        if condition is within or condition == within:
            return


def _comments(node: Node) -> tuple[str, ...]:
    nodes = () if node is None else node.dfs()
    return tuple(_lines(comment for one in nodes for comment in one.comments or ()))


def _lines(comments: Iterable[str]) -> Iterator[str]:
    return (
        f" {line.strip()}" for comment in comments for line in comment.splitlines() if line.strip()
    )


def _listed(leaves: list[_Leaf], typed: Callable[[Any], Any], are_named: bool) -> RuleList:
    """With `are_named`, a rule's comment is its name."""
    outcomes = [Outcome(NULL_CLASS if leaf.value is None else typed(leaf.value)) for leaf in leaves]
    names = ["".join(leaf.comments).strip() for leaf in leaves]
    are_named = are_named and len(set(names)) == len(names) and all(map(str.isidentifier, names))
    are_named = are_named and ELSE not in names[:-1]
    comments = [Comments(() if are_named else leaf.comments) for leaf in leaves]
    rules = (
        Rule(names[i] if are_named else f"r{i + 1}", leaf.condition, outcomes[i], comments[i])
        for i, leaf in enumerate(leaves[:-1])
    )
    return RuleList(tuple(rules), Else(outcomes[-1], comments[-1]))


def _with_other_columns(
    model: Model, policy: Policy, translator: Translator, leaves: list[_Leaf]
) -> Model:
    """Columns of reasons and probabilities count if their CASEs have the same conditions."""

    def column(name: str) -> list[Any]:
        node = next(
            (node for alias, node in policy.beside.items() if alias.lower() == name.lower()), None
        )
        if (
            node is not None
            and node is not policy.expression
            and (cases_of(node.unnest()) or isinstance(node, exp.Literal))
        ):
            own = list(_leaves(translator, node, TRUE))
            if [leaf.condition for leaf in own] == [leaf.condition for leaf in leaves]:
                return [leaf.value for leaf in own]
        return [None] * len(leaves)

    shares = zip(*(column(probability_name(label)) for label in model.target.classes), strict=True)
    stated = zip(model.outcomes, column(REASON), column(f"{REASON}_code"), strict=True)
    outcomes = [
        Outcome(
            old.value,
            None if None in (own := next(shares, (None,))) else tuple(map(float, own)),
            reason if reason is None else str(reason),
            code if code is None else str(code),
        )
        for old, reason, code in stated
    ]
    return with_model_outcomes(model, outcomes)
