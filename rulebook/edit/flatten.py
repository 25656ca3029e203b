"""A list and its strategy as one list from the inputs to the action, for logic to reason about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from rulebook.compile.row import Decision, passed_on
from rulebook.ir import conditions as written
from rulebook.ir.conditions import Constant, Expression, conjunction, conjuncts, disjunction
from rulebook.ir.evaluation import Row, encode_row, matches
from rulebook.ir.model import PREDICTED, Model
from rulebook.ir.rewrite import with_names
from rulebook.ir.rules import Rule, RuleList
from rulebook.ir.semantics import SemanticError, WrongValueError
from rulebook.solver.definitions import variables_in

_MOST_RULES = 30_000
_TRUE, _FALSE = Constant(True), Constant(False)


class Flattened(NamedTuple):
    """Each rule has the name of the `decide` rule that it stems from; `origins` has its number."""

    model: Model
    origins: list[int]


def flattened(model: Model) -> Flattened | None:
    """None for an ensemble, whose answers are too many to write out."""
    return model.view(_flattened)


def reads_of(model: Model) -> set[str]:
    """Those of `PREDICTED` that the strategy names."""
    rules = model.action_rules
    return {name for rule in rules for name in written.names_in(rule.condition)} & set(PREDICTED)


def _flattened(model: Model) -> Flattened | None:
    final = model.final
    plain = replace(final, inputs=model.inputs, tests=(), upstream=None)
    if not reads_of(model):
        return Flattened(plain, list(range(len(final.rule_names)))) if final.rule_list else None
    if model.ensemble or len(model.rule_names) * len(final.rule_names) > _MOST_RULES:
        return None
    try:
        pairs = list(_crossed(model))
        listed = RuleList(tuple(rule for rule, _ in pairs), final.lists[0].otherwise)
        flat = replace(plain, body=listed, overrides=())
        for rule in listed.rules:
            flat.symbols.guard(rule.condition)
    except (SemanticError, WrongValueError):  # such as a division by a probability of 0
        return None
    return Flattened(flat, [*(origin for _, origin in pairs), len(final.rule_names) - 1])


def _crossed(model: Model) -> Iterator[tuple[Rule, int]]:
    """Under each rule that predicts, the whole `decide` list with that prediction filled in."""
    final = model.final
    deciding = [*(rule.condition for rule in final.named_rules), _TRUE]
    predicting = [*(conjuncts(rule.condition) for rule in model.named_rules), ()]
    for above, name, given in zip(predicting, model.rule_names, model.outcomes, strict=True):
        answers = passed_on(model, Decision(given.value, name, given.shares, None))
        for number, condition in enumerate(deciding):
            left = _filled_in(final, condition, answers, True)
            if left != _FALSE and (above or number < len(deciding) - 1):
                whole = conjunction([*above, *(() if left == _TRUE else conjuncts(left))])
                yield Rule(final.rule_names[number], whole, final.outcomes[number]), number
            if left == _TRUE:
                break


def _filled_in(final: Model, condition: Expression, answers: Row, truth: bool) -> Expression:
    """Holds where the condition has this truth. Unknown is neither, so `not` is pushed inwards."""
    if not (read := written.names_in(condition) & answers.keys()):
        return condition if truth else written.Not(condition)
    if isinstance(condition, written.Not):
        return _filled_in(final, condition.operand, answers, not truth)
    if isinstance(condition, written.And | written.Or):
        is_all = isinstance(condition, written.And) == truth
        neutral, absorbing = (_TRUE, _FALSE) if is_all else (_FALSE, _TRUE)
        parts = [_filled_in(final, part, answers, truth) for part in condition.parts]
        if absorbing in parts:
            return absorbing
        return (conjunction if is_all else disjunction)([p for p in parts if p != neutral])
    guard = final.symbols.guard(condition, truth)
    variables = variables_in([guard])
    if all(variable.derivation or variable.name in answers for variable in variables):
        return Constant(matches(guard, encode_row(variables, answers)))
    known: Mapping[str, Constant] = {n: Constant(v) for n in read if (v := answers[n]) is not None}
    if len(known) < len(read):
        raise SemanticError(condition, "A missing answer has no constant.", "")
    filled: Expression = with_names(condition, known)
    return filled if truth else written.Not(filled)
