"""Blanks, zero divisors and stand-ins, on which a rule may not do what it reads as."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rulebook.edit.naming import title
from rulebook.ir.conditions import (
    Compare,
    Constant,
    Expression,
    In,
    Name,
    Not,
    children,
    span_of,
    walk,
)
from rulebook.ir.evaluation import Row, encode_row, matches
from rulebook.ir.flat import TreeRules
from rulebook.ir.guards import Atom, Calculation, Variable, all_of
from rulebook.ir.model import Model
from rulebook.ir.rules import Rule
from rulebook.ir.schema import Kind
from rulebook.ir.semantics import SymbolTable
from rulebook.ir.valuesets import MISSING, compared
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.language.literals import print_name, print_value
from rulebook.language.printer import print_expression
from rulebook.solver.definitions import input_names, variables_in
from rulebook.solver.regions import NO_RULES, Regions, row_matching
from rulebook.solver.to_condition import subject_of


def missing_findings(model: Model) -> Iterator[Diagnostic]:
    overrides = Regions(model, NO_RULES)
    for number, guard in enumerate(overrides.guards):
        if (row := overrides.reaching(number).row) is not None:
            for variable in variables_in([guard]):
                if variable.derivation is None:
                    yield _on_blank(overrides, number, variable, row)
    listed = (
        rule for one in model.lists if not isinstance(one.rules, TreeRules) for rule in one.rules
    )
    for rule in (*model.overrides, *listed):
        yield from _on_zero_divisors(model, rule)
    yield from _reasons_on_stand_ins(model)
    yield from _contradicted_by_other_as(model)


def _on_zero_divisors(model: Model, rule: Rule) -> Iterator[Diagnostic]:
    if not any(v.derivation for v in model.used_variables):
        return
    guard = model.symbols.guard(rule.condition)
    for variable in variables_in([guard]):
        source = variable.derivation
        if (
            isinstance(source, Calculation)
            and source.operator == "/"
            and isinstance(source.right, Variable)
        ):
            divisor = print_expression(subject_of(source.right))
            zero = Atom(source.right, compared("=", 0.0, Kind.NUMBER))
            applies = row_matching(all_of([guard, zero, Atom(variable, MISSING)])).possible
            effect = {
                True: "can still apply",
                False: "never applies",
                None: "may or may not apply",
            }[applies]
            message = (
                f"With {divisor} at 0, the division gives no value, and {title(rule)} {effect}."
            )
            fix = (
                "Add a `test` for such a row."
                if applies
                else f"To catch such rows too, add `or {divisor} = 0`."
            )
            yield Diagnostic(Severity.NOTE, "zero-divisor", message, rule.span, fix)


def _reasons_on_stand_ins(model: Model) -> Iterator[Diagnostic]:
    """A reason that is given on a blank would cite a value that nobody supplied."""
    if not model.has_reasons:
        return
    regions = Regions(model, model.rule_list or NO_RULES)
    for number, rule in enumerate(regions.rules):
        if rule.outcome.reason is None:
            continue
        for name in sorted(_compared_inputs(model, rule.condition)):
            variable = model.symbols.terms[name]
            assert isinstance(variable, Variable)
            if (stand_in := variable.declared.missing_as) is None:
                continue
            if (row := regions.reaching(number, Atom(variable, MISSING)).row) is None:
                continue
            # The stand-in must matter: with it gone, the rule would not match this row.
            plain = SymbolTable(
                replace(one, missing_as=None) if one.name == name else one for one in model.inputs
            )
            for let in model.lets:
                plain.define(let.name, let.expression)
            if not matches(plain.guard(rule.condition), encode_row(plain.variables, row)):
                message = (
                    f"{title(rule)} gives its reason where {print_name(name)} is blank, on the "
                    f"filled-in value {print_value(stand_in)}."
                )
                fix = (
                    f"Add `and {print_name(name)} is not missing`, and decide blanks by a rule of "
                    "their own."
                )
                yield Diagnostic(Severity.WARNING, "filled-in", message, rule.span, fix, row)


def _compared_inputs(model: Model, condition: Expression) -> frozenset[str]:
    return input_names(variables_in([model.symbols.guard(condition)]))


def _contradicted_by_other_as(model: Model) -> Iterator[Diagnostic]:
    stand_ins = {Name(one.name): one.other_as for one in model.inputs if one.other_as is not None}
    for node in (node for one in (model.expressions() if stand_ins else ()) for node in walk(one)):
        match node:
            case In(negated=True) | Compare(operator="!="):
                sides = children(node)
            case Not(In(negated=False) | Compare(operator="=") as inner):
                sides = children(inner)
            case _:
                continue
        for name in (side for side in sides if isinstance(side, Name) and side in stand_ins):
            if Constant(label := stand_ins[name]) in sides:
                del stand_ins[name]  # once for each input is enough
                message = (
                    f"This reads as if it matched an unlisted label of {print_name(name.name)}, "
                    f"but `other as {print_value(label)}` keeps it from that."
                )
                fix = "Remove `other as`, or name the labels that should match with `in (...)`."
                yield Diagnostic(Severity.WARNING, "other-as", message, span_of(node), fix)


def _on_blank(overrides: Regions, number: int, variable: Variable, taken: Row) -> Diagnostic:
    """`taken` is some row that the override decides."""
    name, stand_in = print_name(variable.name), variable.declared.missing_as
    blank = f"With {name} blank"
    if stand_in is not None:
        blank += f" (compared as {print_value(stand_in)})"
    applies, row = overrides.reaching(number, within=Atom(variable, MISSING))
    if applies:
        effect = "can still apply"
        fix = f"To leave such rows to the rules, add `and {name} is not missing`."
    elif applies is None:
        effect, fix = "may or may not apply: that is unknown", "Add a `test` for such a row."
    else:
        effect = "never applies, and the row is left to the other rules"
        fix = f"To catch such rows too, add `or {name} is missing` to the condition on it."
        row = {**taken, variable.name: None}
    override = overrides.rules[number]
    message = f"{blank}, {title(override)} {effect}."
    return Diagnostic(Severity.NOTE, "blank", message, override.span, fix, row)
