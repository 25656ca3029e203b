"""Moving a threshold in every rule that holds it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import cache
from typing import Any

from rulebook.display import listing, suggestion
from rulebook.errors import RulebookError
from rulebook.ir import conditions as c
from rulebook.ir.guards import Atom
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rewrite import rewritten, with_lists
from rulebook.ir.rules import Group, Rule
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.valuesets import ValueSet
from rulebook.language.literals import print_name, print_value
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model
from rulebook.language.statements import StatementReader

Change = Callable[[c.Expression], c.Expression | None]


def with_moved_cut(model: Model, name: str, old: Any, new: Any) -> Model:
    """In every comparison of the input or let with that value."""
    if name not in (known := [*model.symbols.terms, *model.final.symbols.terms]):
        raise RulebookError(f"There is no input `{name}`. {suggestion(name, known, '')}")
    if model.ensemble:  # read again, so that its members have their groups
        model = read_rules(print_model(model), as_trees=False).model or model
    old, new, tests = _constant(old), _constant(new), list[c.Expression]()
    declared = next((one for one in model.inputs if one.name == name), None)
    _with_tests_of(model, name, tests.append)
    if declared and declared.kind is Kind.ORDERED:
        return _with_tests_of(model, name, _rank_mover(model, declared, tests, old, new))

    def is_old(part: c.Expression) -> bool:
        """A day stands for its midnight too."""
        if not isinstance(part, c.Constant):
            return False
        is_moment = isinstance(old, date) and isinstance(part.value, date)
        return (
            declared.encode(part.value) == declared.encode(old)
            if declared and is_moment
            else part.value == old
        )

    def moved(test: c.Expression) -> c.Expression | None:
        if isinstance(test, c.In):
            return None
        changed: c.Expression = rewritten(
            test, lambda part: c.Constant(_as_kind_of(part, new)) if is_old(part) else None
        )
        return changed

    parts = (part for test in tests if not isinstance(test, c.In) for part in c.children(test))
    cuts = {part.value for part in parts if isinstance(part, c.Constant)}
    if not any(is_old(c.Constant(one)) for one in cuts):
        raise _no_such_cut(name, old, sorted(cuts))
    return _with_tests_of(model, name, moved)


def _no_such_cut(name: str, old: Value, cuts: Sequence[Value]) -> RulebookError:
    found = f"Its cuts are {listing([*map(print_value, cuts)], 20)}." if cuts else "It has none."
    return RulebookError(f"No rule cuts {print_name(name)} at {print_value(old)}. {found}")


def _rank_mover(
    model: Model, declared: Input, tests: Sequence[c.Expression], old: Any, new: Any
) -> Change:
    """A cut lies above its label; or below it, if it is the last or is written with `<` or `>=`.

    The same cut may read `= "low"` in one rule and `>= "mid"` in another.
    """
    labels, symbols = declared.labels, model.symbols
    if new not in labels:
        raise RulebookError(f"{print_value(new)} is no label of {print_name(declared.name)}.")

    def holding(test: c.Expression) -> list[bool]:
        if not (isinstance(guard := symbols.guard(test), Atom) and _is_of_constants(test)):
            return [False] * declared.n_codes
        return [guard.values.holds(code) for code in range(declared.n_codes)]

    held = [*map(holding, tests)]
    cuts = [at for at in range(len(labels) - 1) if any(one[at] != one[at + 1] for one in held)]
    signs = {t.operator for t in tests if isinstance(t, c.Compare) and t.right == c.Constant(old)}
    is_below = old == labels[-1] or bool(signs & {"<", ">="} and not signs & {"<=", ">"})
    if old not in labels or (start := labels.index(old) - is_below) not in cuts:
        raise _no_such_cut(declared.name, old, [labels[at] for at in cuts])
    end = labels.index(new) - is_below

    def moved(test: c.Expression) -> c.Expression | None:
        if (holds := holding(test))[start] == holds[start + 1]:
            return None
        side = holds[start + (end < start)]
        holds[min(start, end) + 1 : max(start, end) + 1] = [side] * abs(end - start)
        values = ValueSet.of_codes([i for i, one in enumerate(holds) if one], len(holds), False)
        return c.conjunction(phrase(declared, values.as_compared(declared)))

    return moved


def _is_of_constants(test: c.Expression) -> bool:
    return sum(not isinstance(part, c.Constant) for part in c.children(test)) == 1


def _with_tests_of(model: Model, name: str, change: Change) -> Model:
    """With `change` applied to each comparison of this name. None leaves one as it is."""

    def changed(node: c.Expression) -> c.Expression | None:
        is_test = isinstance(node, c.Compare | c.Between | c.In)
        return change(node) if is_test and c.Name(name) in c.children(node) else None

    @cache
    def group(own: Group) -> Group:
        return replace(own, condition=rewritten(own.condition, changed))

    def rules(own: Sequence[Rule]) -> tuple[Rule, ...]:
        return tuple(
            replace(r, condition=rewritten(r.condition, changed), groups=(*map(group, r.groups),))
            for r in own
        )

    after = with_lists(model, lambda listed: replace(listed, rules=rules(listed.rules)))
    lets = tuple(replace(let, expression=rewritten(let.expression, changed)) for let in model.lets)
    after = replace(after, overrides=rules(model.overrides), lets=lets)
    if strategy := model.strategy:
        body = replace(strategy.body, rules=rules(strategy.body.rules))
        after = replace(
            after, strategy=replace(strategy, body=body, overrides=rules(strategy.overrides))
        )
    return after


def _as_kind_of(old: Any, new: Value) -> Value:
    is_day_for_time = isinstance(old.value, datetime) and type(new) is date
    return datetime.combine(new, time()) if is_day_for_time else new  # type: ignore[arg-type]


def _constant(given: Any) -> Value:
    """Text is read as the rule file would, and else is a label."""
    if isinstance(given := given.item() if hasattr(given, "item") else given, str):
        (statement,) = [*StatementReader(f"else {given}")][:1]
        value = statement.tree and statement.tree.children[0].children[0].value
        return given if value is None else value
    if not isinstance(given, int | float | date) or given != given:
        raise RulebookError(f"A cut is a number, a date or a label, not {given!r}.")
    return given
